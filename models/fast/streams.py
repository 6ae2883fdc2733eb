"""Running two independent parts of a model on a GPU at the same time."""

import functools
from collections.abc import Callable

import torch
from torch import Tensor


@functools.cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device, priority=-1)


def side_by_side(wide: Callable[[], Tensor], long: Callable[[], Tensor], device: torch.device) -> tuple[Tensor, Tensor]:
    """`wide(), long()`, where neither reads what the other makes.

    A recurrent layer is a long chain of tiny kernels, which leaves most of a GPU idle. In training it gets a stream of
    its own, beside the video's wide kernels, and autograd keeps each part's backward pass on that part's stream.
    """
    if device.type != "cuda" or not torch.is_grad_enabled() or torch.compiler.is_compiling():
        return wide(), long()
    main, side = torch.cuda.current_stream(device), _side_stream(device)
    side.wait_stream(main)
    first = wide()
    with torch.cuda.stream(side):
        second = long()
    main.wait_stream(side)
    second.record_stream(main)
    return first, second

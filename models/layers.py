"""Small pieces that several models use."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import torch
from torch import Tensor, nn

# Users' models import these kernels from here.
from .fast.convolution import conv3 as conv3
from .fast.parts import cache_sized as cache_sized
from .fast.parts import eager_on_cpu as eager_on_cpu
from .fast.parts import in_parts as in_parts

Function = TypeVar("Function", bound=Callable[..., Any])


def in_float32(function: Function) -> Function:
    """Run `function` outside autocast, with its half-precision arguments widened."""

    @wraps(function)
    def widened(*args: Any) -> Any:
        device = next(arg.device for arg in args if isinstance(arg, Tensor))
        halves = (torch.bfloat16, torch.float16)
        args = tuple(a.float() if isinstance(a, Tensor) and a.dtype in halves else a for a in args)
        if not torch.amp.is_autocast_available(device.type):
            return function(*args)
        with torch.autocast(device.type, enabled=False):
            return function(*args)

    return cast(Function, widened)


@in_float32
def recur(layer: nn.Module, x: Tensor) -> Tensor:
    """A recurrent layer's outputs. Many CPUs have no bfloat16 kernel for it, and its cost is small."""
    return layer(x)[0].contiguous()


def sinusoid(positions: int, size: int) -> Tensor:
    """(positions, size), with sine on even channels and cosine on odd ones."""
    channel = torch.arange(size)
    angle = torch.arange(positions)[:, None] / 10000 ** (2 * (channel // 2) / size)
    return torch.where(channel % 2 == 0, angle.sin(), angle.cos())


def masked_mean(x: Tensor, mask: Tensor) -> Tensor:
    """The mean of (B, T, C) over the times where the (B, T) mask holds."""
    return (x * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def masked_softmax(logits: Tensor, mask: Tensor) -> Tensor:
    """Softmax over the last axis among the places where the mask holds."""
    return logits.masked_fill(~mask, torch.finfo(logits.dtype).min).softmax(-1)

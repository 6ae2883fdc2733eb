"""Working through a batch in parts that fit a CPU's cache."""

from collections.abc import Callable

import torch
from torch import Tensor


def eager_on_cpu(x: Tensor) -> bool:
    return x.device.type == "cpu" and not torch.compiler.is_compiling()


def cache_sized(x: Tensor, rows: int) -> int:
    """How many of (B, T, …) sequences to work on at once: about `rows` rows on a CPU, all on a GPU.

    Activations that stay in the CPU's cache, and that its allocator reuses, are much cheaper.
    """
    return max(1, rows // x.shape[1]) if eager_on_cpu(x) else len(x)


def in_parts(function: Callable[..., Tensor], rows: int, *sequences: Tensor) -> Tensor:
    """`function(*sequences)`, where it treats each sequence alone, worked out `cache_sized` at a time."""
    size = cache_sized(sequences[0], rows)
    if size >= len(sequences[0]):
        return function(*sequences)
    return torch.cat([function(*part) for part in zip(*(x.split(size) for x in sequences))])

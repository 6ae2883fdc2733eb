"""Small pieces that several models use."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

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


def conv3(x: Tensor, weight: Tensor, bias: Tensor | None, dilation: int = 1) -> Tensor:
    """A padded kernel-3 convolution of (B, T, C) with a Conv1d weight, as one matrix product."""
    outputs, inputs, _ = weight.shape
    time, d = x.shape[1], dilation
    if inputs < outputs:
        padded = F.pad(x, (0, 0, d, d))
        taps = torch.cat([padded[:, :time], x, padded[:, 2 * d :]], -1)
        return F.linear(taps, weight.transpose(1, 2).flatten(1), bias)
    # Shifting in time commutes with a map over channels, so shift whichever side is narrower.
    before, here, after = F.linear(x, weight.permute(2, 0, 1).flatten(0, 1)).chunk(3, -1)
    y = here + F.pad(before, (0, 0, d, 0))[:, :time] + F.pad(after, (0, 0, 0, d))[:, d:]
    return y if bias is None else y + bias

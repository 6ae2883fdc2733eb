"""Dropout for a CPU, where drawing random numbers and moving memory take most of its time."""

from typing import Any

import torch
from torch import Tensor


def survivors(x: Tensor, rate: float) -> tuple[Tensor, float]:
    """A byte for each element, 1 if it is kept, and their scale. One 64-bit draw decides four elements."""
    draws = torch.empty((x.numel() + 3) // 4, dtype=torch.int64, device=x.device).random_(-(2**63), None)
    uniform = draws.view(torch.int16)[: x.numel()].view(x.shape)
    dropped = min(round(rate * 2**16), 2**16 - 1)
    return uniform.ge_(dropped - 2**15).to(torch.int8), 2**16 / (2**16 - dropped)


def masked(x: Tensor, kept: Tensor) -> Tensor:
    return kept.to(x.dtype).mul_(x)


class ByteMaskDropout(torch.autograd.Function):
    """Dropout that keeps a byte an element for the backward pass."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, rate: float) -> Tensor:
        kept, ctx.scale = survivors(x, rate)
        ctx.save_for_backward(kept)
        return masked(x, kept).mul_(ctx.scale)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return masked(grad, *ctx.saved_tensors).mul_(ctx.scale), None


class ReluDropout(torch.autograd.Function):
    """dropout(relu(x)). The gradient passes just where the result is positive, so no mask is kept."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, rate: float) -> Tensor:
        kept, ctx.scale = survivors(x, rate)
        ctx.save_for_backward(y := masked(x, kept).mul_(ctx.scale).relu_())
        return y

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return torch.ops.aten.threshold_backward(grad, ctx.saved_tensors[0], 0).mul_(ctx.scale), None

"""Dropout that is cheap on a CPU, where random numbers and memory are dear. Elsewhere it is torch's own."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .layers import eager_on_cpu


def survivors(x: Tensor, rate: float) -> tuple[Tensor, float]:
    """A byte for each element, 1 if it is kept, and their scale. One 64-bit draw decides four elements."""
    draws = torch.empty((x.numel() + 3) // 4, dtype=torch.int64, device=x.device).random_(-(2**63), None)
    uniform = draws.view(torch.int16)[: x.numel()].view(x.shape)
    dropped = min(round(rate * 2**16), 2**16 - 1)
    return uniform.ge_(dropped - 2**15).to(torch.int8), 2**16 / (2**16 - dropped)


def masked(x: Tensor, kept: Tensor) -> Tensor:
    return kept.to(x.dtype).mul_(x)


class _Dropout(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, rate: float) -> Tensor:
        kept, ctx.scale = survivors(x, rate)
        ctx.save_for_backward(kept)
        return masked(x, kept).mul_(ctx.scale)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return masked(grad, *ctx.saved_tensors).mul_(ctx.scale), None


def dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    if not training or rate == 0:
        return x
    return _Dropout.apply(x, rate) if eager_on_cpu(x) else F.dropout(x, rate)


class _ReluDropout(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, rate: float) -> Tensor:
        kept, ctx.scale = survivors(x, rate)
        ctx.save_for_backward(y := masked(x, kept).mul_(ctx.scale).relu_())
        return y

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return torch.ops.aten.threshold_backward(grad, ctx.saved_tensors[0], 0).mul_(ctx.scale), None


def relu_dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    """dropout(relu(x)). The gradient passes just where the result is positive, so no mask is kept."""
    if training and rate and eager_on_cpu(x):
        return _ReluDropout.apply(x, rate)
    return dropout(x.relu_(), rate, training)


class Dropout(nn.Dropout):
    def forward(self, x: Tensor) -> Tensor:
        return dropout(x, self.p, self.training)

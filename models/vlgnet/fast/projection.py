"""The convolution from the wide input features, which is half of a training step's arithmetic."""

from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ...fast.convolution import conv3
from ...fast.parts import cache_sized, eager_on_cpu


def _mixtures(x: Tensor) -> Iterator[Tensor]:
    even, odd = x[:, 0::2], x[:, 1::2]
    yield even
    yield odd
    yield even + odd
    yield even - odd


class _Products(torch.autograd.Function):
    """Each mixture times its weights. The mixtures are as large as the input, so they are made again, not kept."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, *weights: Tensor) -> tuple[Tensor, ...]:
        ctx.save_for_backward(x)
        return tuple(F.linear(mixture, weight) for mixture, weight in zip(_mixtures(x), weights))

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        (x,) = ctx.saved_tensors
        totals = [grad.new_zeros(grad.shape[-1], x.shape[-1]) for grad in grads]
        for part, *part_grads in zip(*(whole.split(cache_sized(x, 1024)) for whole in (x, *grads))):
            for total, grad, mixture in zip(totals, part_grads, _mixtures(part)):
                total.addmm_(grad.flatten(0, 1).T, mixture.flatten(0, 1).to(grad.dtype))
        return None, *totals


def project(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`conv3`, on a CPU with four products for each pair of frames in place of six (Toom-Cook).

    A pair a, b adds the coefficients of (a + b·z)(w₂ + w₁·z + w₀·z²) to four outputs, and those follow from its
    values at 0, ∞, 1 and -1.
    """
    if x.shape[1] % 2 or x.requires_grad or not eager_on_cpu(x):
        return conv3(x, weight, bias)
    before, here, after = weight.permute(2, 0, 1).contiguous()
    first, last, plus, minus = _Products.apply(
        x, after, before, (before + here + after) / 2, (before - here + after) / 2
    )
    even = plus - minus - last + F.pad(last, (0, 0, 1, 0))[:, :-1]
    odd = plus + minus - first + F.pad(first, (0, 0, 0, 1))[:, 1:]
    y = torch.stack([even, odd], 2).flatten(1, 2)
    return y if bias is None else y + bias

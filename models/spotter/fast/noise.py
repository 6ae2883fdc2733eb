"""Uniform noise for a CPU, where one 64-bit draw gives eight bytes."""

import torch
from torch import Tensor

from ...fast.parts import eager_on_cpu

BYTE_DEVIATION = ((256**2 - 1) / 12) ** 0.5


def add_uniform_noise(x: Tensor, deviation: float) -> Tensor:
    """It may overwrite x. The noise's mean is under a hundredth of its deviation."""
    if not eager_on_cpu(x):
        return x + deviation * 12**0.5 * (torch.rand_like(x) - 0.5)
    draws = torch.empty((x.numel() + 7) // 8, dtype=torch.int64).random_(-(2**63), None)
    return x.add_(draws.view(torch.int8)[: x.numel()].view(x.shape), alpha=deviation / BYTE_DEVIATION)

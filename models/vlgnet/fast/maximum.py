"""The maximum over a node's messages."""

from typing import Any

import torch
from torch import Tensor


class _Largest(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, messages: Tensor) -> Tensor:
        result = messages.amax(0)
        ctx.save_for_backward(messages == result)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        winners = ctx.saved_tensors[0].to(grad.dtype)
        return winners * (grad / winners.sum(0))


def largest(messages: Tensor) -> Tensor:
    """`amax(0)`, keeping for the backward pass only a byte per message that says whether it won."""
    return _Largest.apply(messages)

"""How far to trust a learned match beside the raw likeness, which only videos that it has not learnt from can show."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..layers import in_float32

ONE_IN = 8  # Of the training videos, the learned match is kept from.
PACE = 20.0  # The trust is one number, which must move faster than the weights do.


def held_out(video: Tensor) -> Tensor:
    """(V,), by low digits of each video's features, which are the same in every epoch and on every device."""
    return (video[:, video.shape[1] // 2].abs().amax(-1).float() * 1000).long() % ONE_IN == 1


class Trust(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.logit = nn.Parameter(torch.zeros(()))

    def forward(self) -> Tensor:
        """The shares of the raw likeness and of the learned match."""
        return F.pad(PACE * self.logit[None], (1, 0)).softmax(0)

    @in_float32
    def loss(self, raw: Tensor, learned: Tensor, inside: Tensor) -> Tensor:
        """From each one's (B, N) logits. `inside` weighs the true snippets of the videos that are held out."""
        chances = torch.stack([raw, learned], -1).detach().softmax(1)
        return -(inside * (chances @ self()).clamp(min=1e-12).log()).sum(1).mean()

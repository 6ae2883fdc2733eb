"""The conditioned span predictor: the end is read from what gave the start."""

import torch
from torch import Tensor, nn

from ..layers import recur
from .config import VSLNetConfig
from .encoder import EPSILON, FeatureEncoder


class Recurrent(nn.Module):
    def __init__(self, config: VSLNetConfig) -> None:
        super().__init__()
        self.start, self.end = (nn.LSTM(config.hidden_size, config.hidden_size, batch_first=True) for _ in range(2))

    def forward(self, x: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        start = recur(self.start, x)
        return start, recur(self.end, start)


class Attentive(nn.Module):
    def __init__(self, config: VSLNetConfig) -> None:
        super().__init__()
        self.encoder = FeatureEncoder(config)
        self.start, self.end = (nn.LayerNorm(config.hidden_size, EPSILON) for _ in range(2))

    def forward(self, x: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        start = self.encoder(x, mask)
        return self.start(start), self.end(self.encoder(start, mask))


class Predictor(nn.Module):
    def __init__(self, config: VSLNetConfig) -> None:
        super().__init__()
        size = config.hidden_size
        self.context = Recurrent(config) if config.predictor == "rnn" else Attentive(config)
        self.start, self.end = (
            nn.Sequential(nn.Linear(2 * size, size), nn.ReLU(), nn.Linear(size, 1)) for _ in range(2)
        )

    def forward(self, x: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """(B, T) logits of the start and of the end, which are -inf on padding."""
        start, end = (
            score(torch.cat([own, x], -1))[..., 0].float().masked_fill(~mask, -torch.inf)
            for score, own in zip((self.start, self.end), self.context(x, mask))
        )
        return start, end

"""Frames and words at the transformer's size, and the frames' positions."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..base import Batch, DataShape
from ..dropout import Dropout
from .config import MomentDETRConfig


class Tokens(NamedTuple):
    vectors: Tensor  # (B, T, d)
    positions: Tensor  # (B, T, d)
    mask: Tensor  # (B, T), true on real ones


def waves(fractions: Tensor, size: int) -> Tensor:
    """(…) to (…, size), with sine on even channels and cosine on odd ones."""
    periods = 10000 ** (torch.arange(0, size, 2, device=fractions.device) / size)
    angles = 2 * torch.pi * fractions[..., None] / periods
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(-2)


def _projection(inputs: int, size: int, rate: float) -> nn.Sequential:
    first = nn.Sequential(nn.LayerNorm(inputs), Dropout(rate), nn.Linear(inputs, size), nn.ReLU())
    return nn.Sequential(first, nn.Sequential(nn.LayerNorm(size), Dropout(rate), nn.Linear(size, size)))


class Inputs(nn.Module):
    def __init__(self, config: MomentDETRConfig, shape: DataShape) -> None:
        super().__init__()
        self.config, self.streams = config, shape.streams
        self.video = _projection(shape.feature_size + 2, config.hidden_size, config.input_dropout)
        self.query = _projection(shape.word_size, config.hidden_size, config.input_dropout)

    def forward(self, batch: Batch) -> tuple[Tokens, Tokens]:
        return self._frames(batch), self._words(batch)

    def _frames(self, batch: Batch) -> Tokens:
        """Each frame gains its start and end as two channels. Each stream of features has length 1."""
        edges = torch.arange(batch.video.shape[1] + 1, device=batch.video.device) / batch.frame_counts[:, None]
        video = torch.cat([batch.video, edges.unfold(1, 2, 1)], -1)
        if self.streams > 1:
            video[..., :-2] *= self.streams**0.5
        by_video = self.video(video), waves(edges[:, 1:], self.config.hidden_size), batch.frame_mask
        return Tokens(*map(batch.per_query, by_video))

    def _words(self, batch: Batch) -> Tokens:
        most = self.config.most_words
        words = self.query(F.normalize(batch.words[:, :most], dim=-1))
        return Tokens(words, torch.zeros_like(words), batch.word_mask[:, :most])

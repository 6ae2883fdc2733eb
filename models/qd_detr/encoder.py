"""Frames that depend on the query, and their saliency."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..moment_detr.inputs import Tokens
from ..moment_detr.transformer import EncoderLayer, initialise
from .config import QDDETRConfig


class CrossLayer(EncoderLayer):
    """Frames attend to words."""

    def forward(self, x: Tensor, positions: Tensor, words: Tokens) -> Tensor:  # type: ignore[override]
        x = x + self.dropout(self.attention(x + positions, words.vectors, words.vectors, words.mask))
        return self.norm2(x + self.dropout(self.feed_forward(self.norm1(x))))


class Encoder(nn.Module):
    def __init__(self, config: QDDETRConfig) -> None:
        super().__init__()
        size = config.hidden_size
        self.cross = nn.ModuleList(CrossLayer(config, prelu=True) for _ in range(config.cross_layers))
        self.layers = nn.ModuleList(EncoderLayer(config, prelu=True) for _ in range(config.encoder_layers))
        self.token, self.token_position = nn.Parameter(torch.randn(size)), nn.Parameter(torch.randn(size))
        self.frame_key, self.token_key = nn.Linear(size, size), nn.Linear(size, size)
        initialise(self.cross, self.layers)

    def forward(self, frames: Tokens, words: Tokens) -> tuple[Tokens, Tensor]:
        """The encoded frames, and their (B, T) scores against the saliency token."""
        x = frames.vectors
        for layer in self.cross:
            x = layer(x, frames.positions, words)
        x = torch.cat([self.token.expand(len(x), 1, -1), x], 1)
        positions = torch.cat([self.token_position.expand(len(x), 1, -1), frames.positions], 1)
        mask = F.pad(frames.mask, (1, 0), value=True)
        for layer in self.layers:
            x = layer(x, positions, mask)
        token, x = x[:, :1], x[:, 1:]
        scores = (self.frame_key(x) * self.token_key(token)).sum(-1) / x.shape[-1] ** 0.5
        return frames._replace(vectors=x), scores

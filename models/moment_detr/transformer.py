"""DETR's layers. Positions join the queries and keys of attention, and never its values."""

from itertools import pairwise

import torch.nn.functional as F
from torch import Tensor, nn

from ..attention import attend, in_heads
from ..dropout import Dropout, dropout, relu_dropout
from .config import MomentDETRConfig
from .inputs import Tokens


def network(*sizes: int) -> nn.Sequential:
    """Linear maps from each size to the next, with ReLU between them."""
    layers = [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def initialise(*parts: nn.Module) -> None:
    for weights in (weights for part in parts for weights in part.parameters() if weights.ndim > 1):
        nn.init.xavier_uniform_(weights)


class Attention(nn.Module):
    def __init__(self, config: MomentDETRConfig) -> None:
        super().__init__()
        size, self.heads, self.rate = config.hidden_size, config.heads, config.dropout
        self.into, self.out = nn.Linear(size, 3 * size), nn.Linear(size, size)
        nn.init.zeros_(self.into.bias)
        nn.init.zeros_(self.out.bias)

    def forward(self, asking: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None = None) -> Tensor:
        maps = zip((asking, keys, values), self.into.weight.chunk(3), self.into.bias.chunk(3))
        asking, keys, values = (in_heads(F.linear(x, weight, bias), self.heads) for x, weight, bias in maps)
        return self.out(attend(asking, keys, values, mask, self.rate * self.training))


class FeedForward(nn.Module):
    def __init__(self, config: MomentDETRConfig, prelu: bool = False) -> None:
        super().__init__()
        self.up = nn.Linear(config.hidden_size, config.feed_forward_size)
        self.down = nn.Linear(config.feed_forward_size, config.hidden_size)
        self.prelu, self.rate = nn.PReLU() if prelu else None, config.dropout

    def forward(self, x: Tensor) -> Tensor:
        if self.prelu is None:
            return self.down(relu_dropout(self.up(x), self.rate, self.training))
        return self.down(dropout(self.prelu(self.up(x)), self.rate, self.training))


class EncoderLayer(nn.Module):
    def __init__(self, config: MomentDETRConfig, prelu: bool = False) -> None:
        super().__init__()
        self.attention, self.feed_forward = Attention(config), FeedForward(config, prelu)
        self.norm1, self.norm2 = nn.LayerNorm(config.hidden_size), nn.LayerNorm(config.hidden_size)
        self.dropout = Dropout(config.dropout)

    def forward(self, x: Tensor, positions: Tensor, mask: Tensor) -> Tensor:
        placed = x + positions
        x = self.norm1(x + self.dropout(self.attention(placed, placed, x, mask)))
        return self.norm2(x + self.dropout(self.feed_forward(x)))


class DecoderLayer(nn.Module):
    def __init__(self, config: MomentDETRConfig) -> None:
        super().__init__()
        self.attention, self.reading, self.feed_forward = Attention(config), Attention(config), FeedForward(config)
        self.norm1, self.norm2, self.norm3 = (nn.LayerNorm(config.hidden_size) for _ in range(3))
        self.dropout = Dropout(config.dropout)

    def forward(self, x: Tensor, positions: Tensor, encoded: Tokens) -> Tensor:
        placed = x + positions
        x = self.norm1(x + self.dropout(self.attention(placed, placed, x)))
        read = self.reading(x + positions, encoded.vectors + encoded.positions, encoded.vectors, encoded.mask)
        x = self.norm2(x + self.dropout(read))
        return self.norm3(x + self.dropout(self.feed_forward(x)))

"""The feature encoder, which the video and the query share: convolutions, and then self-attention."""

import torch
from torch import Tensor, nn

from ..attention import attend, in_heads
from ..dropout import Dropout, relu_dropout
from .config import VSLNetConfig

CONVOLUTIONS, KERNEL, EPSILON = 4, 7, 1e-6


class Convolution(nn.Module):
    def __init__(self, config: VSLNetConfig) -> None:
        super().__init__()
        size, self.rate = config.hidden_size, config.dropout
        self.norm, self.pointwise = nn.LayerNorm(size, EPSILON), nn.Linear(size, size)
        self.depthwise = nn.Conv2d(size, size, (1, KERNEL), padding=(0, KERNEL // 2), groups=size, bias=False)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        """Padding is zeroed, so that the last real frames read what they would read alone."""
        picture = (self.norm(x) * mask[..., None])[:, None].permute(0, 3, 1, 2)  # One row, with its channels last.
        mixed = self.depthwise(picture).permute(0, 2, 3, 1)[:, 0]
        return x + relu_dropout(self.pointwise(mixed), self.rate, self.training)


class FeatureEncoder(nn.Module):
    def __init__(self, config: VSLNetConfig) -> None:
        super().__init__()
        size, self.heads = config.hidden_size, config.heads
        self.positions = nn.Parameter(torch.randn(config.input_length, size))
        self.convolutions = nn.ModuleList(Convolution(config) for _ in range(CONVOLUTIONS))
        self.query, self.key, self.value, self.out = (nn.Linear(size, size) for _ in range(4))
        self.norm1, self.norm2 = nn.LayerNorm(size, EPSILON), nn.LayerNorm(size, EPSILON)
        self.dropout = Dropout(config.dropout)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        x = x + self.positions[: x.shape[1]]
        for convolution in self.convolutions:
            x = convolution(x, mask)
        seen = self.dropout(self.norm1(x))
        queries, keys, values = (in_heads(own(seen), self.heads) for own in (self.query, self.key, self.value))
        x = x + self.dropout(attend(queries, keys, values, mask, self.dropout.p * self.training))
        return x + self.dropout(self.out(self.dropout(self.norm2(x))))

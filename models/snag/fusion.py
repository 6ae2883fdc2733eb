"""Late fusion: each point of the pyramid attends to the sentence, which then scales and shifts it."""

import torch.nn.functional as F
from torch import Tensor, nn

from ..dropout import Dropout
from .blocks import Attention, Depthwise, FeedForward
from .config import SnAGConfig


class Fusion(nn.Module):
    def __init__(self, config: SnAGConfig) -> None:
        super().__init__()
        self.normalises, size = config.fusion == "adaln", config.hidden_size
        self.norm, self.local, self.text_norm = nn.LayerNorm(size), Depthwise(size), nn.LayerNorm(config.text_size)
        self.attention = Attention(size, config.heads, config.text_size, 2 * size)
        self.dropout, self.feed_forward = Dropout(config.dropout), FeedForward(size, config)

    def forward(self, x: Tensor, mask: Tensor, text: Tensor, text_mask: Tensor) -> Tensor:
        text = self.text_norm(text)
        scale, shift = self.dropout(self.attention(self.local(self.norm(x), mask), text, text, text_mask)).chunk(2, -1)
        return self.feed_forward(shift.addcmul(scale, F.layer_norm(x, x.shape[2:]) if self.normalises else x))

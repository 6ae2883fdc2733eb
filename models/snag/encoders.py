"""A video becomes a pyramid, once for all its queries. A sentence becomes tokens."""

import torch
from torch import Tensor, nn

from ..layers import masked_mean
from .blocks import Attention, Block, positions
from .config import SnAGConfig
from .fast.local import convolve


class Convolutions(nn.Module):
    """Layers of convolution, normalisation and ReLU. Only the first has the stride."""

    def __init__(self, size: int, layers: int, stride: int = 1) -> None:
        super().__init__()
        strides = [stride, *[1] * layers][:layers]
        self.convs = nn.ModuleList(nn.Conv1d(size, size, 2 * own + 1, own, bias=False) for own in strides)
        self.norms = nn.ModuleList(nn.LayerNorm(size) for _ in strides)

    def forward(self, x: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        for layer, norm in zip(self.convs, self.norms):
            assert isinstance(layer, nn.Conv1d)
            x, mask = norm(convolve(layer, x, mask)).relu(), mask[:, :: layer.stride[0]]
        return x, mask


class VideoEncoder(nn.Module):
    def __init__(self, config: SnAGConfig, feature_size: int) -> None:
        super().__init__()
        self.config, size = config, config.hidden_size
        self.embed, self.local = nn.Linear(feature_size, size), Convolutions(size, 2, config.stem_stride)
        self.stem = nn.ModuleList(Block(size, config, 1) for _ in range(config.stem_blocks))
        self.pyramid = nn.ModuleList(Block(size, config, 2 if level else 1) for level in range(config.levels))

    def forward(self, video: Tensor, mask: Tensor) -> list[tuple[Tensor, Tensor]]:
        """From (V, T, D) to each level's (V, points, C) features and their (V, points) mask."""
        config, levels = self.config, []
        x, mask = self.local(self.embed(video), mask)
        if config.video_positions:
            # The authors pad a long video to a multiple of this, and stretch the positions over the padding too.
            unit, counts = (config.window - 1) * 2 ** (config.levels - 1), mask.sum(1)
            lengths = torch.where(counts > config.points, counts + -counts % unit, counts)
            x = x + positions(x.shape[1], config.hidden_size, config.points, lengths)
        for block in self.stem:
            x, mask = block(x, mask)
        for block in self.pyramid:
            x, mask = block(x, mask)
            levels.append((x, mask))
        return levels


class TextEncoder(nn.Module):
    def __init__(self, config: SnAGConfig, word_size: int) -> None:
        super().__init__()
        self.config, size, is_pooled = config, config.text_size, config.text == "pooled"
        self.embed = nn.Linear(word_size, size)
        self.pool = Attention(size, config.heads) if is_pooled else None
        self.background = None if is_pooled else nn.Parameter(0.02 * torch.randn(size))
        self.blocks = nn.ModuleList(Block(size, config) for _ in range(0 if is_pooled else config.text_blocks))

    def forward(self, words: Tensor, word_mask: Tensor) -> tuple[Tensor, Tensor]:
        """From (B, W, E) words to (B, 1 + W, C) tokens and their mask."""
        x, mask = self.embed(words), torch.cat([word_mask[:, :1], word_mask], 1)
        if self.pool is not None:
            everything = torch.cat([masked_mean(x, word_mask)[:, None], x], 1)
            return torch.cat([self.pool(everything[:, :1], everything, everything, mask), x], 1), mask
        assert self.background is not None
        x = x + positions(x.shape[1], x.shape[2], self.config.most_words, word_mask.sum(1))
        x = torch.cat([self.background.expand(len(x), 1, -1), x], 1)
        for block in self.blocks:
            x, _ = block(x, mask)
        return x, mask

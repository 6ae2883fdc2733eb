"""Each modality on its own. They meet late, so a video is encoded once for all its queries."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..base import Batch
from ..dropout import Dropout
from ..fast.convolution import conv3
from ..layers import masked_softmax
from .config import SpotterConfig

NOVELTY_WIDTHS = (1, 2, 4)


class Dilated(nn.Module):
    """Residual convolutions over time, each looking twice as far as the last."""

    def __init__(self, size: int, layers: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(size) for _ in range(layers))
        self.convolutions = nn.ModuleList(nn.Conv1d(size, size, 3) for _ in range(layers))
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        for depth, (norm, layer) in enumerate(zip(self.norms, self.convolutions)):
            assert isinstance(layer, nn.Conv1d)
            x = x + self.dropout(conv3(norm(x), layer.weight, layer.bias, 2**depth).relu())
        return x


def standardised(x: Tensor) -> Tensor:
    """(V, N, D) less each video's mean, at unit spread. What never changes in a video cannot place a moment."""
    x = x - x.mean(1, keepdim=True)
    return x * (x.square().mean((1, 2), keepdim=True) + 1e-4).rsqrt()


def novelty(x: Tensor) -> Tensor:
    """(V, N, scales): how alike the stretches just before and just after each snippet's start are."""
    unit, count = F.normalize(x, dim=-1), x.shape[1]
    curves = []
    for width in NOVELTY_WIDTHS:
        means = F.normalize(F.pad(unit, (0, 0, width, width)).unfold(1, width, 1).sum(-1), dim=-1)
        curves.append((means[:, :count] * means[:, width : width + count]).sum(-1))
    alike = torch.stack(curves, -1)
    return alike - alike.mean(1, keepdim=True)


class VideoEncoder(nn.Module):
    def __init__(self, config: SpotterConfig, feature_size: int) -> None:
        super().__init__()
        self.config = config
        self.embed = nn.Linear(feature_size, config.hidden_size)
        self.context = Dilated(config.hidden_size, config.video_layers, config.dropout)

    def forward(self, video: Tensor) -> tuple[Tensor, Tensor]:
        """(V, T, D) to (V, N, C) snippets and their (V, N, scales) novelty."""
        x = standardised(video.unflatten(1, (self.config.snippets, -1)).mean(2))
        changes = novelty(x) * self.config.novelty
        if self.training and self.config.noise:
            x = x + self.config.noise * torch.randn_like(x)
        return self.context(self.embed(x)), changes


class QueryEncoder(nn.Module):
    def __init__(self, config: SpotterConfig, word_size: int) -> None:
        super().__init__()
        size = config.hidden_size
        self.embed = nn.Sequential(nn.LayerNorm(word_size), Dropout(config.dropout), nn.Linear(word_size, size))
        self.phrases = nn.Conv1d(size, size, 3)
        self.importance = nn.Linear(size, 1)
        self.dropout = Dropout(config.dropout)

    def forward(self, batch: Batch) -> Tensor:
        """The (B, C) sentence: a weighted mean of its words, each seen with its neighbours."""
        words = self.embed(batch.words) * batch.word_mask[..., None]
        words = words + conv3(words.relu(), self.phrases.weight, self.phrases.bias)
        shares = masked_softmax(self.importance(words)[..., 0], batch.word_mask)
        return self.dropout((shares[:, None] @ words)[:, 0])

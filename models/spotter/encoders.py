"""Each modality on its own. They meet late, so a video is encoded once for all its queries."""

import torch
from torch import Tensor, nn

from ..base import Batch
from ..dropout import Dropout
from ..fast.convolution import conv3
from ..fast.parts import cache_sized
from ..layers import in_float32, masked_softmax
from .config import SpotterConfig
from .fast.noise import add_uniform_noise
from .fast.novelty import likeness_of_sides, nearby_products

NOVELTY_WIDTHS = (1, 2, 4)
CACHED_NUMBERS = 2**21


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


def as_snippets(video: Tensor, snippets: int) -> Tensor:
    """(V, T, D) to (V, N, D), by averaging each run of frames."""
    return video if video.shape[1] == snippets else video.unflatten(1, (snippets, -1)).mean(2)


@in_float32
def standardised(x: Tensor) -> tuple[Tensor, Tensor]:
    """(V, N, D) less each video's mean, at unit spread, and its (V, N, scales) novelty.

    What never changes in a video cannot place a moment. Novelty is how alike the stretches just before and just after
    each snippet's start are, less its mean.
    """
    x = x - x.mean(1, keepdim=True)
    products = nearby_products(x)
    variance = products[..., 0].mean(1) / x.shape[2]
    alike = likeness_of_sides(products, NOVELTY_WIDTHS)
    scale = (variance + 1e-4).rsqrt()[:, None, None]
    return x * scale if x.requires_grad else x.mul_(scale), alike - alike.mean(1, keepdim=True)


class VideoEncoder(nn.Module):
    def __init__(self, config: SpotterConfig, feature_size: int) -> None:
        super().__init__()
        self.config = config
        self.embed = nn.Linear(feature_size, config.hidden_size)
        self.context = Dilated(config.hidden_size, config.video_layers, config.dropout)

    def forward(self, video: Tensor) -> tuple[Tensor, Tensor]:
        """(V, T, D) to (V, N, C) snippets and their (V, N, scales) novelty."""
        at_once = cache_sized(video, CACHED_NUMBERS // video.shape[2])
        snippets, changes = zip(*map(self._embedded, video.split(at_once)))
        return self.context(torch.cat(snippets)), torch.cat(changes)

    def _embedded(self, video: Tensor) -> tuple[Tensor, Tensor]:
        config = self.config
        x, changes = standardised(as_snippets(video, config.snippets))
        if self.training and config.noise and config.noise_kind == "uniform":
            x = add_uniform_noise(x, config.noise)
        elif self.training and config.noise:
            x = x + config.noise * torch.randn_like(x)
        return self.embed(x), changes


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

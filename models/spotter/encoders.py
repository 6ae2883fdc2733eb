"""Each modality on its own. They meet late, so a video is encoded once for all its queries."""

from torch import Tensor, nn

from ..base import Batch
from ..dropout import Dropout
from ..layers import conv3, masked_softmax
from .config import SpotterConfig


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


class VideoEncoder(nn.Module):
    def __init__(self, config: SpotterConfig, feature_size: int) -> None:
        super().__init__()
        self.snippets = config.snippets
        self.embed = nn.Sequential(Dropout(config.input_dropout), nn.Linear(feature_size, config.hidden_size))
        self.context = Dilated(config.hidden_size, config.video_layers, config.dropout)

    def forward(self, video: Tensor) -> Tensor:
        """(V, T, D) to (V, N, C)."""
        return self.context(self.embed(video.unflatten(1, (self.snippets, -1)).mean(2)))


class QueryEncoder(nn.Module):
    def __init__(self, config: SpotterConfig, word_size: int) -> None:
        super().__init__()
        size = config.hidden_size
        self.embed = nn.Sequential(nn.LayerNorm(word_size), Dropout(config.dropout), nn.Linear(word_size, size))
        self.phrases = nn.Conv1d(size, size, 3)
        self.importance = nn.Linear(size, 1)
        self.dropout = Dropout(config.dropout)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """The (B, C) sentence, its (B, W, C) words, and their (B, W) shares in it."""
        words = self.embed(batch.words) * batch.word_mask[..., None]
        words = words + conv3(words.relu(), self.phrases.weight, self.phrases.bias)
        shares = masked_softmax(self.importance(words)[..., 0], batch.word_mask)
        return self.dropout((shares[:, None] @ words)[:, 0]), words, shares

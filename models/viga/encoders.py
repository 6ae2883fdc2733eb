"""The cross-modal representation module: query, video and cross encoders."""

import torch
from torch import Tensor, nn

from ..dropout import Dropout, relu_dropout
from ..fast.parts import in_parts
from ..layers import recur
from .config import ViGAConfig
from .fast.attention import FoldedAttention


def layer_norm(size: int) -> nn.LayerNorm:
    return nn.LayerNorm(size, eps=1e-6)


class FeedForward(nn.Module):
    def __init__(self, config: ViGAConfig) -> None:
        super().__init__()
        size = config.hidden_size
        self.norm, self.dropout = layer_norm(size), Dropout(config.dropout)
        self.up, self.down = nn.Linear(size, 4 * size), nn.Linear(4 * size, size)

    def forward(self, x: Tensor) -> Tensor:
        return in_parts(self._update, 1024, x)

    def _update(self, x: Tensor) -> Tensor:
        hidden = relu_dropout(self.up(self.norm(x)), self.dropout.p, self.training)
        return x + self.dropout(self.down(hidden))


class QueryEncoder(nn.Module):
    """A bidirectional GRU over real words, then a feed-forward layer.

    Each direction is a GRU of its own, the backward one reading the real words reversed. That equals
    a packed sequence, but the host need not know the lengths.
    """

    def __init__(self, config: ViGAConfig, word_size: int) -> None:
        super().__init__()
        size = config.hidden_size
        inputs = [word_size] + [size] * (config.layers - 1)
        self.forwards = nn.ModuleList(nn.GRU(n, size // 2, batch_first=True) for n in inputs)
        self.backwards = nn.ModuleList(nn.GRU(n, size // 2, batch_first=True) for n in inputs)
        self.dropout = Dropout(config.dropout)
        self.feed_forward = FeedForward(config)

    def forward(self, words: Tensor, counts: Tensor) -> Tensor:
        mirror = (counts[:, None] - 1 - torch.arange(words.shape[1], device=words.device)) % words.shape[1]

        def reverse(x: Tensor) -> Tensor:
            return x.gather(1, mirror[..., None].expand_as(x))

        for depth, (forwards, backwards) in enumerate(zip(self.forwards, self.backwards)):
            words = self.dropout(words) if depth else words
            words = torch.cat([recur(forwards, words), reverse(recur(backwards, reverse(words)))], -1)
        return self.feed_forward(words)


class SelfLayer(nn.Module):
    def __init__(self, config: ViGAConfig) -> None:
        super().__init__()
        self.norm = layer_norm(config.hidden_size)
        self.attention = FoldedAttention(config.hidden_size, config.heads, config.dropout)
        self.feed_forward = FeedForward(config)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        x = self.norm(x)  # The residual is the normalised input, as in the authors' code.
        return self.feed_forward(x + self.attention.among_frames(x, mask))


class VideoEncoder(nn.Module):
    def __init__(self, config: ViGAConfig, feature_size: int) -> None:
        super().__init__()
        size = config.hidden_size
        self.embed = nn.Sequential(
            layer_norm(feature_size),
            Dropout(config.dropout),
            nn.Linear(feature_size, size),
            nn.ReLU(),
            layer_norm(size),
        )
        self.position = nn.Parameter(torch.randn(config.input_length, size))
        self.norm, self.dropout = layer_norm(size), Dropout(config.dropout)
        self.layers = nn.ModuleList(SelfLayer(config) for _ in range(config.layers))

    def forward(self, video: Tensor, mask: Tensor) -> Tensor:
        """(V, L, D) to (V, L, d)."""
        return in_parts(self._encode, 1024, video, mask)

    def _encode(self, video: Tensor, mask: Tensor) -> Tensor:
        x = self.dropout(self.norm(self.embed(video) + self.position))
        for layer in self.layers:
            x = layer(x, mask)
        return x


class CrossLayer(nn.Module):
    def __init__(self, config: ViGAConfig) -> None:
        super().__init__()
        size = config.hidden_size
        self.word_norm, self.frame_norm = layer_norm(size), layer_norm(size)
        self.word_attention = FoldedAttention(size, config.heads, config.dropout)
        self.frame_attention = FoldedAttention(size, config.heads, config.dropout)
        self.word_feed_forward, self.frame_feed_forward = FeedForward(config), FeedForward(config)

    def forward(
        self, words: Tensor, word_mask: Tensor, frames: Tensor, frame_mask: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The new words and frames, and the words' (B, W, L) attention."""
        words, frames = self.word_norm(words), self.frame_norm(frames)
        seen, weights = self.word_attention.words_to_frames(words, frames, frame_mask)
        read = self.frame_attention.frames_to_words(frames, words, word_mask)
        return self.word_feed_forward(words + seen), self.frame_feed_forward(frames + read), weights

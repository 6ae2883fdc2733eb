"""Masked attention pooling (section 3.5): a score per snippet, and a softmax within each candidate."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..layers import in_float32, masked_softmax
from .config import VLGNetConfig


class SnippetAttention(nn.Module):
    def __init__(self, config: VLGNetConfig) -> None:
        super().__init__()
        size, self.mode = config.hidden_size, config.pooling
        if self.mode != "learnable_self":
            self.word_score = nn.Linear(size, 1)
        if self.mode == "hidden_cross":
            self.hidden = nn.Linear(2 * size, size)
        if self.mode != "cross":
            self.score = nn.Linear(2 * size if self.mode == "learnable_cross" else size, 1)

    def forward(self, snippets: Tensor, fused_words: Callable[[], Tensor], word_mask: Tensor) -> Tensor:
        """(B, N) scores of (B, N, C) snippets. The query side is computed only if it matters."""
        size = snippets.shape[-1]
        if self.mode in ("learnable_self", "learnable_cross"):
            # A linear score of [sentence, snippet] adds the same sentence term (and bias) to every
            # snippet, and the softmax cancels it.
            return snippets @ self.score.weight[0, -size:]
        words = fused_words()
        sentence = masked_softmax(self.word_score(words).transpose(1, 2), word_mask[:, None]) @ words
        if self.mode == "cross":
            return (snippets @ sentence.transpose(1, 2))[..., 0]
        on_sentence, on_snippet = self.hidden.weight.chunk(2, dim=1)
        hidden = F.linear(snippets, on_snippet) + F.linear(sentence, on_sentence, self.hidden.bias)
        return self.score(hidden.tanh())[..., 0]


class Band(nn.Module):
    """A run of candidates with the window of snippets that they cover.

    A candidate's weights are zero outside its span, so pooling a run needs only that window.
    """

    outside: Tensor

    def __init__(self, spans: Tensor) -> None:
        super().__init__()
        self.window = slice(int(spans.min()), int(spans.max()))
        snippet = torch.arange(self.window.start, self.window.stop)
        inside = (spans[:, :1] <= snippet) & (snippet < spans[:, 1:])
        self.register_buffer("outside", torch.where(inside, 0.0, -torch.inf), persistent=False)

    @in_float32
    def weights(self, attention: Tensor) -> Tensor:
        """(B, candidates, window) pooling weights from (B, N) snippet scores."""
        return (attention[:, None, self.window] + self.outside).softmax(-1)

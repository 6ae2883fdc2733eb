"""Masked attention pooling (section 3.5): a score per snippet, and a softmax within each candidate."""

from collections.abc import Callable

import torch.nn.functional as F
from torch import Tensor, nn

from ..layers import masked_softmax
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


def within(spans: Tensor, snippet: Tensor) -> Tensor:
    """(M, N): whether each of (M, 2) [start, end) spans holds each of N snippet numbers."""
    return (spans[:, :1] <= snippet) & (snippet < spans[:, 1:])

"""Multi-head attention, and ViGA's three uses of it."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..dropout import Dropout
from ..layers import masked_softmax


class Attention(nn.Module):
    """The weights, and the initial values, of torch's MultiheadAttention. Masks are true on real keys.

    The model runs `fast.attention.FoldedAttention`, which computes the same.
    """

    def __init__(self, size: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.scale = heads, (size // heads) ** -0.5
        self.in_proj_weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(3 * size, size)))
        self.in_proj_bias = nn.Parameter(torch.zeros(3 * size))
        self.out_proj = nn.Linear(size, size)
        nn.init.zeros_(self.out_proj.bias)
        self.dropout = Dropout(dropout)

    def forward(self, readers: Tensor, read: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The update of (B, R, d) readers from (B, K, d) keys, and their (B, R, K) weights averaged over heads."""
        maps = zip((readers, read, read), self.in_proj_weight.chunk(3), self.in_proj_bias.chunk(3))
        mapped = (F.linear(x, weight, bias) for x, weight, bias in maps)
        q, k, v = (x.unflatten(-1, (self.heads, -1)).transpose(1, 2) for x in mapped)
        weights = self.dropout(masked_softmax(self.scale * q @ k.mT, mask[:, None, None]))
        return self.out_proj((weights @ v).transpose(1, 2).flatten(2)), weights.mean(1)

    def among_frames(self, frames: Tensor, mask: Tensor) -> Tensor:
        return self(frames, frames, mask)[0]

    def words_to_frames(self, words: Tensor, frames: Tensor, frame_mask: Tensor) -> tuple[Tensor, Tensor]:
        """The words' update, and their (B, W, L) weights averaged over heads."""
        return self(words, frames, frame_mask)

    def frames_to_words(self, frames: Tensor, words: Tensor, word_mask: Tensor) -> Tensor:
        return self(frames, words, word_mask)[0]

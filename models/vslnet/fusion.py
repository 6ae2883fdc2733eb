"""Context-query attention, and the sentence joined to every frame."""

import torch
from torch import Tensor, nn

from ..dropout import Dropout
from ..layers import masked_softmax
from .config import VSLNetConfig


class Fusion(nn.Module):
    def __init__(self, config: VSLNetConfig) -> None:
        super().__init__()
        size = config.hidden_size
        self.of_frame, self.of_word, self.of_product, self.importance = (nn.Linear(size, 1, False) for _ in range(4))
        self.attended, self.joined = nn.Linear(4 * size, size), nn.Linear(2 * size, size)
        self.dropout = Dropout(config.dropout)

    def forward(self, frames: Tensor, frame_mask: Tensor, words: Tensor, word_mask: Tensor) -> Tensor:
        v, q = self.dropout(frames), self.dropout(words)
        likeness = self.of_frame(v) + self.of_word(q).mT + v @ (q * self.of_product.weight).mT  # (B, T, W)
        over_words = masked_softmax(likeness, word_mask[:, None])
        over_frames = masked_softmax(likeness.mT, frame_mask[:, None])
        from_words, from_frames = over_words @ words, over_words @ (over_frames @ frames)
        x = self.attended(torch.cat([frames, from_words, frames * from_words, frames * from_frames], -1))
        sentence = masked_softmax(self.importance(words).mT, word_mask[:, None]) @ words
        return self.joined(torch.cat([x, sentence.expand_as(x)], -1))

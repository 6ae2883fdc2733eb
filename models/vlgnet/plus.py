"""VLG-Net with a contrastive snippet-sentence similarity. This is our addition, not the paper's."""

import torch.nn.functional as F
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from ..base import Batch, DataShape
from ..layers import masked_mean
from ..moments import coverage
from .config import VLGNetConfig
from .model import VLGNet


class VLGNetPlusConfig(VLGNetConfig):
    contrastive_weight: NonNegativeFloat = 0.05
    feed_similarity: bool = True


class VLGNetPlus(VLGNet):
    Config = VLGNetPlusConfig
    replayable = True
    config: VLGNetPlusConfig

    def __init__(self, config: VLGNetPlusConfig, shape: DataShape) -> None:
        super().__init__(config, shape)
        size = config.hidden_size
        self.snippet_key, self.sentence_key = nn.Linear(size, size), nn.Linear(size, size)
        self.feedback = nn.Linear(1, size) if config.feed_similarity else None

    def forward(self, batch: Batch) -> Tensor:
        return self._logits_and_similarity(batch)[0]

    def loss(self, batch: Batch) -> Tensor:
        assert batch.moment is not None
        logits, similarity = self._logits_and_similarity(batch)
        contrastive = F.cross_entropy(similarity.float(), coverage(batch.moment, self.config.snippets))
        return self.scaled_iou_loss(logits, batch.moment) + self.config.contrastive_weight * contrastive

    def _logits_and_similarity(self, batch: Batch) -> tuple[Tensor, Tensor]:
        snippets, words = self.encode(batch)
        keys = batch.per_query(F.normalize(self.snippet_key(snippets), dim=-1))
        sentence = F.normalize(self.sentence_key(masked_mean(words, batch.word_mask)), dim=-1)
        similarity = 10 * keys @ sentence[..., None]  # (B, N, 1)
        addition = None
        if self.feedback is not None:
            addition = self.feedback((similarity - similarity.amax(1, keepdim=True)) / 3)
        return self.score(snippets, words, batch, addition), similarity[..., 0]

"""The baseline that ignores both video and sentence."""

import torch
from pydantic import Field
from torch import Tensor

from .base import Batch, DataShape, Model, ModelConfig, Ranking
from .moments import all_spans, iou, nms


class PriorConfig(ModelConfig):
    decoding = ("nms",)

    snippets: int = Field(64, ge=1, le=512)
    nms: float = Field(0.5, ge=0, le=1)

    def video_input(self) -> None:
        return None

    def text_input(self) -> None:
        return None


class Prior(Model):
    """Ranks spans by how many training moments they match: at IoU 0.5, or exactly on chunks."""

    Config = PriorConfig
    train_defaults = {"epochs": 1, "batch_size": 256}
    demo = {"train": {"epochs": 1}}
    spans: Tensor
    matches: Tensor

    def __init__(self, config: PriorConfig, shape: DataShape) -> None:
        super().__init__(config, shape)
        self.parts = shape.chunks or config.snippets
        self.register_buffer("spans", all_spans(self.parts), persistent=False)
        self.register_buffer("matches", torch.zeros(len(self.spans)))

    def loss(self, batch: Batch) -> Tensor:
        assert batch.moment is not None
        overlap = iou(self.spans / self.parts, batch.moment[:, None])
        if self.training:
            self.matches += (overlap >= (0.99 if self.shape.chunks else 0.5)).sum(0)
        return 1 - overlap.index_select(1, self.matches.argmax()[None]).mean()

    def rank(self, batch: Batch, k: int) -> Ranking:
        threshold = 1.0 if self.shape.chunks else self.config.nms
        share = self.matches / self.matches.sum().clamp(min=1)
        spans, scores = nms(self.spans[None], share[None], threshold, k)
        return Ranking((spans.double() / self.parts).expand(len(batch), -1, -1), scores.expand(len(batch), -1))

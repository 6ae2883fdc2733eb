"""Spotter, top to bottom."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base import Batch, DataShape, Model, Ranking
from ..layers import in_float32
from ..moments import coverage, iou, nms
from .augment import warped
from .config import SpotterConfig
from .encoders import QueryEncoder, VideoEncoder
from .evidence import Evidence, Found
from .head import Head, vote


class Spotter(Model):
    Config = SpotterConfig
    replayable = True
    supervisions = ("full", "glance")
    train_defaults = {
        "optimizer": "adamw", "weight_decay": 0.05, "lr": 2e-3, "schedule": "cosine", "clip_norm": 1.0,
        "queries_per_video": 4,
    }  # fmt: skip
    demo = {
        "model": {"snippets": 32, "hidden_size": 32, "head_size": 16, "head_layers": 3, "glance_length": 0.25},
        "search": {"model.glance_length": {"low": 0.1, "high": 0.5}},
    }
    config: SpotterConfig

    def __init__(self, config: SpotterConfig, shape: DataShape) -> None:
        super().__init__(config, shape)
        self.video = VideoEncoder(config, shape.feature_size)
        self.query = QueryEncoder(config, shape.word_size)
        self.evidence = Evidence(config)
        self.head = Head(config, self.evidence.size)

    def forward(self, batch: Batch) -> tuple[Found, Tensor, Tensor]:
        """The evidence, and each snippet's logit and moment."""
        (snippets, changes), sentence = self.video(batch.video), self.query(batch)
        found = self.evidence(snippets, sentence, batch)
        return found, *self.head(found, snippets, changes, sentence, batch)

    def loss(self, batch: Batch) -> Tensor:
        if self.training and self.config.warp:
            batch = warped(batch, self.config.warp)
        found, logits, moments = self(batch)
        truth, glance, half = batch.moment, batch.glance, self.config.glance_length / 2
        if truth is None:
            assert glance is not None
            truth = torch.stack([glance - half, glance + half], 1).clamp(0, 1)
        inside = shares = coverage(truth, self.config.snippets)
        if glance is not None:
            inside = (-0.5 * ((self.head.middles - glance[:, None]) / half) ** 2).softmax(1)
        return self._losses(found.logits, logits, moments, truth, inside, shares)

    @in_float32
    def _losses(
        self, evidence: Tensor, logits: Tensor, moments: Tensor, truth: Tensor, inside: Tensor, shares: Tensor
    ) -> Tensor:
        """Both scores should point into the moment, and each snippet in it should know its extent."""
        where = F.cross_entropy(evidence, inside) + F.cross_entropy(logits, shares)
        return where + 2 * ((1 - iou(moments, truth[:, None])) * shares).sum(1).mean()

    def rank(self, batch: Batch, k: int) -> Ranking:
        _, logits, moments = self(batch)
        moments, scores = moments.clamp(0, 1), logits.softmax(1)
        if self.config.voting:
            moments, scores = vote(moments, scores)
        return nms(moments, scores, self.config.nms, k)

    def explain(self, batch: Batch) -> Tensor:
        """Where the evidence puts the sentence."""
        return self(batch)[0].logits.softmax(1)

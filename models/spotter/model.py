"""Spotter, top to bottom."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base import Batch, DataShape, Model, Ranking
from ..layers import in_float32
from ..moments import coverage, iou, nms
from .config import SpotterConfig
from .encoders import QueryEncoder, VideoEncoder
from .evidence import SHARPNESS, Evidence, Found
from .head import Head, vote


class Spotter(Model):
    Config = SpotterConfig
    supervisions = ("full", "glance")
    train_defaults = {
        "optimizer": "adamw", "weight_decay": 0.05, "lr": 2e-3, "schedule": "cosine", "clip_norm": 1.0,
        "average": 0.99, "queries_per_video": 4,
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
        snippets, (sentence, words, shares) = self.video(batch.video), self.query(batch)
        found = self.evidence(snippets, sentence, words, shares, batch)
        return found, *self.head(found, snippets, sentence, batch)

    def loss(self, batch: Batch) -> Tensor:
        found, logits, moments = self(batch)
        snippets = self.config.snippets
        if batch.moment is not None:
            truth, inside = batch.moment, coverage(batch.moment, snippets)
        else:
            assert batch.glance is not None
            glance, half = batch.glance[:, None], self.config.glance_length / 2
            truth = torch.cat([glance - half, glance + half], 1).clamp(0, 1)
            inside = (-0.5 * ((self.head.middles - glance) / half) ** 2).softmax(1)
        return self._losses(found.logits, found.snippet_keys, found.sentence_keys, logits, moments, truth, inside)

    @in_float32
    def _losses(
        self,
        evidence: Tensor,
        keys: Tensor,
        queries: Tensor,
        logits: Tensor,
        moments: Tensor,
        truth: Tensor,
        inside: Tensor,
    ) -> Tensor:
        config = self.config
        whole = coverage(truth, config.snippets)
        centre = (
            coverage((truth + truth.mean(1, keepdim=True)) / 2, config.snippets) if config.centre_sampling else whole
        )
        where = F.cross_entropy(evidence, inside) + F.cross_entropy(logits, centre)
        extent = ((1 - iou(moments, truth[:, None])) * (centre + whole)).sum(1).mean()
        # Each true moment must also pick its own sentence among the batch's.
        pairs = 2 * SHARPNESS * (inside[:, None] @ keys)[:, 0] @ queries.T
        return where + extent - config.sentence_weight * pairs.log_softmax(1).diagonal().mean()

    def rank(self, batch: Batch, k: int) -> Ranking:
        _, logits, moments = self(batch)
        moments, scores = moments.clamp(0, 1), logits.softmax(1)
        if self.config.voting:
            moments, scores = vote(moments, scores)
        return nms(moments, scores, self.config.nms, k)

    def explain(self, batch: Batch) -> Tensor:
        """Where the evidence puts the sentence."""
        return self(batch)[0].logits.softmax(1)

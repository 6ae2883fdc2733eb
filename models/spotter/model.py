"""Spotter, top to bottom."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..base import Batch, DataShape, Model, Ranking
from ..layers import in_float32
from ..moments import coverage, iou, nms, soft_nms
from .augment import warped
from .config import SpotterConfig
from .encoders import QueryEncoder, VideoEncoder, as_snippets, standardised
from .evidence import Evidence, SentenceEvidence, joined_evidence
from .extent import inferred_moments
from .head import Head, snapped, vote
from .hedge import Trust, held_out
from .likeness import Likeness, in_deviations, shared_part


class Opinion(NamedTuple):
    moments: Tensor  # (B, N, 2)
    chances: Tensor  # (B, N)
    logits: Tensor  # (B, N). Of a video in pieces, they compare between those.
    exists: Tensor  # (B,)


class Spotter(Model):
    Config = SpotterConfig
    replayable = True
    supervisions = ("full", "glance")
    train_defaults = {
        "optimizer": "adamw", "weight_decay": 0.05, "lr": 2e-3, "schedule": "cosine", "clip_norm": 1.0,
        "queries_per_video": 4,
    }  # fmt: skip
    demo = {
        "model": {"snippets": 32, "hidden_size": 32, "head_size": 16, "head_layers": 3},
        "search": {"model.glance_length": {"low": 0.1, "high": 0.5}},
    }
    config: SpotterConfig

    def __init__(self, config: SpotterConfig, shape: DataShape) -> None:
        super().__init__(config, shape)
        shared = shape.shared_from is not None
        self.learns_match = not shared or config.match != "auto"
        curves = 0
        if self.learns_match:
            self.video = VideoEncoder(config, shape.feature_size)
            self.query = QueryEncoder(config, shape.word_size)
            self.evidence = Evidence(config)
            curves += self.evidence.size
        self.likeness = Likeness(shape, config.snippets) if shared and config.match != "learned" else None
        if self.likeness is not None:
            curves += self.likeness.size
        self.head = Head(config, curves, features=self.learns_match and config.head_features)
        self.presence = (
            nn.Sequential(nn.Linear(2 * curves + 2, 16), nn.GELU(), nn.Linear(16, 1)) if config.absent else None
        )
        self.rival: Spotter | None = None
        if config.hedge and not self.learns_match:
            self.rival = Spotter(config.model_copy(update={"match": "both"}), shape)
            self.trust = Trust()

    def forward(self, batch: Batch) -> tuple[SentenceEvidence, Tensor, Tensor]:
        """The evidence, and each snippet's logit and moment."""
        found = None if self.likeness is None else self.likeness(batch)
        if self.learns_match:
            (snippets, changes), sentence = self.video(batch.video), self.query(batch)
            learned = self.evidence(snippets, sentence, batch)
            found = learned if found is None else joined_evidence(learned, found)
        else:
            snippets, sentence = None, None
            _, changes = standardised(as_snippets(batch.video, self.config.snippets))
        assert found is not None
        if not self.config.novelty:
            changes = torch.zeros_like(changes)
        return found, *self.head(found, snippets, changes, sentence, batch)

    def loss(self, batch: Batch) -> Tensor:
        config = self.config
        if batch.moment is None and config.glance_length is None:
            moment = self._inferred(batch)
            batch = replace(
                batch, moment=moment if batch.exists is None else moment * batch.exists[:, None], glance=None
            )
        unseen = None if self.rival is None else batch.per_query(held_out(batch.video))
        if self.training and config.warp:
            batch = warped(batch, config.warp, config.frames_per_snippet)
        loss, logits = self._loss(batch, batch.exists)
        if self.rival is None or unseen is None:
            return loss
        exists = torch.ones_like(unseen) if batch.exists is None else batch.exists
        rival_loss, rival_logits = self.rival._loss(batch, exists & ~unseen)
        inside = self._targets(batch)[1].sum(1) * (exists & unseen)[:, None]
        return loss + rival_loss + self.trust.loss(logits, rival_logits, inside)

    def _loss(self, batch: Batch, counted: Tensor | None) -> tuple[Tensor, Tensor]:
        """With the snippets' logits. It learns where a moment is from the `counted` queries, or from all."""
        config = self.config
        found, logits, moments = self(batch)
        windows, shares = self._targets(batch)
        inside = shares.sum(1)
        if batch.glance is not None and config.glance_length is not None:
            spread = config.glance_length / 2
            inside = (-0.5 * ((self.head.middles - batch.glance[:, None]) / spread) ** 2).softmax(1)
        if counted is not None:
            inside, shares = inside * counted[:, None], shares * counted[:, None, None]
        where, extent = _losses(found.logits, logits, moments, windows, inside, shares)
        loss = where + config.extent_weight * extent
        if batch.exists is not None:
            loss = loss + F.binary_cross_entropy_with_logits(self._presence(found, logits), batch.exists.float())
        if config.own_rate:
            loss = loss + _loss_among_pieces(found.query, found.keys, inside, batch)
        return loss, logits

    def _presence(self, found: SentenceEvidence, logits: Tensor) -> Tensor:
        """(B,) logits that there is a moment at all, from how high the curves rise."""
        assert self.presence is not None
        curves = torch.cat([found.curves, logits.log_softmax(1)[..., None]], -1)
        return self.presence(torch.cat([curves.amax(1), curves.mean(1)], 1))[:, 0].float()

    @torch.no_grad()
    def _inferred(self, batch: Batch) -> Tensor:
        snippets, likeness = self.config.snippets, None
        if self.shape.shared_from is not None and batch.sentence is not None:
            keys = batch.per_query(shared_part(batch.video, self.shape, snippets))
            likeness = in_deviations((keys * batch.sentence[:, None]).sum(-1))
        return inferred_moments(as_snippets(batch.video, snippets), batch, likeness, self.config.same_scene)

    def _targets(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """(B, M, 2) windows, and the (B, M, N) weights of their snippets, which sum to 1 for each query."""
        if batch.moment is None:
            assert batch.glance is not None and self.config.glance_length is not None
            half = self.config.glance_length / 2
            windows = torch.stack([batch.glance - half, batch.glance + half], 1).clamp(0, 1)[:, None]
        else:
            windows = batch.windows if self.config.all_windows and batch.windows is not None else batch.moment[:, None]
        shares = coverage(windows.flatten(0, 1), self.config.snippets).unflatten(0, windows.shape[:2])
        real = (windows[..., 0] < windows[..., 1]).sum(1).clamp(min=1)  # The padding is empty, and covers nothing.
        return windows, shares / real[:, None, None]

    def rank_each(self, batch: Batch, k: int, configs: Sequence[SpotterConfig]) -> list[Ranking]:
        opinion = self._opinion(batch)
        moments, scores = opinion.moments, opinion.chances
        if self.rival is not None:
            other, (own_share, other_share) = self.rival._opinion(batch), self.trust()
            moments = torch.cat([moments, other.moments], 1)
            scores = torch.cat([own_share * scores, other_share * other.chances], 1)
            opinion = Opinion(*(own_share * own + other_share * its for own, its in zip(opinion, other)))
        return [_decoded(opinion._replace(moments=moments, chances=scores), k, config) for config in configs]

    def _opinion(self, batch: Batch) -> Opinion:
        found, logits, moments = self(batch)
        exists = logits.new_ones(len(batch)) if self.presence is None else self._presence(found, logits).sigmoid()
        chances = logits.softmax(1)
        if self.config.own_rate:
            logits = (batch.per_query(found.keys) @ found.query[..., None])[..., 0]
        return Opinion(moments.clamp(0, 1), chances, logits, exists)

    def explain(self, batch: Batch) -> Tensor:
        """Where the evidence puts the sentence."""
        chances = self(batch)[0].logits.softmax(1)
        return chances if self.rival is None else torch.stack([chances, self.rival.explain(batch)], -1) @ self.trust()


def _decoded(opinion: Opinion, k: int, config: SpotterConfig) -> Ranking:
    moments, scores = opinion.moments, opinion.chances
    if config.voting:
        moments, scores = vote(moments, scores, config.voting_overlap)
    if config.snap:
        moments = snapped(moments, config.snippets)
    if config.nms_sigma is None:
        moments, scores = nms(moments, scores, config.nms, k)
    else:
        moments, scores = soft_nms(moments, scores, config.nms_sigma, k)
    if config.own_rate:  # The log of a moment's chance in its piece, plus that of the piece among all.
        among_all = scores.clamp(min=1e-30).log() + opinion.logits.logsumexp(1, keepdim=True)
        scores = scores.where(scores.isinf(), among_all)
    saliency = opinion.logits.repeat_interleave(config.frames_per_snippet, 1)
    return Ranking(moments, scores, saliency, opinion.exists if config.absent else None)


@in_float32
def _losses(
    evidence: Tensor, logits: Tensor, moments: Tensor, windows: Tensor, inside: Tensor, shares: Tensor
) -> tuple[Tensor, Tensor]:
    """Both scores should point into a moment, and each snippet in one should know its extent."""
    where = F.cross_entropy(evidence, inside) + F.cross_entropy(logits, shares.sum(1))
    missed = 1 - iou(moments[:, None], windows[:, :, None])
    return where, (missed * shares).sum((1, 2)).mean()


@in_float32
def _loss_among_pieces(query: Tensor, keys: Tensor, inside: Tensor, batch: Batch) -> Tensor:
    """A moment should outscore the snippets of all the batch's pieces, so that scores compare between pieces."""
    logits = torch.einsum("bc,vnc->bvn", query, keys)
    is_own = batch.video_index[:, None] == torch.arange(len(keys), device=keys.device)
    everywhere = logits.masked_fill(~is_own.any(0)[:, None], -torch.inf).logsumexp((1, 2))
    missed = everywhere - (logits * is_own[..., None] * inside[:, None]).sum((1, 2))
    return (missed * inside.any(1)).mean()

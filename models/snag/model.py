"""SnAG, top to bottom. Every point of a pyramid over time gives a score and a moment."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..base import Batch, DataShape, Model, Ranking
from ..checkpoints import Weights, load_weights
from ..layers import in_float32
from ..moments import iou, soft_nms
from .authors import our_names
from .config import SnAGConfig
from .encoders import Convolutions, TextEncoder, VideoEncoder
from .fast.local import convolve
from .fusion import Fusion
from .losses import box_loss, focal_loss, positives

LEAST_SCORE = 0.001
MOMENTUM = 0.9  # Of the number of positive points, by which the loss is divided.


class Points(NamedTuple):
    """All levels end to end. Times are in steps of the lowest level."""

    logits: Tensor  # (B, N)
    spans: Tensor  # (B, N, 2)
    mask: Tensor  # (B, N)
    places: Tensor  # (N,)
    levels: Tensor  # (N,)


class SnAG(Model):
    Config = SnAGConfig
    train_defaults = {
        "optimizer": "adamw", "weight_decay": 0.05, "lr": 1e-3, "clip_norm": 1.0, "drop_last": True, "average": 0.999,
        "epochs": 15, "warmup_epochs": 5, "batch_size": 16, "queries_per_video": 4, "eval_batch_size": 32,
    }  # fmt: skip
    demo = {
        "model": {"points": 32, "hidden_size": 16, "text_size": 16, "text_blocks": 1, "levels": 4, "window": 5},
        "train": {"warmup_epochs": 1, "average": 0.9},
    }
    config: SnAGConfig
    normaliser: Tensor

    def __init__(self, config: SnAGConfig, shape: DataShape) -> None:
        super().__init__(config, shape)
        size = config.hidden_size
        self.video, self.text = VideoEncoder(config, shape.feature_size), TextEncoder(config, shape.word_size)
        self.fusion = nn.ModuleList(Fusion(config) for _ in range(config.fusion_layers))
        self.fused_norm = nn.LayerNorm(size)
        self.logit_head, self.logit = Convolutions(size, config.head_layers), nn.Conv1d(size, 1, 3)
        self.offset_head, self.offsets = Convolutions(size, config.head_layers), nn.Conv1d(size, 2, 3)
        self.level_scales = nn.Parameter(torch.ones(config.levels))
        self.register_buffer("normaliser", torch.tensor(config.first_normaliser))
        for name, weights in self.named_parameters():
            if name.endswith("bias"):
                nn.init.zeros_(weights)

    def forward(self, batch: Batch, most_words: int | None = None) -> Points:
        pyramid = self.video(batch.video, batch.frame_mask)
        text, text_mask = self.text(batch.words[:, :most_words], batch.word_mask[:, :most_words])
        # The levels share the fusion and the heads. With one padded place after each, they pass as one sequence.
        x = batch.per_query(torch.cat([F.pad(own, (0, 0, 0, 1)) for own, _ in pyramid], 1))
        mask = batch.per_query(torch.cat([F.pad(own, (0, 1)) for _, own in pyramid], 1))
        counts = [torch.arange(own.shape[1] + 1, device=x.device) for own, _ in pyramid]
        levels = torch.cat([torch.full_like(own, level) for level, own in enumerate(counts)])
        for layer in self.fusion:
            x = layer(x, mask, text, text_mask)
        x = self.fused_norm(x)
        logits = convolve(self.logit, *self.logit_head(x, mask))[..., 0].float()
        offsets = convolve(self.offsets, *self.offset_head(x, mask)).float()
        before, after = ((self.level_scales[levels, None] * offsets).relu() * 2 ** levels[:, None]).unbind(-1)
        places = torch.cat(counts) * 2**levels
        return Points(logits, torch.stack([places - before, places + after], -1), mask, places, levels)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        assert batch.moment is not None
        points, (scale, shift) = self(batch, self.config.most_words), self._timeline(batch)
        moment = batch.moment * scale[:, None] - shift
        is_positive = positives(points.places, 2**points.levels, self._ranges(points.levels), moment) & points.mask
        focal, box = self._sums(points.logits, points.spans, points.mask, is_positive, moment)
        normaliser = self.normaliser.clone()
        if self.training:
            self.normaliser.lerp_(is_positive.sum().clamp(min=1).float(), 1 - MOMENTUM)
        return {"focal": focal / normaliser, "box": self.config.box_weight * box / normaliser}

    @in_float32
    def _sums(self, logits: Tensor, spans: Tensor, mask: Tensor, is_positive: Tensor, moment: Tensor) -> list[Tensor]:
        boxes = box_loss(spans, moment[:, None], self.config.box_loss == "diou")
        return [(focal_loss(logits, is_positive) * mask).sum(), (boxes * is_positive).sum()]

    def _timeline(self, batch: Batch) -> tuple[Tensor, float]:
        """A fraction of a video times the (B,) scale, less the shift, is in steps. A row lies at its clip's middle."""
        clip, stride = self.config.clip_rows, self.config.stem_stride
        return (batch.per_query(batch.frame_counts) - 1 + clip) / stride, clip / 2 / stride

    def _ranges(self, levels: Tensor) -> Tensor:
        """(N, 2): the distances to a moment's farther end for which each point answers."""
        highest = self.config.reach * 2**levels
        lowest = (highest / 4).where(levels > 0, 0)
        highest = highest.where(levels < self.config.levels - 1, highest.clamp(min=self.config.points + 1))
        return torch.stack([lowest, highest], 1)

    def rank_each(self, batch: Batch, k: int, configs: Sequence[SnAGConfig]) -> list[Ranking]:
        points, (scale, shift) = self(batch), self._timeline(batch)
        rankings = [_decoded(points, k, config) for config in configs]
        return [Ranking(((spans + shift) / scale[:, None, None]).clamp(0, 1), scores) for spans, scores in rankings]

    def explain(self, batch: Batch) -> Tensor:
        """For each point of the lowest level, the highest score of the points above it."""
        points = self(batch)
        chances, lowest = points.logits.sigmoid() * points.mask, points.places[points.levels == 0][:-1]
        by_level = [chances[:, points.levels == level][:, lowest >> level] for level in range(self.config.levels)]
        return torch.stack(by_level).amax(0)

    def parameter_groups(self, lr: float) -> list[dict[str, Any]]:
        """Only the weights of maps and convolutions decay."""
        groups: dict[tuple[bool, bool], list[nn.Parameter]] = {}
        for name, weights in self.named_parameters():
            groups.setdefault((name.startswith("text."), weights.ndim > 1), []).append(weights)
        return [
            {"params": own, "lr": lr * self.config.text_lr if is_text else lr} | ({} if decays else {"weight_decay": 0})
            for (is_text, decays), own in groups.items()
        ]

    def load_released(self, weights: Weights) -> None:
        load_weights(self, our_names(weights) | {"normaliser": self.normaliser})


def _decoded(points: Points, k: int, config: SnAGConfig) -> Ranking:
    """Soft-NMS picks among the likeliest spans. Each pick is then averaged with those that nearly match it."""
    chances, index = (points.logits.sigmoid() * points.mask).topk(min(config.candidates, points.mask.shape[1]))
    spans = points.spans.gather(1, index[..., None].expand(-1, -1, 2))
    enters = (chances > LEAST_SCORE) & (spans[..., 1] - spans[..., 0] > config.shortest)
    enters[:, 0] |= ~enters.any(1)  # Every query gets an answer.
    picks, scores = soft_nms(spans, chances.where(enters, -torch.inf), config.nms_sigma, k, LEAST_SCORE)
    votes = (chances * enters)[:, None] * (iou(picks[:, :, None], spans[:, None]) >= config.voting_overlap)
    total = votes.sum(2, keepdim=True)
    return Ranking(torch.where(total > 0, votes @ spans / total, picks), scores)

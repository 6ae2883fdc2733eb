"""Spotter with parts of SnAG, for the grids beside this file. It has one match, so set `model.hedge=false`."""

import torch
import torch.nn.functional as F
from torch import nn

from momentbench import Ranking
from momentbench.models.moments import iou, soft_nms
from momentbench.models.snag.blocks import Block
from momentbench.models.snag.config import SnAGConfig
from momentbench.models.snag.fusion import Fusion
from momentbench.models.snag.losses import box_loss, focal_loss
from momentbench.models.spotter.config import SpotterConfig
from momentbench.models.spotter.encoders import VideoEncoder
from momentbench.models.spotter.head import Head
from momentbench.models.spotter.model import Spotter

LEVELS, WINDOW, FUSED = 6, 5, 64
SNAG = SnAGConfig(window=WINDOW, hidden_size=FUSED, text_size=FUSED)


class BorrowerConfig(SpotterConfig):
    pyramid: bool = False  # SnAG's blocks and levels, in place of dilated convolutions at one rate.
    focal: bool = False  # SnAG's focal and DIoU losses and its decoding, in place of a softmax, IoU and voting.
    fusion: bool = False  # Each snippet also attends to the words, which adds to the curves that the head reads.


class Pyramid(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.blocks = nn.ModuleList(Block(size, SNAG, 2 if level else 1) for level in range(LEVELS))
        self.shared = nn.Sequential(nn.Conv1d(size, size, 3, padding=1), nn.ReLU())

    def forward(self, x):
        mask, levels = x.new_ones(x.shape[:2], dtype=torch.bool), []
        for block in self.blocks:
            x, mask = block(x, mask)
            levels.append(x + self.shared(x.mT).mT)
        return torch.cat(levels, 1)


class PyramidHead(Head):
    """All levels lie end to end. A point stands at one of the snippets, and measures in its level's steps."""

    def __init__(self, config, curves, features):
        super().__init__(config, curves, features)
        self.context = Pyramid(config.head_size)
        places = [torch.arange(0, config.snippets, 2**level) for level in range(LEVELS)]
        steps = [torch.full_like(own, 2**level) for level, own in enumerate(places)]
        self.register_buffer("places", torch.cat(places), persistent=False)
        self.register_buffer("steps", torch.cat(steps) / config.snippets, persistent=False)

    def _read(self, x, evidence):
        correction, *reach = self.out(x).unbind(-1)
        before, after = (2 * self.steps * side.clamp(max=4).exp() for side in reach)
        middles = self.middles[self.places]
        return evidence[:, self.places] + correction, torch.stack([middles - before, middles + after], -1)

    def assigned(self, windows, shares):
        """A window's shares go to the points whose level suits the distance to its farther end."""
        farther = (windows[:, :, None] - self.middles[self.places, None]).abs().amax(-1) / self.steps
        is_lowest, is_highest = self.steps == self.steps[0], self.steps == self.steps[-1]
        kept = shares[..., self.places] * (((farther >= 1) | is_lowest) & ((farther < SNAG.reach) | is_highest))
        return kept * (shares.sum(2) / kept.sum(2).clamp(min=1e-9))[..., None]


class Attending(nn.Module):
    def __init__(self, config, shape, curves):
        super().__init__()
        self.video = VideoEncoder(config.model_copy(update={"hidden_size": FUSED}), shape.feature_size)
        self.words = nn.Sequential(nn.LayerNorm(shape.word_size), nn.Linear(shape.word_size, FUSED))
        self.fusion, self.out = Fusion(SNAG), nn.Linear(FUSED, 1 + curves)
        nn.init.zeros_(self.out.weight)

    def forward(self, evidence, batch):
        snippets = batch.per_query(self.video(batch.video)[0])
        mask = snippets.new_ones(snippets.shape[:2], dtype=torch.bool)
        added = self.out(self.fusion(snippets, mask, self.words(batch.words), batch.word_mask))
        return evidence._replace(logits=evidence.logits + added[..., 0], curves=evidence.curves + added[..., 1:])


class Borrower(Spotter):
    Config = BorrowerConfig

    def __init__(self, config, shape):
        super().__init__(config, shape)
        if config.pyramid:
            self.head = PyramidHead(config, self.head.from_curves.in_features, self.head.from_video is not None)
        if config.fusion:
            self.attending = Attending(config, shape, self.head.from_curves.in_features)
            self.head.register_forward_pre_hook(self._attend)

    def _attend(self, head, arguments):
        evidence, *others, batch = arguments
        return self.attending(evidence, batch), *others, batch

    def _loss(self, batch, counted):
        found, logits, moments = self(batch)
        windows, shares = self._targets(batch)
        evidence = F.cross_entropy(found.logits, shares.sum(1))
        if self.config.pyramid:
            shares = self.head.assigned(windows, shares)
        if self.config.focal:
            is_positive = shares.sum(1) > 0
            where = focal_loss(logits, is_positive).sum() / is_positive.sum()
        else:
            where = F.cross_entropy(logits, shares.sum(1))
        extent = (box_loss(moments[:, None], windows[:, :, None], self.config.focal) * shares).sum((1, 2)).mean()
        return evidence + where + self.config.extent_weight * extent, logits

    def rank_each(self, batch, k, configs):
        if not self.config.focal:
            return [Ranking(*ranking) for ranking in super().rank_each(batch, k, configs)]
        _, logits, moments = self(batch)
        chances, moments = logits.sigmoid(), moments.clamp(0, 1)
        picks, scores = soft_nms(moments, chances, SNAG.nms_sigma, k)
        votes = chances[:, None] * (iou(picks[:, :, None], moments[:, None]) >= SNAG.voting_overlap)
        return [Ranking(votes @ moments / votes.sum(2, keepdim=True).clamp(min=1e-9), scores)] * len(configs)

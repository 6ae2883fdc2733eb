"""Curves over time that say where a sentence may be."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..base import Batch
from ..layers import masked_softmax
from .config import SpotterConfig

SHARPNESS = 10.0  # From a cosine to a logit.
PRIOR_TERMS = 8


class Found(NamedTuple):
    logits: Tensor  # (B, N): all the evidence, summed
    curves: Tensor  # (B, N, Evidence.size): its parts, for the head


def middles(snippets: int) -> Tensor:
    return (torch.arange(snippets) + 0.5) / snippets


class Evidence(nn.Module):
    waves: Tensor

    def __init__(self, config: SpotterConfig) -> None:
        super().__init__()
        size, self.groups = config.hidden_size, config.curves
        self.sentence_key = nn.Linear(size, size)
        self.word_key = nn.Linear(size, size) if config.word_matching else None
        self.prior = nn.Linear(size, PRIOR_TERMS) if config.position_prior else None
        if self.prior is not None:
            nn.init.zeros_(self.prior.weight)
        waves = torch.cos(torch.pi * torch.arange(1, PRIOR_TERMS + 1)[:, None] * middles(config.snippets))
        self.register_buffer("waves", waves, persistent=False)
        self.size = self.groups + 3 + config.word_matching

    def _keys(self, x: Tensor) -> Tensor:
        """Each group of channels at one length, so that a product of keys is the mean of the groups' cosines."""
        return F.normalize(x.unflatten(-1, (self.groups, -1)), dim=-1).flatten(-2) / self.groups**0.5

    def forward(self, snippets: Tensor, sentence: Tensor, words: Tensor, shares: Tensor, batch: Batch) -> Found:
        keys, query = batch.per_query(self._keys(snippets)), self._keys(self.sentence_key(sentence))
        group = torch.eye(self.groups, device=keys.device).repeat_interleave(keys.shape[-1] // self.groups, 1)
        cosines = (self.groups * query[:, None] * group) @ keys.mT  # (B, groups, N)
        logits = SHARPNESS * cosines.mean(1)
        if self.word_key is not None:
            # Each snippet attends to the words that it resembles, among those that matter.
            each = self._keys(self.word_key(words)) @ keys.mT
            attention = masked_softmax(
                (SHARPNESS * each).mT + shares.clamp(min=1e-6).log()[:, None], batch.word_mask[:, None]
            )
            matched = (attention.mT * each).sum(1, keepdim=True)
            cosines, logits = torch.cat([cosines, matched], 1), (logits + SHARPNESS * matched[:, 0]) * 0.7
        prior = torch.zeros_like(logits) if self.prior is None else self.prior(sentence) @ self.waves
        logits = logits + prior
        below_peak = logits - logits.amax(1, keepdim=True)
        summary = torch.stack([prior / 2, below_peak / 3, below_peak.exp()], 1)
        return Found(logits, torch.cat([3 * (cosines - cosines.mean(2, keepdim=True)), summary], 1).mT)

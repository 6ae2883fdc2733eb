"""Curves over time that say where a sentence may be, from a learned match."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..base import Batch
from .config import SpotterConfig

SHARPNESS = 10.0  # From a cosine to a logit.
PRIOR_TERMS = 8


class SentenceEvidence(NamedTuple):
    logits: Tensor  # (B, N): all the evidence, summed
    curves: Tensor  # (B, N, size): its parts, for the head
    # The product of these is a logit that compares between videos, or between the pieces of one.
    query: Tensor  # (B, C)
    keys: Tensor  # (V, N, C)


def joined_evidence(first: SentenceEvidence, second: SentenceEvidence) -> SentenceEvidence:
    return SentenceEvidence(
        logits=first.logits + second.logits,
        curves=torch.cat([first.curves, second.curves], -1),
        query=torch.cat([first.query, second.query], -1),
        keys=torch.cat([first.keys, second.keys], -1),
    )


def middles(snippets: int, device: torch.device | None = None) -> Tensor:
    return (torch.arange(snippets, device=device) + 0.5) / snippets


class Evidence(nn.Module):
    waves: Tensor

    def __init__(self, config: SpotterConfig) -> None:
        super().__init__()
        size, self.groups = config.hidden_size, config.curves
        self.sentence_key = nn.Linear(size, size)
        self.prior = nn.Linear(size, PRIOR_TERMS) if config.position_prior else None
        if self.prior is not None:
            nn.init.zeros_(self.prior.weight)
        waves = torch.cos(torch.pi * torch.arange(1, PRIOR_TERMS + 1)[:, None] * middles(config.snippets))
        self.register_buffer("waves", waves, persistent=False)
        self.size = self.groups + 3

    def _keys(self, x: Tensor) -> Tensor:
        """Each group of channels at one length, so that a product of keys is the mean of the groups' cosines."""
        return F.normalize(x.unflatten(-1, (self.groups, -1)), dim=-1).flatten(-2) / self.groups**0.5

    def forward(self, snippets: Tensor, sentence: Tensor, batch: Batch) -> SentenceEvidence:
        keys, query = self._keys(snippets), self._keys(self.sentence_key(sentence))
        group = torch.eye(self.groups, device=keys.device).repeat_interleave(keys.shape[-1] // self.groups, 1)
        cosines = (self.groups * query[:, None] * group) @ batch.per_query(keys).mT  # (B, groups, N)
        logits = SHARPNESS * cosines.mean(1)
        prior = torch.zeros_like(logits) if self.prior is None else self.prior(sentence) @ self.waves
        logits = logits + prior
        below_peak = logits - logits.amax(1, keepdim=True)
        summary = torch.stack([prior / 2, below_peak / 3, below_peak.exp()], 1)
        curves = torch.cat([3 * (cosines - cosines.mean(2, keepdim=True)), summary], 1).mT
        return SentenceEvidence(logits, curves, SHARPNESS * query, keys)

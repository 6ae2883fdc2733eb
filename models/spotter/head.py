"""From the curves to a score and a moment at every snippet, and from those to a ranking."""

import torch
from torch import Tensor, nn

from ..base import Batch
from ..dropout import Dropout
from ..layers import in_float32
from ..moments import iou
from .config import SpotterConfig
from .encoders import NOVELTY_WIDTHS, Dilated
from .evidence import SentenceEvidence, middles

FIRST_REACH = 0.04  # An untrained head's distance to each boundary, as a fraction of the video.
# Features enter the head faintly and noisily: given more, it learns the training videos by heart.
FEATURE_GAIN, FEATURE_DROPOUT = 0.3, 0.3
VOTERS = 64


class Head(nn.Module):
    middles: Tensor

    def __init__(self, config: SpotterConfig, curves: int, features: bool) -> None:
        super().__init__()
        size = config.head_size
        self.register_buffer("middles", middles(config.snippets), persistent=False)
        self.from_curves = nn.Linear(curves, size)
        self.from_novelty = nn.Linear(len(NOVELTY_WIDTHS), size, bias=False)
        self.from_position = nn.Linear(1, size, bias=False)
        self.from_video = nn.Linear(config.hidden_size, size) if features else None
        self.from_sentence = nn.Linear(config.hidden_size, size) if features else None
        self.dropout = Dropout(FEATURE_DROPOUT)
        self.context = Dilated(size, config.head_layers)
        self.out = nn.Linear(size, 3)
        nn.init.zeros_(self.out.weight)

    def forward(
        self, found: SentenceEvidence, snippets: Tensor | None, changes: Tensor, sentence: Tensor | None, batch: Batch
    ) -> tuple[Tensor, Tensor]:
        """(B, N) logits and (B, N, 2) moments."""
        x = self.from_curves(found.curves) + self.from_position(self.middles[:, None] - 0.5)
        x = x + batch.per_query(self.from_novelty(changes))
        if self.from_video is not None and self.from_sentence is not None:
            seen = batch.per_query(self.dropout(self.from_video(self.dropout(snippets))))
            x = x + FEATURE_GAIN * (seen + self.dropout(self.from_sentence(sentence))[:, None])
        return self._read(self.context(x), found.logits)

    @in_float32
    def _read(self, x: Tensor, evidence: Tensor) -> tuple[Tensor, Tensor]:
        correction, *reach = self.out(x).unbind(-1)
        before, after = (FIRST_REACH * side.clamp(max=4).exp() for side in reach)
        return evidence + correction, torch.stack([self.middles - before, self.middles + after], -1)


@in_float32
def vote(moments: Tensor, chances: Tensor, least_overlap: float = 0.5) -> tuple[Tensor, Tensor]:
    """The likeliest snippets' moments, each averaged with those it overlaps, and scored by its expected IoU."""
    chances, index = chances.topk(min(VOTERS, chances.shape[1]))
    moments = moments.gather(1, index[..., None].expand(-1, -1, 2))
    overlap = iou(moments[:, :, None], moments[:, None])
    weights = chances[:, None] * (overlap > least_overlap) + 1e-12 * torch.eye(index.shape[1], device=index.device)
    return weights @ moments / weights.sum(-1, keepdim=True), (chances[:, None] * overlap).sum(-1)


def snapped(moments: Tensor, snippets: int) -> Tensor:
    """To the nearest edges of snippets, and at least one snippet long."""
    start = (moments[..., 0] * snippets).round().clamp(max=snippets - 1)
    end = torch.maximum((moments[..., 1] * snippets).round(), start + 1)
    return torch.stack([start, end], -1) / snippets

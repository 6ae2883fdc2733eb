"""Overlap, suppression and coverage of (…, 2) start and end pairs."""

import torch
from torch import Tensor

from .base import Ranking


def iou(a: Tensor, b: Tensor) -> Tensor:
    overlap = torch.minimum(a[..., 1], b[..., 1]) - torch.maximum(a[..., 0], b[..., 0])
    hull = torch.maximum(a[..., 1], b[..., 1]) - torch.minimum(a[..., 0], b[..., 0])
    return overlap.clamp(min=0) / hull.clamp(min=1e-9)


def nms(moments: Tensor, scores: Tensor, threshold: float, k: int) -> Ranking:
    """Greedy non-maximum suppression of (B or 1, M, 2) moments with (B, M) scores.

    The first k survivors depend on k rounds only, each one run for the whole batch.
    """
    rows = torch.arange(len(scores), device=scores.device)
    scores = scores.float()
    kept, kept_scores = [], []
    for _ in range(min(k, scores.shape[1])):
        score, best = scores.max(dim=1)
        moment = moments.expand(len(scores), -1, -1)[rows, best]
        kept.append(moment)
        kept_scores.append(score)
        scores = scores.masked_fill(iou(moments, moment[:, None]) > threshold, -torch.inf)
        scores = scores.scatter(1, best[:, None], -torch.inf)
    return Ranking(torch.stack(kept, 1), torch.stack(kept_scores, 1))


def soft_nms(moments: Tensor, scores: Tensor, sigma: float, k: int, least: float = 0.0) -> Ranking:
    """Pick among (B, M, 2) moments with (B, M) positive scores. Each pick multiplies the rest by exp(-IoU² / sigma).

    A moment is dropped when its score falls below `least`, or if it is -inf.
    """
    rows, kept, kept_scores = torch.arange(len(scores), device=scores.device), [], []
    for _ in range(min(k, scores.shape[1])):
        score, best = scores.max(dim=1)
        kept.append(moment := moments[rows, best])
        kept_scores.append(score)
        scores = scores * (-(iou(moments, moment[:, None]) ** 2) / sigma).exp()
        scores = scores.where(scores >= least, -torch.inf).scatter(1, best[:, None], -torch.inf)
    return Ranking(torch.stack(kept, 1), torch.stack(kept_scores, 1))


def coverage(moment: Tensor, snippets: int) -> Tensor:
    """(B, snippets): the share of each moment that falls in each snippet. Rows sum to 1."""
    edges = torch.linspace(0, 1, snippets + 1, device=moment.device)
    inside = torch.minimum(edges[1:], moment[:, 1:]) - torch.maximum(edges[:-1], moment[:, :1])
    inside = inside.clamp(min=0)
    return inside / inside.sum(1, keepdim=True).clamp(min=1e-9)


def all_spans(parts: int) -> Tensor:
    """(M, 2): every [start, end) of whole parts, by length and then by start."""
    return torch.tensor([(s, s + n) for n in range(1, parts + 1) for s in range(parts - n + 1)])


def scaled_iou(candidates: Tensor, moment: Tensor, low: float, high: float) -> Tensor:
    """(B, M): each candidate's IoU with each moment, scaled from (low, high) to (0, 1)."""
    return ((iou(candidates, moment[:, None]) - low) / (high - low)).clamp(0, 1)


def ranked_spans(spans: Tensor, logits: Tensor, parts: int, threshold: float, k: int) -> Ranking:
    """The best of (M, 2) spans, which count whole parts of the video, by their (B, M) logits."""
    kept, logits = nms(spans[None], logits, threshold, k)
    return Ranking(kept.double() / parts, logits.where(logits.isinf(), logits.sigmoid()))

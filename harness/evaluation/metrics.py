"""Recall at an IoU, and mean IoU. Every metric is a percentage per query, to be averaged.

A metric may cover only some of the queries. Its value for the others is NaN.
"""

import re
from collections.abc import Sequence

import numpy as np

Span = tuple[float, float]
PerQuery = dict[str, np.ndarray]

RANKS = (1, 5)
THRESHOLDS = (0.1, 0.3, 0.5, 0.7)
TIE = 1e-6  # An IoU this little under a threshold is an exact tie, bent by rounding.


def recall_name(k: int, threshold: float) -> str:
    return f"R{k}_IoU{threshold:.1f}"


def recall_names(thresholds: Sequence[float] = THRESHOLDS) -> list[str]:
    return [recall_name(k, threshold) for k in RANKS for threshold in thresholds] + ["mIoU"]


def at_rank_five(metric: str) -> str:
    """The top-5 counterpart of a top-1 metric."""
    return "R5_IoU0.5" if metric == "mIoU" else re.sub(r"^(R|Rank)1", r"\g<1>5", metric)


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of (…, 2) spans; 0 where either is NaN, which marks an empty place."""
    overlap = np.minimum(a[..., 1], b[..., 1]) - np.maximum(a[..., 0], b[..., 0])
    hull = np.maximum(a[..., 1], b[..., 1]) - np.minimum(a[..., 0], b[..., 0])
    return np.divide(overlap, hull, out=np.zeros_like(overlap), where=overlap > 0)


def pad_spans(rows: Sequence[Sequence[Span]], width: int | None = None) -> np.ndarray:
    """(rows, width, 2), cut or padded with NaN."""
    width = width or max(1, *map(len, rows))
    padded = np.full((len(rows), width, 2), np.nan)
    for index, spans in enumerate(rows):
        if len(spans):
            padded[index, : len(spans)] = spans[:width]
    return padded


def recall(
    predicted: np.ndarray, truth: np.ndarray, thresholds: Sequence[float] = THRESHOLDS, slack: float = TIE
) -> PerQuery:
    """Score (Q, K, 2) ranked moments against (Q, windows, 2); the best-matching window counts."""
    overlap = iou(predicted[:, : max(RANKS), None], truth[:, None]).max(2)
    values = {
        recall_name(k, threshold): 100.0 * (overlap[:, :k].max(1) >= threshold - slack)
        for k in RANKS
        for threshold in thresholds
    }
    return values | {"mIoU": 100.0 * overlap[:, 0]}


def means(values: PerQuery) -> dict[str, float]:
    """Each metric over the queries that it covers. One that covers none is left out."""
    covered = {name: per_query[~np.isnan(per_query)] for name, per_query in values.items()}
    return {name: float(per_query.mean()) for name, per_query in covered.items() if len(per_query)}


def sums_by_video(per_query: np.ndarray, video: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A metric's sum in each video, and the count of queries that it covers there. `video` numbers each query's."""
    covered, videos = ~np.isnan(per_query), int(video.max()) + 1
    return np.bincount(video[covered], per_query[covered], videos), np.bincount(video[covered], minlength=videos)

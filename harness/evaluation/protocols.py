"""The ways to score ranked moments, and the small choices in which papers' evaluators differ."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from . import average_precision
from .metrics import THRESHOLDS, TIE, PerQuery, iou, recall, recall_names

CHUNKS, CHUNK_SECONDS = 6, 5.0
# The 21 spans of whole chunks, in seconds, by length and then by start.
CHUNK_SPANS = CHUNK_SECONDS * np.array(
    [(start, start + n) for n in range(1, CHUNKS + 1) for start in range(CHUNKS - n + 1)]
)


class Clip(StrEnum):
    """What is clipped to the video's length."""

    LABELS = "labels"
    NONE = "none"
    BOTH = "both"


class Ties(StrEnum):
    """What an IoU of exactly the threshold is."""

    HIT = "hit"
    MISS = "miss"


class RankBy(StrEnum):
    """What ranks a query's windows."""

    GIVEN = "given"
    SCORE = "score"


@dataclass(frozen=True)
class Protocol:
    name: str
    metrics: list[str]
    # (Q, K, 2) ranked moments and (Q, windows, 2) annotations, both in seconds and padded with NaN;
    # and by how much an IoU may fall short of a threshold.
    score: Callable[[np.ndarray, np.ndarray, float], PerQuery]
    depth: int = 5  # How many ranked moments it reads.
    chunks: int | None = None
    clips_labels: bool = True
    graded: bool = False  # Whether labels grade each clip's saliency.
    version: int = 1  # Raised when its scores change, since rows of two versions do not compare.


def consensus(truth: np.ndarray) -> np.ndarray:
    """(Q, 2): the annotation that agrees best with the others, by mean IoU; the first among equals."""
    agreement = iou(truth[:, :, None], truth[:, None]).sum(2)
    return truth[np.arange(len(truth)), agreement.round(9).argmax(1)]


def chunk_ranks(predicted: np.ndarray) -> np.ndarray:
    """(Q, 21): each chunk span's rank, from 1.

    A moment stands for the span that it overlaps best. Spans that no moment stands for come last.
    """
    overlap = iou(predicted[:, :, None], CHUNK_SPANS)
    named = (overlap.argmax(2)[..., None] == np.arange(len(CHUNK_SPANS))) & (overlap > 0)
    first = np.where(named.any(1), named.argmax(1), predicted.shape[1])
    ranks = first.argsort(1, kind="stable").argsort(1) + 1
    return np.where(named.any(1), ranks, len(CHUNK_SPANS))


def official(predicted: np.ndarray, truth: np.ndarray, _slack: float = TIE) -> PerQuery:
    """DiDeMo's own: the mean over the three annotators that suit the prediction best."""
    annotated = ~np.isnan(truth[..., 0])
    ranks = np.take_along_axis(chunk_ranks(predicted), iou(truth[:, :, None], CHUNK_SPANS).argmax(2), 1)
    rank = np.nanmean(np.sort(np.where(annotated, ranks, np.nan), 1)[:, :3], 1)
    overlap = iou(predicted[:, :1], CHUNK_SPANS)
    top = np.where(overlap.max(1, keepdims=True) > 0, CHUNK_SPANS[overlap.argmax(1)], np.nan)
    best = -np.nanmean(np.sort(np.where(annotated, -iou(top[:, None], truth), np.nan), 1)[:, :3], 1)
    return {"Rank1": 100.0 * (rank <= 1 + TIE), "Rank5": 100.0 * (rank <= 5 + TIE), "mIoU": 100.0 * best}


def against_consensus(predicted: np.ndarray, truth: np.ndarray, slack: float) -> PerQuery:
    return recall(predicted, consensus(truth)[:, None], (*THRESHOLDS, 1.0), slack)


def against_best(predicted: np.ndarray, truth: np.ndarray, slack: float) -> PerQuery:
    return recall(predicted, truth, THRESHOLDS, slack)


def with_precision(predicted: np.ndarray, truth: np.ndarray, slack: float) -> PerQuery:
    return against_best(predicted, truth, slack) | average_precision.moment_precision(predicted, truth, slack)


PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol("recall", recall_names(), against_best),
        # All 21 spans exist, however short the video.
        Protocol("official", ["Rank1", "Rank5", "mIoU"], official, len(CHUNK_SPANS), CHUNKS, clips_labels=False),
        Protocol("consensus", recall_names((*THRESHOLDS, 1.0)), against_consensus),
        Protocol(
            "qvhighlights",
            [*recall_names(), *average_precision.MOMENT_METRICS, *average_precision.HIGHLIGHT_METRICS],
            with_precision,
            average_precision.DEPTH,
            clips_labels=False,
            graded=True,
        ),
    )
}

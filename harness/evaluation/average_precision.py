"""QVHighlights' measures (Lei et al., 2021): average precision of moments, and of highlighted clips."""

from collections.abc import Sequence

import numpy as np

from .metrics import TIE, PerQuery, iou

DEPTH = 10
THRESHOLDS = np.linspace(0.5, 0.95, 10).round(2)
LENGTHS = {"mAP_short": (0, 10), "mAP_middle": (10, 30), "mAP_long": (30, 150)}  # Seconds, the lower end excluded.
MOMENT_METRICS = ["mAP", "mAP_IoU0.5", "mAP_IoU0.75", *LENGTHS]
HIGHLIGHT_METRICS = ["HL_mAP", "HL_Hit1"]
CLIP_SECONDS = 2
HIGHLIGHT_GRADE = 4  # "Very good", on the annotators' scale from 0 to 4.


def moment_precision(predicted: np.ndarray, truth: np.ndarray, slack: float = TIE) -> PerQuery:
    """Score (Q, K, 2) moments, best first, against (Q, windows, 2). Both are padded with NaN."""
    whole = average_precision(predicted, truth, slack)
    values = {"mAP": whole.mean(1), "mAP_IoU0.5": whole[:, 0], "mAP_IoU0.75": whole[:, 5]}
    lengths = truth[..., 1] - truth[..., 0]
    for name, (shortest, longest) in LENGTHS.items():
        kept = (shortest < lengths) & (lengths <= longest)
        values[name] = average_precision(predicted, np.where(kept[..., None], truth, np.nan), slack).mean(1)
    return values


def average_precision(predicted: np.ndarray, truth: np.ndarray, slack: float = TIE) -> np.ndarray:
    """(Q, thresholds) percentages, NaN for a query with no window.

    Each moment in turn claims the unclaimed window that it overlaps most, if it reaches the threshold.
    """
    overlap = iou(predicted[:, :DEPTH, None], truth[:, None])  # (Q, K, windows)
    queries, depth, windows = overlap.shape
    claimed = np.zeros((queries, len(THRESHOLDS), windows), bool)
    hits = np.zeros((queries, len(THRESHOLDS), depth), bool)
    for rank in range(depth):
        free = np.where(claimed, 0.0, overlap[:, None, rank])
        best = windows - 1 - free[..., ::-1].argmax(2)  # The last among equals, as in the authors' evaluator.
        hits[..., rank] = free.max(2) >= THRESHOLDS - slack
        claimed |= hits[..., rank, None] & (np.arange(windows) == best[..., None])
    precision = hits.cumsum(2) / np.arange(1, depth + 1)
    counts = (~np.isnan(truth[..., 0])).sum(1, keepdims=True)
    return 100 * (_envelope(precision) * hits).sum(2) / np.where(counts > 0, counts, np.nan)


def _envelope(precision: np.ndarray) -> np.ndarray:
    """At each place of the last axis, the best precision from there on."""
    return np.maximum.accumulate(precision[..., ::-1], -1)[..., ::-1]


def grades_by_clip(grades: Sequence[tuple[int, Sequence[float]]], duration: float) -> np.ndarray:
    """(clips, annotators), from the clips that have grades. All others get 0."""
    graded = np.zeros((int(duration / CLIP_SECONDS), len(grades[0][1])))
    for clip, own in grades:
        graded[clip] = own
    return graded


def highlights(saliency: Sequence[np.ndarray], grades: Sequence[np.ndarray]) -> PerQuery:
    """For each query, predicted (clips,) scores against (clips, annotators) grades."""
    precisions, hits = [], []
    for scores, graded in zip(saliency, grades):
        positive = graded >= HIGHLIGHT_GRADE
        hits.append(bool(len(scores)) and scores.argmax() < len(positive) and positive[scores.argmax()].any())
        fitted = np.pad(scores, (0, max(0, len(positive) - len(scores))))[: len(positive)]
        precisions.append(np.mean([_clip_precision(fitted, own) for own in positive.T]))
    return {"HL_mAP": 100 * np.array(precisions), "HL_Hit1": 100 * np.array(hits, float)}


def _clip_precision(scores: np.ndarray, positive: np.ndarray) -> float:
    """The mean of the enveloped precision at each distinct score that raises recall."""
    if not positive.any():
        return 0.0
    _, level = np.unique(-scores, return_inverse=True)
    found = np.bincount(level, positive)
    precision = found.cumsum() / np.bincount(level).cumsum()
    return float(_envelope(precision)[found > 0].mean())


def curve_at(curve: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Read a curve, which has a value for each equal part of a video, at these fractions of the video."""
    return np.interp(times, (np.arange(len(curve)) + 0.5) / len(curve), curve)


def saliency_by_clip(curve: np.ndarray, duration: float) -> np.ndarray:
    return curve_at(curve, (np.arange(int(duration / CLIP_SECONDS)) + 0.5) * CLIP_SECONDS / duration).round(6)

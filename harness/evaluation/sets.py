"""VUE-TR's measures (Vidi Team, 2025): an answer is a set of intervals, and so is the truth."""

import numpy as np

from .metrics import PerQuery

SET_METRICS = ("set_IoU", "set_IoU_AUC")
THRESHOLDS = np.linspace(0, 1, 101)


def set_overlaps(predicted: np.ndarray, truth: np.ndarray) -> PerQuery:
    """Score (Q, K, 2) intervals against (Q, windows, 2), padded with NaN. Predicted ones widen to whole seconds."""
    widened = np.stack([np.floor(predicted[..., 0]), np.ceil(predicted[..., 1])], -1)
    either = covered(np.concatenate([widened, truth], 1))
    both = covered(widened) + covered(truth) - either
    overlap = np.divide(both, either, out=np.zeros_like(both), where=both > 1e-9)
    above = (overlap[:, None] > THRESHOLDS).astype(float)
    return dict(zip(SET_METRICS, (100 * overlap, (above[:, 1:] + above[:, :-1]).sum(1) / 2)))


def covered(intervals: np.ndarray) -> np.ndarray:
    """(Q,): the length of each query's union. An inverted interval covers nothing."""
    intervals = np.where(intervals[..., :1] < intervals[..., 1:], intervals, np.nan)
    start, end = np.take_along_axis(intervals, intervals[..., :1].argsort(1), 1).transpose(2, 0, 1)
    reached = np.pad(np.fmax.accumulate(end, 1), ((0, 0), (1, 0)), constant_values=-np.inf)[:, :-1]
    return np.nansum((end - np.maximum(start, reached)).clip(min=0), 1)

"""Signs that predictions do not mean what we take them to mean."""

from collections import Counter

import numpy as np

from ..evaluation.metrics import iou, pad_spans
from .predictions import Predicted
from .queries import Query

FEWEST = 10  # Queries, below which a pattern may be chance.
NEARLY_ALL = 0.8
CLEAR_GAIN = 10  # In mIoU.


def other_unit(queries: list[Query], lines: list[Predicted]) -> str | None:
    """Return the evidence that the times are not seconds, if there is any. `lines` are in the order of `queries`."""
    pairs = [(query, line) for query, line in zip(queries, lines) if line.windows and query.windows]
    answered, given = [query for query, _ in pairs], [line for _, line in pairs]
    return _other_unit(answered, given) or _frame_grid(answered, given) if pairs else None


def one_answer_for_all(queries: list[Query], lines: list[Predicted]) -> list[str]:
    """Return a sentence if nearly all the answers are the same, so that the score says nothing of grounding."""
    tops = [(line.windows[0], query.duration) for query, line in zip(queries, lines) if line.windows]
    if len(tops) < FEWEST:
        return []
    whole = sum(start <= 0.01 * duration and end >= 0.99 * duration for (start, end), duration in tops)
    (((start, end), same),) = Counter(window for window, _ in tops).most_common(1)
    count, what = (whole, "the whole video") if whole >= same else (same, f"the same moment, {start:g} to {end:g} s")
    if count < NEARLY_ALL * len(tops):
        return []
    return [f"every answer is {what}" if count == len(lines) else f"{count:,} of {len(lines):,} answers are {what}"]


def _other_unit(queries: list[Query], lines: list[Predicted]) -> str | None:
    top, truth = pad_spans([line.windows for line in lines], 1), pad_spans([query.windows for query in queries])
    ends, true_ends = top.max(2)[:, 0], np.nanmax(truth[..., 1], 1)
    durations, count = np.array([query.duration for query in queries]), len(queries)
    far, early = (ends > 1.5 * durations).sum(), (ends < 0.05 * durations).sum()
    if far > max(1, 0.1 * count) or far == count:
        return f"{far:,} of {count:,} top windows end past 1.5 times their video's length. Are they frames?"
    if early == count and (true_ends >= 0.05 * durations).any():
        return f"{early:,} of {count:,} top windows end in the first 5% of their video. Are they fractions or minutes?"
    if ends.max() <= 1 and np.median(true_ends) > 2:
        return f"All {count:,} top windows end within a second. Are they fractions of the video?"
    if count < FEWEST or not (ends > 0).all() or not (true_ends > 0).all():
        return None

    def mean_iou(factors: np.ndarray | float) -> float:
        return 100 * float(iou(top * np.reshape(factors, (-1, 1, 1)), truth).max(1).mean())

    # Numbers of clips need one factor for all videos, and places on a grid of fixed length one for each.
    rate, grid = np.median(true_ends / ends), np.median(ends * durations / true_ends)
    factor, scaled, gridded = f"{rate:.3g}", mean_iou(rate), mean_iou(durations / grid)
    if max(scaled, gridded) < 2 * mean_iou(1.0) + 15:
        return None
    if scaled >= gridded:
        return f"Multiplied by {factor}, the top windows would have an mIoU of {scaled:.1f}. Are they numbers of clips?"
    return f"Read as places on a grid of {grid:.0f} steps a video, the top windows would have an mIoU of {gridded:.1f}."


def _frame_grid(queries: list[Query], lines: list[Predicted]) -> str | None:
    """Whole numbers of sampled frames pass for seconds where the videos last about as many."""
    top, truth = pad_spans([line.windows for line in lines], 1), pad_spans([query.windows for query in queries])
    if len(queries) < FEWEST or (top % 1).any() or top.max() < 2:
        return None
    durations, largest = np.array([query.duration for query in queries])[:, None, None], int(top.max())
    grids = [(first, last) for first in (0, 1) for last in range(largest, largest + min(largest // 2, 64) + 1)]
    scores = [100 * iou((top - first) / (last - first) * durations, truth).max(1).mean() for first, last in grids]
    # A grid also improves answers in seconds that are only early or late, so it must do better than moving them does.
    moves = (0, np.median(truth[:, 0] - top[:, 0]))
    if max(scores) < max(100 * iou(top + move, truth).max(1).mean() for move in moves) + CLEAR_GAIN:
        return None
    first, last = grids[int(np.argmax(scores))]
    return (
        f"Read as places on a grid of {last - first + 1} steps a video, the top windows would have an mIoU of "
        f"{max(scores):.1f}. Are they the frames {first}..{last}?"
    )

"""Signs that predictions do not mean what we take them to mean."""

import numpy as np

from ..errors import first_few
from ..evaluation.metrics import iou, pad_spans
from .predictions import Predicted
from .queries import Query, any_spelling

FEWEST = 10  # Queries, below which a pattern may be chance.
CLEAR_GAIN = 10  # In mIoU.


def prediction_doubts(queries: list[Query], lines: list[Predicted]) -> list[str]:
    """`lines` are in the order of `queries`."""
    found = []
    if inverted := [line.qid for line in lines for start, end in line.windows if start > end]:
        found.append(
            f"{len(inverted):,} inverted window(s) end before they start, and count as misses: qid "
            f"{first_few(dict.fromkeys(inverted), 3)}. A window is [start, end, score], not a centre and a width."
        )
    if empty := [line.qid for query, line in zip(queries, lines) if query.windows and not line.windows]:
        found.append(f"{len(empty):,} queries have no window, and count as misses: qid {first_few(empty, 3)}.")
    moved = [line.qid for query, line in zip(queries, lines) if line.video and _differ(line.video, query.video)]
    if moved:
        found.append(f"{len(moved):,} predictions name another video than their label: qid {first_few(moved, 3)}.")
    pairs = [(query, line) for query, line in zip(queries, lines) if line.windows and query.windows]
    answered, given = [query for query, _ in pairs], [line for _, line in pairs]
    if pairs and (doubt := _other_unit(answered, given)):
        found.append(f"{doubt} Predictions must be in seconds, unless --times says otherwise.")
    elif pairs and (doubt := _frame_grid(answered, given)):
        found.append(doubt)
    return found


def _differ(video: str, other: str) -> bool:
    return any_spelling(video) != any_spelling(other)


def out_of_order(lines: list[Predicted]) -> list[str]:
    """The qids whose scores rise somewhere along their windows."""
    return [line.qid for line in lines if (np.diff(line.scores) > 0).any()]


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
    if max(scores) < 100 * iou(top, truth).max(1).mean() + CLEAR_GAIN:
        return None
    first, last = grids[int(np.argmax(scores))]
    return (
        f"Read as places on a grid of {last - first + 1} steps a video, the top windows would have an mIoU of "
        f"{max(scores):.1f}. If that is what they are, pass --times {first}..{last}."
    )

"""Any tool's predictions, in Moment-DETR's format, and signs that they do not mean what we take them to mean."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import UserError, first_few
from ..evaluation.metrics import Span, iou, pad_spans
from .json_files import DOCS, JsonObject, load_records, number, span
from .queries import Query, video_key

SHAPE = '{"qid": …, "pred_relevant_windows": [[start, end, score], …]}'

FEWEST = 10  # Queries, below which a pattern may be chance.


@dataclass(frozen=True)
class Predicted:
    qid: str
    windows: list[Span]
    scores: list[float]  # NaN where a window has none.
    saliency: list[float] | None
    video: str | None


def read_predictions(path: Path) -> list[Predicted]:
    """JSON Lines, or the same records as one list."""
    return [_predicted(record) for record in load_records(path)]


def _predicted(record: JsonObject) -> Predicted:
    where = record.where
    if "pred_relevant_windows" not in record:
        raise UserError(f"{where}: this layout is not read. Each query's predictions must be {SHAPE}. {DOCS}")
    listed, saliency = record.items_of("pred_relevant_windows"), None
    windows = [span(window, where, extra=1) for window in listed]
    if isinstance(record.fields.get("pred_saliency_scores"), list):
        saliency = [_score(value) for value in record["pred_saliency_scores"]]
    video = record.fields.get("vid")
    return Predicted(
        qid=record.identifier("qid"),
        windows=windows,
        scores=[_score(window[2]) if len(window) > 2 else math.nan for window in listed],
        saliency=saliency,
        video=video.strip() if isinstance(video, str) else None,
    )


def _score(value: object) -> float:
    """Recall needs no score, so one that is not a number is refused only where it is used."""
    try:
        return number(value, "a score", "")
    except UserError:
        return math.nan


def prediction_doubts(queries: list[Query], lines: list[Predicted]) -> list[str]:
    """`lines` are in the order of `queries`."""
    found = []
    if inverted := [line.qid for line in lines for start, end in line.windows if start > end]:
        found.append(
            f"{len(inverted):,} inverted window(s) end before they start, and count as misses: qid "
            f"{first_few(dict.fromkeys(inverted), 3)}. A window is [start, end, score], not a centre and a width."
        )
    if empty := [line.qid for line in lines if not line.windows]:
        found.append(f"{len(empty):,} queries have no window, and count as misses: qid {first_few(empty, 3)}.")
    moved = [line.qid for query, line in zip(queries, lines) if line.video and _differ(line.video, query.video)]
    if moved:
        found.append(f"{len(moved):,} predictions name another video than their label: qid {first_few(moved, 3)}.")
    answered = [query for query, line in zip(queries, lines) if line.windows]
    if answered and (doubt := _other_unit(answered, [line for line in lines if line.windows])):
        found.append(f"{doubt} Predictions must be in seconds.")
    return found


def _differ(video: str, other: str) -> bool:
    return video_key(video) != video_key(other)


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

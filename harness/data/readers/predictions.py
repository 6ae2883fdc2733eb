"""Any tool's predictions, in Moment-DETR's format."""

import math
from dataclasses import dataclass
from pathlib import Path

from ...errors import UserError
from ...evaluation.metrics import Span
from .records import DOCS, Record, load_records, number, span

SHAPE = '{"qid": …, "pred_relevant_windows": [[start, end, score], …]}'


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


def _predicted(record: Record) -> Predicted:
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

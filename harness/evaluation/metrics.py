"""Recall at an IoU, and mean IoU. Every metric is a percentage per query, to be averaged.

A metric may cover only some of the queries. Its value for the others is NaN.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import UserError, did_you_mean

Span = tuple[float, float]
PerQuery = dict[str, np.ndarray]

RANKS = (1, 5)
MAX_RANK = 1000
THRESHOLDS = (0.1, 0.3, 0.5, 0.7)
TIE = 1e-6  # An IoU this little under a threshold is an exact tie, bent by rounding.


class Recall(NamedTuple):
    """The share of queries for which one of the first `rank` moments reaches an IoU."""

    rank: int
    threshold: float

    @property
    def name(self) -> str:
        return f"R{self.rank}_IoU{np.format_float_positional(self.threshold, trim='0')}"

    @classmethod
    def named(cls, name: str) -> "Recall | None":
        """From R1_IoU0.5 or R1@0.5, in any letter case. None if the name is of another kind."""
        if not (match := re.fullmatch(r"r([0-9]{1,9})(?:_iou|@)([0-9]*\.?[0-9]+)", name.strip().lower())):
            return None
        rank, threshold = int(match[1]), float(match[2])
        if not (1 <= rank <= MAX_RANK and 0 < threshold <= 1):
            raise UserError(f"{name} needs a rank from 1 to {MAX_RANK:,}, and an IoU above 0 and up to 1.")
        return cls(rank, threshold)


def recall_names(thresholds: Sequence[float] = THRESHOLDS) -> list[str]:
    return [Recall(rank, threshold).name for rank in RANKS for threshold in thresholds] + ["mIoU"]


def metric_named(typed: str, known: Iterable[str]) -> str:
    """In its own spelling: one of those known, or recall at any rank and threshold."""
    spelling = {name.lower(): name for name in known}
    plain = typed.strip().lower().removeprefix("val/")
    if plain in spelling:
        return spelling[plain]
    if found := Recall.named(plain):
        return found.name
    raise UserError(f"{typed} is not a metric here. {did_you_mean(typed, spelling.values())}")


def at_rank_five(metric: str) -> str:
    """The top-5 counterpart of a top-1 metric."""
    return "R5_IoU0.5" if metric == "mIoU" else re.sub(r"^(R|Rank)1(?![0-9])", r"\g<1>5", metric)


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the IoU of (…, 2) spans, which is 0 where either is NaN, the mark of an empty place."""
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
    predicted: np.ndarray, truth: np.ndarray, names: Sequence[str] = tuple(recall_names()), slack: float = TIE
) -> PerQuery:
    """Those of these metrics that are a recall or mIoU.

    It scores (Q, K, 2) ranked moments against (Q, windows, 2), and the best-matching window counts.
    """
    overlap = iou(predicted[:, :, None], truth[:, None]).max(2)
    values = {}
    for name in names:
        if name == "mIoU":
            values[name] = 100.0 * overlap[:, 0]
        elif wanted := Recall.named(name):
            best = overlap[:, : wanted.rank].max(1)
            values[name] = 100.0 * ((best > 0) & (best >= wanted.threshold - slack))
    return values


def has_moment(truth: np.ndarray) -> np.ndarray:
    return ~np.isnan(truth[:, 0, 0])


def spread(values: PerQuery, covered: np.ndarray) -> PerQuery:
    """From values for some of the queries to values for all."""
    whole = {name: np.full(len(covered), np.nan) for name in values}
    for name, own in values.items():
        whole[name][covered] = own
    return whole


def means(values: PerQuery) -> dict[str, float]:
    """Each metric over the queries that it covers. One that covers none is left out."""
    covered = {name: per_query[~np.isnan(per_query)] for name, per_query in values.items()}
    return {name: float(per_query.mean()) for name, per_query in covered.items() if len(per_query)}


def sums_by_video(per_query: np.ndarray, video: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A metric's sum in each video, and the count of queries that it covers there. `video` numbers each query's."""
    covered, videos = ~np.isnan(per_query), int(video.max()) + 1
    return np.bincount(video[covered], per_query[covered], videos), np.bincount(video[covered], minlength=videos)

"""What a model may know of a moment while it trains, and those labels as the fields of a batch."""

import random
from collections import defaultdict
from typing import Any

import numpy as np

from ..benchmarks.catalog import built_in
from ..errors import UserError
from ..evaluation.average_precision import CLIP_SECONDS, HIGHLIGHT_GRADE, grades_by_clip
from ..evaluation.metrics import Span
from ..files import digest
from ..readers.queries import Query, is_empty, is_labelled, video_key
from .config import DataConfig
from .frames import uniform

RELAXED_SECONDS = 3.0


def trainable(queries: list[Query], config: DataConfig, absent: bool = False) -> list[Query]:
    """The queries that have a usable label. A released glance is one, whatever the boundaries say.

    Those that have no moment are kept only with `absent`.
    """
    if config.supervision == "glance":
        kept = [query for query in queries if query.glance is not None or not is_empty(query)]
    elif unlabelled := next((query for query in queries if not is_labelled(query)), None):
        raise UserError(
            f"{unlabelled.where} has only a glance, and {config.supervision} supervision needs a start and an end. "
            "Use a model that learns from glances, with data.supervision=glance."
        )
    else:
        kept = [query for query in queries if not is_empty(query)]
    if all(query.absent for query in kept):
        raise UserError(f"{queries[0].where}: this and every other training moment is empty or inverted.")
    return [query for query in kept if absent or not query.absent]


def share_of(queries: list[Query], config: DataConfig) -> list[Query]:
    """Those of `data.fraction` of the videos. One order serves all shares, so each lies within the next."""
    if config.fraction == 1:
        return queries
    videos = sorted({video_key(query.video) for query in queries}, key=lambda key: digest(config.fraction_seed, key))
    kept = set(videos[: max(1, round(config.fraction * len(videos)))])
    return [query for query in queries if video_key(query.video) in kept]


def labels(queries: list[Query], config: DataConfig) -> np.ndarray:
    """As fractions of the video: (Q,) glances under glance supervision, else (Q, 2) moments."""

    def label(query: Query) -> float | Span:
        if query.absent:
            return 0.0 if config.supervision == "glance" else (0.0, 0.0)
        if config.supervision == "glance" and query.glance is not None:
            return query.glance
        start, end = built_in(config.name).window_to_learn(query)
        if config.supervision == "full":
            return start, end
        # A query's draw depends on the seed and on its id alone, not on the rest of the file.
        draw = random.Random(f"{config.glance_seed}/{query.qid}").random()
        if config.supervision == "glance":
            return start + draw * (end - start)
        start += draw * max(end - start - RELAXED_SECONDS, 0.0)
        return start, min(start + RELAXED_SECONDS, end)

    return np.array([np.divide(label(query), query.duration) for query in queries], dtype=np.float32)


def further_labels(queries: list[Query], config: DataConfig) -> dict[str, list]:
    """Where the labels have it: whether there is a moment, and under full supervision all windows and saliency."""
    further: dict[str, list] = {}
    if any(query.absent for query in queries):
        further["label_exists"] = [not query.absent for query in queries]
    if config.supervision != "full":
        return further
    if any(len(query.windows) > 1 for query in queries):
        further["label_windows"] = [_all_windows(query, config) for query in queries]
    if all(query.grades for query in queries):
        further["label_saliency"] = [
            (grades_by_clip(query.grades, query.duration).mean(1) / HIGHLIGHT_GRADE).tolist() for query in queries
        ]
    return further


def _all_windows(query: Query, config: DataConfig) -> list:
    """As fractions. The one that `labels` gives comes first."""
    if query.absent:
        return [[0.0, 0.0]]
    first, windows = built_in(config.name).window_to_learn(query), list(query.windows)
    if first in windows:
        windows.remove(first)
    kept = [first, *(window for window in windows if window[0] < window[1])]
    return np.divide(kept, query.duration).astype(np.float32).clip(0, 1).tolist()


class Labels:
    """Lists are padded to the split's longest, so that every batch has one shape."""

    def __init__(self, table: dict[str, Any]) -> None:
        self.first = np.array(table.get("label", []), dtype=np.float32)  # (Q,) glances or (Q, 2) moments
        self.are_glances = self.first.ndim == 1
        self.video_rows, self.durations = np.array(table["video_row"]), np.array(table["duration"])
        self.windows: list[list[list[float]]] = table.get("label_windows") or self.first[:, None].tolist()
        self.saliency: list[list[float]] | None = table.get("label_saliency")
        self.exists = np.array(table.get("label_exists", [True] * len(self.video_rows)))
        self.most_windows = max(map(len, self.windows), default=1)
        self.queries_of: dict[int, list[int]] = defaultdict(list)  # By each video's row.
        for query, row in enumerate(table["video_row"]):
            self.queries_of[row] += [query] if self.exists[query] else []
        self.most_others = max(1, max(map(len, self.queries_of.values())) - 1)

    def anchors(self, queries: np.ndarray) -> np.ndarray:
        """(B, 2): for each query its glance, or one of its moments at random. With none, any time will do."""
        anchors, absent = self._anchors(queries), ~self.exists[queries]
        if absent.any():
            anchors[absent] = uniform(absent.sum())[:, None]
        return anchors

    def _anchors(self, queries: np.ndarray) -> np.ndarray:
        if self.are_glances:
            return self.first[queries, None].repeat(2, 1)
        draws = uniform(len(queries))
        return np.array([self.windows[q][int(draw * len(self.windows[q]))] for q, draw in zip(queries, draws)])

    def fields(self, queries: np.ndarray, spans: np.ndarray, counts: np.ndarray, length: int) -> dict[str, np.ndarray]:
        """Each query is shown its (B, 2) span of the video, as `counts` real frames of `length`."""
        if self.are_glances:
            return self._glances(queries, spans)
        fields = self._moments(queries, spans)
        if self.saliency is not None:
            fields["saliency"] = np.zeros((len(queries), length), np.float32)
            for row, query, (start, end), count in zip(fields["saliency"], queries, spans, counts):
                seconds = (start + (np.arange(count) + 0.5) / count * (end - start)) * self.durations[query]
                by_clip = np.array([*self.saliency[query], 0.0])  # The last stands for all later clips.
                row[:count] = by_clip[(seconds // CLIP_SECONDS).astype(int).clip(max=len(by_clip) - 1)]
        return fields

    def _glances(self, queries: np.ndarray, spans: np.ndarray) -> dict[str, np.ndarray]:
        others, counts = np.zeros((len(queries), self.most_others), np.float32), np.zeros(len(queries), np.int64)
        for place, (query, span) in enumerate(zip(queries, spans)):
            same_video = np.array(self.queries_of[self.video_rows[query]], int)
            times = _within(self.first[same_video[same_video != query]], span)
            times = times[(times >= 0) & (times <= 1)]
            others[place, : len(times)], counts[place] = times, len(times)
        glance = _within(self.first[queries], spans.T).clip(0, 1)
        return {"glance": glance, "other_glances": others, "other_glance_counts": counts}

    def _moments(self, queries: np.ndarray, spans: np.ndarray) -> dict[str, np.ndarray]:
        windows, counts = np.zeros((len(queries), self.most_windows, 2), np.float32), np.zeros(len(queries), np.int64)
        for place, (query, span) in enumerate(zip(queries, spans)):
            own = _within(np.array(self.windows[query]), span).clip(0, 1)
            shown = own[:, 0] < own[:, 1]
            own = own[shown] if shown.any() or not self.exists[query] else own[:1]
            windows[place, : len(own)], counts[place] = own, len(own)
        return {"moment": windows[:, 0].copy(), "windows": windows, "window_counts": counts}


def _within(times: np.ndarray, span: np.ndarray) -> np.ndarray:
    """Fractions of a video as fractions of this span of it."""
    return ((times - span[0]) / (span[1] - span[0])).astype(np.float32)

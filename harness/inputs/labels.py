"""What a model may know of a moment while it trains, and those labels as the fields of a batch."""

import random
from functools import cached_property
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
from .on_device import PADDING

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
    """Return the queries of `data.fraction` of the videos.

    One order serves all shares, so each lies within the next.
    """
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
        if config.supervision in ("full", "none"):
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
    """A split's labels as tables. Lists are padded to the split's longest, so that every batch has one shape."""

    def __init__(self, table: dict[str, Any]) -> None:
        self.first = np.array(table.get("label", []), dtype=np.float32)  # (Q,) glances or (Q, 2) moments
        self.are_glances = self.first.ndim == 1
        self.video_rows, self.durations = np.array(table["video_row"]), np.array(table["duration"])
        self.exists = np.array(table.get("label_exists", [True] * len(self.video_rows)))
        self.windows = _padded(table["label_windows"], np.nan) if "label_windows" in table else self.first[:, None]
        # Each row ends with a zero, which stands for all later clips.
        self.saliency = (
            _padded([[*row, 0.0] for row in table["label_saliency"]], 0) if "label_saliency" in table else None
        )

    @cached_property
    def _queries_of_videos(self) -> np.ndarray:
        """(videos, G): by each video's row, its queries that have a moment, and then PADDING."""
        queries: list[list[int]] = [[] for _ in range(self.video_rows.max() + 1)]
        for query in np.flatnonzero(self.exists):
            queries[self.video_rows[query]].append(query)
        return _padded(queries, PADDING).astype(np.int64)

    def anchors(self, queries: np.ndarray) -> np.ndarray:
        """(B, 2): for each query its glance, or one of its moments at random. With none, any time will do."""
        anchors, absent = self._anchors(queries), ~self.exists[queries]
        if absent.any():
            anchors[absent] = uniform(absent.sum())[:, None]
        return anchors

    def _anchors(self, queries: np.ndarray) -> np.ndarray:
        if self.are_glances:
            return self.first[queries, None].repeat(2, 1)
        counts = np.isfinite(self.windows[queries, :, 0]).sum(1)
        return self.windows[queries, (uniform(len(queries)) * counts).astype(int)].astype(float)

    def fields(self, queries: np.ndarray, spans: np.ndarray, counts: np.ndarray, length: int) -> dict[str, np.ndarray]:
        """Each query is shown its (B, 2) span of the video, as `counts` real frames of `length`."""
        if self.are_glances:
            return self._glances(queries, spans)
        fields = self._moments(queries, spans)
        if self.saliency is not None:
            start, end, frames = spans[:, :1], spans[:, 1:], np.arange(length)
            seconds = (start + (frames + 0.5) / counts[:, None] * (end - start)) * self.durations[queries, None]
            clips = (seconds // CLIP_SECONDS).astype(int).clip(max=self.saliency.shape[1] - 1)
            fields["saliency"] = np.where(frames < counts[:, None], self.saliency[queries[:, None], clips], 0).astype(
                np.float32
            )
        return fields

    def _glances(self, queries: np.ndarray, spans: np.ndarray) -> dict[str, np.ndarray]:
        same_video = self._queries_of_videos[self.video_rows[queries]]
        times = _within(self.first[same_video], spans[:, None])
        is_shown = (same_video != PADDING) & (same_video != queries[:, None]) & (times >= 0) & (times <= 1)
        others, counts = _moved_to_front(times, is_shown)
        # The table's rows have a place for the query itself. A query with no moment has none, so it may not fit.
        width = max(1, same_video.shape[1] - 1)
        glance = _within(self.first[queries], spans).clip(0, 1)
        return {
            "glance": glance,
            "other_glances": others[:, :width].copy(),
            "other_glance_counts": counts.clip(max=width),
        }

    def _moments(self, queries: np.ndarray, spans: np.ndarray) -> dict[str, np.ndarray]:
        windows = _within(self.windows[queries], spans[:, None, None]).clip(0, 1)
        is_shown = windows[..., 0] < windows[..., 1]
        is_shown[:, 0] |= self.exists[queries] & ~is_shown.any(1)  # A query that has a moment keeps at least one.
        windows, counts = _moved_to_front(windows, is_shown)
        return {"moment": windows[:, 0].copy(), "windows": windows, "window_counts": counts}


def _padded(lists: list[list], filler: float) -> np.ndarray:
    longest = np.array(max(lists, key=len))
    padded = np.full((len(lists), *longest.shape), float(filler))
    for row, values in zip(padded, lists):
        row[: len(values)] = values
    return padded


def _moved_to_front(values: np.ndarray, is_kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's kept values followed by zeros, and how many each row has kept."""
    counts, moved = is_kept.sum(1), np.zeros_like(values)
    moved[np.arange(is_kept.shape[1]) < counts[:, None]] = values[is_kept]
    return moved, counts


def _within(times: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Turn fractions of a video into fractions of the (…, 2) spans of it."""
    return ((times - spans[..., 0]) / (spans[..., 1] - spans[..., 0])).astype(np.float32)

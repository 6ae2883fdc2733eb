"""What a model may know of a moment while it trains."""

import random

import numpy as np

from ..errors import UserError
from ..evaluation.metrics import Span
from ..evaluation.precision import HIGHLIGHT_GRADE, grades_by_clip
from .catalog import dataset_info
from .config import DataConfig
from .moments import is_empty
from .queries import Query

RELAXED_SECONDS = 3.0


def trainable(queries: list[Query], config: DataConfig) -> list[Query]:
    """The queries that have a usable label. A released glance is one, whatever the boundaries say."""
    if config.supervision == "glance":
        kept = [query for query in queries if query.glance is not None or not is_empty(query)]
    elif unlabelled := next((query for query in queries if not query.windows), None):
        raise UserError(
            f"{unlabelled.where} has only a glance, and {config.supervision} supervision needs a start and an end. "
            "Use a model that learns from glances, with data.supervision=glance."
        )
    else:
        kept = [query for query in queries if not is_empty(query)]
    if not kept:
        raise UserError(f"{queries[0].where}: this and every other training moment is empty or inverted.")
    return kept


def labels(queries: list[Query], config: DataConfig) -> np.ndarray:
    """As fractions of the video: (Q,) glances under glance supervision, else (Q, 2) moments."""
    info = dataset_info(config.name)

    def label(query: Query) -> float | Span:
        if config.supervision == "glance" and query.glance is not None:
            return query.glance
        start, end = info.window_to_learn(query)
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
    """What full supervision gives besides one moment, where the labels have it: all windows, and saliency by clip."""
    further: dict[str, list] = {}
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
    first, windows = dataset_info(config.name).window_to_learn(query), list(query.windows)
    if first in windows:
        windows.remove(first)
    kept = [first, *(window for window in windows if window[0] < window[1])]
    return np.divide(kept, query.duration).astype(np.float32).clip(0, 1).tolist()

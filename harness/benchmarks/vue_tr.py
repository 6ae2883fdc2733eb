"""VUE-TR (Vidi Team, 2025): a test split alone, of videos up to hours long, whose answers are sets of intervals."""

from pathlib import Path

import numpy as np

from ..evaluation.metrics import MAX_RANK, PerQuery, recall_names
from ..evaluation.protocols import Protocol
from ..evaluation.sets import SET_METRICS, set_overlaps
from ..readers.json_files import JsonObject, as_records, json_values, span
from ..readers.queries import Query
from ..readers.sentences import checked_sentence
from ..splits import TEST
from .base import Download


class SetOverlap(Protocol):
    metrics = (*recall_names(), *SET_METRICS)
    headline = objective = SET_METRICS[::-1]
    depth = MAX_RANK
    takes_sets = True

    def own_measures(self, predicted: np.ndarray, truth: np.ndarray) -> PerQuery:
        return set_overlaps(predicted, truth)


VUE_TR = SetOverlap("vue_tr", clips_labels=False)


class VueTR(Download):
    annotations = {TEST: ("VUE-TRv2_ground_truth.json", "VUE-TR_ground_truth.json")}
    source = "github.com/bytedance/vidi"
    protocols = (VUE_TR,)

    def read(self, path: Path) -> list[Query] | None:
        values = json_values(path)
        entries = values[0][0] if len(values) == 1 else None
        if not (isinstance(entries, list) and entries and isinstance(entries[0], dict) and "gt" in entries[0]):
            return None
        return [_query(record) for record in as_records(values, path)]


def _query(record: JsonObject) -> Query:
    windows = tuple(span(window, record.where) for window in record.items_of("gt"))
    return Query(
        qid=record.identifier("query_id"),
        video=record.identifier("video_id"),
        sentence=checked_sentence(record["query"], record.where),
        duration=record.duration(),
        windows=windows,
        where=record.where,
        fields=record.plain_fields(),
        absent=not windows,
    )

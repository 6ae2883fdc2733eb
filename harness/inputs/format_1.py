"""The fingerprints that format 1 stored, so that its sweeps can tell whether their data has changed.

They were hashes of the cache's files of the time. This file rebuilds those bytes from the data, so the
cache is free to change. What it returns must never change.
"""

import hashlib
from collections.abc import Iterable

import numpy as np

from ..files import digest
from ..readers.queries import Edges, video_key
from ..splits import TEST, TRAIN, VALIDATION
from .config import DataConfig
from .dataset import Dataset
from .labels import labels, trainable

SPLITS = (TRAIN, VALIDATION, TEST)


def annotation_fingerprints(dataset: Dataset, config: DataConfig) -> dict[str, str]:
    video_row = {video: row for row, video in enumerate(sorted(dataset.features.frames))}
    every_query = [query for split in SPLITS for query in dataset.splits[split]]
    text_row = {id(query): row for row, query in enumerate(every_query)}
    fingerprints = {}
    for split in SPLITS:
        queries = trainable(dataset.splits[split], config) if split == TRAIN else dataset.splits[split]
        table: dict[str, list] = {
            "video_row": [video_row[query.video] for query in queries],
            "text_row": [text_row[id(query)] for query in queries],
            "sentence": [query.sentence for query in queries],
        }
        if split != TEST:
            table["label"] = np.clip(labels(queries, config), 0, 1).tolist()
        if split != TRAIN:
            table["qid"] = [query.qid for query in queries]
            table["video"] = [video_key(query.video) for query in queries]
            table["duration"] = [query.duration for query in queries]
            table["windows"] = [query.windows for query in queries]
        fingerprints[f"{split} annotations"] = f"split-{digest(table)}"
    return fingerprints


def words_fingerprint(vectors: np.ndarray, ids: list[list[int]], edges: list[Edges]) -> str:
    """Of a (words, size) table, and of each query's rows in it and edges, in the order of the files."""
    return digest(_hash_of(vectors, np.float32), _hash_of(ids, np.int32), _hash_of(edges, np.int16))


def _hash_of(rows: Iterable[object], number_type: type[np.number]) -> str:
    content = hashlib.sha256()
    for row in rows:
        content.update(np.asarray(row, number_type).tobytes())
    return content.hexdigest()[:16]

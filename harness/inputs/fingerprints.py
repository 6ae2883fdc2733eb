"""Hashes of what data says, and its record. Paths, containers, ids of queries and the order in files play no part."""

import hashlib

import numpy as np

from ..evaluation.existence import EXISTS
from ..files import digest
from ..readers.queries import Edges, Query, video_key
from ..records.data import DataInfo, Extraction, SplitInfo
from ..splits import Role
from .dataset import Dataset
from .features import FeatureSurvey


def of_features(features: FeatureSurvey) -> str:
    return digest(sorted({(video_key(video), content) for video, content in features.contents.items()}))


def of_videos(features: FeatureSurvey, queries: list[Query]) -> str:
    """Hash the features of these queries' videos."""
    return digest(sorted({(video_key(query.video), features.contents[query.video]) for query in queries}))


def of_sentences(queries: list[Query]) -> str:
    return digest(sorted((video_key(query.video), query.sentence) for query in queries))


def of_grades(queries: list[Query]) -> str:
    return digest(sorted((video_key(query.video), query.sentence, query.grades) for query in queries))


def of_training(queries: list[Query], labels: list) -> str:
    """Hash the labels that a model is given, whatever else the file knows."""
    return digest(sorted((video_key(query.video), query.sentence, label) for query, label in zip(queries, labels)))


def of_evaluation(queries: list[Query]) -> str:
    """Hash all that a score depends on, which is the same under every supervision."""
    return digest(sorted((video_key(query.video), query.sentence, query.duration, query.windows) for query in queries))


def of_words(queries: list[Query], vectors: np.ndarray, ids: list[list[int]], edges: list[Edges]) -> str:
    """Hash the vectors and edges that each sentence becomes. `ids` are each query's rows in `vectors`."""
    sentences = set()
    for query, rows, pairs in zip(queries, ids, edges):
        words = hashlib.sha256(vectors[rows].tobytes()).hexdigest()
        sentences.add(digest(query.sentence, len(rows), words, sorted(pairs)))
    return digest(sorted(sentences))


def data_record(dataset: Dataset, synthetic: bool) -> DataInfo:
    protocol = dataset.protocol
    scored = [
        query for split, role in dataset.roles.items() if role is not Role.TRAIN for query in dataset.splits[split]
    ]
    return DataInfo(
        name=dataset.name,
        label=dataset.label,
        synthetic=synthetic,
        protocol=protocol.name,
        protocol_version=protocol.version,
        ties=protocol.ties,
        headline=dataset.benchmark.headline + [EXISTS] * any(query.absent for query in scored),
        metrics=dataset.benchmark.scorer.definitions,
        features=dataset.feature_kind,
        features_fingerprint=of_features(dataset.features),
        feature_size=dataset.features.size,
        splits={split: _split_record(dataset, split) for split in dataset.roles},
        benchmark=dataset.fingerprint,
        note=dataset.note,
        folds=dataset.fold_count,
        extracted=extractions(dataset),
    )


def _split_record(dataset: Dataset, split: str) -> SplitInfo:
    queries, role = dataset.splits[split], dataset.roles[split]
    return SplitInfo(
        role=role,
        queries=len(queries),
        labelled=not dataset.is_withheld(split),
        fingerprint=of_sentences(queries) if role is Role.TRAIN else of_evaluation(queries),
        grades=of_grades(queries) if role is not Role.TRAIN and any(query.grades for query in queries) else "",
        features=of_videos(dataset.features, queries),
    )


def extractions(dataset: Dataset) -> list[Extraction]:
    origins = [stream.origin for stream in dataset.streams if stream.origin and not stream.captions]
    if len(origins) < len(dataset.streams):
        return []
    return [Extraction(encoder=f"{origin.encoder}@{origin.revision}", stride=origin.stride) for origin in origins]

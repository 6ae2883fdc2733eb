"""Hashes of what data says. Paths, containers, ids of queries and the order in files play no part."""

import hashlib

import numpy as np

from ..files import digest
from ..readers.queries import Edges, Query, video_key
from .features import FeatureSurvey


def of_features(features: FeatureSurvey) -> str:
    return digest(sorted({(video_key(video), content) for video, content in features.contents.items()}))


def of_training(queries: list[Query], labels: list) -> str:
    """Of the labels that a model is given, whatever else the file knows."""
    return digest(sorted((video_key(query.video), query.sentence, label) for query, label in zip(queries, labels)))


def of_evaluation(queries: list[Query]) -> str:
    """Of all that a score depends on, which is the same under every supervision."""
    return digest(sorted((video_key(query.video), query.sentence, query.duration, query.windows) for query in queries))


def of_words(queries: list[Query], vectors: np.ndarray, ids: list[list[int]], edges: list[Edges]) -> str:
    """Of the vectors and edges that each sentence becomes. `ids` are each query's rows in `vectors`."""
    sentences = set()
    for query, rows, pairs in zip(queries, ids, edges):
        words = hashlib.sha256(vectors[rows].tobytes()).hexdigest()
        sentences.add(digest(query.sentence, len(rows), words, sorted(pairs)))
    return digest(sorted(sentences))

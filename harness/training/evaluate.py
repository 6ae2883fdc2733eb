"""Running a model over a split."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from momentbench.models.base import Batch, Model

from ..data.batches import SplitData
from ..evaluation.metrics import TIE, PerQuery, pad_spans
from ..evaluation.precision import CLIP_SECONDS, grades_by_clip, highlights
from ..evaluation.protocols import PROTOCOLS
from .answers import Answers, answers, answers_in_pieces, curve_at
from .config import TrainConfig
from .folds import models_with_unseen_queries
from .learner import rank
from .losses import total_and_terms
from .precision import autocast
from .sampling import by_video, evaluation_batches, split_every


@dataclass(frozen=True)
class Evaluation:
    moments: np.ndarray  # (Q, K, 2) in seconds; NaN in an empty place
    scores: np.ndarray  # (Q, K)
    values: PerQuery
    saliency: list[np.ndarray] | None = None  # For each query and clip, where the protocol and the model have it.


def evaluate(model: Model, data: SplitData, config: TrainConfig, fold_models: Sequence[Model] = ()) -> Evaluation:
    depth = PROTOCOLS[data.prepared.protocol].depth
    moments, scores = np.empty((len(data), depth, 2)), np.empty((len(data), depth))
    saliency: dict[int, np.ndarray] = {}
    for judge, own in models_with_unseen_queries(model, fold_models, data):
        for queries, found in answers_by_batch(judge, data, own, depth, config.eval_batch_size):
            moments[queries], scores[queries] = found.moments, found.scores
            saliency |= zip(queries, found.saliency or [])
    curves = [saliency[query] for query in range(len(data))] if len(saliency) == len(data) else None
    return evaluation_of(Answers(moments, scores, curves), data)


def answers_by_batch(
    model: Model, data: SplitData, own: np.ndarray, k: int, size: int
) -> list[tuple[np.ndarray, Answers]]:
    """The answers to these queries, a batch of up to `size` at a time."""
    if data.prepared.in_pieces:
        groups = [own[group] for queries in by_video(data.video_rows[own]) for group in split_every(queries, size)]
        return [(queries, _in_pieces(model, data, queries, k, size)) for queries in groups]
    batches = [own[batch] for batch in evaluation_batches(data.video_rows[own], size)]
    rankings = [rank(model, data.batch(queries, False), k) for queries in batches]  # All, before a GPU is waited for.
    length = data.prepared.video_length
    return [
        (queries, answers(ranking, data.durations[queries], data.frame_counts(queries) / length, k))
        for queries, ranking in zip(batches, rankings)
    ]


def _in_pieces(model: Model, data: SplitData, queries: np.ndarray, k: int, size: int) -> Answers:
    def batch_at(starts: np.ndarray) -> Batch:
        return data.batch(np.tile(queries, len(starts)), False, starts=starts.repeat(len(queries)))

    frames, duration = int(data.frame_counts(queries)[0]), data.durations[queries[0]]
    return answers_in_pieces(model, batch_at, frames, duration, k, size // len(queries))


def evaluation_of(found: Answers, data: SplitData) -> Evaluation:
    """Of answers to all the split's queries. A split whose labels are withheld gets no values."""
    protocol, windows, by_clip = PROTOCOLS[data.prepared.protocol], data.table["windows"], None
    values = protocol.score(found.moments, pad_spans(windows), TIE) if any(windows) else {}
    if protocol.graded and found.saliency is not None:
        by_clip = [
            curve_at(curve, (np.arange(int(duration / CLIP_SECONDS)) + 0.5) * CLIP_SECONDS / duration).round(6)
            for curve, duration in zip(found.saliency, data.durations)
        ]
        if values and "grades" in data.table:
            values |= highlights(by_clip, list(map(grades_by_clip, data.table["grades"], data.durations)))
    return Evaluation(found.moments, found.scores, values, by_clip)


def validation_loss(model: Model, data: SplitData, config: TrainConfig, fold_models: Sequence[Model] = ()) -> float:
    """The mean loss over batches of the training size, in the file's order."""
    losses = []
    with torch.no_grad(), autocast(data.device, config.precision):
        for judge, own in models_with_unseen_queries(model, fold_models, data):
            batches = np.array_split(own, math.ceil(len(own) / config.batch_size))
            losses += [total_and_terms(judge.eval().loss(data.batch(queries, True)))[0] for queries in batches]
    return float(torch.stack(losses).mean())

"""Running a model over a split: its answers in seconds, whether it sees a video whole or in pieces."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from momentbench.models.base import Batch, Model, ModelConfig, Ranking
from momentbench.models.moments import nms

from ..evaluation.average_precision import curve_at, grades_by_clip, highlights, saliency_by_clip
from ..evaluation.existence import existence
from ..evaluation.metrics import PerQuery, has_moment
from ..inputs.batches import SplitData
from ..inputs.frames import borders, piece_starts
from ..records.times import Activity
from .config import TrainConfig
from .device import autocast
from .feeding import feed
from .folds import models_with_unseen_queries
from .learner import rank_each, total_and_terms
from .sampling import by_video, evaluation_batches, split_every
from .stopwatch import stopwatch

SAME_MOMENT = 0.7  # Two pieces' moments that overlap by more are one.


class Diverged(Exception):
    """The model's numbers are no longer finite."""


class Answers(NamedTuple):
    moments: np.ndarray  # (B, k, 2) in seconds; NaN in an empty place
    scores: np.ndarray  # (B, k)
    saliency: list[np.ndarray] | None  # For each query, a value for each equal part of its video.
    exists: np.ndarray | None = None  # (B,)


def in_seconds(ranking: Ranking, durations: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """(B, k, 2) moments within their videos, and their (B, k) scores."""
    found, found_scores = (part[:, :k].double().cpu().numpy() for part in ranking)
    filled = found_scores != -np.inf
    if not (np.isfinite(found[filled]).all() and np.isfinite(found_scores[filled]).all()):
        raise Diverged("the model's predictions are not finite")
    moments, scores = np.full((len(found), k, 2), np.nan), np.full((len(found), k), -np.inf)
    seconds = (found.clip(0, 1) * durations[:, None, None]).round(9)
    moments[:, : found.shape[1]] = np.where(filled[..., None], seconds, np.nan)
    scores[:, : found.shape[1]] = found_scores
    return moments, scores


def answers(ranking: Ranking, durations: np.ndarray, real_shares: np.ndarray, k: int) -> Answers:
    """`real_shares` is each query's frames over the model's length: under 1 if padded, and over 1 if cut."""
    saliency = None
    if ranking.saliency is not None:
        curves = ranking.saliency.double().cpu().numpy()
        saliency = [fitted(curve, max(1, round(share * len(curve)))) for curve, share in zip(curves, real_shares)]
        if not all(np.isfinite(curve).all() for curve in saliency):
            raise Diverged("the model's saliency is not finite")
    exists = None if ranking.exists is None else ranking.exists.double().cpu().numpy()
    if exists is not None and not np.isfinite(exists).all():
        raise Diverged("the model's `exists` is not finite")
    return Answers(*in_seconds(ranking, durations / real_shares.clip(min=1), k), saliency, exists)


def fitted(curve: np.ndarray, length: int) -> np.ndarray:
    """Over a whole video, without its padding. What was cut off gets the lowest value."""
    widths = [(0, max(0, length - len(curve)))] + [(0, 0)] * (curve.ndim - 1)
    return np.pad(curve[:length], widths, "minimum")


def answers_in_pieces(
    model: Model,
    batch_at: Callable[[np.ndarray], Batch],
    frames: int,
    duration: float,
    k: int,
    at_once: int,
    decodings: Sequence[ModelConfig] = (),
) -> list[Answers]:
    """Answer some queries on one long video, once for each ranking that `rank_each` gives.

    `batch_at(starts)` has all the queries on the first piece, and then all on the next.
    """
    length = model.config.video_input().length
    starts = piece_starts(frames, length)
    by_decoding: list[list[Answers]] = [[] for _ in range(len(decodings) or 1)]
    for some_starts in split_every(starts, at_once):
        with stopwatch.timing(Activity.BATCHES):
            batch = batch_at(some_starts)
        for by_piece, ranking in zip(by_decoding, rank_each(model, batch, k, decodings), strict=True):
            found = answers(ranking, np.full(len(batch), length), np.ones(len(batch)), k)
            for queries in np.split(np.arange(len(batch)), len(some_starts)):
                saliency = None if found.saliency is None else [found.saliency[query] for query in queries]
                exists = None if found.exists is None else found.exists[queries]
                by_piece.append(Answers(found.moments[queries], found.scores[queries], saliency, exists))
    return [_merged(by_piece, starts, frames, length, duration, k) for by_piece in by_decoding]


def _merged(by_piece: list[Answers], starts: np.ndarray, frames: int, length: int, duration: float, k: int) -> Answers:
    """A piece answers for the moments whose middles are nearer to its own than to another's, so it sees them whole."""
    edges = borders(starts, frames, length)
    moments = np.stack([piece.moments + start for piece, start in zip(by_piece, starts)], 1)  # (B, pieces, k, 2)
    scores, middles = np.stack([piece.scores for piece in by_piece], 1), moments.mean(3)
    owned = (edges[:-1, None] <= middles) & (middles <= edges[1:, None])
    owned[~owned.any((1, 2))] = True
    candidates = torch.from_numpy(np.nan_to_num(moments / frames)).flatten(1, 2)
    merged = nms(candidates, torch.from_numpy(np.where(owned, scores, -np.inf)).flatten(1), SAME_MOMENT, k)
    saliency = _joined_saliency(by_piece, starts, edges, length)
    chances = [piece.exists for piece in by_piece if piece.exists is not None]
    return Answers(
        *in_seconds(merged, np.full(len(moments), duration), k), saliency, np.max(chances, 0) if chances else None
    )


def _joined_saliency(
    by_piece: list[Answers], starts: np.ndarray, edges: np.ndarray, length: int
) -> list[np.ndarray] | None:
    stretches = []
    for piece, start, first, last in zip(by_piece, starts, edges.astype(int), edges[1:].astype(int)):
        if piece.saliency is None:
            return None
        stretches.append([curve_at(curve, (np.arange(first, last) + 0.5 - start) / length) for curve in piece.saliency])
    return list(np.concatenate(stretches, axis=1))


@dataclass(frozen=True)
class Evaluation:
    moments: np.ndarray  # (Q, K, 2) in seconds; NaN in an empty place
    scores: np.ndarray  # (Q, K)
    values: PerQuery
    saliency: list[np.ndarray] | None = None  # For each query and clip, where the protocol and the model have it.
    exists: np.ndarray | None = None


AnsweredBatch = tuple[np.ndarray, list[Answers]]  # Some queries, and their answers under each decoding.


def evaluate(model: Model, data: SplitData, config: TrainConfig, fold_models: Sequence[Model] = ()) -> Evaluation:
    return evaluate_each(model, data, config, fold_models, ())[0]


def evaluate_each(
    model: Model, data: SplitData, config: TrainConfig, fold_models: Sequence[Model], decodings: Sequence[ModelConfig]
) -> list[Evaluation]:
    """Run the model over the split once, and evaluate each of the rankings that `rank_each` gives."""
    batches: list[AnsweredBatch] = []
    for judge, queries in models_with_unseen_queries(model, fold_models, data):
        batches += answers_by_batch(judge, data, queries, data.prepared.scorer.depth, config.eval_batch_size, decodings)
    with stopwatch.timing(Activity.METRICS):
        order = np.argsort(np.concatenate([queries for queries, _ in batches]))
        return [evaluation_of(_in_order(parts, order), data) for parts in zip(*(found for _, found in batches))]


def _in_order(parts: Sequence[Answers], order: np.ndarray) -> Answers:
    """Join the answers of batches. `order` has each query's place among them, when they are laid end to end."""
    curves = [curve for part in parts for curve in part.saliency or []]
    chances = [part.exists for part in parts if part.exists is not None]
    return Answers(
        np.concatenate([part.moments for part in parts])[order],
        np.concatenate([part.scores for part in parts])[order],
        [curves[place] for place in order] if len(curves) == len(order) else None,
        np.concatenate(chances)[order] if len(chances) == len(parts) else None,
    )


def answers_by_batch(
    model: Model, data: SplitData, queries: np.ndarray, k: int, size: int, decodings: Sequence[ModelConfig] = ()
) -> list[AnsweredBatch]:
    """The answers to these queries, a batch of up to `size` at a time, or of fewer if memory is short."""
    answer = _in_pieces if data.prepared.in_pieces else _whole
    with stopwatch.timing(Activity.RANKING):
        while size > 1:
            with suppress(torch.OutOfMemoryError):
                return answer(model, data, queries, k, size, decodings)
            size = min(size, len(queries)) // 2
        return answer(model, data, queries, k, 1, decodings)


def _whole(
    model: Model, data: SplitData, queries: np.ndarray, k: int, size: int, decodings: Sequence[ModelConfig]
) -> list[AnsweredBatch]:
    groups = [queries[places] for places in evaluation_batches(data.video_rows[queries], size)]
    # All are ranked before the first is read, so that the host does not wait for a GPU in between.
    rankings = [rank_each(model, batch, k, decodings) for batch in feed([(data, group) for group in groups], False)]

    def real_shares(group: np.ndarray) -> np.ndarray:
        counts = data.frame_counts[group]
        return counts / (counts.max() if data.prepared.is_whole else data.prepared.video_input.length)

    return [
        (group, [answers(ranking, data.durations[group], real_shares(group), k) for ranking in by_decoding])
        for group, by_decoding in zip(groups, rankings)
    ]


def _in_pieces(
    model: Model, data: SplitData, queries: np.ndarray, k: int, size: int, decodings: Sequence[ModelConfig]
) -> list[AnsweredBatch]:
    def answer(group: np.ndarray) -> list[Answers]:
        def batch_at(starts: np.ndarray) -> Batch:
            return data.batch(np.tile(group, len(starts)), False, starts=starts.repeat(len(group)))

        frames, duration = int(data.frame_counts[group[0]]), data.durations[group[0]]
        return answers_in_pieces(model, batch_at, frames, duration, k, size // len(group), decodings)

    groups = [group for places in by_video(data.video_rows[queries]) for group in split_every(queries[places], size)]
    return [(group, answer(group)) for group in groups]


def evaluation_of(found: Answers, data: SplitData) -> Evaluation:
    """Score answers to all of a split's queries. A split whose labels are withheld gets no values."""
    scorer, exists, by_clip = data.prepared.scorer, has_moment(data.truth), None
    values = scorer.score(found.moments, data.truth) if exists.any() else {}
    if values:
        beliefs = found.scores.max(1) if found.exists is None else found.exists
        values |= existence(beliefs, exists)
    if scorer.protocol.graded and found.saliency is not None:
        by_clip = list(map(saliency_by_clip, found.saliency, data.durations))
        if values and "grades" in data.table:
            values |= highlights(by_clip, list(map(grades_by_clip, data.table["grades"], data.durations)))
    return Evaluation(found.moments, found.scores, values, by_clip, found.exists)


def validation_loss(model: Model, data: SplitData, config: TrainConfig, fold_models: Sequence[Model] = ()) -> float:
    """The mean loss over batches of the training size, in the file's order."""
    losses = []
    with stopwatch.timing(Activity.RANKING), torch.no_grad(), autocast(data.device, config.precision):
        for judge, own in models_with_unseen_queries(model, fold_models, data):
            taken = own if data.prepared.takes_absent else own[data.labels.exists[own]]
            batches = np.array_split(taken, math.ceil(len(taken) / config.batch_size)) if len(taken) else []
            for batch in feed([(data, queries) for queries in batches], True):
                losses.append(total_and_terms(judge.eval().loss(batch))[0])
        return float(torch.stack(losses).mean())

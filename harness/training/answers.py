"""A model's answers in seconds, whether it sees a video whole or in pieces."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from momentbench.models.base import Batch, Model, Ranking
from momentbench.models.moments import nms

from ..data.pieces import borders, piece_starts
from .learner import rank
from .sampling import split_every

SAME_MOMENT = 0.7  # Two pieces' moments that overlap by more are one.


class Diverged(Exception):
    """The model's numbers are no longer finite."""


class Answers(NamedTuple):
    moments: np.ndarray  # (B, k, 2) in seconds; NaN in an empty place
    scores: np.ndarray  # (B, k)
    saliency: list[np.ndarray] | None  # For each query, a value for each equal part of its video.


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
    """`real_shares` is how much of each query's video is not padding."""
    saliency = None
    if ranking.saliency is not None:
        curves = ranking.saliency.double().cpu().numpy()
        saliency = [curve[: max(1, round(share * len(curve)))] for curve, share in zip(curves, real_shares)]
        if not all(np.isfinite(curve).all() for curve in saliency):
            raise Diverged("the model's saliency is not finite")
    return Answers(*in_seconds(ranking, durations, k), saliency)


def answers_in_pieces(
    model: Model, batch_at: Callable[[np.ndarray], Batch], frames: int, duration: float, k: int, at_once: int
) -> Answers:
    """For some queries on one long video. `batch_at(starts)` has all of them on the first piece, then on the next.

    A piece answers for the moments whose middles are nearer to its own than to another's, so it sees them whole.
    """
    length = model.config.video_input().length
    starts = piece_starts(frames, length)
    by_piece = []
    for own_starts in split_every(starts, at_once):
        batch = batch_at(own_starts)
        found = answers(rank(model, batch, k), np.full(len(batch), length), np.ones(len(batch)), k)
        for own in np.split(np.arange(len(batch)), len(own_starts)):
            saliency = None if found.saliency is None else [found.saliency[query] for query in own]
            by_piece.append(Answers(found.moments[own], found.scores[own], saliency))
    edges = borders(starts, frames, length)
    moments = np.stack([piece.moments + start for piece, start in zip(by_piece, starts)], 1)  # (B, pieces, k, 2)
    scores, middles = np.stack([piece.scores for piece in by_piece], 1), moments.mean(3)
    owned = (edges[:-1, None] <= middles) & (middles <= edges[1:, None])
    owned[~owned.any((1, 2))] = True
    candidates = torch.from_numpy(np.nan_to_num(moments / frames)).flatten(1, 2)
    merged = nms(candidates, torch.from_numpy(np.where(owned, scores, -np.inf)).flatten(1), SAME_MOMENT, k)
    saliency = _joined_saliency(by_piece, starts, edges, length)
    return Answers(*in_seconds(merged, np.full(len(moments), duration), k), saliency)


def _joined_saliency(
    by_piece: list[Answers], starts: np.ndarray, edges: np.ndarray, length: int
) -> list[np.ndarray] | None:
    stretches = []
    for piece, start, first, last in zip(by_piece, starts, edges.astype(int), edges[1:].astype(int)):
        if piece.saliency is None:
            return None
        stretches.append([curve_at(curve, (np.arange(first, last) + 0.5 - start) / length) for curve in piece.saliency])
    return list(np.concatenate(stretches, axis=1))


def curve_at(curve: np.ndarray, times: np.ndarray) -> np.ndarray:
    """At these fractions of the time whose equal parts it has a value for."""
    return np.interp(times, (np.arange(len(curve)) + 0.5) / len(curve), curve)

"""Running a model over a split."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from momentbench.models.base import Model, Ranking

from ..data.batches import SplitData
from ..evaluation.metrics import TIE, PerQuery, pad_spans
from ..evaluation.protocols import PROTOCOLS
from .config import TrainConfig
from .folds import judges
from .learner import rank
from .precision import autocast
from .sampling import evaluation_batches


class Diverged(Exception):
    """The model's numbers are no longer finite."""


@dataclass(frozen=True)
class Evaluation:
    moments: np.ndarray  # (Q, K, 2) in seconds; NaN in an empty place
    scores: np.ndarray  # (Q, K)
    values: PerQuery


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


def evaluate(model: Model, data: SplitData, config: TrainConfig, fold_models: Sequence[Model] = ()) -> Evaluation:
    """A split whose labels are withheld gets no values."""
    protocol, durations = PROTOCOLS[data.prepared.protocol], np.array(data.table["duration"])
    moments, scores = np.empty((len(data), protocol.depth, 2)), np.empty((len(data), protocol.depth))
    batches = [
        (judge, own[batch])
        for judge, own in judges(model, fold_models, data)
        for batch in evaluation_batches(data.video_rows[own], config.eval_batch_size)
    ]
    rankings = [rank(judge, data.batch(queries, False), protocol.depth) for judge, queries in batches]
    for (_, queries), ranking in zip(batches, rankings):
        moments[queries], scores[queries] = in_seconds(ranking, durations[queries], protocol.depth)
    windows = data.table["windows"]
    return Evaluation(moments, scores, protocol.score(moments, pad_spans(windows), TIE) if any(windows) else {})


def validation_loss(model: Model, data: SplitData, config: TrainConfig, fold_models: Sequence[Model] = ()) -> float:
    """The mean loss over batches of the training size, in the file's order."""
    losses = []
    with torch.no_grad(), autocast(data.device, config.precision):
        for judge, own in judges(model, fold_models, data):
            batches = np.array_split(own, -(-len(own) // config.batch_size))
            losses += [judge.eval().loss(data.batch(queries, True)) for queries in batches]
    return float(torch.stack(losses).mean())

"""Running a model over a split."""

from dataclasses import dataclass

import numpy as np
import torch

from momentbench.models.base import Model, Ranking

from ..data.batches import SplitData
from ..evaluation.metrics import PerQuery, pad_spans
from ..evaluation.protocols import PROTOCOLS
from .config import TrainConfig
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


def evaluate(model: Model, data: SplitData, config: TrainConfig) -> Evaluation:
    protocol, durations = PROTOCOLS[data.prepared.protocol], np.array(data.table["duration"])
    moments, scores = np.empty((len(data), protocol.depth, 2)), np.empty((len(data), protocol.depth))
    batches = evaluation_batches(data.video_rows, config.eval_batch_size)
    rankings = [rank(model, data.batch(queries, False), protocol.depth) for queries in batches]
    for queries, ranking in zip(batches, rankings):
        moments[queries], scores[queries] = in_seconds(ranking, durations[queries], protocol.depth)
    return Evaluation(moments, scores, protocol.score(moments, pad_spans(data.table["windows"])))


def validation_loss(model: Model, data: SplitData, config: TrainConfig) -> float:
    """The mean loss over batches of the training size, in the file's order."""
    batches = np.array_split(np.arange(len(data)), -(-len(data) // config.batch_size))
    with torch.no_grad(), autocast(data.device, config.precision):
        losses = [model.eval().loss(data.batch(queries, True)) for queries in batches]
    return float(torch.stack(losses).mean())

"""Cross-validation by video. Beside its own model, which learns from all videos, a trial trains one for each fold."""

import re
from collections.abc import Sequence

import numpy as np
import torch

from momentbench.models.base import Model

from ..inputs.batches import SplitData

Weights = dict[str, torch.Tensor]


def models_with_unseen_queries(
    model: Model, fold_models: Sequence[Model], data: SplitData
) -> list[tuple[Model, np.ndarray]]:
    """Models, each with the queries of this split that it has not learnt from."""
    if data.folds is None or not fold_models:
        return [(model, np.arange(len(data)))]
    parts = [(judge, np.flatnonzero(data.folds == fold)) for fold, judge in enumerate(fold_models)]
    return [(judge, queries) for judge, queries in parts if len(queries)]


def weights_with_folds(model: Model, fold_models: Sequence[Model]) -> Weights:
    """Copies of all their weights on the CPU. A fold's are named "fold N/…"."""
    weights = dict(model.state_dict())
    for fold, own in enumerate(fold_models):
        weights |= {f"fold {fold}/{name}": value for name, value in own.state_dict().items()}
    return {name: value.to("cpu", copy=True) for name, value in weights.items()}


def weights_of_fold(weights: Weights, fold: int | None = None) -> Weights:
    """Return the weights of one fold's model, or of the trial's own."""
    if fold is None:
        return {name: value for name, value in weights.items() if not re.match(r"fold \d+/", name)}
    prefix = f"fold {fold}/"
    return {name.removeprefix(prefix): value for name, value in weights.items() if name.startswith(prefix)}

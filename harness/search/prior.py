"""The row that every board has: the training set's most frequent moments."""

import numpy as np
import torch

from momentbench.models.prior import Prior, PriorConfig

from ..data.batches import SplitData
from ..data.prepared import Preparer
from ..records.cost import Cost
from ..records.folder import SweepFolder
from ..records.rows import Row, RowRole
from ..specs.spec import Spec
from ..splits import TRAIN, Role
from ..training.config import TrainConfig
from ..training.evaluate import evaluate
from ..training.sampling import split_every
from ..training.scoring import score_and_predictions
from .rules import keep_scores


def prior_row(folder: SweepFolder, spec: Spec, preparer: Preparer, test: bool) -> Row | None:
    """None if the training set has only glances."""
    if not all(query.windows for query in preparer.dataset.splits[TRAIN]):
        return None
    data = spec.run_config().data.model_copy(update={"supervision": "full", "blind": False})
    prepared, cpu = preparer.prepare(PriorConfig(), data, test), torch.device("cpu")
    training, scores = SplitData(prepared, TRAIN, cpu), {}
    prior = _counted(training, np.arange(len(training)))
    by_fold = [_counted(training, np.flatnonzero(training.folds != fold)) for fold in range(prepared.folds or 0)]
    for split, role in prepared.roles.items():
        if role is not Role.TRAIN and not preparer.dataset.is_withheld(split):
            queries = SplitData(prepared, split, cpu)
            scores[split] = score_and_predictions(evaluate(prior, queries, TrainConfig(), by_fold), queries)
    return Row(
        role=RowRole.PRIOR,
        model="prior",
        supervision="full",
        blind=True,
        seeds=1,
        cost=Cost(trials=1, epochs=1, tests=int(test)),
        parameters=0,
        training_labels=prepared.fingerprints[f"{TRAIN} annotations"],
        training_labels_format_1=prepared.format_1_fingerprints[f"{TRAIN} annotations"],
        **keep_scores(folder, "prior", scores),
    )


def _counted(training: SplitData, queries: np.ndarray) -> Prior:
    """The prior learns by counting, and needs no optimizer, whose first use takes seconds."""
    prior = Prior(PriorConfig(), training.prepared.shape)
    for batch in split_every(queries, Prior.train_defaults["batch_size"]):
        prior.loss(training.batch(batch, labelled=True))
    return prior

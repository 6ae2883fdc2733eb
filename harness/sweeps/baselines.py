"""The rows that come with a board: the training set's most frequent moments, and likeness in a shared space."""

from typing import Any

import numpy as np
import torch

from momentbench.models.prior import Prior, PriorConfig

from ..inputs.batches import SplitData
from ..inputs.cache import Preparer
from ..readers.queries import is_labelled
from ..records.figures import store_runs
from ..records.folder import SweepFolder, words_source
from ..records.rows import Cost, Row, RowRole
from ..specs.spec import Spec
from ..splits import TRAIN, Role
from ..systems.asking import Asker, ask
from ..systems.marking import marked
from ..systems.similarity import Similarity, SimilarityConfig
from ..training.config import TrainConfig
from ..training.inference import evaluate
from ..training.sampling import split_every
from ..training.scoring import score_and_predictions

OWN_DATA: dict[str, Any] = {"extras": {}, "also_train": ()}


def baseline_rows(folder: SweepFolder, spec: Spec, preparer: Preparer, test: bool) -> list[Row]:
    """Return those that this data allows."""
    return [row for row in (_prior(folder, spec, preparer, test), _similarity(folder, spec, preparer, test)) if row]


def _prior(folder: SweepFolder, spec: Spec, preparer: Preparer, test: bool) -> Row | None:
    """It needs a training split with whole moments."""
    if TRAIN not in preparer.dataset.roles or not all(map(is_labelled, preparer.dataset.splits[TRAIN])):
        return None
    data = spec.run_config().data.model_copy(update={"supervision": "full", "blind": False, **OWN_DATA})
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
        reads_features=False,
        is_deterministic=True,
        cost=Cost(trials=1, epochs=1, tests=int(test)),
        parameters=0,
        training_labels=prepared.fingerprints[f"{TRAIN} annotations"],
        training_queries=preparer.training_queries(PriorConfig(), data),
        **store_runs(folder.path, {"rules/prior": scores}),
    )


def _counted(training: SplitData, queries: np.ndarray) -> Prior:
    """The prior learns by counting, and needs no optimizer, whose first use takes seconds."""
    prior = Prior(PriorConfig(), training.prepared.shape)
    for batch in split_every(queries, Prior.train_defaults["batch_size"]):
        prior.loss(training.batch(batch, labelled=True))
    return prior


def _similarity(folder: SweepFolder, spec: Spec, preparer: Preparer, test: bool) -> Row | None:
    """It needs features that lie in the text encoder's space."""
    config, data = SimilarityConfig(), spec.run_config().data.model_copy(update=OWN_DATA)
    if data.text_encoder is None or data.reads != "features" or spec.model["name"] == "similarity":
        return None
    prepared, dataset, scores = preparer.prepare(config, data, test), preparer.dataset, {}
    if prepared.shape.shared_from is None:
        return None
    asker = Asker(Similarity(config, prepared.shape))
    for split, role in prepared.roles.items():
        if role is not Role.TRAIN and not dataset.is_withheld(split):
            answers = ask(asker, preparer, prepared, dataset.splits[split])
            scores[split] = marked(prepared.scorer, dataset.splits[split], answers, config)
    return Row(
        role=RowRole.SIMILARITY,
        model="similarity",
        supervision="none",
        is_deterministic=True,
        cost=Cost(tests=int(test)),
        parameters=0,
        words=words_source(spec.recipe()),
        **store_runs(folder.path, {"rules/similarity": scores}),
    )

"""The row that every board has: the training set's most frequent moments."""

import torch

from momentbench.models.prior import Prior, PriorConfig

from ..data.batches import SplitData
from ..data.prepared import Preparer
from ..records.cost import Cost
from ..records.figures import figures
from ..records.rows import Row, RowRole
from ..specs.spec import Spec
from ..splits import TRAIN, Role
from ..training.config import RunConfig, TrainConfig
from ..training.evaluate import evaluate
from ..training.scoring import summed
from ..training.trainer import Trainer


def prior_row(spec: Spec, preparer: Preparer, test: bool) -> Row | None:
    """None if the training set has only glances."""
    if not all(query.windows for query in preparer.dataset.splits[TRAIN]):
        return None
    data = spec.run_config().data.model_copy(update={"supervision": "full", "blind": False})
    config = RunConfig(Prior, PriorConfig(), data, TrainConfig(**Prior.train_defaults), tuple(spec.objective))
    prepared, cpu = preparer.prepare(config.model, data, test), torch.device("cpu")
    trainer = Trainer(config, prepared, 0, cpu)
    trainer.run_epoch()
    (prior, *by_fold), scores = [learner.scored for learner in trainer.learners], {}
    for split, role in prepared.roles.items():
        if role is not Role.TRAIN and not preparer.dataset.is_withheld(split):
            queries = SplitData(prepared, split, cpu)
            scores[split] = summed(evaluate(prior, queries, config.train, by_fold), queries)
    return Row(
        role=RowRole.PRIOR,
        model="prior",
        supervision="full",
        blind=True,
        seeds=1,
        cost=Cost(trials=1, epochs=1, tests=int(test)),
        parameters=0,
        figures={split: figures([score]) for split, score in scores.items()},
        training_labels=prepared.fingerprints[f"{TRAIN} annotations"],
        training_labels_format_1=prepared.format_1_fingerprints[f"{TRAIN} annotations"],
    )

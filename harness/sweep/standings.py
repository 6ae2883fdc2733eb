"""A finished sweep's rows: means over seeds with their intervals, differences, and what they cost."""

import numpy as np
import torch

from momentbench.models.prior import Prior, PriorConfig

from ..data.batches import SplitData
from ..data.prepared import Preparer
from ..evaluation.statistics import interval
from ..specs.spec import Spec
from ..training.config import RunConfig, TrainConfig
from ..training.evaluate import evaluate
from ..training.trainer import Trainer
from .plans import Entry, Plan
from .scoring import score_record
from .trials import Record, Scoring


def figures(scores: list[Record], baseline: list[Record] | None = None) -> Record:
    """Each metric's interval over one score per seed; with a baseline's, that of the paired difference."""
    result, counts = {}, np.array(scores[0]["queries"])
    for metric in scores[0]["sums"]:
        sums = np.array([score["sums"][metric] for score in scores])
        if baseline:
            sums = sums - np.array([score["sums"][metric] for score in baseline])
        floor = -100.0 if baseline else 0.0
        ends = interval(sums, counts)._asdict()
        result[metric] = {key: end if end is None else min(max(end, floor), 100.0) for key, end in ends.items()}
    return result


def _scores(entry: Entry, split: str) -> dict[int, Record]:
    """By seed; empty unless every seed that trained has been scored on the split."""
    scoring, trained = Scoring(split, entry.decoding), [trial for trial in entry.trials if trial.complete]
    if not all(trial.score_path(scoring).exists() for trial in trained):
        return {}
    return {trial.seed: trial.score(scoring) for trial in trained}


def _row(plan: Plan, entry: Entry, baseline: Entry | None) -> Record:
    trained, spent = [trial for trial in entry.trials if trial.complete], [*entry.spent, *entry.trials]
    settings, suffix = plan.spec.resolved(entry.settings), entry.name.removeprefix(plan.folder.name)
    row: Record = {
        "suffix": suffix,  # The row's name is the folder's, which may change, and this.
        "role": entry.role,
        "model": settings["model.name"],
        "supervision": settings["data.supervision"],
        "blind": settings["data.blind"],
        "trials": max(len(entry.spent), 1),
        "seeds": len(trained),
        "epochs": sum(len(trial.history) for trial in spent),
        "device_seconds": sum(trial.seconds for trial in spent),
        "device": trained[0].progress["device"] if trained else None,
        "failed": sum(trial.failed for trial in spent),
        "times_tested": plan.folder.times_tested(suffix),
        "parameters": trained[0].progress["parameters"] if trained else None,
        "settings": entry.settings,
        "decoding": entry.decoding,
        "runs": [trial.id for trial in sorted(trained, key=lambda trial: -trial.value)],
        "difference": {},
    }
    for split in ("val", "test"):
        scores = _scores(entry, split)
        row[split] = figures(list(scores.values())) if scores else {}
        theirs = _scores(baseline, split) if baseline and baseline is not entry else {}
        if shared := sorted(scores.keys() & theirs.keys()):
            row["difference"][split] = figures([scores[seed] for seed in shared], [theirs[seed] for seed in shared])
            row["paired_seeds"] = len(shared)
    return row


def prior_row(spec: Spec, preparer: Preparer, test: bool) -> Record | None:
    """The training set's most frequent moments; None if it has only glances."""
    if not all(query.windows for query in preparer.dataset.splits["train"]):
        return None
    data = spec.run_config().data.model_copy(update={"supervision": "full", "blind": False})
    config = RunConfig(Prior, PriorConfig(), data, TrainConfig(**Prior.train_defaults), tuple(spec.objective))
    prepared, cpu = preparer.prepare(config.model, data, test), torch.device("cpu")
    trainer = Trainer(config, prepared, 0, cpu)
    trainer.run_epoch()
    row: Record = {"suffix": "", "role": "prior", "model": "prior", "supervision": "full", "blind": True, "test": {}}
    row |= {"trials": 1, "seeds": 1, "epochs": 1, "device_seconds": 0.0, "failed": 0, "parameters": 0}
    for split in prepared.splits.keys() - {"train"}:
        queries = SplitData(prepared, split, cpu)
        row[split] = figures([score_record(evaluate(trainer.learner.scored, queries, config.train), queries)])
    return row | {"times_tested": int(test)}


def standings(plan: Plan, preparer: Preparer) -> list[Record]:
    """Differences are from a grid's baseline, or from a search's recipe."""
    entries = plan.entries()
    against = f"{plan.folder.name}:{plan.spec.baseline or 'recipe'}"
    baseline = next((entry for entry in entries if entry.name == against), None)
    rows = [_row(plan, entry, baseline) for entry in entries]
    prior = prior_row(plan.spec, preparer, test=any(row["test"] for row in rows))
    return rows + ([prior] if prior else [])

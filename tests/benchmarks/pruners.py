"""Replays an unpruned sweep's learning curves, in shuffled orders, under each pruner.

The recipe is shuffled in with the rest, so that a good one, which is never pruned, does not flatter the pruner.

Usage: python tests/benchmarks/pruners.py RESULTS NAME, on a sweep run with sampler=random pruner=none
"""

import copy
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from momentbench.harness.records.folder import SweepFolder
from momentbench.harness.search.study import Study
from momentbench.harness.specs.spec import Pruner, Spec

ORDERS = 30


def replay(spec, trials):
    """The epochs used, and the best objective of a trial that ran to its end. Trials run one by one."""
    study, epochs, best = Study(spec, []), 0, -np.inf
    for number, recorded in enumerate(trials):
        study.ask(number)
        trial = copy.copy(recorded)
        trial.number, trial.outcome = number, None
        for length in range(1, len(recorded.history)):
            trial.history = recorded.history[:length]
            if study.follow(trial):
                trial.outcome = {"state": "pruned"}
                break
        else:
            trial.history, trial.outcome, best = recorded.history, recorded.outcome, max(best, recorded.value)
        study.follow(trial)
        epochs += len(trial.history)
    return epochs, best


def main(results, name):
    folder = SweepFolder.open(Path(results), name)
    spec, trials = Spec.model_validate(folder.last_launch()["spec"]), [t for t in folder.trials() if t.complete]
    total, best = sum(len(trial.history) for trial in trials), max(trial.value for trial in trials)
    top = sorted((round(trial.value, 1) for trial in trials), reverse=True)[:5]
    print(f"{len(trials)} trials; the best {top}; the recipe {trials[0].value:.1f}")
    for kind in ("halving", "hyperband"):
        for share in (0.07, 0.1, 0.2, 0.27):
            for reduction in (3, 4):
                pruner = Pruner(name=kind, min_epochs=max(1, round(share * spec.train["epochs"])), reduction=reduction)
                orders = (np.random.default_rng(seed).permutation(len(trials)) for seed in range(ORDERS))
                tried = spec.model_copy(update={"pruner": pruner})
                epochs, found = np.mean([replay(tried, [trials[n] for n in order]) for order in orders], 0)
                print(f"{pruner}: {epochs / total:.0%} of the epochs, {best - found:.2f} short of the best")


if __name__ == "__main__":
    main(*sys.argv[1:])

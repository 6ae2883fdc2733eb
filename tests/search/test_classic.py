"""Optuna's own samplers and pruners decide as they did when sweeps were first stored."""

from dataclasses import replace

import pytest
from search.searching import LR, finished, search, settings

from momentbench.harness.search.study import Study

# From the code of commit 4046453: each trial's epochs, the last trial's learning rate and upper IoU, and the winner.
RELEASED = {
    ("tpe", "halving"): ([10, 10, 1, 1, 1, 10, 1, 1, 1, 3, 1, 9, 9, 1, 3, 1], 0.00492111635, 0.656980906, 5),
    ("tpe", "hyperband"): ([10, 10, 1, 1, 10, 10, 10, 3, 1, 1, 1, 10, 10, 3, 3, 1], 0.000205546741, 0.819261114, 5),
    ("random", "halving"): ([10, 10, 1, 1, 1, 10, 1, 1, 1, 3, 3, 3, 1, 1, 1, 1], 0.00406598261, 0.534772877, 5),
    ("qmc", "hyperband"): ([10, 10, 1, 1, 10, 1, 10, 10, 1, 3, 1, 3, 9, 3, 1, 3], 0.00152613177, 0.893999921, 1),
    ("qmc", "none"): ([10] * 16, 0.00152613177, 0.893999921, 15),
}


@pytest.mark.parametrize(("sampler", "pruner"), RELEASED)
def test_proposals_prunings_and_the_winner_are_the_released_ones(sampler, pruner):
    epochs, lr, iou_high, winner = RELEASED[sampler, pruner]
    study = search(Study(settings(sampler=sampler, pruner=pruner, seed=7), []), 16)
    last = study.trials[-1].params
    assert [len(trial.curve) for trial in study.trials] == epochs
    assert (last["train.lr"], last["model.iou_high"]) == pytest.approx((lr, iou_high), rel=1e-7)
    assert study.winner() == winner
    assert study.estimates()[winner] == study.trials[winner].value


@pytest.mark.parametrize("pruner", ["halving", "hyperband", "rungs"])
def test_another_sweeps_higher_scores_get_no_trial_pruned(pruner):
    earlier = [finished(number, {"train.lr": 0.003}, 90) for number in range(20)]
    study = Study(settings(LR, sampler="tpe", pruner=pruner), [], earlier)
    trial = finished(1, study.ask(1).params)
    assert not any(study.follow(replace(trial, curve=trial.curve[:done], state="open")) for done in range(1, 10))

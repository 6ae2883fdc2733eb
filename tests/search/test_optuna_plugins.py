"""The default sampler and pruner in a plain Optuna study."""

import math

import optuna
import pytest
from optuna.trial import TrialState

from momentbench import CurveSampler, RungPruner


def loss(params):
    return math.log10(params["lr"] / 0.003) ** 2 + (1.5 - params["momentum"] if params["optimizer"] == "sgd" else 0)


def objective(trial, sign=1):
    trial.suggest_float("lr", 1e-5, 0.1, log=True)
    if trial.suggest_categorical("optimizer", ["sgd", "adam"]) == "sgd":
        trial.suggest_float("momentum", 0, 0.9, step=0.1)
    trial.suggest_int("units", 1, 4 * trial.suggest_int("layers", 1, 3))
    for epoch in range(10):
        value = sign * (loss(trial.params) + 1 / (1 + epoch))
        trial.report(value, epoch)
        if trial.should_prune():
            raise optuna.TrialPruned
    return value


def optimized(direction, function, trials, **options):
    sampler = CurveSampler({"lr": 1e-5, "optimizer": "sgd", "layers": 7}, seed=1)
    study = optuna.create_study(direction=direction, sampler=sampler, pruner=RungPruner(epochs=10))
    study.optimize(function, n_trials=trials, **options)
    return study


def test_a_define_by_run_space_in_both_directions():
    down, up = optimized("minimize", objective, 20), optimized("maximize", lambda trial: objective(trial, -1), 20)
    assert [(t.params, t.state) for t in down.trials] == [(t.params, t.state) for t in up.trials]
    first = down.trials[0]
    assert (first.params["lr"], first.params["optimizer"], first.state) == (1e-5, "sgd", TrialState.COMPLETE)
    assert all(trial.params["units"] <= 4 * trial.params["layers"] <= 12 for trial in down.trials)
    assert TrialState.PRUNED in {trial.state for trial in down.trials}
    assert loss(down.sampler.winner(down).params) < 0.05


def test_constraints_and_failures_without_any_reports():
    def bounded(trial):
        x = trial.suggest_float("x", -1, 1)
        trial.set_constraint("small", x - 0.5)
        if x < -0.5:
            raise ArithmeticError
        return x

    study = optimized("maximize", bounded, 15, catch=ArithmeticError)
    assert 0.4 < study.sampler.winner(study).params["x"] <= 0.5


def test_trials_that_are_asked_for_together_differ():
    study = optuna.create_study(sampler=CurveSampler())
    space = {"x": optuna.distributions.IntDistribution(1, 6)}
    assert sorted(study.ask(space).params["x"] for _ in range(6)) == [1, 2, 3, 4, 5, 6]
    assert study.sampler.winner(study) is None


def test_what_they_refuse():
    study = optuna.create_study(directions=["minimize", "minimize"], sampler=CurveSampler())
    with pytest.raises(ValueError, match="multi-objective"):
        study.ask().suggest_float("x", 0, 1)
    with pytest.raises(ValueError, match="reduction at least 2"):
        RungPruner(10, reduction=1)

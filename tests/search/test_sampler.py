"""What the default sampler learns from, and how it chooses a winner."""

import math
from dataclasses import replace
from itertools import accumulate

import numpy as np
import pytest
from search.searching import LR, RECIPE, finished, search, settings, worth

from momentbench.harness.search.gaussian_process import GaussianProcess
from momentbench.harness.search.observed import Observed
from momentbench.harness.search.proposer import log_expected_improvement
from momentbench.harness.search.study import Search
from momentbench.harness.search.surrogates import MOST_TRIALS, most_telling
from momentbench.harness.specs.space import Dimension

RATES = [1e-4, 3e-4, 1e-3, 1e-2, 3e-2, 1e-1]  # Around the best, 0.003, but none near it.
WIDTH = {"model.width": Dimension(low=8, high=512, log=True)}


def at_rates(rates=RATES):
    return [finished(number, {"train.lr": lr}) for number, lr in enumerate(rates)]


def test_it_finds_the_best_from_a_poor_recipe():
    study = search(Search(settings()), 20)
    assert worth(study.trials[study.winner()].params) > 29.5 > 6 > worth({})


def test_it_learns_from_pruned_trials():
    pruned = [replace(trial, curve=trial.curve[:3], state="pruned") for trial in at_rates()[1:]]
    assert 1e-3 < Search(settings(LR), [at_rates()[0], *pruned]).ask(6).params["train.lr"] < 1e-2


def test_it_learns_from_another_sweep_whose_trials_never_win():
    study = Search(
        settings(LR), [*(replace(trial, earlier=True) for trial in at_rates()), finished(0, {"train.lr": 1e-5})]
    )
    assert 1e-3 < study.ask(1).params["train.lr"] < 1e-2
    assert list(study.estimates()) == [0]


@pytest.mark.parametrize(("low", "high", "end"), [(0.012, 0.025, 0.012), (4e-4, 8e-4, 8e-4)])
def test_it_learns_from_outside_a_narrowed_range(low, high, end):
    study = Search(settings({"train.lr": Dimension(low=low, high=high, log=True)}), at_rates())
    assert study.ask(6).params["train.lr"] == pytest.approx(end, rel=0.1)


def test_trials_under_way_spread_out():
    trials = [finished(number, {"train.lr": lr, "model.width": 64}) for number, lr in enumerate(RATES)]
    chosen = settings(LR | WIDTH)

    def closest(proposals):
        points = np.log([list(proposal.params.values()) for proposal in proposals])
        return min(np.linalg.norm(a - b) for index, a in enumerate(points) for b in points[:index])

    study = Search(chosen, trials)
    together = [study.ask(number) for number in range(6, 9)]
    unaware = [Search(chosen, trials).ask(number) for number in range(6, 9)]
    assert closest(together) > 2 * closest(unaware)


def test_it_turns_away_from_failures():
    def train(number, params):
        if params["train.lr"] > 0.005:
            return Observed(number, params, state="failed")
        return finished(number, params, math.log(params["train.lr"]))

    study = search(Search(settings(LR, pruner="none")), 20, train)
    assert sum(trial.state == "failed" for trial in study.trials[10:]) <= 4
    assert study.trials[study.winner()].params["train.lr"] > 0.003


def wider_is_better(number, params):
    width = params["model.width"]
    return finished(number, params, worth(params) + 2 * math.log(width), measures={"parameters": width**2})


def test_it_steers_by_a_constraint():
    study = search(Search(settings(LR | WIDTH, constraints={"parameters": (None, 100**2)})), 20, wider_is_better)
    assert sum(trial.params["model.width"] > 100 for trial in study.trials[10:]) <= 3
    assert 75 <= study.trials[study.winner()].params["model.width"] <= 100


def test_a_second_objective_fills_the_front():
    study = search(Search(settings(LR | WIDTH, second_objective=("parameters", "min"))), 24, wider_is_better)
    best_first = sorted((study.trials[number] for number in study.estimates()), key=lambda trial: -trial.value)
    widths = sorted(set(accumulate((trial.params["model.width"] for trial in best_first), min)), reverse=True)
    assert len(widths) >= 5 and widths[0] > 300 and widths[-1] < 40


def test_seconds_steer_only_a_budget_in_hours():
    def widths(timed, power):
        def train(number, params):
            return finished(number, params, seconds=float(params["model.width"]) ** power)

        study = search(Search(settings(LR | WIDTH, budget_unit="seconds" if timed else "epochs")), 12, train)
        return [trial.params["model.width"] for trial in study.trials]

    assert widths(False, 2) == widths(False, -2)
    assert np.median(widths(True, 2)[6:]) < np.median(widths(True, -2)[6:])


def test_epochs_cost_nothing_where_trials_are_counted():
    space = LR | {"train.epochs": Dimension(choices=[2, 200])}
    lengths = [2, 200] * 3
    trials = [finished(n, {"train.lr": lr, "train.epochs": lengths[n]}) for n, lr in enumerate(RATES)]
    trials = [replace(trial, curve=[trial.value + len(trial.curve) / 400] * len(trial.curve)) for trial in trials]
    assert Search(settings(space), trials).ask(6).params["train.epochs"] == 2
    assert Search(settings(space, budget_unit="trials"), trials).ask(6).params["train.epochs"] == 200


def test_the_winner_is_not_the_luckiest():
    rates = np.geomspace(1e-4, 0.1, 40).tolist()
    luck = np.random.default_rng(0).normal(0, 1, len(rates))
    luck[9] = 5
    trials = [finished(n, {"train.lr": lr}, worth({"train.lr": lr}) + luck[n]) for n, lr in enumerate(rates)]
    assert Search(settings(LR, sampler="tpe"), trials).winner() == 9
    assert worth(trials[Search(settings(LR), trials).winner()].params) > 29.5


def test_a_space_that_is_used_up_is_repeated_and_repeats_decide():
    space = {"train.schedule": Dimension(choices=["cosine", "step", "flat"])}

    def train(number, params):
        first_seed, other_seeds = {"cosine": (21, 15), "step": (20, 20), "flat": (5, 5)}[params["train.schedule"]]
        return finished(number, params, first_seed if number < 3 else other_seeds)

    study = search(Search(settings(space, pruner="none")), 10, train)
    assert len({trial.params["train.schedule"] for trial in study.trials[:3]}) == 3
    assert all(trial.params == study.trials[trial.repeats].params for trial in study.trials[3:])
    assert [study.trials[number].params["train.schedule"] for number in study.estimates()] == ["step", "cosine", "flat"]


@pytest.mark.parametrize("curve", [[0.0] * 10, [math.nan, 1.0] * 5, [1e9] * 10])
def test_flat_curves_and_a_recipe_with_no_place_in_a_range(curve):
    space = {"train.decay": Dimension(low=1e-5, high=0.1, log=True), "train.clip": Dimension(low=0.5, high=5.0)}
    chosen = settings(space, recipe=RECIPE | {"train.decay": 0, "train.clip": None})
    study = search(Search(chosen), 8, lambda number, params: Observed(number, params, curve=curve, state="complete"))
    assert len({trial.params["train.decay"] for trial in study.trials}) > 4
    assert all(math.isfinite(estimate) for estimate in study.estimates().values())


def test_a_long_search_is_modelled_by_its_best_and_a_spread_of_the_rest():
    kept = {trial.number for trial in most_telling([Observed(number, {}, curve=[number]) for number in range(1000)])}
    assert len(kept) == MOST_TRIALS and kept >= set(range(900, 1000))
    assert {number // 50 for number in kept} == set(range(20))


def test_the_process_finds_which_input_matters_and_how_large_the_noise_is():
    random = np.random.default_rng(0)
    inputs, points = random.random((80, 3)), random.random((20, 3))
    process = GaussianProcess(inputs, np.sin(8 * inputs[:, 0]) + random.normal(0, 0.1, 80), noise=0.3)
    assert process.predict(points)[0] == pytest.approx(np.sin(8 * points[:, 0]), abs=0.2)
    assert 5 * process.lengths[0] < min(process.lengths[1:])
    assert math.sqrt(process.noise) == pytest.approx(0.1, rel=0.3)


def test_expected_improvement_against_its_integral():
    gains = np.linspace(0, 30, 300_001)
    for lead in (-8.0, -1.0, 0.0, 3.0):
        density = np.exp(-(((gains - lead) / 2) ** 2) / 2) / (2 * math.sqrt(2 * math.pi))
        found = log_expected_improvement(np.array([lead]), np.array([2.0]))
        assert math.exp(found[0]) == pytest.approx(np.trapezoid(gains * density, gains), rel=1e-4)
    assert np.isfinite(log_expected_improvement(np.array([-1e9]), np.array([1e-6]))).all()

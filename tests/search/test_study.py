"""What holds for every sampler and pruner."""

import math
from dataclasses import replace

import optuna
import pytest
from search.searching import LR, RECIPE, SPACE, finished, search, settings
from threadpoolctl import threadpool_limits

from momentbench import CurveSampler, RungPruner
from momentbench.harness.search.observed import Observed
from momentbench.harness.search.study import Search
from momentbench.harness.specs.space import Dimension

CMA = "optuna.samplers:CmaEsSampler"
SAMPLERS = ["curves", CMA, "tpe", "random", "qmc"]


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_the_recipe_comes_first_and_the_rest_keep_to_ranges_orders_and_conditions(sampler):
    recipe, *rest = search(Search(settings(sampler=sampler)), 16).trials
    assert recipe.params == {key: RECIPE[key] for key in SPACE if key != "train.step_epochs"}
    assert recipe.state == "complete" and "pruned" in {trial.state for trial in rest}
    for params in (trial.params for trial in rest):
        assert 1e-4 <= params["train.lr"] <= 0.1 and params["model.counts"] in ([5, 8], [7])
        assert 0.1 <= params["model.iou_low"] < params["model.iou_high"] <= 1
        assert params.get("train.step_epochs") in ((5, 15, 25) if params["train.schedule"] == "step" else (None,))


@pytest.mark.parametrize(
    ("sampler", "pruner"), [("curves", "learning"), ("curves", "hyperband"), ("tpe", "learning"), ("qmc", "halving")]
)
def test_a_search_resumed_at_every_step_ends_as_an_undisturbed_one(sampler, pruner):
    chosen = settings(sampler=sampler, pruner=pruner)
    straight, resumed = search(Search(chosen), 10), search(Search(chosen), 10, resume=True)
    assert resumed.trials == straight.trials and resumed.estimates() == straight.estimates()
    assert search(Search(replace(chosen, seed=1)), 2).trials[1].params != straight.trials[1].params


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_numbers_may_have_gaps_and_a_trial_may_open_again(sampler):
    failed = Observed(4, {"train.lr": 0.003}, state="failed")
    study = Search(settings(LR, sampler=sampler, pruner="halving"), [finished(0, {"train.lr": 1e-5}), failed])
    assert study.ask(9).number == 9
    assert not study.follow(replace(failed, state="open"))
    study.follow(finished(4, failed.params))
    assert list(study.estimates()) == [4, 0]
    assert [trial.number for trial in study.trials] == [0, 4, 9]


@pytest.mark.parametrize("pruner", ["learning", "halving"])
@pytest.mark.parametrize(
    ("fields", "pruned"), [({}, True), ({"number": 0}, False), ({"protected": True}, False), ({"repeats": 1}, False)]
)
def test_the_recipe_repeats_and_enqueued_points_are_never_pruned(pruner, fields, pruned):
    study = Search(settings(LR, pruner=pruner), [finished(number, {"train.lr": 0.003}) for number in (1, 2, 3)])
    poor = replace(Observed(4, {"train.lr": 0.1}), **fields)
    study.follow(poor)
    assert study.follow(replace(poor, curve=[0.0])) == pruned


@pytest.mark.parametrize("sampler", ["curves", "random"])
def test_constraints_rule_trials_out(sampler):
    sizes = {1e-5: 100, 1e-4: 10, 3e-4: 300, 1e-3: 200, 3e-3: 900}
    trials = [finished(n, {"train.lr": lr}, measures={"parameters": sizes[lr]}) for n, lr in enumerate(sizes)]
    trials.append(finished(5, {"train.lr": 2e-3}))  # Its size is unknown.
    free = settings(LR, sampler=sampler, second_objective=("parameters", "min"))
    bound = Search(replace(free, constraints={"parameters": (None, 500)}), trials)
    assert list(bound.estimates()) == [3, 2, 1, 0]
    assert Search(replace(free, constraints={"parameters": (1000, None)}), trials).winner() is None


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_trials_from_another_space_stay_and_may_win(sampler):
    before = search(Search(settings(sampler=sampler)), 8)
    space = {
        "train.lr": Dimension(low=0.05, high=0.5, log=True),
        "model.counts": Dimension(choices=[[7], [9]]),
        "model.width": Dimension(choices=[16, 32]),
    }
    study = search(Search(settings(space, sampler=sampler), before.trials), 4)
    assert all(trial.params.keys() == space.keys() and trial.params["train.lr"] >= 0.05 for trial in study.trials[8:])
    assert study.winner() in range(1, 8)


def test_every_search_is_one_optuna_study_with_all_its_trials():
    study = search(Search(settings()), 8)
    drawn = study.study.trials
    assert (type(study.study.sampler), type(study.study.pruner)) == (CurveSampler, RungPruner)
    assert [trial.params["train.lr"] for trial in drawn[1:]] == [trial.params["train.lr"] for trial in study.trials[1:]]
    assert [(each.state.name.lower(), each.last_step) for each in drawn] == [
        (each.state, len(each.curve)) for each in study.trials
    ]


def test_a_search_does_not_depend_on_the_number_of_threads():
    def searched(threads):
        with threadpool_limits(threads):
            return search(Search(settings(), [finished(n, {"train.lr": 1e-4 * 1.04**n}) for n in range(150)]), 2).trials

    assert searched(1) == searched(4)


@pytest.mark.parametrize("sampler", ["curves", "tpe", "random", "qmc"])
def test_no_point_is_trained_twice_on_one_seed(sampler):
    space = {"train.lr": Dimension(choices=[1e-5, 0.003]), "train.schedule": SPACE["train.schedule"]}
    trials = search(Search(settings(space, sampler=sampler, pruner="none")), 7).trials
    assert len({str(sorted(trial.params.items())) for trial in trials[:4]}) == 4
    assert [trial.repeats is None for trial in trials] == [True] * 4 + [False] * 3


@pytest.mark.parametrize("pruner", ["learning", "halving", "hyperband"])
def test_another_sweeps_higher_scores_get_no_trial_pruned(pruner):
    earlier = [finished(number, {"train.lr": 0.003}, 90, earlier=True) for number in range(20)]
    study = Search(settings(LR, sampler="tpe", pruner=pruner), earlier)
    trial = finished(1, study.ask(1).params)
    assert not any(study.follow(replace(trial, curve=trial.curve[:done], state="open")) for done in range(1, 10))


def wider_is_better(number, params):
    width = params["model.width"]
    return finished(number, params, math.log(width), measures={"parameters": width**2})


WIDTH = {"model.width": Dimension(low=8, high=512, log=True)}


def test_a_named_sampler_steers_by_the_constraints():
    chosen = settings(WIDTH | LR, sampler="tpe", pruner="none", constraints={"parameters": (None, 100**2)})
    widths = [trial.params["model.width"] for trial in search(Search(chosen), 40, wider_is_better).trials[10:]]
    assert sum(width > 100 for width in widths) <= 12


@pytest.mark.parametrize("pruner", ["learning", "halving", "hyperband"])
@pytest.mark.parametrize("sampler", ["tpe", "optuna.samplers:NSGAIISampler"])
def test_a_named_sampler_hears_of_the_second_objective_and_trials_are_still_pruned(sampler, pruner):
    def train(number, params):
        return finished(number, params, measures={"parameters": 7})

    chosen = settings(LR, sampler=sampler, pruner=pruner, second_objective=("parameters", "min"))
    study = search(Search(chosen), 16, train).study
    assert [direction.name for direction in study.directions] == ["MAXIMIZE", "MINIMIZE"]
    assert study.best_trials[0].values[1] == 7
    assert optuna.trial.TrialState.PRUNED in {trial.state for trial in study.trials}


RATES, SCHEDULES = [1e-5, 1e-3, 0.1], ["step", "cosine"]
GRID = {"search_space": {"train.lr": RATES, "train.schedule": SCHEDULES}}


@pytest.mark.parametrize("resume", [False, True])
@pytest.mark.parametrize(
    ("sampler", "arguments", "recipe_rate", "count"),
    [("GridSampler", GRID, 1e-5, 6), ("GridSampler", GRID, 0.5, 7), ("BruteForceSampler", {}, 1e-5, 6)],
)
def test_a_sampler_that_is_done_ends_the_search(sampler, arguments, recipe_rate, count, resume):
    space = {"train.lr": Dimension(choices=RATES), "train.schedule": Dimension(choices=SCHEDULES)}
    named = {"sampler": f"optuna.samplers:{sampler}", "sampler_arguments": arguments}
    chosen = settings(space, recipe=RECIPE | {"train.lr": recipe_rate}, pruner="none", **named)
    trials = search(Search(chosen), 20, resume=resume).trials
    assert len({str(trial.params) for trial in trials}) == len(trials) == count


def test_a_grid_gives_no_point_twice_to_many_workers():
    space = {"train.lr": Dimension(choices=RATES), "train.schedule": Dimension(choices=SCHEDULES)}
    study = Search(settings(space, sampler="optuna.samplers:GridSampler", sampler_arguments=GRID))
    asked = [study.ask(number) for number in range(8)]
    assert len({str(trial.params) for trial in asked[:6]}) == 6 and asked[6:] == [None, None]

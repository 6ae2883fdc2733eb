"""Changing a search as it goes, its budgets and limits, and taking its trials away."""

import csv
import io
import shutil
import statistics
import time

import optuna
import pytest
from support import (
    all_trials,
    call,
    call_inline,
    call_json,
    outcomes,
    result_of,
    rows_of,
    run_inline,
    stopping_after,
    story,
    summary,
    toy_spec,
)

import momentbench
from momentbench import SweepFailed, UserError
from momentbench.harness.records.folder import SweepFolder
from momentbench.harness.reporting.report.page import report_html
from momentbench.harness.reporting.summary import front_table
from momentbench.harness.specs.files import parse_point
from momentbench.harness.specs.loading import load_spec
from momentbench.harness.sweeps.time_left import seconds_left

LOW = {"seeds": 1, "objective": "mIoU", "train.lr": 1e-4, "search.train.lr": {"low": 1e-4, "high": 3e-3, "log": True}}
WIDER = {"search.train.lr": {"low": 1e-4, "high": 0.3, "log": True}, "search.train.weight_decay": [0, 0.001]}


@pytest.mark.slow
@pytest.mark.parametrize("sampler", ["curves", "tpe"])
def test_a_changed_space_keeps_its_trials_through_kills(tmp_path, sampler):
    spec = toy_spec(tmp_path, sampler=sampler)
    run_inline(spec, tmp_path, LOW | {"trials": 3}, "parent", test=False)
    steered = LOW | WIDER | {"trials": 10, "enqueue": [{"train.lr": 0.05}], "start_from": "parent"}
    narrowed = LOW | WIDER | {"trials": 12, "search.train.lr": {"low": 0.01, "high": 0.02}}
    for name in ("straight", "killed"):
        folder = run_inline(spec, tmp_path, LOW | {"trials": 3, "seed": 0}, name, test=False)
        first, written = rows_of(folder)[0], outcomes(folder)
        for epochs in (2, 5, 6) if name == "killed" else ():
            with pytest.raises(KeyboardInterrupt):
                run_inline(spec, tmp_path, steered, name, test=False, runner=stopping_after(epochs))
        run_inline(spec, tmp_path, steered, name, test=False)
    assert story(folder) == story(SweepFolder(tmp_path, "straight")) and written.items() < outcomes(folder).items()
    shutil.rmtree(tmp_path / "parent")
    trials, winner = run_inline(spec, tmp_path, narrowed, "killed").trials(), rows_of(folder)[0]
    assert trials[3].params == {"train.lr": 0.05, "train.weight_decay": 0} and trials[3].complete
    assert all(0.01 <= trial.params["train.lr"] <= 0.02 for trial in trials[10:] if trial.record.repeats is None)
    assert folder.launch(trials[2].record.launch).space["train.lr"]["high"] == 3e-3
    assert winner["val"]["mIoU"]["mean"] > first["val"]["mIoU"]["mean"]
    assert (winner["trials"], [parent["sweep"] for parent in winner["lineage"]]) == (12 + 3, ["parent"])


def test_a_winner_on_an_edge_is_pointed_out(tmp_path):
    spec = toy_spec(tmp_path, enqueue=[{"train.lr": 3e-3}])
    assert any(
        "on an edge of its range: train.lr is 0.003" in note
        for note in summary(run_inline(spec, tmp_path, LOW | {"trials": 2})).notes
    )
    assert not any("edge" in note for note in summary(run_inline(spec, tmp_path, LOW | WIDER | {"trials": 2})).notes)


def test_another_sweeps_scores_count_only_where_they_compare(tmp_path, capsys):
    spec = toy_spec(tmp_path, pruner="none")
    parent = run_inline(spec, tmp_path, LOW | {"trials": 3}, "parent", test=False)
    best = parent.trials()[rows_of(parent)[0]["trial"]]
    for name, change, informing in (("same", {}, 3), ("longer", {"train.epochs": 5}, 0)):
        folder = run_inline(spec, tmp_path, LOW | change | {"trials": 1, "start_from": "parent"}, name, test=False)
        assert len(folder.earlier()[0].trials) == informing and folder.trials()[1].params == best.params
    assert "differs in train.epochs" in capsys.readouterr().err
    with pytest.raises(UserError, match="parent trains toy:Toy, and this search prior"):
        run_inline("prior_custom", tmp_path, {"start_from": "parent"})


def test_a_budget_in_trainings_or_device_hours(tmp_path):
    spec = toy_spec(tmp_path, trials=2)
    for name, budget, spent, limit in (
        ("epochs", "3x", lambda trial: len(trial.history), 3 * 4),
        ("hours", "0.0001h", lambda trial: trial.seconds, 0.36),
    ):
        overrides = {"budget": budget, "seeds": 1, "model.pause": 0.005}
        trials = run_inline(spec, tmp_path, overrides, name, test=False).trials()
        assert sum(map(spent, trials[:-1])) < limit <= sum(map(spent, trials))
        assert len(run_inline(spec, tmp_path, overrides, name, test=False).trials()) == len(trials)


def test_a_budget_ends_even_if_every_new_trial_fails_at_once(tmp_path):
    spec = toy_spec(tmp_path, search={"model.fault": ["raise"]}, sampler="random")
    assert len(run_inline(spec, tmp_path, {"budget": "2x", "seeds": 1}).trials()) == 5


def test_no_test_reports_validation_and_the_test_split_can_wait(tmp_path, capsys):
    arguments = "sweep", toy_spec(tmp_path), "--demo", "--budget", "2x", "--seeds", 1, "--results", tmp_path
    folder = SweepFolder(tmp_path, "toy_demo")
    assert "validation split" in call_inline(capsys, *arguments, "--no-test", "--enqueue", "train.lr=0.07").out
    assert not list(folder.path.rglob("test*")) and rows_of(folder)[0]["times_tested"] == 0
    written = outcomes(folder)
    assert "test split" in call_inline(capsys, *arguments).out
    assert outcomes(folder) == written and rows_of(folder)[0]["times_tested"] == 1
    assert folder.trials()[1].params == {"train.lr": 0.07}


def test_repeats_take_seeds_that_no_row_uses(tmp_path):
    spec = toy_spec(tmp_path, search={"train.lr": [0.03, 0.031]}, pruner="none")
    folder = run_inline(spec, tmp_path, {"trials": 6, "seeds": 2})
    repeats = [trial for trial in folder.trials() if trial.record.repeats is not None]
    assert repeats and all(trial.params == folder.trials()[trial.record.repeats].params for trial in repeats)
    assert not {trial.seed for trial in repeats} & {t.seed for t in all_trials(folder) if t.record.repeats is None}


SIZES = {
    "model.hidden_size": 32,
    "search": {},
    "search.model.hidden_size": [4, 16, 32],
    "enqueue": [{"model.hidden_size": 4}, {"model.hidden_size": 16}],
    "train.epochs": 2,
    "decode": {},
    "trials": 3,
    "seeds": 1,
}


@pytest.mark.slow
def test_a_constraint_rules_trials_out_and_a_second_objective_gives_a_front(tmp_path):
    folder = run_inline("spotter_custom", tmp_path, SIZES | {"second_objective": "Parameters"}, test=False)
    _, small, middle = trials = folder.trials()
    front = [trials[number].facts.parameters for number in result_of(folder).standings.front]
    assert front == sorted(front, reverse=True) and front[0] == rows_of(folder)[0]["parameters"]
    assert front_table(result_of(folder)).rows[-1][-1] == f"{small.facts.parameters:,}"
    assert "<h2>The front</h2>" in report_html(folder) and all(trial.facts.latency > 0 for trial in trials)

    limit = {"constraints.parameters": {"high": middle.facts.parameters - 1}}
    assert rows_of(run_inline("spotter_custom", tmp_path, SIZES | limit))[0]["parameters"] == small.facts.parameters
    with pytest.raises(SweepFailed, match=r"keeps to the constraints \(latency at most 0\)"):
        run_inline("spotter_custom", tmp_path, SIZES | {"constraints.latency": {"high": 0}})


def test_status_says_how_long_is_left(tmp_path, capsys):
    seen = []

    def runner(dispatcher):
        with pytest.raises(KeyboardInterrupt):
            stopping_after(4)(dispatcher)
        seen.append(call_json(capsys, "status", "s", "--json", "--results", tmp_path)["seconds_left"])
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("momentbench.harness.sweeps.progress.ESTIMATE_SECONDS", 0)
        run_inline(toy_spec(tmp_path), tmp_path, {"trials": 1000, "seeds": 1}, runner=runner)
    (first,) = SweepFolder(tmp_path, "s").trials()
    assert (
        0.4 < seen[0] / (1000 * 4 * statistics.median_low(e.seconds for e in first.history)) < 0.6
    )  # Most are pruned.
    assert call_json(capsys, "status", "s", "--json", "--results", tmp_path)["seconds_left"] is None


@pytest.mark.parametrize("trained", [6, 9], ids=["in the search", "on the fresh seeds"])
def test_the_time_left_counts_a_slow_winner_at_its_own_pace(tmp_path, trained):
    """The recipe's four epochs take a second each. All others have the winner's settings, and take ten."""
    seen = []

    def runner(dispatcher):
        with pytest.raises(KeyboardInterrupt):
            stopping_after(trained)(dispatcher)
        plan, clock = dispatcher.plan, time.time()
        for trial in (*plan.trials["trials"], *plan.trials["retrains"]):
            seconds = 1 if trial is plan.tuning.trials[0] else 10
            for place, epoch in enumerate(trial.history):
                clock += seconds
                trial.history[place] = epoch.model_copy(update={"seconds": seconds, "time": clock})
        seen.append(seconds_left(plan))
        raise KeyboardInterrupt

    search = {"train.lr": {"low": 1e-9, "high": 1e-1, "log": True}}
    train = {"epochs": 4, "batch_size": 128, "lr": 1e-9}
    spec = toy_spec(tmp_path, shrunk=True, train=train, search=search, enqueue=[{"train.lr": 0.03}])
    with pytest.raises(KeyboardInterrupt):
        run_inline(spec, tmp_path, {"trials": 2, "seeds": 3}, runner=runner, recipe=False)
    assert seen == [pytest.approx((4 + 4 + 3 * 4 - trained) * 10)]


def test_trials_as_csv_a_data_frame_and_an_optuna_study(finished, capsys):
    name = "vlgnet_tacos_demo"
    trials, frame, study = (
        SweepFolder(finished, name).trials(),
        momentbench.trials(name, finished),
        momentbench.study(name, finished),
    )
    lines = list(csv.DictReader(io.StringIO(call(capsys, "trials", name, "--results", finished).out)))
    values = [trial.value for trial in trials]
    assert [float(line["objective"]) for line in lines] == list(frame["objective"]) == values
    assert (
        list(frame["model.iou_high"]) == [trial.params["model.iou_high"] for trial in trials]
        and frame["winner"].sum() == 1
    )
    assert [(t.params, t.value, t.state.name.lower()) for t in study.trials] == [
        (t.params, t.value, t.state(None)) for t in trials
    ]
    assert optuna.visualization.plot_intermediate_values(study).data
    assert "it is a grid" in call(capsys, "winner", "=1+1 <b>a_b & 50%", "--results", finished, code=2).err
    assert "no trial 99" in call(capsys, "winner", name, "--trial", 99, "--results", finished, code=2).err


@pytest.mark.parametrize(
    "text",
    [
        "train.lr=1e-3 model.counts=[4, 2]",
        "train.lr = 0.001, model.counts=[4,2],",
        "{train.lr: 1e-3, model.counts: [4, 2]}",
    ],
)
def test_a_point_as_people_type_it(text):
    assert parse_point(text) == {"train.lr": 0.001, "model.counts": [4, 2]}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"budget": 20}, "write 20x"),
        ({"budget": "0h"}, "write 20x"),
        ({"enqueue": [{"lr": 1e-3}]}, "Did you mean train.lr"),
        ({"enqueue": [{"train.lr": -1}]}, "enqueue: train.lr"),
        ({"enqueue": ["fast"]}, "must be a mapping"),
        ({"constraints.params": {"high": 1}}, "Did you mean parameters"),
        ({"constraints.parameters": 5}, "must be a mapping"),
        ({"constraints.parameters": {}}, "give `low`, `high` or both"),
        ({"second_objective": "speed"}, "second_objective: speed is not"),
    ],
)
def test_a_mistake_in_steering_names_its_key(overrides, message):
    with pytest.raises(UserError, match=message):
        load_spec("viga_custom", overrides)

"""Searching, retraining and resuming, with real Optuna and the trials in this process."""

import json
import re
import shutil
from dataclasses import replace

import pytest
import torch
from support import edit_json, outcomes, rows_of, run_inline, stopping_after, story, toy_spec, without_times

from momentbench import SweepFailed, UserError
from momentbench.harness.inputs.demo import generate
from momentbench.harness.records.folder import SweepFolder
from momentbench.harness.records.trials import checkpoints
from momentbench.harness.search.study import Search
from momentbench.harness.specs.loading import load_spec
from momentbench.harness.sweeps.budget import searching_seconds
from momentbench.harness.sweeps.jobs import Attempt, Report
from momentbench.harness.sweeps.tuning import search_settings

CPU = torch.device("cpu")


def test_only_the_winner_and_the_recipe_meet_the_test_split(tmp_path):
    jobs = []

    def runner(dispatcher):
        while job := dispatcher.next_job():
            jobs.append(job)
            attempt = Attempt(job, CPU)
            while not dispatcher.on_report(job.trial, attempt.advance()):
                pass

    spec = toy_spec(
        tmp_path, decode={"model.width": [0.05, 0.25, 0.3]}, model={"width": 0.05}, keep=1, objective="mIoU"
    )
    overrides = {"trials": 12, "search.train.weight_decay": [0, 0.001], "sampler": "tpe", "pruner": "halving"}
    folder = run_inline(spec, tmp_path, overrides, runner=runner)
    trials, (winner, recipe, prior) = folder.trials(), rows_of(folder)
    assert trials[0].params == {"train.lr": 0.03, "train.weight_decay": 0} and trials[0].complete
    assert {trial.state(None) for trial in trials} == {"complete", "pruned"}
    assert not [job for job in jobs if job.trial.startswith("trials") and "test" in job.prepared.splits]
    best = max((trial for trial in trials if trial.complete), key=lambda trial: trial.value)
    assert winner["settings"].get("train.lr", 0.03) == best.params["train.lr"]
    assert winner["decoding"]["model.width"] > 0.05 and recipe["decoding"] == {}
    assert [row["name"] for row in (winner, recipe)] == ["s", "s:recipe"] and prior["model"] == "prior"
    assert {trial.seed for trial in trials} == {0} and {trial.seed for trial in folder.trials("retrains")} == {1, 2, 3}
    tested = [path.relative_to(folder.path).parts[0] for path in folder.path.glob("*/*/scores/test-*.json")]
    assert sorted(tested) == ["retrains"] * 6 + ["rules"]
    assert (winner["trials"], winner["seeds"], winner["times_tested"]) == (12, 3, 1)
    assert {trial.number for trial in trials if trial.weights.exists()} == {0, best.number}
    assert not list(folder.path.rglob("epoch-*.pt"))


@pytest.mark.parametrize(
    ("sampler", "pruner"), [("curves", "learning"), ("tpe", "halving"), ("qmc", "hyperband"), ("random", "none")]
)
def test_an_interrupted_sweep_ends_as_an_undisturbed_one(tmp_path, sampler, pruner):
    spec, overrides = toy_spec(tmp_path, sampler=sampler, pruner=pruner), {"trials": 13, "seeds": 1}
    expected = run_inline(spec, tmp_path, overrides, "straight")
    for epochs in (2, 7, 9, 6):
        with pytest.raises(KeyboardInterrupt):
            run_inline(spec, tmp_path, overrides, runner=stopping_after(epochs))
    folder = SweepFolder(tmp_path, "s")
    assert folder.state(None) == "interrupted"
    written = outcomes(folder)
    assert story(run_inline(spec, tmp_path, overrides)) == story(expected)
    assert written.items() <= outcomes(folder).items()
    drawn = [trial.params["train.lr"] for trial in folder.trials() if trial.record.repeats is None]
    assert len(folder.trials()) == 13 and len(set(drawn)) == len(drawn)


def test_extending_runs_only_what_is_new_and_counts_each_winner_tested(tmp_path):
    spec = toy_spec(tmp_path, pruner="none")
    overrides = {"seeds": 1, "train.lr": 1e-5, "search.train.lr": {"low": 0.01, "high": 0.1}}
    folder = run_inline(spec, tmp_path, overrides | {"trials": 1})
    written = outcomes(folder)
    assert outcomes(run_inline(spec, tmp_path, overrides | {"trials": 1})) == written
    run_inline(spec, tmp_path, overrides | {"trials": 3, "seeds": 2})
    assert written.items() < outcomes(folder).items()
    assert [(row["trials"], row["seeds"], row["times_tested"]) for row in rows_of(folder)[:2]] == [(3, 2, 2), (1, 2, 1)]


def test_a_budget_in_hours_spans_launches(tmp_path):
    spec, overrides = toy_spec(tmp_path, model={"pause": 0.01}), {"hours": 0.5 / 3600, "seeds": 1}
    trials = run_inline(spec, tmp_path, overrides).trials()
    assert searching_seconds(trials[:-1]) < 0.5 <= searching_seconds(trials)
    assert len(run_inline(spec, tmp_path, overrides).trials()) == len(trials)


@pytest.mark.parametrize("sampler", ["curves", "tpe", "qmc"])
def test_samples_keep_to_ranges_orders_and_conditions(sampler):
    search = {
        "search.train.schedule": ["step", "cosine"],
        "search.train.step_epochs": {"low": 5, "high": 25, "step": 10, "when": {"train.schedule": "step"}},
        "search.model.candidate_counts": [[5, 8], [7]],
    }
    spec = load_spec("vlgnet_tacos", search | {"sampler": sampler})
    study = Search(search_settings(spec))
    samples = [study.ask(number).params for number in range(40)][1:]
    for params in samples:
        assert 0.2 <= params["model.iou_low"] < params["model.iou_high"] <= 1
        assert ("train.step_epochs" in params) == (params["train.schedule"] == "step")
        spec.run_config(params)
    assert {params.get("train.step_epochs") for params in samples} == {None, 5, 15, 25}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("raise", "RuntimeError: the toy broke"), ("nan", "not finite.* step 1 of epoch 1"), ("memory", "^out of memory")],
)
def test_a_failure_is_recorded_and_the_sweep_goes_on(tmp_path, fault, cause):
    folder = run_inline(toy_spec(tmp_path), tmp_path, {"search.model.fault": ["none", fault], "seeds": 1})
    failed = [trial for trial in folder.trials() if trial.failed]
    assert failed and all(trial.params["model.fault"] == fault and len(trial.attempts) == 1 for trial in failed)
    assert re.search(cause, failed[0].cause)
    assert rows_of(folder)[0]["failed"] == len(failed) and "model.fault" not in rows_of(folder)[0]["settings"]


@pytest.mark.parametrize(("trials", "ran"), [(2, 2), (50, 5)])
def test_a_sweep_whose_first_trials_all_fail_stops_and_says_why(tmp_path, trials, ran):
    with pytest.raises(SweepFailed, match="the toy broke"):
        run_inline(toy_spec(tmp_path, model={"fault": "raise"}), tmp_path, {"trials": trials})
    assert len(SweepFolder(tmp_path, "s").trials()) == ran


def test_a_truncated_checkpoint_falls_back_to_the_one_before(tmp_path, monkeypatch):
    monkeypatch.setattr("momentbench.harness.sweeps.jobs.CHECKPOINT_SHARE", 1.0)
    spec, overrides = toy_spec(tmp_path), {"trials": 1, "seeds": 1, "train.epochs": 6}
    with pytest.raises(KeyboardInterrupt):
        run_inline(spec, tmp_path, overrides, runner=stopping_after(4))
    (before,) = SweepFolder(tmp_path, "s").trials()
    older, newer = checkpoints(before.attempts)
    assert older.name == "epoch-000003.pt"
    newer.write_bytes(newer.read_bytes()[:500])
    after = run_inline(spec, tmp_path, overrides).trials()[0]
    assert after.history[:3] == before.history[:3] and after.history[3].time > before.history[3].time
    assert without_times(after.history) == without_times(run_inline(spec, tmp_path, overrides, "t").trials()[0].history)


def test_a_stale_worker_changes_nothing(tmp_path):
    def runner(dispatcher):
        stale = Attempt(job := dispatcher.next_job(), CPU)
        for _ in ("start", "first epoch"):
            dispatcher.on_report(job.trial, stale.advance())
        dispatcher.on_lost(job.trial, "its node went silent", own_fault=False)
        successor = Attempt(dispatcher.next_job(), CPU)
        for _ in ("start", "second epoch", "third epoch"):
            dispatcher.on_report(job.trial, successor.advance())
        files = {path: path.read_bytes() for path in job.attempt.parent.rglob("*.*")}
        assert replace(stale.advance(), seconds={}) == Report(over=True)
        assert files == {path: path.read_bytes() for path in job.attempt.parent.rglob("*.*")}
        (job.attempt / "outcome.json").write_text(json.dumps({"state": "failed", "history": []}))
        trial = SweepFolder(tmp_path, "s").trial(job.trial)
        assert (trial.outcome, len(trial.history)) == (None, 3)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_inline(toy_spec(tmp_path), tmp_path, runner=runner)


def test_a_trial_that_has_lost_its_worker_is_pending_until_another_takes_it_up(tmp_path):
    states = []

    def runner(dispatcher):
        for _ in range(2):
            job = dispatcher.next_job()
            dispatcher.on_report(job.trial, Attempt(job, CPU).advance())
            states.append(SweepFolder(tmp_path, "s").trial(job.trial).state(1))
            dispatcher.on_lost(job.trial, "its node went silent", own_fault=False)
            states.append(SweepFolder(tmp_path, "s").trial(job.trial).state(1))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_inline(toy_spec(tmp_path), tmp_path, runner=runner)
    assert states == ["running", "pending", "running", "pending"]


def test_what_may_change_under_a_name(tmp_path):
    generate("custom", data := tmp_path / "data", {"train": 6, "val": 3, "test": 3})
    spec, overrides = toy_spec(tmp_path), {"trials": 1, "seeds": 1}
    folder = run_inline(spec, tmp_path, overrides, data=data)
    with pytest.raises(UserError, match=r"train\.epochs: 4 → 5"):
        run_inline(spec, tmp_path, overrides | {"train.epochs": 5}, data=data)
    with pytest.raises(UserError, match=r"search\.train\.lr: .* → unset"):
        run_inline(spec, tmp_path, overrides | {"train.lr": 0.03}, data=data)
    data = shutil.move(data, tmp_path / "elsewhere")
    run_inline(spec, tmp_path, overrides | {"trials": 2, "resources.cpus": 2}, data=data)

    source = tmp_path / "toy.py"
    source.write_text(source.read_text().replace("misbehaves", "fails") + "\n# A comment is no change.\n")
    run_inline(spec, tmp_path, overrides, data=data)
    source.write_text(source.read_text().replace("0.1", "0.2"))
    with pytest.raises(UserError, match="source of toy:Toy has changed"):
        run_inline(spec, tmp_path, overrides, data=data)
    run_inline(spec, tmp_path, overrides, data=data, accept_source_change=True)
    assert folder.last_launch().accepted_source_change == ["toy:Toy"]

    edit_json(data / "test.json", lambda content: content["test001"]["timestamps"].reverse())
    with pytest.raises(UserError, match="test annotations"):
        run_inline(spec, tmp_path, overrides, data=data)


@pytest.mark.parametrize("name", ["../out", ".cache", "", "published", "a\nb", "x" * 300])
def test_a_name_must_be_a_folders(tmp_path, name):
    with pytest.raises(UserError, match="cannot name a sweep"):
        SweepFolder(tmp_path, name)

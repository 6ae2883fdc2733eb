"""Folders as the first release wrote them. Never regenerate one."""

import json
import shutil

import numpy as np
import pytest
from support import ROOT, all_trials, call, call_inline, call_json, edit_json, outcomes, rows_of, without_times

import momentbench
from momentbench import models
from momentbench.harness.evaluation.intervals import row_interval
from momentbench.harness.records.folder import SweepFolder
from momentbench.harness.specs import loading

FIXTURES = ROOT / "tests/fixtures/format_1"
COMMANDS, EXPECTED = (json.loads((FIXTURES / f"{name}.json").read_text()) for name in ("commands", "expected"))
FINISHED = [name for name in COMMANDS if name != "interrupted"]


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """A copy of the fixtures. Returns a function that fills in a command's folders."""
    places = {name: shutil.copytree(FIXTURES / name, tmp_path / name) for name in ("results", "data", "specs")}
    monkeypatch.chdir(places["specs"])  # Where the plug-in lay is made up, so `predict` finds it here.
    return lambda arguments: [argument.format(**places) for argument in arguments]


@pytest.fixture
def results(stored, tmp_path):
    return tmp_path / "results"


def means(row):
    figures = {split: row[split] for split in ("val", "test")} | {
        f"Δ{k}": v for k, v in row.get("difference", {}).items()
    }
    return {(split, metric): value["mean"] for split, found in figures.items() for metric, value in found.items()}


def identity(row):
    return row["name"], row["role"], row["dataset"], bool(row["test"])


def test_rows_keep_their_keys_figures_and_order(results, capsys):
    rows, before = call_json(capsys, "leaderboard", "--format", "json", "--results", results), EXPECTED["leaderboard"]
    assert [row["name"] for row in rows if row["test"]] == [row["name"] for row in before if row["test"]]
    corrected = {"val", "test", "difference", "trials", "epochs", "device_seconds", "failed", "times_tested", "sweep"}
    for old in before:
        (new,) = [row for row in rows if identity(row) == identity(old)]
        assert old.keys() <= new.keys() and means(new) == pytest.approx(means(old))
        assert all(new[key] == old[key] for key in old.keys() - corrected)
        assert new["epochs"] >= old["epochs"] and new["trials"] >= old["trials"]


def test_rows_get_todays_intervals_and_budgets(results):
    folder = SweepFolder(results, "vlgnet")
    winner, _, prior = rows_of(folder)
    scores = [
        json.loads(path.read_text()) for run in winner["runs"] for path in (folder.path / run).glob("*/test*.json")
    ]
    expected = row_interval(np.array([score["sums"]["R1_IoU0.5"] for score in scores]), np.array(scores[0]["queries"]))
    assert winner["test"]["R1_IoU0.5"] == pytest.approx(expected._asdict()) and not winner["old_intervals"]
    assert winner["epochs"] == sum(len(trial.history) for trial in all_trials(folder))
    assert prior["old_intervals"] and all(value["high"] > 0 for value in prior["test"].values())


def test_a_lineage_that_was_not_stored_can_be_declared(stored, results, capsys):
    assert not rows_of(SweepFolder(results, "winner_grid"))[0]["lineage"]
    call_inline(capsys, *stored(COMMANDS["winner_grid"]), "lineage=vlgnet")
    cell = rows_of(SweepFolder(results, "winner_grid"))[0]
    assert ([parent["sweep"] for parent in cell["lineage"]], cell["trials"]) == (["vlgnet"], 3)


def test_status_is_as_it_was(results, capsys):
    for name, before in EXPECTED["status"].items():
        now = call_json(capsys, "status", name, "--json", "--results", results)
        for group in ("trials", "retrains"):
            assert [
                {key: trial[key] for key in old} for trial, old in zip(now[group], before[group], strict=True)
            ] == before[group]
        assert all(now[key] == before[key] for key in ("name", "kind", "state"))


@pytest.mark.parametrize("row", EXPECTED["predict"])
def test_predict_gives_what_it_gave(stored, results, capsys, row, spacy_pipeline):
    found = call_json(capsys, "predict", row, *stored(EXPECTED["predict_arguments"]), "--results", results)
    assert found == [pytest.approx(moment, abs=1e-4) for moment in EXPECTED["predict"][row]]


@pytest.mark.parametrize("name", FINISHED)
def test_a_finished_sweep_resumes_with_nothing_to_train(stored, results, capsys, name):
    written, before = outcomes(SweepFolder(results, name)), rows_of(SweepFolder(results, name))
    files = {path: path.read_bytes() for path in (results / name).rglob("*.*") if path.name != "sweep.json"}
    for _ in range(2):  # The second time, from a launch of today's format.
        call_inline(capsys, *stored(COMMANDS[name]))
    folder = SweepFolder(results, name)
    assert outcomes(folder) == written and all(path.read_bytes() == content for path, content in files.items())
    assert folder.manifest.format == 4
    for old, new in zip(before, rows_of(folder), strict=True):
        assert means(new) == pytest.approx(means(old)) and not new["old_intervals"]
        assert all(new[key] == old[key] for key in ("name", "settings", "trials", "epochs", "times_tested", "lineage"))


def test_an_interrupted_sweep_ends_as_the_release_would_have_ended_it(stored, results, capsys):
    call_inline(capsys, *stored(COMMANDS["interrupted"]))
    trials = {trial.id: trial for trial in all_trials(SweepFolder(results, "interrupted"))}
    assert trials.keys() == EXPECTED["resumed"].keys() and len(trials["trials/0001"].attempts) == 2
    for key, before in EXPECTED["resumed"].items():
        assert (trials[key].params, trials[key].seed) == (pytest.approx(before["params"]), before["seed"])
        losses = [epoch["train/loss"] for epoch in without_times(trials[key].history)]
        # This Spotter has one channel for each curve, so rounding alone moves its losses by 2% in two epochs.
        assert losses == pytest.approx([epoch["train/loss"] for epoch in before["history"]], rel=0.05)


def test_new_trials_and_rows_join_old_ones(stored, results, capsys):
    call_inline(capsys, *stored(COMMANDS["plugin"]), "--trials", 5)
    folder = SweepFolder(results, "plugin")
    assert len(folder.trials()) == 5 and folder.last_launch().spec["sampler"] == "tpe"
    assert not rows_of(folder)[0]["mixed_code"]
    call_inline(capsys, *stored(COMMANDS["single"]), "--name", "new", "--test")
    table = call(capsys, "leaderboard", "--results", results, "--dataset", "data").out
    rows = momentbench.leaderboard(results).set_index("name")
    assert "training labels" not in table
    assert rows["board_sweeps"]["new"] == rows["board_sweeps"]["vlgnet"] == len(COMMANDS)
    for name in ("vlgnet", "decoding_grid", "interrupted"):
        call(capsys, "report", name, "--results", results)


def test_what_the_user_changes_is_still_refused(stored, capsys):
    assert "train.epochs: 2 → 3" in call_inline(capsys, *stored(COMMANDS["viga"]), "train.epochs=3", code=2).err
    assert "sampler: tpe → qmc" in call_inline(capsys, *stored(COMMANDS["viga"]), "sampler=qmc", code=2).err


def test_other_evaluation_labels_are_still_refused(stored, tmp_path, capsys):
    edit_json(tmp_path / "data/val.json", lambda labels: next(iter(labels.values()))["timestamps"].reverse())
    assert "The data has changed" in call_inline(capsys, *stored(COMMANDS["viga"]), code=2).err


def test_an_edited_plug_in_never_meets_its_old_weights(stored, results, tmp_path, capsys):
    source = tmp_path / "specs/toy.py"
    source.write_text(source.read_text().replace("index + 0.5", "index + 0.9"))
    with pytest.raises(momentbench.UserError, match="has changed since it trained plugin"):
        momentbench.load("plugin", results)
    assert "--accept-source-change" in call_inline(capsys, *stored(COMMANDS["plugin"]), code=2).err


def test_a_trial_that_left_no_record_is_not_replaced_by_another(stored, results, capsys):
    for number in ("0002", "0001"):
        shutil.rmtree(results / "viga/trials" / number)
        assert f"lacks {number}" in call_inline(capsys, *stored(COMMANDS["viga"]), code=2).err


def test_a_sweep_of_todays_format_outlives_changed_specs_and_defaults(stored, results, capsys, monkeypatch):
    arguments = [*stored(COMMANDS["single"]), "--name", "new"]
    call_inline(capsys, *arguments)
    written, read = outcomes(SweepFolder(results, "new")), loading.read_text
    monkeypatch.setattr(loading, "read_text", lambda *given: read(*given).replace("lr: 2.5e-3", "lr: 1e-3"))
    spotter = momentbench.load("new", results).module
    monkeypatch.setattr(type(spotter), "train_defaults", spotter.train_defaults | {"clip_norm": 5.0})
    printed = call_inline(capsys, *arguments).err
    assert "train.lr: 0.0025 → 0.001" in printed and "train.clip_norm: 1 → 5" in printed
    assert outcomes(SweepFolder(results, "new")) == written
    assert "train.lr: 0.0025 → 0.002" in call_inline(capsys, *arguments, "train.lr=2e-3").err
    assert "train.lr: 0.002 → 0.001" in call_inline(capsys, *arguments, "--dry-run").err  # The override is taken back.
    assert list(outcomes(SweepFolder(results, "new~1")).values()) == list(written.values())


def test_a_new_version_of_a_model_takes_old_sweeps_with_its_old_behaviour(results, monkeypatch):
    edit_json(results / "single/launches/0001.json", lambda launch: launch["spec"]["model"].pop("voting"))
    monkeypatch.setitem(models.VERSIONS, "spotter", 2)
    monkeypatch.setitem(models.AS_BEFORE, "spotter", {2: {"voting": False}})
    assert momentbench.load("single", results).module.config.voting is False


def test_a_newer_format_is_refused(results, capsys):
    edit_json(results / "viga/sweep.json", lambda manifest: manifest.update(format=99))
    assert "newer momentbench" in call(capsys, "status", "viga", "--results", results, code=2).err

"""Folders as the second release wrote them. Never regenerate one."""

import json
import shutil

import h5py
import pytest
from support import ROOT, all_trials, call, call_inline, call_json, outcomes, read_csv, rows_of

from momentbench.harness.records.folder import SweepFolder

FIXTURES = ROOT / "tests/fixtures/format_2"
COMMANDS, EXPECTED = (json.loads((FIXTURES / f"{name}.json").read_text()) for name in ("commands", "expected"))


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """A copy of the fixtures. Returns a function that fills in a command's folders."""
    names = ("results", "data", "specs", "screens", "exports")
    places = {name: shutil.copytree(FIXTURES / name, tmp_path / name) for name in names}
    monkeypatch.chdir(tmp_path)
    return lambda arguments: [argument.format(**places) for argument in arguments]


@pytest.fixture
def results(stored, tmp_path):
    return tmp_path / "results"


def test_rows_keep_their_keys_and_figures(results, capsys):
    rows = call_json(capsys, "leaderboard", "--format", "json")
    regrouped = {"benchmark", "board_totals"}  # Sweeps on other features have joined their boards.
    for old in EXPECTED["leaderboard"]:
        alike = [row for row in rows if all(row[key] == old[key] for key in ("name", "protocol", "val", "test"))]
        assert len(alike) == 1 and old.keys() <= alike[0].keys(), old["name"]
        if old["role"] not in ("prior", "similarity"):  # Any sweep of the board may supply those.
            unknown = {"features"} if old["imported"] else set()
            assert {key: alike[0][key] for key in old.keys() - regrouped - unknown} == {
                key: old[key] for key in old.keys() - regrouped - unknown
            }


def test_rows_on_the_same_labels_now_share_a_board_and_show_their_features(results, capsys):
    rows = {row["name"]: row for row in call_json(capsys, "leaderboard", "--format", "json")}
    together = ("search", "viga", "theirs", "folds", "paper_toy_wide", "paper_toy_narrow")
    assert len({rows[name]["benchmark"] for name in together}) == 1
    assert rows["pictures"]["benchmark"] == rows["captions"]["benchmark"] != rows["search"]["benchmark"]
    said = call(capsys, "compare", "pictures", "captions").out
    assert "They differ in features: A has 16-d, and B 16-d captions." in " ".join(said.split())


def test_status_and_comparisons_are_as_they_were(results, capsys):
    for name, before in EXPECTED["status"].items():
        now = call_json(capsys, "status", name, "--json")
        assert {key: now[key] for key in before} == before
    for pair, before in EXPECTED["compare"].items():
        now = call_json(capsys, "compare", *pair.split(), "--json")
        assert now == {metric: pytest.approx(figure) for metric, figure in before.items()}


@pytest.mark.parametrize("model", EXPECTED["predict"])
def test_rows_and_exports_predict_what_they_did(stored, capsys, model):
    found = call_json(capsys, "predict", *stored([model, *EXPECTED["predict_arguments"]]), "--trust-code")
    assert found == [pytest.approx(moment, abs=1e-4) for moment in EXPECTED["predict"][model]]


def test_an_export_finds_what_it_found_and_a_store_is_added_to(stored, tmp_path, capsys, monkeypatch):
    arguments = "screens/videos/clip7.mp4", "a red screen", "--model", "exports/pictures", "--cache", "cache"
    found = call_json(capsys, "find", *arguments, "--trust-code", "--json")
    assert found == [pytest.approx(moment, abs=1e-3) for moment in EXPECTED["find"]]

    monkeypatch.chdir(tmp_path / "screens")
    shutil.copy("videos/clip0.mp4", "videos/copy.mp4")
    call(capsys, "extract", "videos", "--encoder", "encoder", "--stride", 1, "--output", "features.hdf5")
    with h5py.File("features.hdf5") as now, h5py.File(FIXTURES / "screens/features.hdf5") as before:
        assert all((now[video][:] == before[video][:]).all() for video in before)
        assert now["copy"][:] == pytest.approx(before["clip0"][:], abs=1e-3)


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - {"interrupted", "paper"}))
def test_a_finished_sweep_resumes_with_nothing_to_train(stored, results, capsys, name):
    written, before = outcomes(SweepFolder(results, name)), rows_of(SweepFolder(results, name))
    command = stored(COMMANDS[name])
    if name in ("pictures", "captions"):  # Their test video clip7 is a copy of the validation video clip4.
        assert "qid clip7-0" in call_inline(capsys, *command, code=2).err
        command.append("--no-test")
    call_inline(capsys, *command)
    folder = SweepFolder(results, name)
    assert outcomes(folder) == written and folder.manifest.format == 4
    assert rows_of(folder) == before
    other = {"pictures": "captions", "captions": "pictures"}.get(name, "theirs")
    if name not in ("untested", "precision", "grid"):
        call(capsys, "compare", name, other)


@pytest.mark.slow
def test_a_suite_on_two_kinds_of_features_keeps_its_two_columns(stored, results, capsys):
    before = read_csv((results / "paper/table.csv").read_text())
    call(capsys, *stored(COMMANDS["paper"]))
    now = read_csv((results / "paper/table.csv").read_text())
    assert [{key: line[key] for key in before[0]} for line in now] == before


def test_an_interrupted_sweep_keeps_its_trials_and_ends_under_todays_search(stored, results, capsys):
    call_inline(capsys, *stored(COMMANDS["interrupted"]))
    trials = {trial.id: trial for trial in all_trials(SweepFolder(results, "interrupted"))}
    assert SweepFolder(results, "interrupted").last_launch().spec["sampler"] == "curves"
    assert trials.keys() == EXPECTED["resumed"].keys() and len(trials["trials/0006"].attempts) == 2
    for key in (f"trials/{number:04}" for number in range(7)):
        before = EXPECTED["resumed"][key]
        assert (trials[key].params, trials[key].seed) == (pytest.approx(before["params"]), before["seed"])
        assert [epoch.figures["train/loss"] for epoch in trials[key].history] == pytest.approx(before["losses"], 1e-3)


def test_old_imports_are_replaced_and_old_sweeps_reported(stored, results, capsys):
    call(capsys, "evaluate", "search", "--data", "data", "--output", "lines.jsonl")
    call(capsys, "import", "lines.jsonl", "--name", "theirs", "--board", "search", "--data", "data")
    (row,) = rows_of(SweepFolder(results, "theirs"))
    assert (row["seeds"], row["times_tested"]) == (1, 2)
    for name in ("search", "grid", "interrupted"):
        call(capsys, "report", name)

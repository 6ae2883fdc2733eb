"""A system that is run and not trained takes the path of a trained model, and needs no training split."""

import contextlib
import shutil

import pytest
from support import ROOT, call, call_inline, listed_rows, toy_spec, write_spec

import momentbench
from momentbench.harness.records.folder import SweepFolder


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Features that an encoder made, with a spec of `similarity` on them."""
    labels = shutil.copytree(ROOT / "tests/fixtures/format_2/screens", tmp_path / "screens") / "labels.csv"
    labels.write_text("".join(line for line in labels.read_text().splitlines(True) if "clip7" not in line))
    write_spec(tmp_path, model="similarity", data={"name": "custom", "text_encoder": "encoder"})
    monkeypatch.chdir(tmp_path)
    return tmp_path


def keep_splits(home, *splits):
    header, *lines = (home / "screens/labels.csv").read_text().splitlines()
    (home / "screens/labels.csv").write_text("\n".join([header, *(line for line in lines if line.endswith(splits))]))


def test_its_row_is_the_boards_own_baseline_even_without_the_other_splits(home, capsys):
    call_inline(capsys, "train", toy_spec(home), "data.text_encoder=encoder", "--data", "screens", "--test")
    keep_splits(home, "test")
    assert "`train --test` scores" in call_inline(capsys, "train", "spec.yaml", "--data", "screens", code=2).err
    for _ in range(2):
        call_inline(capsys, "train", "spec.yaml", "--data", "screens", "--test", "--seeds", 3)
    rows = listed_rows(capsys)
    assert rows["spec"]["test"] == rows["similarity"]["test"] and rows["spec"]["benchmark"] == rows["toy"]["benchmark"]
    assert (rows["spec"]["supervision"], rows["spec"]["seeds"], rows["spec"]["times_tested"]) == ("none", 1, 1)
    assert "too few seeds" not in call(capsys, "compare", "spec", "similarity").out
    call(capsys, "report", "spec")
    call(capsys, "table", "spec", "toy")


def test_it_is_searched_without_ray(home, capsys, monkeypatch):
    keep_splits(home, "val", "test")
    monkeypatch.setattr("momentbench.harness.api.launch.run_on_cluster", pytest.fail)
    monkeypatch.setattr("momentbench.harness.api.launch.mirrored", lambda *_, **__: contextlib.nullcontext())
    call(capsys, "sweep", "spec.yaml", "search.model.margin=[0.1, 0.3, 0.9]", "--trials", 3, "--data", "screens")
    folder = SweepFolder(home / "results", "spec")
    assert sorted(trial.params["model.margin"] for trial in folder.trials()) == [0.1, 0.3, 0.9]
    assert list(momentbench.leaderboard()["seeds"]) == [1, 1]


def test_it_may_be_a_cell_beside_a_trained_model(home, capsys):
    variants = {"toy": {}, "cosines": {"model.name": "similarity"}}
    spec = toy_spec(home, variants=variants, search={}, data={"name": "custom", "text_encoder": "encoder"})
    call_inline(capsys, "ablate", spec, "--data", "screens", "--seeds", 2)
    rows = listed_rows(capsys)
    assert (rows["toy:toy"]["seeds"], rows["toy:cosines"]["seeds"]) == (2, 1)
    assert rows["toy:cosines"]["val"] == rows["similarity"]["val"] and rows["toy:cosines"]["difference"]["val"]


@pytest.mark.parametrize(
    ("override", "message"),
    [("train.lr=0.1", "train.lr would have no effect"), ("data.shared_space=false", "in whose space the features lie")],
)
def test_what_it_cannot_use_is_refused(home, capsys, override, message):
    assert message in call_inline(capsys, "train", "spec.yaml", override, "--data", "screens", code=2).err

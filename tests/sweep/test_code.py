"""A figure, and a prediction, come from the code that the record names."""

import importlib
import os
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from support import (
    PLUGINS,
    ROOT,
    all_trials,
    call,
    call_inline,
    launch,
    rows_of,
    run_inline,
    stopping_after,
    summary,
    toy_spec,
    without_times,
    write_spec,
)

import momentbench
from momentbench import SweepStopped, UserError
from momentbench.harness.records.folder import SweepFolder
from momentbench.harness.sweeps.jobs import Attempt
from momentbench.harness.training.registry import find_model

SMALL = {"trials": 2, "seeds": 1, "pruner": "none"}
SHIFTED = "index + 0.5", "index + 2.5"  # The same weights, and other moments.
RESIZED = "nn.Dropout(0.1),", "nn.Dropout(0.1), nn.Linear(shape.word_size, shape.word_size),"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def predicted(name, results):
    return momentbench.load(name, results).predict(np.eye(30, 16), 30, "she cuts onions")


def test_train_trains_edited_code_and_keeps_the_earlier_run(tmp_path, capsys):
    arguments = "train", toy_spec(tmp_path), "--demo", "--test", "--results", tmp_path / "results"
    call_inline(capsys, *arguments)
    first, moments = (
        rows_of(SweepFolder(tmp_path / "results", "toy_demo"))[0],
        predicted("toy_demo", tmp_path / "results"),
    )
    edit(tmp_path / "toy.py", *SHIFTED)
    assert predicted("toy_demo", tmp_path / "results") == moments
    assert "stays on record as toy_demo~1" in call_inline(capsys, *arguments).err
    edit(tmp_path / "toy.py", *RESIZED)
    edit(tmp_path / "toy.py", "pause: float", "extra: int = 1\n    pause: float")
    call_inline(capsys, *arguments, "--accept-source-change")
    assert "on record" not in call_inline(capsys, *arguments).err

    rows = momentbench.leaderboard(tmp_path / "results").set_index("name").loc[["toy_demo~1", "toy_demo~2", "toy_demo"]]
    assert rows["mIoU"].iloc[0] == first["test"]["mIoU"]["mean"] > 2 * rows["mIoU"].iloc[1]
    assert len(set(rows["code"])) == 3 and list(rows["parameters"]) == [272, 272, 544]
    assert list(rows["times_tested"]) == [1, 2, 3] and set(rows["board_times_tested"]) == {3}
    assert all(code in call(capsys, "leaderboard", "--results", tmp_path / "results").out for code in rows["code"])
    (tmp_path / "toy.py").unlink()
    assert predicted("toy_demo~1", tmp_path / "results") == moments != predicted("toy_demo~2", tmp_path / "results")


def test_a_search_over_two_codes_says_so_and_reports_the_new_one(tmp_path):
    spec = toy_spec(tmp_path)
    before = rows_of(run_inline(spec, tmp_path, SMALL))[0]
    edit(tmp_path / "toy.py", *SHIFTED)
    with pytest.raises(UserError, match="--accept-source-change"):
        run_inline(spec, tmp_path, SMALL)
    folder = run_inline(spec, tmp_path, SMALL | {"trials": 3}, accept_source_change=True)
    winner, recipe, _ = rows_of(folder)
    assert winner["code"] == recipe["code"] != before["code"] and winner["mixed_code"][before["code"][0]] == 2
    assert winner["test"]["mIoU"]["mean"] < before["test"]["mIoU"]["mean"] / 2 and winner["times_tested"] == 2
    assert "(mixed)" in summary(folder).rows[0][2] and not recipe["mixed_code"]
    assert rows_of(run_inline(spec, tmp_path, SMALL | {"trials": 3}))[0] == winner


def test_no_trial_is_trained_by_two_codes(tmp_path):
    spec, overrides = toy_spec(tmp_path), SMALL | {"trials": 1}
    with pytest.raises(KeyboardInterrupt):
        run_inline(spec, tmp_path, overrides, runner=stopping_after(2))
    edit(tmp_path / "toy.py", "Dropout(0.1)", "Dropout(0.5)")
    folder, fresh = (run_inline(spec, tmp_path, overrides, name, accept_source_change=True) for name in "st")
    assert without_times(folder.trials()[0].history) == without_times(fresh.trials()[0].history)
    assert not rows_of(folder)[0]["mixed_code"] and rows_of(folder)[0]["epochs"] == rows_of(fresh)[0]["epochs"] + 2


def test_a_grids_old_cells_are_scored_by_their_own_code(tmp_path):
    spec, overrides = toy_spec(tmp_path, variants={"base": {}}), {"seeds": 1}
    expected = rows_of(run_inline(spec, tmp_path, overrides, "tested", test=True))[0]
    run_inline(spec, tmp_path, overrides)
    edit(tmp_path / "toy.py", *SHIFTED)
    more = overrides | {"variants.fast": {"train.lr": 0.05}}
    folder = run_inline(spec, tmp_path, more, test=True, accept_source_change=True)
    base, fast, _ = rows_of(folder)
    assert (base["test"], base["code"]) == (expected["test"], expected["code"]) and fast["code"] != base["code"]
    assert [line[1].split()[1] for line in summary(folder).rows] == ["(earlier)", "(mixed)"]


def test_the_code_includes_whatever_the_model_imports_from_beside_it(tmp_path):
    (tmp_path / "nets/parts").mkdir(parents=True)
    source = (
        (PLUGINS / "toy.py")
        .read_text()
        .replace("        scores, index", "        from .parts import shift\n\n        scores, index")
    )
    (tmp_path / "nets/mine.py").write_text(source.replace("index + 0.5", "index + shift.BY"))
    (tmp_path / "nets/parts/shift.py").write_text(
        "import pathlib\nBY = float(pathlib.Path(__file__).with_name('by.txt').read_text())"
    )
    (tmp_path / "nets/parts/by.txt").write_text("0.5")
    (tmp_path / "nets/unused.py").write_text("")
    spec = write_spec(tmp_path, model="nets.mine:Toy", data="custom", seeds=1)
    run_inline(spec, tmp_path)
    moments = predicted("s", tmp_path)
    (tmp_path / "nets/unused.py").write_text("X = 1")
    run_inline(spec, tmp_path)
    (tmp_path / "nets/parts/shift.py").write_text("BY = 2.5")
    with pytest.raises(UserError, match="has changed"):
        run_inline(spec, tmp_path)
    assert predicted("s", tmp_path) == moments


def test_a_loaded_model_is_the_users_own_class_while_the_file_is_unchanged(tmp_path):
    run_inline(toy_spec(tmp_path), tmp_path, SMALL)
    module = momentbench.load("s", tmp_path).module
    assert isinstance(pickle.loads(pickle.dumps(module)), importlib.import_module("toy").Toy)
    edit(tmp_path / "toy.py", *RESIZED)
    del sys.modules["toy"]
    assert len(momentbench.load("s", tmp_path).module.match) == 2
    assert len(importlib.import_module("toy").Toy(module.config, module.shape).match) == 3


def test_an_altered_copy_of_the_source_is_refused(tmp_path):
    folder = run_inline(toy_spec(tmp_path), tmp_path, SMALL)
    edit(next(folder.path.glob("source/*/toy.py")), *SHIFTED)
    with pytest.raises(UserError, match="no longer the code that trained s"):
        momentbench.load("s", tmp_path)


@pytest.mark.slow
def test_workers_train_the_model_beside_the_spec_and_not_its_namesake(tmp_path):
    (experiment := tmp_path / "exp").mkdir()
    spec = toy_spec(experiment, pruner="none")
    shutil.copy(experiment / "toy.py", tmp_path)
    edit(tmp_path / "toy.py", *RESIZED)
    launch("sweep", "exp/toy.yaml", "--demo", "--trials", 1, "--seeds", 1, "--parallel", 1, cwd=tmp_path)
    ran = all_trials(SweepFolder(tmp_path / "results", "toy_demo"))
    expected = all_trials(run_inline(spec, tmp_path / "here", {"trials": 1, "seeds": 1}))
    assert [(t.facts.parameters, t.start().code) for t in ran] == [(272, t.start().code) for t in expected]
    assert ran[0].start().pid != os.getpid() and ran[0].value == pytest.approx(expected[0].value)


def test_a_worker_that_runs_other_code_stops_the_sweep(tmp_path):
    def runner(dispatcher):
        job = dispatcher.next_job()
        edit(tmp_path / "toy.py", *SHIFTED)
        other = type(job)(**vars(job) | {"code": find_model("toy:Toy", [tmp_path])})
        dispatcher.on_report(job.trial, Attempt(other, torch.device("cpu")).advance())

    with pytest.raises(SweepStopped, match="does not run the code of toy:Toy"):
        run_inline(toy_spec(tmp_path), tmp_path, SMALL, runner=runner)


@pytest.mark.slow
def test_a_model_defined_in_the_running_script_trains_and_predicts(tmp_path):
    write_spec(tmp_path, model="__main__:Toy", data="custom", seeds=1)
    script = "\nimport numpy, pathlib, momentbench, support\nsupport.run_inline('spec.yaml', pathlib.Path('results'))\n"
    script += "print(isinstance(momentbench.load('s').module, Toy))"
    (tmp_path / "run.py").write_text((PLUGINS / "toy.py").read_text() + script)
    environment = os.environ | {"PYTHONPATH": f"{ROOT}:{ROOT / 'tests'}"}
    done = subprocess.run([sys.executable, "run.py"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout == "True\n" and "Warning" not in done.stderr, done.stderr

import contextlib
import json
import shutil
import signal

import pytest
import torch
from support import (
    ROOT,
    assert_mlflow_mirrors,
    call,
    command,
    compiled_pdf,
    launch,
    listed_rows,
    outcomes,
    read_csv,
    require,
    running,
    toy_spec,
    wait_for,
    write_spec,
)

import momentbench
from momentbench.harness.api import suite
from momentbench.harness.inputs import words
from momentbench.harness.inputs.demo import generate
from momentbench.harness.options.launches import SuiteOptions
from momentbench.harness.records.folder import RETRAINS, SweepFolder
from momentbench.harness.sweeps.dispatcher import run_here
from momentbench.models import BUILT_IN


@pytest.fixture
def inline(tmp_path, monkeypatch):
    """Suites run their trials in this process, one sweep after another."""

    def runner(dispatchers, on_end, options, cache):
        run_here(dispatchers, on_end, torch.device("cpu"))

    monkeypatch.setattr(suite, "run_on_cluster", runner)
    monkeypatch.setattr(suite, "mirrored", lambda *folders, uri: contextlib.nullcontext())
    monkeypatch.chdir(tmp_path)
    toy_spec(tmp_path, trials=50, hours=1, seeds=9, objective="R5_IoU0.1")


def suite_file(folder, **changes):
    content = {"models": {"Toy": "toy.yaml"}, "data": ["custom"], "trials": 2, "seeds": 1} | changes
    return write_spec(folder, "paper", **content)


@pytest.mark.slow
def test_three_models_on_two_data_sets_go_from_one_file_to_a_pdf_despite_a_kill(tmp_path):
    quick = {"train.epochs": 2}
    models = {"Spotter": {"spec": "spotter_custom", **quick}, "ViGA": {"spec": "viga_tacos", **quick}}
    models["Broken"] = {"spec": str(toy_spec(tmp_path)), "model.fault": "raise"}
    models["Ours & co."] = "toy.yaml"
    data, table = {"TACoS": "tacos", "Charades-STA": "charades"}, {"also": {"Prior": "prior"}}
    path = suite_file(tmp_path, models=models, data=data, objective=["R1_IoU0.5", "mIoU"], table=table, trials=5)
    arguments, results = ("suite", path, "--demo", "--results", tmp_path / "results"), tmp_path / "results"
    with running(command(*arguments), tmp_path / "log") as process:
        wait_for(lambda: len(list(results.glob("*/trials/*/*/outcome.json"))) >= 3)
        process.send_signal(signal.SIGKILL)
    done = {path: time for folder in SweepFolder.all(results) for path, time in outcomes(folder).items()}

    assert "paper_demo_broken_tacos has failed. The first 5 trials" in launch(*arguments, code=1).stderr
    folders = [folder for folder in SweepFolder.all(results) if "broken" not in folder.name]
    assert len(folders) == 6 and all(path.stat().st_mtime_ns == time for path, time in done.items())
    for folder in folders:
        assert len(folder.trials()) == 5 and folder.last_launch().objective == ["R1_IoU0.5", "mIoU"]
        assert_mlflow_mirrors(folder)
    starts = [(trial.start(), folder.name) for folder in folders for trial in folder.trials()]
    assert len({start.pid for start, _ in starts if start.launch == 2}) < len(folders), "workers are shared"

    output = results / "paper_demo"
    records = read_csv((output / "table.csv").read_text())
    assert [(record["model"], record["dataset"]) for record in records[::2]] == [
        (model, name) for model in ("Spotter", "ViGA", "Ours & co.", "Prior") for name in data
    ]
    assert "a budget of 5 trials" in (output / "table.tex").read_text()
    require(shutil.which("pdflatex"), "pdflatex")
    assert all((output / name).read_bytes().startswith(b"%PDF") for name in ("preview.pdf", "figure.pdf"))
    assert "Overfull" not in compiled_pdf(output)


def test_the_suite_decides_budget_seeds_objective_and_data_and_can_be_extended(tmp_path, inline, capsys):
    generate("custom", tmp_path / "a/kitchen", {"train": 12, "val": 4, "test": 4})
    generate("custom", tmp_path / "b/kitchen", {"train": 12, "val": 4, "test": 6})
    toy_spec(tmp_path, "folded", data={"name": "tacos", "folds": 2})
    data = {key: {"folder": f"{key}/kitchen", "vectors": "glove.txt", "label": key.upper()} for key in "ab"}
    models = {"Toy": {"spec": "toy.yaml", "train.epochs": 2}, "Folded": {"spec": "folded.yaml", "train.epochs": 1}}
    path = suite_file(tmp_path, models=models, data=data, objective="mIoU", trials=None, budget="2x")
    assert call(capsys, "suite", path, "--dry-run").out.count("the epochs of 2 full trainings") == 4
    assert not SweepFolder.all(tmp_path / "results")
    printed = call(capsys, "suite", path, "--no-test")
    assert "data.folds=2, which a suite leaves out" in printed.err and "validation split" in printed.out
    assert {row["times_tested"] for row in listed_rows(capsys).values()} == {0}
    for folder in SweepFolder.all(tmp_path / "results"):
        spec = folder.last_launch().spec
        assert [spec[key] for key in ("budget", "trials", "hours", "seeds")] == ["2x", None, None, 1]
        assert spec["objective"] == ["mIoU"] and spec["data"]["folds"] is None

    before = outcomes(SweepFolder(tmp_path / "results", "paper_toy_a"))
    frame = momentbench.suite(path, budget="3x")
    assert before.items() < outcomes(SweepFolder(tmp_path / "results", "paper_toy_a")).items()
    assert list(frame["dataset"]) == ["A", "B", "A", "B"] and set(frame["split"]) == {"test"}
    assert frame["mean"][1] == listed_rows(capsys)["paper_toy_b"]["test"]["mIoU"]["mean"]


def test_the_recipe_can_be_retrained_later_and_then_keeps_its_row(tmp_path, inline, capsys):
    generate("custom", tmp_path / "kitchen", {"train": 24, "val": 8, "test": 4})
    toy_spec(tmp_path, train={"lr": 1e-9, "epochs": 4})  # It learns nothing, so another trial wins.
    data = {"kitchen": {"folder": "kitchen", "vectors": "glove.txt"}}
    path, name = suite_file(tmp_path, data=data, trials=4, seeds=2), "paper_toy_kitchen"
    assert "then the winner on 2 seeds" in call(capsys, "suite", path, "--no-recipe", "--dry-run").out
    call(capsys, "suite", path, "--no-recipe")
    folder = SweepFolder(tmp_path / "results", name)
    assert [trial.label.split()[0] for trial in folder.trials(RETRAINS)] == ["winner", "winner"]
    winner = listed_rows(capsys)[name]
    assert f"{name}:recipe" not in listed_rows(capsys)
    call(capsys, "report", name)

    for recipe in (True, False):
        momentbench.suite(path, recipe=recipe)
        rows = listed_rows(capsys)
        assert len(folder.trials(RETRAINS)) == 4 and rows[f"{name}:recipe"]["seeds"] == 2
        assert rows[name]["test"] == winner["test"]


def test_a_dry_run_prepares_a_data_sets_sentences_once_and_leaves_nothing(tmp_path, inline, capsys, monkeypatch):
    generate("custom", tmp_path / "kitchen", {"train": 6, "val": 3, "test": 3})
    data = {"kitchen": {"folder": "kitchen", "vectors": "glove.txt"}}
    path = suite_file(tmp_path, models={"One": "toy.yaml", "Two": "toy.yaml"}, data=data)
    built, finish = [], words.finish_text_folder
    monkeypatch.setattr(words, "finish_text_folder", lambda *given, **named: built.append(finish(*given, **named)))
    call(capsys, "suite", path, "--dry-run")
    assert len(built) == 1 and not (tmp_path / "results").exists()


def test_a_data_sets_training_settings_hold_unless_a_model_has_its_own(tmp_path, inline):
    generate("custom", tmp_path / "small", {"train": 6, "val": 3, "test": 3})
    generate("custom", tmp_path / "large", {"train": 12, "val": 4, "test": 4})
    data = {key: {"folder": key, "vectors": "glove.txt"} for key in ("small", "large")}
    data["large"] |= {"train.epochs": 1, "train": {"queries_per_video": 2}}
    models = {"Plain": "toy.yaml", "Slow": {"spec": "toy.yaml", "train.epochs": 7}}
    path = suite_file(tmp_path, models=models, data=data)
    members = suite.plan_suite(SuiteOptions(file=path, results=tmp_path)).members
    found = {(each.model.key, each.data.key): each.order.spec.run_config({}).train for each in members}
    assert found["Plain", "small"].epochs > 1 and found["Plain", "small"].queries_per_video != 2
    assert [(found[key, "large"].epochs, found[key, "large"].queries_per_video) for key in models] == [(1, 2), (7, 2)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"trials": None}, "the same budget"),
        ({"budget": "2x"}, "the same budget"),
        ({"trails": 2}, "Did you mean trials?"),
        ({"models": {"Toy": {"spec": "toy.yaml", "trials": 9}}}, "the same for all"),
        ({"models": {"Toy": {"spec": {"other": "toy.yaml"}}}}, "there is no other under `data`"),
        ({"models": {"A b": "toy.yaml", "a-b": "toy.yaml"}}, "two entries have the sweep's name"),
        ({"models": ["viga_loss"]}, "is a grid"),
        ({"data": ["one", "two"]}, "are the same data"),
        ({"data": {"K": {"folder": "k", "fold": 2}}}, "Did you mean folds?"),
        ({"table": {"metrics": ["mAP"]}}, "mAP is not a metric"),
        ({"table": {"spread": "sd"}}, "table.spread"),
    ],
)
def test_a_faulty_suite_is_refused_before_anything_is_recorded(tmp_path, inline, capsys, changes, message):
    assert message in call(capsys, "suite", suite_file(tmp_path, **changes), "--demo", code=2).err
    assert not SweepFolder.all(tmp_path / "results")


def test_a_suite_as_a_windows_editor_saves_it(tmp_path, inline, capsys):
    content = json.dumps({"models": ["toy"], "data": "TACoS", "budget": "2X"}, indent=1).replace("\n", "\r\n\r\n")
    (tmp_path / "paper.yaml").write_bytes(content.encode("utf-8-sig"))
    assert "paper_demo_toy_tacos: trials for" in call(capsys, "suite", "paper.yaml", "--demo", "--dry-run").out


def test_a_key_left_blank_counts_as_left_out(tmp_path, inline):
    (tmp_path / "paper.yaml").write_text(
        "models:\n  Toy:\n    spec: toy.yaml\n    label:\n"
        "data:\n  Mine:\n    name: custom\n    label:\n    objective:\n"
        "objective: mIoU\ntrials: 2\nbudget:\nresources:\n  cpus:\ntable:\n  caption:\n  also:\n  spread:\n"
    )
    planned = suite.plan_suite(SuiteOptions(file=tmp_path / "paper.yaml", results=tmp_path, demo=True))
    (member,) = planned.members
    assert (member.model.label, member.data.label) == ("Toy", "Mine")
    assert list(member.order.spec.objective) == ["mIoU"]
    assert (planned.table.caption, planned.table.rows) == ("", [])


def test_the_shipped_suite_gives_every_model_the_same_budget_on_three_data_sets(tmp_path):
    path = ROOT / "search_spaces/suites/field.yaml"
    members = suite.plan_suite(SuiteOptions(file=path, results=tmp_path)).members
    for data in ("captaincook", "qvhighlights", "tacos"):
        specs = [member.order.spec for member in members if member.data.key == data]
        assert {spec.model["name"] for spec in specs} == set(BUILT_IN) - {"prior"}
        assert {spec.budget for spec in specs} == {"0.33h"}

import json
import subprocess
import sys

import h5py
import numpy as np
import pytest
import torch
from support import ROOT, assert_mlflow_mirrors, call, call_json, launch, outcomes, rows_of, run_inline, toy_spec

import momentbench
from momentbench.harness.inputs.demo import generate
from momentbench.harness.inputs.language import plain_words
from momentbench.harness.records.folder import SweepFolder
from momentbench.harness.records.scores import Scoring


@pytest.mark.parametrize("arguments", [["--help"], ["status", "vlgnet_tacos_demo"], ["leaderboard"]], ids=str)
def test_quick_commands_import_nothing_slow(finished, arguments):
    arguments = [sys.executable, "-X", "importtime", ROOT / "launch.py", *arguments]
    arguments += [] if "--help" in arguments else ["--results", finished]
    done = subprocess.run(arguments, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "typer" in imported
    assert not imported & {"torch", "ray", "mlflow", "optuna", "spacy", "pandas", "scipy"}


def test_list(finished, capsys):
    printed = call(capsys, "list", "--results", finished).out.split()
    assert {"vlgnet_tacos", "viga_loss", "vlgnet_plus", "didemo", "vlgnet_tacos_demo"} <= set(printed)


def test_status(finished, capsys):
    trials = call_json(capsys, "status", "vlgnet_tacos_demo", "--json", "--results", finished)["trials"]
    assert [trial["number"] for trial in trials] == list(range(6))
    assert {trial["state"] for trial in trials} == {"complete", "pruned"}
    assert [epoch["epoch"] for epoch in trials[0]["history"]] == [1, 2, 3, 4] and "val/R1_IoU0.5" in trials[0][
        "history"
    ][0]
    assert trials[0]["params"]["model.iou_high"] == 0.7
    assert "trial 0 (recipe)" in call(capsys, "status", "vlgnet_tacos_demo", "--results", finished).out


def test_a_finished_sweep_that_has_moved_has_nothing_left_to_run(moved, capsys):
    folder = SweepFolder(moved, "vlgnet_tacos_demo")
    written, rows = outcomes(folder), rows_of(folder)
    printed = call(
        capsys, "sweep", "vlgnet_tacos", "train.epochs=4", "--demo", "--trials", 6, "--seeds", 2, "--results", moved
    )
    assert (outcomes(folder), rows_of(folder)) == (written, rows)
    assert "Winner:" in printed.out and f"ui --results '{moved}'" in printed.out and "Ray" not in printed.err
    assert (
        "is a sweep"
        in call(capsys, "train", "vlgnet_tacos", "train.epochs=4", "--demo", "--results", moved, code=2).err
    )


@pytest.mark.slow
def test_train_is_logged_and_a_sweep_goes_on_from_it(tmp_path, capsys):
    generate("custom", tmp_path / "kitchen", {"train": 6, "val": 3, "test": 3})
    spec, results = toy_spec(tmp_path, "toy_custom", train={"epochs": 2}), tmp_path / "results"
    arguments = "train", spec, "data.vectors=glove.txt", "--data", tmp_path / "kitchen", "--results", results
    assert "validation split" in launch(*arguments).stdout and not list(results.rglob("test-*"))
    folder = SweepFolder(results, "toy_kitchen")
    with folder.mirror_lock():  # `train` does not wait for MLflow.
        assert_mlflow_mirrors(folder)
    written = outcomes(folder)
    frame = momentbench.sweep(
        spec, {"data.vectors": "glove.txt"}, trials=2, seeds=1, data=tmp_path / "kitchen", results=results
    )
    assert written.items() < outcomes(folder).items()
    assert sorted(zip(frame["name"], frame["dataset"], frame["trials"])) == [
        ("toy_kitchen", "kitchen", 2),
        ("toy_kitchen:recipe", "kitchen", 1),
    ]


def test_ablate_from_python_returns_the_cells_with_their_differences(moved):
    name = "=1+1 <b>a_b & 50%"
    cells = momentbench.ablate("viga_inference", {"train.epochs": 4}, test=True, name=name, results=moved, demo=True)
    cells = cells.set_index("name")
    baseline, other = (row["name"] for row in rows_of(SweepFolder.open(moved, name)) if row["role"] == "cell")
    assert set(cells.index) == {baseline, other} and set(cells["split"]) == {"test"}
    assert cells["mIoU_diff"][other] == pytest.approx(cells["mIoU"][other] - cells["mIoU"][baseline])


@pytest.mark.parametrize(
    ("name", "dataset"), [("vlgnet_tacos_demo", "tacos"), ("=1+1 <b>a_b & 50%:sliding_window", "activitynet")]
)
def test_predict_repeats_what_was_scored(moved, tmp_path, capsys, name, dataset, spacy_pipeline):
    folder = SweepFolder.open(moved, name)
    (row,) = [row for row in rows_of(folder) if row["name"] == name and row["role"] != "prior"]

    path = folder.trial(row["runs"][0]).predictions_path(Scoring("test", row["decoding"]))
    scored = json.loads(path.read_text().splitlines()[5])
    (features,) = moved.glob(f".demo/*/{dataset}/features/*c3d*.hdf5")
    arguments = "predict", name, "--results", moved, "--duration", 30, "--json", "--features"
    found = call_json(capsys, *arguments, features, "--video", scored["vid"], scored["query"])
    assert np.allclose([list(moment.values()) for moment in found], scored["pred_relevant_windows"], atol=1e-4)
    assert "--video" in call(capsys, *arguments, features, "a sentence", code=2).err

    np.save(tmp_path / "video.npy", np.ones((40, 16)))
    found = call_json(capsys, *arguments, tmp_path / "video.npy", "A stranger cuts it!")
    assert found and all(0 <= moment["start"] < moment["end"] <= 30 for moment in found)
    assert "empty" in call(capsys, *arguments, tmp_path / "video.npy", " ", code=2).err
    with pytest.raises(momentbench.UserError, match="size 1024, but the model was trained on 16"):
        momentbench.load(name, moved).predict(np.ones((9, 1024)), 30, "she cuts onions")


def released(shared, tmp_path, name, words=None):
    """A checkpoint in the authors' format, and a data set whose sizes fit it."""
    arrays = np.load(shared / f"models/vectors/{name}.npz")
    weights = {key[8:]: torch.from_numpy(arrays[key]) for key in arrays if key.startswith("weights/")}
    torch.save(weights, tmp_path / "released.pt")
    draw = np.random.default_rng(0)
    with h5py.File(tmp_path / "features.hdf5", "w") as file:
        for split in ("train", "val", "test"):
            file[split] = draw.normal(size=(50, 24))
            parse = {"tokens": [["a"]], "depencendy_matrices": [[[1]]]}
            entry = {
                "duration": 50,
                "timestamps": [[0, 50]],
                "sentences": [words or "a"],
                "syntactic_dependencies": parse,
            }
            (tmp_path / f"{split}.json").write_text(json.dumps({split: entry}))
    (tmp_path / "glove.txt").write_text("a" + " 0.5" * 12)
    return (
        "evaluate",
        name,
        tmp_path / "released.pt",
        "data.name=custom",
        "--data",
        tmp_path,
        "--results",
        tmp_path / "r",
        "--json",
    )


def test_evaluate_scores_a_released_vlgnet(shared, tmp_path, capsys):
    sizes = ["hidden_size=32", "lstm_size=20", "scorer_size=28", "video_groups=4", "matching_groups=4"]
    arguments = *released(shared, tmp_path, "vlgnet_tacos"), "data.vectors=glove.txt"
    found = call_json(capsys, *arguments, *(f"model.{size}" for size in sizes))
    assert found["queries"] == 1 and 100 / 256 <= found["mIoU"] <= 100 * 118 / 256
    assert "in the checkpoint but" in call(capsys, *arguments, code=2).err


def test_evaluate_scores_a_released_viga_with_its_own_word_table(shared, tmp_path, capsys):
    sentence, sizes = ", ".join(f"Word{n}" for n in range(28)), ["model.hidden_size=32", "model.input_length=64"]
    assert len(set(plain_words(sentence).tokens)) + 2 == 30
    found = call_json(capsys, *released(shared, tmp_path, "viga_charades", sentence), "data.features=null", *sizes)
    assert round(found["mIoU"], 6) in {2 * round(50 * factor / 100) for factor in range(10, 45, 5)}
    arguments = *released(shared, tmp_path, "viga_charades", "other words"), "data.features=null", *sizes
    assert "knows 28 words, but these training annotations have 2" in call(capsys, *arguments, code=2).err


class Trap:
    def __reduce__(self):
        return print, ("ran",)


def test_a_checkpoint_is_never_executed(tmp_path, capsys):
    torch.save({"model": Trap()}, tmp_path / "trap.pt")
    printed = call(capsys, "evaluate", "vlgnet_tacos", tmp_path / "trap.pt", "--demo", "--results", tmp_path, code=2)
    assert "more than PyTorch tensors" in printed.err and not printed.out


def test_a_missing_warm_start_is_refused_before_anything_is_recorded(tmp_path):
    with pytest.raises(momentbench.UserError, match=r"nowhere\.pth"):
        run_inline("vlgnet_tacos", tmp_path, {"model.gtad_checkpoint": "nowhere.pth"})
    assert not SweepFolder.all(tmp_path)


@pytest.mark.slow
def test_bench_reports_the_workloads_asked_for():
    small = "model.snippets=8", "model.hidden_size=8"
    found = json.loads(
        launch("bench", *small, "--only", "spotter_eval", "--only", "spotter_train", "--repeats", 1, "--json").stdout
    )
    assert list(found) == ["spotter_train", "spotter_eval"]
    assert all(figures[key] > 0 for figures in found.values() for key in ("cost", "gflop", "peak_gb"))
    assert found["spotter_train"]["gflop"] > found["spotter_eval"]["gflop"]

"""Rows on the same queries, labels and protocol compare, whatever else they read."""

import shutil
from pathlib import Path

import h5py
import pytest
from support import call, call_inline, call_json, edit_json, listed_rows, read_csv, run_inline, toy_spec, write_spec

from momentbench.harness.inputs.demo import generate

SMALL = "--trials", 1, "--seeds", 2, "train.epochs=2"


def said(capsys, *arguments, code=0):
    printed = call(capsys, *arguments, code=code)
    return " ".join((printed.err if code else printed.out).split())


@pytest.fixture
def project(tmp_path, monkeypatch):
    """TACoS, with features from captions beside its own."""
    monkeypatch.chdir(tmp_path)
    generate("tacos", tmp_path / "tacos", {"train": 20, "val": 4, "test": 6})
    with h5py.File(tmp_path / "tacos/features/features.hdf5", "a") as captions:
        for video in captions.values():
            video[...] = -video[...]
    toy_spec(tmp_path, data={"name": "tacos", "vectors": "glove.txt"})
    return tmp_path


def sweep(capsys, name, *more, data="tacos"):
    return call_inline(capsys, "sweep", "toy.yaml", *SMALL, "--data", data, "--name", name, *more)


def changed_copy(name, split, change):
    shutil.copytree("tacos", name)
    edit_json(Path(name, f"annotations/{split}.json"), change)
    return name


def test_features_and_training_data_are_in_sight_in_one_column(project, capsys):
    tenth = changed_copy("tenth", "train", lambda videos: [videos.pop(video) for video in list(videos)[2:]])
    sweep(capsys, "all")
    sweep(capsys, "tenth", data=tenth)
    sweep(capsys, "text", "data.features=captions")
    sweep(capsys, "both", "data.features=[c3d, features/features.hdf5]")
    names = "all", "tenth", "text", "both"
    rows = listed_rows(capsys)
    assert len({rows[name]["benchmark"] for name in names}) == 1 and rows["all"]["board_totals"]["sweeps"] == 4
    assert [rows[name]["dataset"] for name in names] == ["tacos", "tacos", "tacos_captions", "tacos_with_captions"]
    table = said(capsys, "table", *names, "--format", "md")
    for line in (
        "all | 16-d c3d | 80",
        "tenth | 16-d c3d | 8",
        "text | 16-d captions | 80",
        "both | 32-d c3d+captions",
    ):
        assert f"| {line} |" in table.replace("\\", "")
    records = read_csv(call(capsys, "table", *names, "--format", "csv").out)
    assert {record["dataset"] for record in records} == {"tacos"} and len(records) == 16
    assert "training labels: A has 80, and B 8." in said(capsys, "compare", "all", "tenth")
    assert "differ in features" not in said(capsys, "compare", "all", "tenth")
    assert "features: A has 16-d c3d, and B 16-d captions." in said(capsys, "compare", "all", "text")
    parted = read_csv(call(capsys, "table", "Toy=all", "Toy=tenth", "--format", "csv").out)
    assert {record["dataset"] for record in parted} == {"tacos (80 training queries)", "tacos (8 training queries)"}
    headings = "--dataset", "Pixels=all", "--dataset", "Text=text"
    assert "Features made from captions on Text: Toy." in said(capsys, "table", "Toy=all", "Toy=text", *headings)


@pytest.mark.parametrize("features", ["null", "features/features.hdf5", "[captions, tacos/copy.hdf5]"])
def test_captions_alone_are_found_and_never_pass_for_the_benchmarks_own_features(project, capsys, features):
    (project / "tacos/features/tall_c3d_features.hdf5").unlink()
    shutil.copy("tacos/features/features.hdf5", "tacos/copy.hdf5")
    assert "captions" in sweep(capsys, "text", f"data.features={features}").out
    assert not any(row["published"] for row in listed_rows(capsys).values())
    assert "Features made from captions: Ours." in said(capsys, "table", "Ours=text", "--dataset", "TACoS=text")


def test_features_of_one_name_are_told_apart_by_their_content(project, capsys):
    sweep(capsys, "first")
    shutil.copy("tacos/features/features.hdf5", "tacos/features/tall_c3d_features.hdf5")
    sweep(capsys, "second")
    assert "A has 16-d c3d #" in said(capsys, "compare", "first", "second")


def test_a_grid_compares_features(project, capsys):
    variants = {"pictures": {}, "with text": {"data.features": ["c3d", "captions"]}}
    write_spec(project, "grid", extends="toy.yaml", variants=variants)
    printed = call_inline(capsys, "ablate", "grid.yaml", "--data", "tacos", "--test", "train.epochs=2").out
    rows = listed_rows(capsys)
    assert "c3d+captions" in printed and rows["grid:with text"]["features"] == "c3d+captions"
    assert rows["grid:with text"]["parameters"] == 2 * rows["grid:pictures"]["parameters"]
    assert rows["grid:with text"]["difference"]["test"]
    call(capsys, "evaluate", "grid:with text")
    assert listed_rows(capsys)["grid:with text"]["times_tested"] == 1


def _first(videos):
    return videos["test000"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda videos: videos.pop("test000"), "their queries differ (24 of tacos against 20 of tacos)"),
        (lambda videos: _first(videos)["sentences"].reverse(), "their labels differ, as for"),
        (lambda videos: _first(videos).update(num_frames=900), "their videos' durations differ"),
    ],
)
def test_a_refusal_names_the_part_that_differs(project, capsys, change, cause):
    sweep(capsys, "ours")
    sweep(capsys, "theirs", data=changed_copy("other", "test", change))
    refusal = said(capsys, "compare", "ours", "theirs", code=2)
    assert cause in refusal and "test000" in refusal and "All of these rows have --split val." in refusal
    call(capsys, "compare", "ours", "theirs", "--split", "val")


def test_a_recall_that_was_not_recorded_comes_from_the_stored_predictions(project, capsys):
    sweep(capsys, "plain")
    sweep(capsys, "asked", "metrics=[R2_IoU0.45, R8_IoU0.45]")
    rows = listed_rows(capsys, "--metric", "R2@0.45")
    assert rows["plain"]["test"] == {"R2_IoU0.45": pytest.approx(rows["asked"]["test"]["R2_IoU0.45"])}
    difference = call_json(capsys, "compare", "plain", "asked", "--metric", "R2_IoU0.45", "--json")
    assert difference["R2_IoU0.45"]["mean"] == 0
    assert "R3@0.25" in said(capsys, "table", "plain", "prior", "--metric", "R3_IoU0.25", "--spread", "std")
    assert "plain" not in listed_rows(capsys, "--metric", "R8_IoU0.45")  # It stored five moments.
    assert "Too few moments are stored" in said(capsys, "table", "plain", "--metric", "R8_IoU0.45", code=2)


def test_a_copied_sweep_is_paid_for_once(here, capsys):
    before = listed_rows(capsys)["a"]["board_totals"]
    shutil.copytree(here / "results/a", here / "results/copy")
    rows = listed_rows(capsys)
    assert rows["copy"]["board_totals"] == rows["a"]["board_totals"] == before


def test_a_renamed_test_file_keeps_its_rows_on_the_board(here, trained, capsys):
    folder = shutil.copytree(trained / "kitchen", here / "kitchen")
    (folder / "test.json").rename(folder / "test_clean.json")
    run_inline(toy_spec(here), here / "results", {"train.epochs": 1}, name="c", command="train", data=folder, test=True)
    rows = listed_rows(capsys)
    assert rows["c"]["benchmark"] == rows["a"]["benchmark"]
    difference = call_json(capsys, "compare", "a", "c", "--json")["mIoU"]["mean"]
    assert difference == pytest.approx(rows["a"]["test"]["mIoU"]["mean"] - rows["c"]["test_clean"]["mIoU"]["mean"])

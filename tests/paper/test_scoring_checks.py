"""Whatever is scored is checked against the record of what the weights have seen, and every test is counted."""

import json
import shutil
from pathlib import Path

import h5py
import pytest
import torch
from support import call, call_json, listed_rows, read_lines, result_of, rows_of, run_inline, story, toy_spec

from momentbench import UserError
from momentbench.harness.inputs.config import DataConfig
from momentbench.harness.inputs.dataset import load_dataset
from momentbench.harness.inputs.demo import generate
from momentbench.harness.readers.queries import in_fixed_order


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    generate("custom", tmp_path / "data", {"train": 12, "val": 4, "test": 4})
    return tmp_path


def train(home, name="s", test=False, **settings):
    spec = toy_spec(home, data={"name": "custom", "vectors": "glove.txt"})
    return run_inline(spec, home / "results", settings, name, test, command="train", data=home / "data")


def swap(one, other):
    first, second = one.read_bytes(), other.read_bytes()
    one.write_bytes(second)
    other.write_bytes(first)


def counts(capsys, name="s"):
    row = listed_rows(capsys)[name]
    return row["times_tested"], row["times_tested_elsewhere"]


@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize("seen", ["train", "val"])
def test_swapped_files_are_refused_and_the_true_test_counts_under_any_name(home, capsys, seen, recorded):
    folder = train(home)
    if not recorded:  # As in a folder of an older format.
        shutil.rmtree(folder.path / "seen")
    swap(home / f"data/{seen}.json", home / "data/test.json")
    refusal = call(capsys, "evaluate", "s", code=2).err
    assert ("would not be a test" if recorded else "no longer holds what s learnt from") in refusal
    assert counts(capsys) == (0, 0)
    if recorded or seen == "train":
        call(capsys, "evaluate", "s", "--split", seen)
        assert counts(capsys) == (1, 0)


def test_a_longer_table_that_moves_a_seen_video_into_the_test_is_refused(home, capsys):
    generate("custom", home / "more", {"train": 200, "val": 1, "test": 1})
    entries = json.loads((home / "more/train.json").read_text())
    for split in ("train", "val", "test"):
        (home / f"data/{split}.json").unlink()
    shutil.copy(home / "more/features.hdf5", home / "data")

    def write_table(videos):
        rows = [
            f"{video},{entry['duration']},{start},{end},{sentence}\n"
            for video, entry in entries.items()
            if video in videos
            for (start, end), sentence in zip(entry["timestamps"], entry["sentences"])
        ]
        (home / "data/labels.csv").write_text("video,duration,start,end,sentence\n" + "".join(rows))

    order = in_fixed_order(load_dataset(DataConfig(name="custom"), home / "more").splits["train"])
    write_table(order[:193])  # The first 15% are the test, so the longer table adds one video of validation to it.
    train(home, **{"train.epochs": 1})
    write_table(order)
    assert "which tuning sees" in call(capsys, "evaluate", "s", code=2).err


def test_folds_do_not_make_training_queries_into_validation(home, capsys):
    train(home)
    assert "would not be validation" in call(capsys, "evaluate", "s", "data.folds=3", "--split", "val", code=2).err


@pytest.mark.parametrize("rename", [str, "other {}".format])
def test_training_videos_are_no_test_under_new_sentences_or_names(home, capsys, rename):
    train(home)
    (other := home / "other").mkdir()
    entries = json.loads((home / "data/train.json").read_text())
    reworded = {rename(v): e | {"sentences": [f"then {s}" for s in e["sentences"]]} for v, e in entries.items()}
    (other / "test.json").write_text(json.dumps(reworded))
    with h5py.File(home / "data/features.hdf5") as source, h5py.File(other / "features.hdf5", "w") as copy:
        for video in entries:
            copy[rename(video)] = source[video][()]
    (home / "data/train.json").unlink()
    assert "48 of the 48 queries" in call(capsys, "evaluate", "s", "--data", other, code=2).err


def test_a_launch_refuses_them_too(home):
    entries = json.loads((home / "data/train.json").read_text())
    reworded = {f"new {v}": e | {"sentences": [f"then {s}" for s in e["sentences"]]} for v, e in entries.items()}
    (home / "data/test.json").write_text(json.dumps(reworded))
    with h5py.File(home / "data/features.hdf5", "a") as file:
        for video in entries:
            file[f"new {video}"] = file[video][()]
    with pytest.raises(UserError, match="which training sees"):
        train(home, test=True)


@pytest.mark.parametrize("copied", [False, True])
def test_a_sweeps_own_checkpoint_is_checked_and_counted(home, capsys, copied):
    folder = train(home)
    checkpoint = folder.trials()[0].weights
    if copied:
        torch.save(torch.load(checkpoint, weights_only=True), checkpoint := home / "mine.pt")
    arguments = "evaluate", "toy.yaml", checkpoint, "--data", "data", "--json"
    call(capsys, *arguments, "--split", "val")
    assert counts(capsys) == (0, 0)
    assert call_json(capsys, *arguments) == call_json(capsys, "evaluate", "s", "--json")
    assert counts(capsys) == (1, 0)
    call(capsys, *arguments, "model.width=0.5")
    assert counts(capsys) == (2, 0)
    swap(home / "data/train.json", home / "data/test.json")
    assert "would not be a test" in call(capsys, *arguments, code=2).err


def test_a_test_file_may_be_renamed_or_added_but_its_name_never_means_two(home, capsys):
    data, entries = home / "data", json.loads((home / "data/test.json").read_text())
    first, second = (json.dumps(dict(part)) for part in (list(entries.items())[:2], list(entries.items())[2:]))
    (data / "test.json").write_text(first)
    folder = train(home, test=True)
    before, figures = story(folder), result_of(folder).rows[0].figures["test"]
    (data / "test.json").rename(data / "test_one.json")
    (data / "test_two.json").write_text(second)  # It has videos and sentences of its own.
    folder = train(home, test=True)
    row = result_of(folder).rows[0]
    assert story(folder) == before and row.figures.keys() == {"val", "test_one", "test_two"}
    assert row.figures["test_one"] == figures != row.figures["test_two"] and rows_of(folder)[0]["times_tested"] == 1
    call(capsys, "leaderboard")
    (data / "test_two.json").rename(data / "test.json")
    with pytest.raises(UserError, match="test annotations"):
        train(home, test=True)


def test_two_folders_of_one_name_do_not_share_a_file_of_predictions(home, capsys):
    train(home)
    files = []
    for place, videos in (("a", 2), ("b", 3), ("a", 2)):
        if not (folder := home / place / "garage").exists():
            generate("custom", folder, {"train": 12, "val": 4, "test": videos})
        files.append(Path(call(capsys, "evaluate", "s", "--data", folder).err.split("Predictions: ")[1].strip()))
    assert files[0] == files[2] != files[1] and [len(read_lines(file)) for file in files] == [8, 12, 8]

"""Each fault ends `check`, and a sweep before anything starts, with a message that names it."""

import json

import h5py
import numpy as np
import pytest
from support import call, call_json, edit_json


def video_fault(**fields):
    return lambda folder: edit_json(folder / "train.json", lambda content: content["train002"].update(fields))


def feature_fault(make):
    def apply(folder):
        with h5py.File(folder / "features.hdf5", "a") as file:
            del file["val001"]
            for key, array in make.items():
                file[f"val001{key}"] = array

    return apply


def cut_short(name):
    return lambda folder: (folder / name).write_bytes((folder / name).read_bytes()[:1500])


def scale_times(factor):
    def scale(content):
        for entry in content.values():
            entry["timestamps"] = (factor * np.array(entry["timestamps"])).tolist()

    return lambda folder: edit_json(folder / "train.json", scale)


def leak(folder):
    edit_json(folder / "train.json", lambda content: content.update(json.loads((folder / "val.json").read_text())))


def glance_only_validation(folder):
    edit_json(folder / "val.json", lambda content: content["val000"].pop("timestamps"))


def with_nan():
    array = np.ones((9, 16))
    array[4, 2] = np.nan
    return array


FAULTS = {
    "features cut short": (cut_short("features.hdf5"), "features.hdf5", "cut short"),
    "annotations cut short": (cut_short("val.json"), "val.json, line 1", "cut short"),
    "video missing": (feature_fault({}), "features.hdf5", "no features for 1 video(s): val001"),
    "inner keys": (feature_fault({"/rgb": np.ones((9, 16)), "/flow": np.ones((9, 16))}), "video val001", "flow, rgb"),
    "mixed sizes": (feature_fault({"": np.ones((9, 8))}), "features.hdf5", "val001 (9, 8)"),
    "nan": (feature_fault({"": with_nan()}), "video val001", "NaN or infinity, first in row 4"),
    "no frames": (feature_fault({"": np.ones((0, 16))}), "video val001", "no frames"),
    "too many frames": (feature_fault({"": np.ones((1_000_001, 2), np.int8)}), "video val001", "the limit is"),
    "three axes": (feature_fault({"": np.ones((9, 2, 16))}), "video val001", "(9, 2, 16)"),
    "leak": (leak, "train.json", "val000, val001, val002"),
    "unequal lists": (
        video_fault(sentences=["one"]),
        "train.json, video train002",
        '1 sentences, but 4 in "timestamps"',
    ),
    "empty sentence": (video_fault(sentences=["a", " . ", "c", "d"]), "video train002, sentence 2", "empty"),
    "long sentence": (video_fault(sentences=["a " * 513, "b", "c", "d"]), "video train002, sentence 1", "512 words"),
    "empty split": (lambda folder: (folder / "test.json").write_text("{}"), "test.json", "no queries"),
    "no duration": (video_fault(duration=None), "video train002", '"duration" is missing'),
    "zero duration": (video_fault(duration=0), "video train002", "above 0"),
    "nan time": (video_fault(timestamps=[[0, float("nan")]] * 4), "video train002, sentence 1", "finite"),
    "frames": (scale_times(30), "train.json, video train000", "one unit"),
    "fractions": (scale_times(1 / 30), "train.json", "one unit"),
    "unlabelled validation": (glance_only_validation, "val.json, video val000", "a start and an end"),
    "video twice": (
        lambda folder: (folder / "val.json").write_text('{"a": {}, "a": {}}'),
        "val.json",
        "a is given twice",
    ),
    "comment": (lambda folder: (folder / "val.json").write_text("// mine\n{}"), "val.json, line 1", "Found '// mine"),
    "utf-16": (lambda folder: (folder / "val.json").write_text("{}", encoding="utf-16"), "val.json", "UTF-8"),
    "both formats": (lambda folder: (folder / "val.jsonl").touch(), "val.json and val.jsonl", "Keep one"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named(folder, tmp_path, capsys, fault):
    apply, *expected = FAULTS[fault]
    apply(folder)
    for command in (["check", "custom"], ["sweep", "vlgnet_custom"]):
        printed = call(capsys, *command, "--data", folder, "--results", tmp_path / "results", code=2)
        assert all(part in printed.err for part in expected), printed.err
    assert not list(tmp_path.glob("results/[!.]*"))


def test_odd_moments_are_counted_and_no_evaluation_query_is_dropped(folder, capsys):
    for split in ("train", "val"):
        moments = {"timestamps": [[0, 30], [9, 9], [20, 31], [5, 2]]}
        edit_json(folder / f"{split}.json", lambda content, key=f"{split}000", m=moments: content[key].update(m))
    found = call_json(capsys, "check", folder, "--json")
    counts = {split: [c[key] for key in ("queries", "clipped", "dropped")] for split, c in found["splits"].items()}
    assert counts == {"train": [24, 1, 2], "val": [12, 1, 0], "test": [12, 0, 0]}
    assert "count as misses: val000-1, val000-3" in str(found["warnings"])
    assert "cover their whole video: train000-0" in str(found["warnings"])


def test_without_data_a_sweep_says_what_to_get(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    message = call(capsys, "sweep", "vlgnet_tacos", code=2).err
    for part in (
        "data/tacos/annotations/train.json",
        "data/tacos/features/tall_c3d_features.hdf5",
        "python launch.py get tacos",
        "--demo",
    ):
        assert part in message
    assert not list(tmp_path.iterdir())

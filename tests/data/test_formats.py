"""Other layouts of the same data, and files as editors save them, read the same."""

import json

import h5py
import numpy as np
import pytest
from support import edit_json

from momentbench import UserError, VideoInput
from momentbench.harness.benchmarks.catalog import read_annotations
from momentbench.harness.inputs.config import DataConfig
from momentbench.harness.inputs.dataset import load_dataset
from momentbench.harness.inputs.demo import generate
from momentbench.harness.inputs.frames import resample
from momentbench.harness.inputs.labels import labels
from momentbench.harness.inputs.language import word_vectors
from momentbench.harness.readers.queries import Query

SMALL = {"train": 6, "val": 3, "test": 3}
MATRIX = {"tokens": ["A", "dog"], "depencendy_matrices": [[41, 0], [3, 41]]}


def benchmark(folder, name="custom"):
    return load_dataset(DataConfig(name=name), folder).fingerprint


def arrays_of(path):
    with h5py.File(path) as file:
        arrays = {video: file[video][()] for video in file}
    path.unlink()
    return arrays


@pytest.mark.parametrize("layout", ["npy", "npy with spare axes", "npz", "another inner key", "suffixes"])
def test_feature_layouts(folder, layout):
    expected, arrays = benchmark(folder), arrays_of(folder / "features.hdf5")
    (folder / "features").mkdir()
    for video, array in arrays.items():
        if layout.startswith("npy"):
            np.save(
                folder / "features" / video, array[None, :, None] if "spare" in layout else np.asfortranarray(array)
            )
        elif layout == "npz":
            np.savez_compressed(folder / "features" / video, features=array, other=[1])
        else:
            with h5py.File(folder / "features.hdf5", "a") as file:
                file[f"{video}.MP4" if layout == "suffixes" else f"{video}/i3d"] = array
    assert benchmark(folder) == expected


def test_json_lines(folder):
    expected = benchmark(folder)
    for split in SMALL:
        path = folder / f"{split}.json"
        records = [
            {"qid": q.qid, "vid": q.video, "query": q.sentence, "duration": q.duration, "relevant_windows": q.windows}
            for q in read_annotations(path)[0]
        ]
        path.with_suffix(".jsonl").write_text("\n".join(map(json.dumps, records)))
        path.unlink()
    assert benchmark(folder) == expected


@pytest.mark.parametrize("name", ["custom", "charades", "didemo"])
def test_as_windows_saves_them(tmp_path, name):
    generate(name, tmp_path, SMALL)
    expected = benchmark(tmp_path, name)
    for path in [path for path in tmp_path.rglob("*") if path.suffix in (".json", ".txt", ".csv")]:
        text = json.dumps(json.loads(path.read_text()), indent="\t") if path.suffix == ".json" else path.read_text()
        if path.suffix == ".csv":
            text = text.replace(",", ";").replace("id;length", "ID;Length")
        elif path.suffix == ".txt":
            text = text.replace(" ", "\t", 2)
        path.write_text(
            "\n" + text.replace("\n", " \n\n").replace('"sentences"', '"Sentences"'), "utf-8-sig", newline="\r\n"
        )
    assert benchmark(tmp_path, name) == expected


def test_charades_lengths_after_an_unnamed_empty_column_and_a_repeated_header(tmp_path):
    (tmp_path / "Charades_v1_train.csv").write_text(",id,length\n,A,30\n,ID,Length\n,B,12.5\n")
    (path := tmp_path / "train.txt").write_text("A 1 5##a dog\nB 2 6##a cat\n")
    assert [query.duration for query in read_annotations(path)[0]] == [30, 12.5]


def test_vlgnets_didemo_release(tmp_path):
    moment = {"video": "v.mov", "description": "A dog", "times": [[0, 5], [5, 15]], "syntactic_dependencies": MATRIX}
    (path := tmp_path / "train.json").write_text(
        json.dumps({"videos": {"v.mov": {"duration": 28.5}}, "moments": [moment]})
    )
    (query,), benchmark = read_annotations(path)
    assert (benchmark, query.duration, query.windows) == ("didemo", 28.5, ((0, 5), (5, 15)))
    assert (query.parse.tokens, query.parse.edges) == (("a", "dog"), ((0, 0), (1, 0), (1, 1)))


@pytest.mark.parametrize(
    ("protocol", "rows", "stretch"),
    [("official", 6, 1), ("official", 25, 1.2), ("consensus", 6, 5 / 6), ("consensus", 25, 1)],
)
def test_a_short_didemo_video_lines_up_with_its_features(tmp_path, protocol, rows, stretch):
    generate("didemo", tmp_path, SMALL)
    edit_json(
        tmp_path / "annotations/val_data.json", lambda entries: [entry.update(num_segments=5) for entry in entries]
    )
    arrays = arrays_of(next(tmp_path.glob("features/*.hdf5")))
    with h5py.File(tmp_path / "average_fc7.h5", "w") as file:
        file.update({video: array[:rows] for video, array in arrays.items()})
    dataset = load_dataset(DataConfig(name="didemo", protocol=protocol), tmp_path)
    assert dataset.stretch["val000"] == pytest.approx(stretch)
    assert dataset.splits["val"][0].duration == (30 if protocol == "official" else 25)


@pytest.mark.parametrize(("name", "expected"), [("didemo", [10, 15]), ("custom", [0, 5])])
def test_didemo_learns_its_annotators_consensus_and_others_their_first_real_window(name, expected):
    query = Query("q", "v", "a dog", 30, ((7, 7), (0, 5), (10, 15), (10, 15)))
    assert 30 * labels([query], DataConfig(name=name))[0] == pytest.approx(expected)


def test_glove(tmp_path):
    (path := tmp_path / "glove.txt").write_text(
        "the 1 2\n\nat name@domain.com 9 9\n. . . 8 8\nat 3 4\ndog\t5\t6", "utf-8-sig"
    )
    assert word_vectors(["at", "cat", "dog", "the"], path).tolist() == [[3, 4], [0, 0], [5, 6], [1, 2]]
    path.write_text("the 1 2\nat 3")
    with pytest.raises(UserError, match="line 2"):
        word_vectors(["at"], path)


def test_resampling():
    frames = np.arange(12, dtype=np.float32)[:, None]
    assert resample(frames, VideoInput(3, "subsample", "none"))[:, 0].tolist() == [2, 6, 10]
    assert resample(frames, VideoInput(20, "subsample", "none")).shape == (12, 1)
    assert resample(frames, VideoInput(2, "interpolate", "none"))[:, 0].tolist() == [2.5, 8.5]
    assert resample(np.array([[3, 4]], np.float32), VideoInput(2)).ravel() == pytest.approx([0.6, 0.8] * 2)

"""The benchmarks' real annotation files, in the layouts that people download."""

import shutil

import h5py
import numpy as np
import pytest
from support import call_json

from momentbench.harness.benchmarks.catalog import PROTOCOLS, read_annotations
from momentbench.harness.inputs.config import DataConfig
from momentbench.harness.inputs.dataset import checked_split, load_dataset
from momentbench.harness.inputs.doubts import split_counts
from momentbench.harness.inputs.leaks import check_report_splits
from momentbench.harness.readers.queries import video_key


def videos_in(*paths):
    return sorted({query.video for path in paths for query in read_annotations(path)[0]})


def write_hdf5(path, videos):
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        for video in videos:
            file[video] = np.ones((3, 4), np.float32)


@pytest.mark.parametrize(
    ("file", "videos", "queries", "clipped", "dropped"),
    [
        ("tacos/train.json", 75, 9790, 43, 0),
        ("tacos/val.json", 27, 4436, 0, 0),
        ("tacos/glance/test.json", 25, 4001, 5, 0),
        ("tacos/tall/train.json", 75, 10146, 48, 0),
        ("tacos/tall/val.json", 27, 4589, 0, 0),
        ("tacos/tall/test.json", 25, 4083, 5, 0),
        ("charades/charades_sta_train.txt", 5338, 12408, 1805, 4),
        ("charades/glance/charades_sta_test.txt", 1334, 3720, 562, 0),
        ("activitynet/train.json", 10009, 37421, 261, 4),
        ("activitynet/glance/val_1.json", 4917, 17505, 134, 0),
        ("activitynet/val_2.json", 4885, 17031, 111, 0),
        ("didemo/val_data.json", 1094, 4180, 0, 0),
        ("didemo/test_data.json", 1037, 4021, 0, 0),
        ("../captaincook/train.json", 66, 860, 1, 0),
    ],
)
def test_counts(shared, file, videos, queries, clipped, dropped):
    path = shared / "data/annotations" / file
    split = checked_split(path, read_annotations(path, "tacos" in file)[0], PROTOCOLS["recall"])
    expected = {"videos": videos, "queries": queries, "clipped": clipped, "dropped": dropped}
    assert split_counts("train", split) == expected | {"glances": queries * ("glance" in file), "parses": 0}


@pytest.mark.parametrize("file", ["test.json", "tall/test.json"])
def test_tacos_times_are_frames(shared, file):
    query = read_annotations(shared / "data/annotations/tacos" / file)[0][0]
    assert (query.duration, *query.windows[0]) == pytest.approx((7346 / 29.4, 141 / 29.4, 354 / 29.4))


@pytest.mark.slow
def test_vlgnets_and_vigas_tacos_layouts_are_one_benchmark(shared, tmp_path, capsys):
    source = shared / "data/annotations/tacos"
    videos = videos_in(*source.glob("*.json"))
    shutil.copytree(source, tmp_path / "vlg/annotations", ignore=shutil.ignore_patterns("glance"))
    write_hdf5(tmp_path / "vlg/features/tall_c3d_features.hdf5", videos)
    shutil.copytree(source / "glance", tmp_path / "viga/annotations/glance")
    (tmp_path / "viga/c3d").mkdir()
    for video in videos:
        np.save(tmp_path / f"viga/c3d/{video_key(video)}.npy", np.ones((3, 1, 4), np.float16))
    full = load_dataset(DataConfig(name="tacos"), tmp_path / "vlg")
    glance = load_dataset(DataConfig(name="tacos", supervision="glance"), tmp_path / "viga")
    assert (
        full.benchmark == glance.benchmark != load_dataset(DataConfig(name="tacos_tall"), tmp_path / "vlg").fingerprint
    )
    assert glance.splits["test"][0].glance == pytest.approx(222 / 29.4)
    found = call_json(capsys, "check", "tacos", "--data", tmp_path / "vlg", "--json")
    assert [split["queries"] for split in found["splits"].values()] == [9790, 4436, 4001]


@pytest.mark.slow
def test_charades_holds_out_a_tenth_of_its_training_videos(shared, tmp_path):
    source = shared / "data/annotations/charades"
    (tmp_path / "annotations").symlink_to(source)
    write_hdf5(tmp_path / "vgg_rgb_features.hdf5", videos_in(*source.glob("*.txt")))
    dataset = load_dataset(DataConfig(name="charades", features="VGG"), tmp_path)
    train, val = ({query.video for query in dataset.splits[split]} for split in ("train", "val"))
    assert (len(train), len(val), len(train & val)) == (4804, 534, 0)
    assert "tenth" in dataset.note
    assert (
        load_dataset(DataConfig(name="charades", features="vgg", supervision="glance"), tmp_path).fingerprint
        == dataset.fingerprint
    )


@pytest.mark.slow
def test_activitynets_shared_videos_are_by_design_and_its_shared_queries_are_few(shared, tmp_path):
    source = shared / "data/annotations/activitynet"
    for name in ("val_1.json", "val_2.json"):
        (tmp_path / name).symlink_to(source / name)
    (tmp_path / "train.json").write_text('{"v": {"duration": 9, "timestamps": [[1, 5]], "sentences": ["a dog"]}}')
    write_hdf5(tmp_path / "activitynet_v1-3_c3d.hdf5", videos_in(*tmp_path.glob("*.json")))
    (warning,) = check_report_splits(load_dataset(DataConfig(name="activitynet"), tmp_path))
    assert warning.startswith("9 of the 17,031 queries")

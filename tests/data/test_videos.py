"""Features in the cache: stored once, and resampled as batches are built."""

import json
import typing

import h5py
import numpy as np
import pytest
import torch
import torch.nn.functional as F

from momentbench import UserError, VideoInput
from momentbench.harness.inputs import videos
from momentbench.harness.inputs.config import DataConfig
from momentbench.harness.inputs.dataset import load_dataset
from momentbench.harness.inputs.features import reading_videos
from momentbench.harness.inputs.frames import resample
from momentbench.harness.inputs.on_device import as_tensors
from momentbench.models.base import Resampling

CPU = torch.device("cpu")
SPLITS = {"train": ["talk", "talk-2", "walk"], "val": ["v"], "test": ["t"]}


def write_labels(folder, splits=SPLITS, suffix=""):
    for split, names in splits.items():
        entry = {"duration": 60, "timestamps": [[1, 9]]}
        content = {name + suffix: entry | {"sentences": [f"a {name}"]} for name in names}
        (folder / f"{split}.json").write_text(json.dumps(content))


@pytest.fixture
def folder(tmp_path):
    write_labels(tmp_path)
    random = np.random.default_rng(0)
    for name, size in {"features.hdf5": 24, "audio.hdf5": 8}.items():
        with h5py.File(tmp_path / name, "w") as store:
            for video in [video for names in SPLITS.values() for video in names]:
                store[video] = random.normal(size=(random.integers(20, 90), size)).astype(np.float32)
    return tmp_path


def stored(folder, **settings):
    dataset = load_dataset(DataConfig(name="custom", **settings), folder)
    return dataset, videos.store_videos(dataset, sorted(dataset.durations), folder / "cache")


def test_interpolation_is_pytorchs():
    random = np.random.default_rng(0)
    for count, length in [(1, 5), (5, 1), (7, 7), *random.integers(1, 3000, (100, 2)).tolist()]:
        frames = torch.from_numpy(random.normal(size=(count, 5)).astype(np.float32))
        expected = F.interpolate(F.normalize(frames).T[None], length, mode="linear", align_corners=False)[0].T
        assert np.allclose(resample(frames.numpy(), VideoInput(length)), expected, atol=5e-4)


@pytest.mark.parametrize("room", [0, 10**9])
@pytest.mark.parametrize("resampling", typing.get_args(Resampling))
@pytest.mark.parametrize("settings", [{}, {"stride": 1.2}, {"features": ("own", "audio.hdf5"), "stride": 1}])
def test_a_batch_has_what_the_files_give(folder, room, resampling, settings):
    for suffix in ("", ".mp4"):  # The suffix changes the order of talk and talk-2.
        write_labels(folder, suffix=suffix)
        dataset, packed = stored(folder, **settings)
        for length in (16, 64):
            wanted = VideoInput(length, resampling, "unit_variance")
            found = videos.Videos(packed, wanted, CPU, room)
            assert (found.resident is not None) == (bool(room) and resampling != "whole")
            starts = (found.counts - length).clip(min=0) // 2 * (resampling == "pieces")
            batch = as_tensors({"video": found.read(np.arange(5), starts)}, CPU)["video"].numpy()
            with reading_videos(list(dataset.streams)) as read:
                for name, start, padded in zip(sorted(dataset.durations), starts, batch, strict=True):
                    frames = resample(read(name, 60), wanted)[start : start + length]
                    assert np.array_equal(padded[: len(frames)], frames) and not padded[len(frames) :].any()


def test_subsets_and_joins_share_one_copy(folder):
    for training in (["talk"], ["walk"], SPLITS["train"], ["talk", "walk"]):
        write_labels(folder, SPLITS | {"train": training})
        for features in ("own", "audio.hdf5", ("audio.hdf5", "own")):
            stored(folder, features=features)
    stored(folder, stride=2)
    with h5py.File(folder / "features.hdf5") as first, h5py.File(folder / "audio.hdf5") as second:
        numbers = sum(array.size for store in (first, second) for array in store.values())
    assert sum(path.stat().st_size for path in folder.glob("cache/*/*.bin")) == 4 * numbers


def test_features_that_change_while_they_are_read_are_not_stored_under_the_old_hash(folder):
    dataset = load_dataset(DataConfig(name="custom"), folder)
    with h5py.File(folder / "features.hdf5", "r+") as store:
        store["walk"][0] = 7
    with pytest.raises(UserError, match="changed while it was being read"):
        videos.store_videos(dataset, sorted(dataset.durations), folder / "cache")
    assert len(stored(folder)[1].packs) == 1

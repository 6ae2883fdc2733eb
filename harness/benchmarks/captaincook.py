"""CaptainCook4D (Peddi et al., 2024): the steps of recipes in first-person videos, as far as features are public."""

import json
from pathlib import Path

import numpy as np

from ..files import read_json
from ..splits import TRAIN, USUAL_ROLES
from .custom import Custom
from .sources import Package, github, github_archive

LABELS = "CaptainCook4D/annotations/a8a920a3293c4db27099a20ddbe3a3a9be1283e3"
FEATURES = "ValeriaMegale/aml-2025-mistake-detection/b94382ff9ae0d8eac0e13404d998ea3052e2aad7"
SIZE = 128
# These have features too. Our published rows were made without them, so they stay out.
LEFT_OUT = ("15_2", "15_5", "15_8", "15_18", "15_19", "16_3", "16_17", "16_20", "16_40")


def build(folder: Path) -> None:
    """Write the official split by recording, with one row for every two seconds, reduced by PCA on training."""
    import h5py  # Every benchmark is imported to check a device, which must work without it.

    files = {path.name.partition("_360p")[0]: path for path in (folder / "seconds").iterdir()}
    seconds = {video: np.load(path)["features"].astype(np.float32) for video, path in files.items()}
    steps, official = read_json(folder / "steps.json"), read_json(folder / "splits.json")
    splits = {split: sorted(seconds.keys() & set(official[split])) for split in USUAL_ROLES}
    for split, videos in splits.items():
        entries = {video: _entry(steps[video]["steps"], len(seconds[video])) for video in videos}
        (folder / f"{split}.json").write_text(json.dumps(entries))
    rows = {video: _in_pairs(own / np.linalg.norm(own, axis=1, keepdims=True)) for video, own in seconds.items()}
    training = np.concatenate([rows[video] for video in splits[TRAIN]]).astype(float)
    axes = np.linalg.eigh(np.cov(training, rowvar=False))[1][:, : -SIZE - 1 : -1]
    axes *= np.sign(axes[np.abs(axes).argmax(0), np.arange(SIZE)])  # Libraries differ in an axis's sign.
    with h5py.File(folder / "features.hdf5", "w") as store:
        for video, own in rows.items():
            store[video] = ((own - training.mean(0)) @ axes).astype(np.float16)


def _entry(steps: list[dict], duration: int) -> dict[str, object]:
    """A step that was skipped has no times. A description begins with its verb and a hyphen."""
    timed = [step for step in steps if 0 <= step["start_time"] < step["end_time"]]
    return {
        "duration": float(duration),
        "timestamps": [[round(step["start_time"], 3), round(step["end_time"], 3)] for step in timed],
        "sentences": [step["description"].split("-", 1)[-1].strip() for step in timed],
    }


def _in_pairs(rows: np.ndarray) -> np.ndarray:
    return np.array([rows[first : first + 2].mean(0) for first in range(0, len(rows), 2)])


class CaptainCook(Custom):
    downloads = {
        "own": [
            Package(
                "CaptainCook4D's steps, and features of 114 of its videos",
                "MIT (labels) and Apache-2.0 (features)",
                [
                    github(
                        LABELS,
                        "annotation_json/complete_step_annotations.json",
                        1.6,
                        "steps.json",
                        "54d274416ab4ad5c78edb748c758de0a",
                    ),
                    github(
                        LABELS,
                        "data_splits/recordings_data_split_combined.json",
                        0.1,
                        "splits.json",
                        "83240f4c9da1d2eb248c4bacc01deb7c",
                    ),
                    github_archive(
                        FEATURES,
                        216,
                        {**{f"{video}_360p*": "" for video in LEFT_OUT}, "data/step3/features/*.npz": "seconds/"},
                        "4a88da7864004e3e",
                    ),
                ],
                gives=["train.json", "val.json", "test.json", "features.hdf5"],
                make=build,
            )
        ]
    }

"""QVHighlights, as Moment-DETR and Lighthouse lay it out."""

import json
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ..evaluation.average_precision import DEPTH, HIGHLIGHT_METRICS, MOMENT_METRICS, moment_precision
from ..evaluation.metrics import PerQuery, recall_names
from ..evaluation.protocols import RECALL, Protocol
from ..records.data import CAPTIONS, VIDEOS
from ..splits import TEST, TRAIN, VALIDATION
from .base import CAPTION_FILES, PLAIN_FILES, DemoVideo, Download
from .sources import (
    CAPTIONS_FILE,
    Package,
    drive,
    github,
    github_archive,
    videos,
)

SUBFOLDERS = ("qvhighlight", "qvhighlights", "QVHighlight", "QVHighlights")


class Precision(Protocol):
    metrics = (*recall_names(), *MOMENT_METRICS, *HIGHLIGHT_METRICS)
    headline = ("R1_IoU0.5", "R1_IoU0.7", "mAP_IoU0.5", "mAP")
    depth = DEPTH
    graded = True
    ranked_by_score = MOMENT_METRICS

    def own_measures(self, predicted: np.ndarray, truth: np.ndarray) -> PerQuery:
        return moment_precision(predicted, truth, self.slack)


PRECISION = Precision("qvhighlights", clips_labels=False)


def _divide_and_caption(folder: Path) -> None:
    """The training videos have no captions. So the official validation split is divided, by source video."""
    official = (folder / "highlight_val_release.jsonl").read_text("utf-8").splitlines()
    for split in (TRAIN, VALIDATION):
        own = [line for line in official if _is_held_out(json.loads(line)["vid"]) == (split == VALIDATION)]
        (folder / f"{split}.jsonl").write_text("".join(f"{line}\n" for line in own), "utf-8")
    (folder / "highlight_test_with_gt.jsonl").replace(folder / "test.jsonl")
    with zipfile.ZipFile(folder / "val.zip") as packed, (folder / CAPTIONS_FILE).open("w") as captions:
        files: list[Any] = [*zipfile.Path(packed, "val/").iterdir(), *sorted((folder / "captions").iterdir())]
        for path in files:
            for record in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
                times = {"start": 2 * record["moment"], "end": 2 * record["moment"] + 2}
                captions.write(json.dumps({"vid": path.stem, "text": record["description"], **times}) + "\n")


def _is_held_out(clip: str) -> bool:
    return zlib.crc32(clip.rsplit("_", 2)[0].encode()) % 5 == 0


AUTHORS = "jayleicn/moment_detr/b7e553ac3b0c898ee6b85e03ee507c064eab89ca"
VTG_GPT = "YoucanBaby/VTG-GPT/9d6606140edb36c89ea5ce96a0dc5e50361d108a"
LABELS = Package(
    "The labels",
    "CC BY-NC-SA 4.0",
    [
        github(
            AUTHORS,
            "data/highlight_train_release.jsonl",
            4.0,
            "highlight_train_release.jsonl",
            "fd28404187468f57cf99242be2963127",
        ),
        github(
            AUTHORS,
            "data/highlight_val_release.jsonl",
            0.8,
            "highlight_val_release.jsonl",
            "f668a1eaea156ec5315e14718999cea0",
        ),
        github(
            AUTHORS,
            "data/highlight_test_with_gt.jsonl",
            0.8,
            "highlight_test_with_gt.jsonl",
            "bd50ec6bb5dd3f72571126ba5fdc7418",
        ),
    ],
    clashes=["train.jsonl"],
)
CAPTIONED = Package(
    "The labels of validation and the test, and VTG-GPT's captions",
    "CC BY-NC-SA 4.0 (labels) and MIT (captions)",
    [
        *LABELS.sources[1:],
        github_archive(
            VTG_GPT, 30, {"caption/val.zip": "val.zip", "caption/test/*.jsonl": "captions/"}, "1e59b6bab935208a"
        ),
    ],
    gives=["train.jsonl", "val.jsonl", "test.jsonl", "features.hdf5"],
    make=_divide_and_caption,
    clashes=["highlight_train_release.jsonl"],
)
LIGHTHOUSE = Package(
    "Lighthouse's CLIP and SlowFast features",
    "the data set's own",
    [
        drive(
            "1-ALnsXkA4csKh71sRndMwybxEDqa-dM4",
            "lighthouse_qvhighlights.tar.gz",
            None,
            {f"{kind}/*.npz": f"features/{kind}/" for kind in ("clip", "slowfast", "clip_text")},
        )
    ],
)


class QVHighlights(Download):
    annotations = {
        TRAIN: ("highlight_train_release.jsonl", *PLAIN_FILES[TRAIN]),
        VALIDATION: ("highlight_val_release.jsonl", *PLAIN_FILES[VALIDATION]),
        TEST: ("highlight_test_with_gt.jsonl", "highlight_test_release.jsonl", *PLAIN_FILES[TEST]),
    }
    features = {
        "clip": ("clip_features", "clip"),
        "slowfast": ("slowfast_features", "slowfast"),
        CAPTIONS: CAPTION_FILES,
    }
    query_features = {"clip": ("clip_text_features", "clip_text")}
    downloads = {"clip": [LABELS, LIGHTHOUSE], CAPTIONS: [CAPTIONED], VIDEOS: [LABELS, videos("qvhighlights")]}
    source = "github.com/jayleicn/moment_detr or github.com/line/lighthouse"
    protocols: ClassVar[Sequence[Protocol]] = (PRECISION, RECALL)
    objective: ClassVar[Sequence[str]] = ("R1_IoU0.5", "R1_IoU0.7", "mAP")
    holds_parses = False

    def annotation_folder(self, folder: Path) -> Path:
        return folder / "data"

    def annotation_places(self, folder: Path, glances: bool) -> list[Path]:
        usual = super().annotation_places(folder, glances)
        return [*usual, folder / "data", *(folder / "data" / name for name in SUBFOLDERS)]

    def feature_places(self, folder: Path) -> list[Path]:
        return [*super().feature_places(folder), *(folder / "features" / name for name in SUBFOLDERS)]

    def wanted_features(self, folder: Path, name: str) -> str:
        return str(folder / name) if "." in name else f"{self.feature_folder(folder) / name}, a folder of ID.npz"

    def write_demo(self, path: Path, videos: list[DemoVideo]) -> None:
        if path.suffix != ".jsonl":
            return super().write_demo(path, videos)
        records = (
            {
                "qid": f"{video.name}-{n}",
                "vid": video.name,
                "query": sentence,
                "duration": video.seconds,
                "relevant_windows": [moment],
            }
            for video in videos
            for n, (moment, sentence) in enumerate(zip(video.moments, video.sentences))
        )
        path.write_text("".join(json.dumps(record) + "\n" for record in records))

"""QVHighlights, as Moment-DETR and Lighthouse lay it out."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np

from ..evaluation.average_precision import DEPTH, HIGHLIGHT_METRICS, MOMENT_METRICS, moment_precision
from ..evaluation.metrics import PerQuery, recall_names
from ..evaluation.protocols import RECALL, Protocol
from ..records.data import CAPTIONS
from ..splits import TEST, TRAIN, VALIDATION
from .base import CAPTION_FILES, PLAIN_FILES, DemoVideo, Download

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

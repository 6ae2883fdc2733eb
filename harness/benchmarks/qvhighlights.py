"""QVHighlights, as Moment-DETR and Lighthouse lay it out."""

from pathlib import Path

from ..records.sweep import CAPTIONS
from ..splits import TEST, TRAIN, VALIDATION
from .base import PLAIN_FILES, DatasetInfo, Format

SUBFOLDERS = ("qvhighlight", "qvhighlights", "QVHighlight", "QVHighlights")


class QVHighlights(DatasetInfo):
    def annotation_folder(self, folder: Path) -> Path:
        return folder / "data"

    def annotation_places(self, folder: Path, glances: bool) -> list[Path]:
        usual = super().annotation_places(folder, glances)
        return [*usual, folder / "data", *(folder / "data" / name for name in SUBFOLDERS)]

    def feature_places(self, folder: Path) -> list[Path]:
        return [*super().feature_places(folder), *(folder / "features" / name for name in SUBFOLDERS)]

    def wanted_features(self, folder: Path, kind: str) -> str:
        name = self.features[kind][0]
        return str(folder / name) if "." in name else f"{self.feature_folder(folder) / name}, a folder of ID.npz"

    def default_kinds(self) -> list[str]:
        return list(self.features)


QVHIGHLIGHTS = QVHighlights(
    annotations={
        TRAIN: ("highlight_train_release.jsonl", *PLAIN_FILES[TRAIN]),
        VALIDATION: ("highlight_val_release.jsonl", *PLAIN_FILES[VALIDATION]),
        TEST: ("highlight_test_with_gt.jsonl", "highlight_test_release.jsonl", *PLAIN_FILES[TEST]),
    },
    features={
        "clip": ("clip_features", "clip"),
        "slowfast": ("slowfast_features", "slowfast"),
        CAPTIONS: ("features.hdf5", "captions.hdf5"),
    },
    query_features={"clip": ("clip_text_features", "clip_text")},
    source="github.com/jayleicn/moment_detr or github.com/line/lighthouse",
    objective=("R1_IoU0.5", "R1_IoU0.7", "mAP"),
    protocols=("qvhighlights", "recall"),
    format=Format.QUERY_LINES,
)

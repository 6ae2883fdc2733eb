"""A user's own folder, with every file at its top."""

from pathlib import Path

from .base import LOOSE_OBJECTIVE, PLAIN_FILES, DatasetInfo


class Custom(DatasetInfo):
    def label(self, name: str, folder: Path) -> str:
        return folder.resolve().name or name

    def annotation_folder(self, folder: Path) -> Path:
        return folder

    def feature_folder(self, folder: Path) -> Path:
        return folder

    def wanted_features(self, folder: Path, kind: str) -> str:
        return f"{folder / self.features[kind][0]} (or {folder / 'features'}, a folder of ID.npy)"


CUSTOM = Custom(
    annotations=PLAIN_FILES,
    features={"own": ("features.hdf5", "features.h5", "features.pt")},
    source="",
    objective=LOOSE_OBJECTIVE,
    protocols=("recall", "qvhighlights"),
)

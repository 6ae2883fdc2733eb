"""What a benchmark says of itself, and how one with no quirks behaves."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ..evaluation.metrics import Span
from ..evaluation.protocols import RECALL, Protocol
from ..readers.queries import Query
from ..readers.sentences import MATRICES
from ..records.scores import Prediction
from ..splits import USUAL_ROLES
from .sources import Package

SUFFIXES = (".json", ".jsonl", ".csv", ".tsv", ".xlsx")

FileNames = Mapping[str, str | Sequence[str]]


def file_names(stem: str) -> tuple[str, ...]:
    return tuple(stem + suffix for suffix in SUFFIXES)


PLAIN_FILES = {split: file_names(split) for split in USUAL_ROLES}
CAPTION_FILES = ("features.hdf5", "captions.hdf5", "captions")
VLGNET_SOURCE = "the archives linked from github.com/Soldelli/VLG-Net"
TAN_SOURCE = "the links in 2D-TAN's README (github.com/microsoft/VideoX)"
VIGA_SOURCE = "github.com/r-cui/ViGA"


@dataclass(frozen=True)
class DemoVideo:
    name: str
    seconds: int
    features: np.ndarray
    sentences: list[str]
    moments: list[list[int]]
    glances: list[float]


class Benchmark:
    """Queries, their labels, and how answers are scored. Subclass it, and name it as `data.name: module:Class`.

    Attributes:
        annotations: Each split's file, or a list of the names it may have. The splits are `train`, `val`, and `test`
            or several `test_NAME`. Without `val`, a tenth of the training videos is held out.
        table: The names of one file that holds all splits, if there is none for training alone. Its queries say
            their `split`, or else they are divided by video.
        features: Each kind's file or folder, likewise. The first kind that is there is the default.
        protocols: How it may be scored. The first is the default.
        metrics: Further metrics for every row, as in a spec. A function may be given as itself.
        headline: The metrics that tables show. The first ranks the rows.
        objective: What a search maximises, unless its spec says otherwise.
        source: Where to get the files. It is shown when they are missing.

    Example:
        >>> class Kitchen(momentbench.Benchmark):
        ...     annotations = {"train": "monday.csv", "val": "tuesday.csv", "test": "wednesday.csv"}
        ...     headline = ["R1_IoU0.25", "R10_IoU0.25"]
    """

    annotations: ClassVar[FileNames] = PLAIN_FILES
    table: ClassVar[str | Sequence[str]] = (
        "labels.csv",
        "labels.tsv",
        "annotations.csv",
        "annotations.tsv",
        "labels.xlsx",
        "annotations.xlsx",
        "labels.json",
    )
    features: ClassVar[FileNames] = {"own": ("features.hdf5", "features.h5", "features.pt")}
    protocols: ClassVar[Sequence[Protocol]] = (RECALL,)
    metrics: ClassVar[Mapping[str, str | Callable[..., object] | None] | Sequence[str]] = ()
    headline: ClassVar[Sequence[str]] = ("R1_IoU0.3", "R1_IoU0.5", "R5_IoU0.5", "mIoU")
    objective: ClassVar[Sequence[str]] = ("R1_IoU0.3", "R1_IoU0.5")
    source: ClassVar[str] = ""

    # The rest of the attributes, and all methods but `read`, are for the quirks of our own benchmarks.
    downloads: ClassVar[Mapping[str, Sequence[Package]]] = {}  # What `get` fetches, by kind. The first is the default.
    checkpoints: ClassVar[Sequence[Package]] = ()
    split_names: ClassVar[Mapping[str, str]] = {}  # Ours, by those that its one file of all splits has.
    query_features: ClassVar[FileNames] = {}  # Each kind's folder or file.
    feature_member: ClassVar[str | None] = None  # The array's name, where its HDF5 file has a group for each video.
    subfolder: ClassVar[str] = ""  # Of the annotations' folder.
    folder: ClassVar[str | None] = None  # Under data/, where it is not the benchmark's name.
    counts_frames: ClassVar[bool] = False  # Whether its files may count in frames without saying so.
    shares_videos: ClassVar[bool] = False  # Whether validation and test describe the same videos by design.
    repeated_queries: ClassVar[int] = 0  # How many of its published test queries are in its validation split too.
    steady_rate: ClassVar[bool] = True  # Whether a row of features lasts as long in every video.
    rounds_lengths: ClassVar[float] = 0  # By how many seconds a video may be shorter than its labels say.
    file_protocol: ClassVar[Protocol | None] = None  # By which its own files are scored, if not by its first.
    holds_parses: ClassVar[bool] = True  # Whether its files have a place for a sentence's parse.
    demo_step: ClassVar[int] = 2  # Generated moments last a whole number of this many seconds.

    def read(self, path: Path) -> Iterable[Query] | None:
        """The queries of one annotation file. None leaves it to be read as one of the usual layouts.

        Args:
            path: The file.

        Example:
            >>> def read(self, path):
            ...     for row in json.loads(path.read_text()):
            ...         yield momentbench.Query(row["id"], row["clip"], row["text"], row["seconds"], [row["span"]])
        """
        return None

    def label(self, name: str, folder: Path) -> str:
        """What results call it."""
        return name.rpartition(":")[2]

    def annotation_folder(self, folder: Path) -> Path:
        """Where the annotations belong. They are looked for in other places too."""
        return folder

    def feature_folder(self, folder: Path) -> Path:
        return folder

    def annotation_places(self, folder: Path, glances: bool) -> list[Path]:
        """Where annotations are looked for, in order. `glances` puts those that have glances first."""
        roots = [folder / "annotations", folder]
        plain = [root / self.subfolder for root in roots] + roots
        with_glances = [] if self.subfolder else [root / "glance" for root in roots]
        return with_glances + plain if glances else plain + with_glances

    def feature_places(self, folder: Path) -> list[Path]:
        return [folder / "features", folder]

    def default_kinds(self) -> list[str]:
        """Where a spec names no features, the first of these that is there is read."""
        return list(self.features)

    def wanted_features(self, folder: Path, name: str) -> str:
        """What to ask for when the features of this name are missing."""
        return f"{folder / name} (or {folder / 'features'}, a folder of ID.npy)"

    def on_timeline(self, queries: list[Query], chunks: int | None) -> list[Query]:
        """The queries with the durations that a model's fractions refer to. `chunks` is the protocol's."""
        return queries

    def is_padded(self, row_counts: set[int] | None) -> bool:
        """Whether features whose videos have these numbers of rows are padded by design."""
        return False

    def stretch(self, duration: float, row_counts: set[int] | None, chunks: int | None) -> float:
        """A video's length on that timeline, over the time that its features span.

        `row_counts` are those of all the store's videos, or None where a stride has lined them up.
        """
        return 1.0

    def window_to_learn(self, query: Query) -> Span:
        """Return the first of the query's windows that is not empty."""
        return next((window for window in query.windows if window[0] < window[1]), query.windows[0])

    def submission(self, queries: list[Query], lines: list[Prediction]) -> str | None:
        """Return the JSON that its evaluation server takes, if that is not the usual JSON Lines."""
        return None

    def write_demo(self, path: Path, videos: list[DemoVideo]) -> None:
        """Generated annotations, in the layout of the real ones."""
        path.write_text(json.dumps({video.name: demo_entry(video) for video in videos}))


class Download(Benchmark):
    """A public benchmark, whose download has a folder of annotations and one of features."""

    headline: ClassVar[Sequence[str]] = ("R1_IoU0.5", "R1_IoU0.7", "R5_IoU0.5", "mIoU")
    objective: ClassVar[Sequence[str]] = ("R1_IoU0.5", "R1_IoU0.7")

    def annotation_folder(self, folder: Path) -> Path:
        return folder / "annotations" / self.subfolder

    def feature_folder(self, folder: Path) -> Path:
        return folder / "features"

    def wanted_features(self, folder: Path, name: str) -> str:
        return str(self.feature_folder(folder) / name) if "." in name else f"{folder / name}, a folder of ID.npy"


def as_names(given: str | Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def demo_entry(video: DemoVideo, rate: float = 1) -> dict[str, Any]:
    """As JSON that is keyed by video has it, with `rate` units of time to a second."""
    parses = [demo_parse(sentence) for sentence in video.sentences]
    return {
        "duration": round(video.seconds * rate),
        "timestamps": [[round(time * rate) for time in moment] for moment in video.moments],
        "glance": [round(glance * rate, 2) for glance in video.glances],
        "sentences": video.sentences,
        "syntactic_dependencies": {key: [parse[key] for parse in parses] for key in ("tokens", MATRICES)},
    }


def demo_parse(sentence: str) -> dict[str, Any]:
    """Subject and object hang on the verb."""
    return {"tokens": sentence.split(), MATRICES: [[1, 1, 0], [1, 1, 1], [0, 1, 1]]}

"""What every data set says of itself, and how one with no quirks behaves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from ..evaluation.metrics import Span
from ..evaluation.protocols import Protocol
from ..readers.queries import Query
from ..splits import USUAL_ROLES

SUFFIXES = (".json", ".jsonl", ".csv", ".tsv")


def file_names(stem: str) -> tuple[str, ...]:
    return tuple(stem + suffix for suffix in SUFFIXES)


PLAIN_FILES = {split: file_names(split) for split in USUAL_ROLES}
LOOSE_OBJECTIVE = ("R1_IoU0.3", "R1_IoU0.5")
TIGHT_OBJECTIVE = ("R1_IoU0.5", "R1_IoU0.7")
VLGNET_SOURCE = "the archives linked from github.com/Soldelli/VLG-Net"
TAN_SOURCE = "the links in 2D-TAN's README (github.com/microsoft/VideoX)"
VIGA_SOURCE = "github.com/r-cui/ViGA"


class Format(Enum):
    """The form in which a data set's annotations were released. Its demo data takes that form."""

    SECONDS = auto()  # Video-keyed JSON, as are the next two.
    FRAMES = auto()
    FRAMES_WITHOUT_RATE = auto()
    TEXT_LINES = auto()
    CHUNKS = auto()
    QUERY_LINES = auto()


@dataclass(frozen=True)
class DatasetInfo:
    """A data set with quirks overrides the methods."""

    annotations: Mapping[str, tuple[str, ...]]  # Each split's file names.
    features: Mapping[str, tuple[str, ...]]  # Each kind's file or folder names; the first kind is the default.
    source: str
    objective: tuple[str, ...]
    query_features: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # Each kind's folder names.
    protocols: tuple[str, ...] = ("recall",)  # The first is the default.
    format: Format = Format.SECONDS
    feature_member: str | None = None  # The array's name, where its HDF5 file has a group for each video.
    subfolder: str = ""  # Of the annotations' folder.
    folder: str | None = None  # Under data/, where it is not the data set's name.
    shares_videos: bool = False  # Whether validation and test describe the same videos by design.
    steady_rate: bool = True  # Whether a row of features lasts as long in every video.
    note: str = ""  # Shown with its results.

    @property
    def counts_frames(self) -> bool:
        """Whether its files may count in frames without saying so."""
        return self.format in (Format.FRAMES, Format.FRAMES_WITHOUT_RATE)

    def label(self, name: str, folder: Path) -> str:
        """What results call it."""
        return name

    def annotation_folder(self, folder: Path) -> Path:
        """Where its download puts the annotations. They are looked for in other places too."""
        return folder / "annotations" / self.subfolder

    def feature_folder(self, folder: Path) -> Path:
        return folder / "features"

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
        return list(self.features)[:1]

    def wanted_features(self, folder: Path, kind: str) -> str:
        """What to ask for when the features are missing."""
        name = self.features[kind][0]
        return str(self.feature_folder(folder) / name) if "." in name else f"{folder / name}, a folder of ID.npy"

    def divide(self, queries: dict[str, list[Query]], paths: dict[str, Path]) -> dict[str, list[Query]]:
        """The splits as they are used, from each file's queries."""
        return queries

    def on_timeline(self, queries: list[Query], protocol: Protocol) -> list[Query]:
        """The queries with the durations that a model's fractions refer to."""
        return queries

    def is_padded(self, row_counts: set[int] | None) -> bool:
        """Whether features whose videos have these numbers of rows are padded by design."""
        return False

    def stretch(self, duration: float, row_counts: set[int] | None, protocol: Protocol) -> float:
        """A video's length on that timeline, over the time that its features span.

        `row_counts` are those of all the store's videos, or None where a stride has lined them up.
        """
        return 1.0

    def window_to_learn(self, query: Query) -> Span:
        """Of a query's windows, the first that is not empty."""
        return next((window for window in query.windows if window[0] < window[1]), query.windows[0])

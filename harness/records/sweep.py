"""The records of a sweep as a whole: what it runs on, what each launch was asked to do, and what it starts from."""

from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any

from ..files import digest
from ..plugins.reads import Reads
from ..settings import VARIANT, Settings, cell_settings, from_sections, grid_cells, without_repeats
from .base import Part, Record
from .data import DataInfo
from .rows import Ancestor
from .trials import State

BENCHMARK = "sentences, evaluation labels and features"  # The name of a fingerprint that covers all of those.


class Kind(StrEnum):
    SEARCH = "search"  # A single run too: it is a search's trial 0.
    GRID = "grid"
    IMPORTED = "imported"  # Another tool's predictions. It has no trials.


class Manifest(Record):
    """What a sweep is."""

    id: str
    kind: Kind
    time: float
    dataset: DataInfo  # As the first launch found it.


class Code(Part):
    """A built-in model is known by its version, and a user's code by the fingerprint of its source."""

    fingerprint: str
    version: int | None = None
    revision: int = 0  # It rises when the same version or source comes to compute something else.
    copy_of: str | None = None  # The checksum of the sweep's copy of a user's source, if it keeps one.
    # Where a user's files lay. They are hints: the sweep's own copy is what runs.
    folder: str | None = None
    origins: dict[str, str] = {}  # By each file's path in that copy.

    @property
    def built_in(self) -> bool:
        return self.version is not None

    @property
    def label(self) -> str:
        return (f"v{self.version}" if self.built_in else self.fingerprint[:8]) + self._revised

    @property
    def identity(self) -> str:
        """Two launches' trials of a model mean the same if they share it."""
        return ("" if self.built_in else self.fingerprint) + self._revised

    @property
    def _revised(self) -> str:
        return f"+{self.revision}" if self.revision else ""


class FilesRead(Record):
    """What the trials of one model's code have opened, beside its source."""

    files: Reads


class Request(Part):
    """What the user gave, apart from what it resolved to."""

    spec: str
    files: dict[str, str]  # The text of each of the user's own spec files.
    overrides: Settings
    demo: bool
    builds_on: list[str] | None = None  # The shipped specs that the user named, and WINNER. None if it is not known.


class UsedStart(Part):
    """The weights that one value of `train.init_from` stands for."""

    weights: str  # Their checksum, which names the sweep's copy of them.
    row: str
    lineage: list[Ancestor]


class Launch(Record):
    time: float
    request: Request | None = None
    spec: dict[str, Any]  # With every default filled in.
    dataset: DataInfo
    fingerprints: dict[str, str] = {}  # Of each part of the data, and of the starting weights.
    code: dict[str, Code] = {}  # By model.
    plugins: dict[str, Code] = {}  # The user's benchmark and metrics, by module:Name.
    encoders: dict[str, str] = {}  # Each text encoder that the spec names, with its revision.
    starts: dict[str, UsedStart] = {}  # By each value of `train.init_from`.
    accepted_source_change: list[str] = []
    lineage: list[Ancestor] = []  # The sweeps that helped to choose its settings.
    data_folder: str  # A hint for `predict` and `--winner`. Nothing that resumes or ranks depends on it.
    git_commit: str | None
    versions: dict[str, str]
    packages: list[str] = []  # All that were installed, as NAME==VERSION.
    platform: str

    @property
    def recipe(self) -> Settings:
        return from_sections(self.spec)

    @property
    def model(self) -> str:
        return self.spec["model"]["name"]

    def settings_of(self, changed: Settings) -> Settings:
        """All those of a trial or a row, from where it differs from its model's recipe."""
        others = self.spec.get("recipes", {})
        return others.get(changed.get("model.name"), self.recipe) | changed

    def borrowed_key(self, changed: Settings) -> str | None:
        """It names the record of what a trial or a row has seen beside its own data, if it has."""
        settings = self.settings_of(changed)
        start, others = self.starts.get(settings.get("train.init_from") or ""), settings.get("data.also_train")
        return digest(start.weights if start else None, others or []) if start or others else None

    def unknown_parts(self, fingerprints: dict[str, str]) -> list[str]:
        """Return the names of those fingerprints that are of something which this launch did not read."""
        return [part for part, found in fingerprints.items() if found not in self.fingerprints.values()]

    @property
    def is_grid(self) -> bool:
        return bool(self.spec["variants"] or self.spec["grid"])

    @cached_property
    def cells(self) -> dict[str, Settings]:
        """A grid's cells by name, each with its level of every factor."""
        return grid_cells(self.spec["variants"], self.spec["grid"]) if self.is_grid else {}

    @property
    def factors(self) -> dict[str, list[Any]]:
        """A grid's factors that vary, each with its levels."""
        factors = {VARIANT: list(self.spec["variants"]), **self.spec["grid"]}
        return {name: levels for name, given in factors.items() if len(levels := without_repeats(given)) > 1}

    def settings_of_cell(self, cell: str) -> Settings:
        return cell_settings(self.spec["variants"], self.cells[cell])

    @property
    def objective(self) -> list[str]:
        return self.spec["objective"]

    @property
    def metrics(self) -> dict[str, str | None]:
        return self.spec.get("metrics", {})

    @property
    def code_folders(self) -> list[Path]:
        """Where the user's code lay."""
        folders = [code.folder for code in (*self.code.values(), *self.plugins.values()) if code.folder]
        return [Path(folder) for folder in dict.fromkeys(folders)]

    @property
    def space(self) -> dict[str, dict[str, Any]]:
        return self.spec["search"]

    @property
    def baseline(self) -> str | None:
        return self.spec["baseline"]


class TestNote(Record):
    """Written before a row is scored on a report split."""

    row: str
    settings: Settings
    code: str | None = None  # Set if the user's code is not that with which the sweep began.


class EarlierTrial(Part):
    number: int
    seed: int
    params: Settings  # Every setting in which it may differ from our recipe.
    curve: list[float]
    state: State
    seconds: float
    repeats: int | None
    measures: dict[str, float]


class Earlier(Record):
    lineage: list[Ancestor]  # The other sweep comes last.
    best: list[Settings]  # Its best points, which are trained again here.
    trials: list[EarlierTrial]  # Empty if their scores say nothing about ours.

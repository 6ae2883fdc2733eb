"""The records of a launch's result: its rows, and what they cost."""

import math
from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated

from pydantic import Field

from ..settings import Settings
from .base import Part, Record
from .data import DataInfo

Rare = Annotated[int, Field(exclude_if=lambda count: not count)]


class Cost(Part):
    trials: int = 0
    epochs: int = 0  # Those that were lost and trained again count twice.
    device_seconds: float = 0.0
    failed: int = 0
    tests: int = 0  # Configurations scored on a report split.
    requests: Rare = 0  # The different ones that a system's answers rest on, whether or not the cache had them.
    tokens: Rare = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(**{key: getattr(self, key) + getattr(other, key) for key in Cost.model_fields})


class Ancestor(Part):
    """A sweep that informed another, with what it had cost by then."""

    id: str
    sweep: str  # Its name at the time.
    cost: Cost


def distinct_ancestors(ancestors: Iterable[Ancestor], own: str | None = None) -> list[Ancestor]:
    """Each sweep once, at the most that it is known to have cost, and without the one whose id is `own`."""
    found: dict[str, Ancestor] = {}
    for ancestor in ancestors:
        known = found.get(ancestor.id)
        if known is None or (ancestor.cost.epochs, ancestor.cost.tests) > (known.cost.epochs, known.cost.tests):
            found[ancestor.id] = ancestor
    return [ancestor for ancestor in found.values() if ancestor.id != own]


EXTRAS, ALSO_TRAINED, STARTED = "extras", "further data", "starting weights"  # The headings of a row's `inputs`.


FEWEST_SEEDS = 3  # With fewer, a difference gets no verdict.


class RowRole(StrEnum):
    WINNER = "winner"
    RECIPE = "recipe"
    CELL = "cell"
    RUN = "run"
    PRIOR = "prior"
    SIMILARITY = "similarity"
    PUBLISHED = "published"
    IMPORTED = "imported"


class SweepState(StrEnum):
    FINISHED = "finished"
    FAILED = "failed"
    RUNNING = "running"
    INTERRUPTED = "interrupted"


class Figure(Part):
    mean: float
    low: float | None = None
    high: float | None = None
    unbounded: bool = Field(False, exclude_if=lambda flag: not flag)  # Whether it need not be a percentage.

    @property
    def decimals(self) -> int:
        """To show: one for a percentage, and otherwise enough for three digits."""
        size = max(abs(end) for end in (self.mean, self.low, self.high) if end is not None)
        return min(max(1, 2 - math.floor(math.log10(size))), 9) if self.unbounded and size else 1


Figures = dict[str, Figure]  # By metric.


class Described(Part):
    text: str  # As a table shows it.
    fingerprint: str


class AnswerCounts(Part):
    """How many of a run's answers were missing or could not be read as they stood."""

    unreadable: int = 0  # These give no times, were cut off, or are not sure.
    missing: int = 0
    unknown: int = 0
    cut_off: Rare = 0  # Those of the unreadable ones that ended within their reasoning, or at the limit of tokens.
    picked: Rare = 0  # Texts with conflicting moments, of which --pick chose one.
    marked: Rare = 0  # [-1, -1], a mark for having no answer.
    inverted: Rare = 0
    first_kept: Rare = 0  # Second looks that gave no moment.


class Row(Part):
    """One configuration's figures over its seeds. A row that was not trained here has no runs."""

    suffix: str = ""  # The row's name is the folder's, which may change, and this.
    role: RowRole
    model: str
    supervision: str
    blind: bool = False
    reads_features: bool = True  # Whether its data's features are known to be what it saw.
    is_deterministic: bool = False  # Another seed would give the same answers, so one is enough for a verdict.
    seeds: int
    cost: Cost = Cost()  # Within its own sweep.
    device: str | None = None
    parameters: int | None = None
    settings: Settings = {}  # Where it differs from the recipe.
    decoding: Settings = {}
    runs: list[str] = []  # Its trials, best on validation first.
    score_folders: list[str] = []  # Of a row with no trials: one for each seed, within the sweep's folder.
    trial: int | None = None  # The search trial that it retrains.

    figures: dict[str, Figures]  # By split, for those that were scored.
    difference: dict[str, Figures] = {}  # From the baseline, paired.
    paired_seeds: int | None = None  # The fewer of its seeds and the baseline's.
    failed_seeds: list[int] = []  # They are in none of its figures.
    old_intervals: bool = False  # They are an earlier release's, and the predictions to renew them are not stored.

    code: list[str] = []  # Of its runs.
    # How many trials each code of its model trained, among its runs, its baseline's and the search that chose it.
    # Empty when all is the code of the launch that wrote the row.
    mixed_code: dict[str, int] = {}
    training_labels: str | None = None  # Their fingerprint.
    dataset: DataInfo | None = None  # If its features are not those of its launch's recipe.
    words: str | None = None  # Where its word vectors come from.
    training_queries: int | None = None  # If it learnt from only some of its data's.
    inputs: dict[str, Described] = {}  # What else it has read or learnt from, by the heading of a table's column.
    answers: dict[str, list[AnswerCounts]] = {}  # Of a row whose answers were read: by split, for each seed.
    settled: list[str] = []  # The options and settings with which the user settled a doubt.
    facts: list[str] = []  # What else a reader should know before comparing it, each without a full stop.
    start_lineage: list[Ancestor] = []  # Of the weights that it started from.

    @property
    def is_shared(self) -> bool:
        """Whether it comes with the board, and belongs to no sweep."""
        return self.role in (RowRole.PRIOR, RowRole.SIMILARITY)

    @property
    def cell(self) -> str:
        return self.suffix.removeprefix(":")


class Standings(Record):
    """Written when a launch runs to its end."""

    launch: int
    time: float
    state: SweepState
    rows: list[Row]
    cost: Cost | None  # Of the whole folder.
    front: list[int] = []  # With two objectives: the search trials that no other beats on both.
    edges: list[str] = []  # The keys on which the winner lies at an end of its range.
    notes: list[str] = []  # On how the launch ran, such as on the CPU beside a GPU.


def seeds_for_a_verdict(rows: Iterable[Row]) -> int:
    """Return the fewest seeds among those of the rows whose answers depend on a seed."""
    return min((row.seeds for row in rows if not row.is_deterministic), default=FEWEST_SEEDS)

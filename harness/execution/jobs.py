"""What the driver sends to a worker, and what comes back. A worker writes weights, and never a record."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..code.registry import ModelCode
from ..data.prepared import Prepared
from ..records.scores import Score, Scoring
from ..records.training import Outcome, Start, TrialProgress
from ..settings import Settings


@dataclass(frozen=True)
class Job:
    """It holds settings and source, and no class: unpickling one would import whatever file has its name."""

    trial: str
    attempt: Path
    launch: int
    seed: int
    code: ModelCode
    settings: Settings  # All of them, so that no default of the worker's has a say.
    objective: list[str]
    prepared: Prepared
    trains: bool  # Otherwise the attempt has its weights, and only scorings are left.
    scorings: list[Scoring]
    checkpoints: list[Path]  # Of the trial's earlier attempts, oldest first.


class Place(NamedTuple):
    """Where a worker runs, as Ray names it."""

    node: str
    gpus: str


@dataclass(frozen=True)
class Scored:
    scoring: Scoring
    score: Score
    predictions: str


@dataclass(frozen=True)
class Report:
    """One step of a job: its start, an epoch, the end of training, or its scores. An empty one is a sign of life."""

    over: bool = False
    start: Start | None = None
    progress: TrialProgress | None = None
    outcome: Outcome | None = None
    scored: list[Scored] = field(default_factory=list)
    fault: str | None = None  # It is not the trial's doing, and stops the sweep.
    traceback: str | None = None  # Of the fault.
    unfit: str | None = None  # Why this worker cannot run any job.
    parked: bool = False  # The worker's place is barred, so it leaves its job to another.
    place: Place | None = None


class Parcel:
    """Tune keeps every trial's last result for good. So a report travels in this, and is taken out."""

    def __init__(self, report: Report) -> None:
        self._contents = [report]

    def take(self) -> Report:
        return self._contents.pop()

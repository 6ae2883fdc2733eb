"""One trial: the records of what it is, how it trained and how it ended, and its folder.

Each launch or retry of a trial is an attempt with a folder of its own, and only the latest attempt
counts. So a worker that was given up for dead can overwrite nothing.
"""

import math
import shutil
from collections.abc import Iterable, Mapping
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from ..settings import Settings
from ..splits import VALIDATION
from .base import Part, Record
from .rows import Cost
from .scores import ScoreFolder

OBJECTIVE = f"{VALIDATION}/objective"
LOSS_TERM = "loss_"  # A model's named loss is the figure train/loss_NAME.

WEIGHTS, LOG = "best.pt", "output.log"


class Origin(StrEnum):
    RECIPE = "recipe"
    SAMPLED = "sampled"
    ENQUEUED = "enqueued"
    REPEAT = "repeat"
    REPORTED = "reported"  # A grid's cell, or a retraining of the winner or the recipe.


class State(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    COMPLETE = "complete"
    PRUNED = "pruned"
    FAILED = "failed"


class TrialRecord(Record):
    number: int
    seed: int
    params: Settings
    label: str
    time: float
    launch: int | None  # That which drew it, and whose spec has the space, if it is on record.
    origin: Origin | None
    repeats: int | None = None  # The trial whose parameters it trains on another seed.
    cell: str | None = None  # In a tuned grid, the cell for whose search it was trained.
    notes: dict[str, dict[str, Any]] = {}  # What an Optuna sampler noted as it drew it, such as the state of CMA-ES.


class Start(Record):
    """A worker has taken an attempt up."""

    launch: int
    host: str
    pid: int
    time: float
    code: str | None = None  # The checksum of the source that the worker showed it runs.


class WorkerLoss(Record):
    """An attempt's worker died."""

    cause: str
    details: str | None = None  # Ray's whole message.


class Epoch(Part):
    epoch: int  # From 1.
    seconds: float
    time: float  # When it ended.
    figures: dict[str, float]  # Any, by name, such as train/loss and val/mIoU.

    @classmethod
    def from_flat(cls, flat: dict[str, Any]) -> Self:
        figures = dict(flat)
        return cls(
            epoch=figures.pop("epoch"), seconds=figures.pop("seconds"), time=figures.pop("time"), figures=figures
        )

    def flat(self) -> dict[str, float]:
        return {"epoch": self.epoch, **self.figures, "seconds": self.seconds, "time": self.time}

    @property
    def objective(self) -> float:
        return self.figures[OBJECTIVE]


class ModelFacts(Part):
    """What a worker learns of a model once it is built."""

    parameters: int
    device: str
    shape: dict[str, Any]  # The model's DataShape.
    text_encoders: list[str] = []  # Those among its own modules, as a table shows them.
    latency: float | None = None  # Milliseconds to rank one query on its video.
    in_shares: bool = False  # Each step scores a larger share of validation, so the last counts and not the best.


class Requests(Record):
    """The tokens of each request that a trial's answers rest on, by the request's hash."""

    tokens: dict[str, int]


class Ids(Part):
    query: str
    video: str
    dataset: str


class Proof(Part):
    """What a model with these weights puts out for a small seeded batch."""

    weights: str  # Their checksum.
    texts: list[str]  # The batch's sentences.
    decoding: dict[str, Any]
    ids: Ids | None = None  # Of all the batch's queries.
    outputs: dict[str, list[float | None]] = {}  # None where rounding could change the value.


class TrialProgress(Record):
    history: list[Epoch] = []
    facts: ModelFacts | None = None


class Outcome(TrialProgress):
    state: State
    time: float
    cause: str | None = None
    traceback: str | None = None
    own_fault: bool | None = None  # Of a failure: whether the trial caused it, and not its worker or node.
    proof: Proof | None = None  # Of a complete trial's weights.


def attempts(trial: Path) -> list[Path]:
    return sorted(trial.glob("attempt-[0-9][0-9][0-9][0-9]"))


def checkpoints(folders: list[Path]) -> list[Path]:
    """Return the checkpoints in these attempts' folders, oldest first."""
    return [path for folder in folders for path in sorted(folder.glob("epoch-*.pt"))]


def checkpoint_name(epochs: int, steps: int) -> str:
    """After so many whole epochs, and so many steps of the next. Names sort in the order of training."""
    return f"epoch-{epochs + 1:06}-step-{steps:09}.pt" if steps else f"epoch-{epochs:06}.pt"


def _progress_of(attempt: Path) -> TrialProgress | None:
    return Outcome.read_if_there(attempt / "outcome.json") or TrialProgress.read_if_there(attempt / "progress.json")


class Trial(ScoreFolder):
    """The folder as it was when read, with all that this process has written to it since."""

    def __init__(self, path: Path, record: TrialRecord) -> None:
        super().__init__(path)
        self.group, self.record = path.parent.name, record
        self.number, self.seed, self.params, self.label = record.number, record.seed, record.params, record.label
        self.attempts = attempts(path)
        self.outcome: Outcome | None = None
        self._show(TrialProgress())
        for attempt in reversed(self.attempts):
            if progress := _progress_of(attempt):
                self._show(progress)
                if isinstance(progress, Outcome) and attempt == self.attempts[-1]:
                    self.outcome = progress
                break

    def _show(self, progress: TrialProgress) -> None:
        self.history: list[Epoch] = progress.history
        self.facts: ModelFacts | None = progress.facts
        self.in_shares = self.facts is not None and self.facts.in_shares
        counted = self.history[-1:] if self.in_shares else self.history
        self.best = max(counted, key=lambda epoch: epoch.objective, default=None)

    @cached_property
    def requests(self) -> dict[str, int]:
        record = Requests.read_if_there(self.path / "requests.json")
        return record.tokens if record else {}

    def add_requests(self, tokens: dict[str, int]) -> None:
        if not tokens.keys() <= self.requests.keys():
            self.requests.update(tokens)
            Requests(tokens=self.requests).write(self.path / "requests.json")

    @property
    def id(self) -> str:
        return f"{self.group}/{self.path.name}"

    @property
    def cell(self) -> str:
        """In a grid, the first cell that needed it."""
        return self.record.cell or self.label.rpartition(" seed ")[0]

    @property
    def step_name(self) -> str:
        return "share" if self.in_shares else "epoch"

    @property
    def complete(self) -> bool:
        return self.outcome is not None and self.outcome.state is State.COMPLETE

    @property
    def failed(self) -> bool:
        return self.outcome is not None and self.outcome.state is State.FAILED

    @property
    def value(self) -> float:
        """The best epoch's objective."""
        return self.best.objective if self.best else -math.inf

    @property
    def cause(self) -> str | None:
        return self.outcome.cause if self.outcome else None

    @property
    def proof(self) -> Proof | None:
        return self.outcome.proof if self.outcome else None

    @property
    def seconds(self) -> float:
        return sum(epoch.seconds for epoch in self.history)

    @property
    def measures(self) -> dict[str, float]:
        """What a constraint or a second objective may name: its best epoch's metrics, its size and its speed."""
        figures = self.best.figures if self.best else {}
        prefix = f"{VALIDATION}/"
        found = {name.removeprefix(prefix): value for name, value in figures.items() if name.startswith(prefix)}
        if self.facts:
            found["parameters"] = self.facts.parameters
        if self.facts and self.facts.latency is not None:
            found["latency"] = self.facts.latency
        return found

    def broken_limits(self, constraints: Mapping[str, Mapping[str, float | None]]) -> list[str]:
        """Return the measures that lie outside their `low` and `high`, as a stored spec has those."""
        ends = {name: (bounds["low"], bounds["high"]) for name, bounds in constraints.items() if name in self.measures}
        return [
            name
            for name, (low, high) in ends.items()
            if (low is not None and self.measures[name] < low) or (high is not None and self.measures[name] > high)
        ]

    @property
    def weights(self) -> Path:
        return self.attempts[-1] / WEIGHTS

    def start(self) -> Start | None:
        """Return the start of the latest attempt that a worker took up."""
        starts = (Start.read_if_there(attempt / "started.json") for attempt in reversed(self.attempts))
        return next(filter(None, starts), None)

    def state(self, live_launch: int | None) -> State:
        """`live_launch` is the launch whose driver runs now, if one does."""
        if self.outcome:
            return self.outcome.state
        if not self.attempts or (self.attempts[-1] / "lost.json").exists():
            return State.PENDING
        start = Start.read_if_there(self.attempts[-1] / "started.json")
        return State.RUNNING if start and start.launch == live_launch else State.PENDING

    def every_epoch(self) -> list[Epoch]:
        """Return its history, and the epochs that earlier attempts trained and lost."""
        by_end = {(epoch.epoch, epoch.time): epoch for epoch in self.history}
        for attempt in self.attempts[:-1]:
            if progress := _progress_of(attempt):
                by_end |= {(epoch.epoch, epoch.time): epoch for epoch in progress.history}
        return list(by_end.values())

    def new_attempt(self) -> None:
        """Scores belong to the weights that made them, so any that there are move to the attempt that they are of."""
        scores = self.path / "scores"
        if scores.exists() and self.attempts:
            scores.rename(self.attempts[-1] / "scores")
        elif scores.exists():
            shutil.rmtree(scores)
        latest = int(self.attempts[-1].name.removeprefix("attempt-")) if self.attempts else 0
        attempt = self.path / f"attempt-{latest + 1:04}"
        attempt.mkdir(parents=True)
        self.attempts.append(attempt)
        self.outcome = None

    def start_over(self) -> None:
        """Give up what was trained so far. It stays on record as lost."""
        self.drop_checkpoints()
        self.new_attempt()
        self.write_progress(TrialProgress())

    def write_start(self, start: Start) -> None:
        start.write(self.attempts[-1] / "started.json")

    def write_loss(self, cause: str, details: str | None) -> None:
        WorkerLoss(cause=cause, details=details).write(self.attempts[-1] / "lost.json")

    def write_progress(self, progress: TrialProgress) -> None:
        progress.write(self.attempts[-1] / "progress.json")
        self._show(progress)

    def write_outcome(self, outcome: Outcome) -> None:
        outcome.write(self.attempts[-1] / "outcome.json")
        self._show(outcome)
        self.outcome = outcome

    def hold_outcome(self, outcome: Outcome) -> None:
        """End the trial for this process only. If that dies before it writes the outcome, the trial resumes."""
        self.write_progress(TrialProgress(history=outcome.history, facts=outcome.facts))
        self.outcome = outcome

    def drop_checkpoints(self) -> None:
        """Once a trial has ended, only its best weights are of use."""
        for path in [*checkpoints(self.attempts), *self.path.glob("attempt-*/.*.partial")]:
            path.unlink(missing_ok=True)
        for attempt in self.attempts[:-1]:
            (attempt / WEIGHTS).unlink(missing_ok=True)


def requests_of(trials: Iterable[Trial]) -> dict[str, int]:
    """Trials that share a request have paid for it once."""
    return {request: tokens for trial in trials for request, tokens in trial.requests.items()}


def cost_of(trained: Iterable[Trial], trials: int, tests: int) -> Cost:
    """All that these trainings took. `trials` counts the tries among them, since seeds are not tries."""
    trained = list(trained)
    epochs = [epoch for trial in trained for epoch in trial.every_epoch()]
    requests = requests_of(trained)
    return Cost(
        requests=len(requests),
        tokens=sum(requests.values()),
        trials=trials,
        epochs=len(epochs),
        device_seconds=sum(epoch.seconds for epoch in epochs),
        failed=sum(trial.failed for trial in trained),
        tests=tests,
    )


def unbeaten(trials: Iterable[Trial], measure: str, direction: str) -> list[Trial]:
    """Return the trials that no other matches on both the objective and the measure, as rounded.

    The best comes first.
    """
    sign = 1 if direction == "max" else -1
    measured = [trial for trial in trials if measure in trial.measures]
    shown = {trial.id: (round(trial.value, 2), sign * round(trial.measures[measure], 2)) for trial in measured}
    front: list[Trial] = []
    for trial in sorted(measured, key=lambda trial: shown[trial.id], reverse=True):
        if not front or shown[trial.id][1] > shown[front[-1].id][1]:
            front.append(trial)
    return front


def measure_title(measure: str) -> str:
    return "latency (ms per query)" if measure == "latency" else measure

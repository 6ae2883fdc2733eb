"""The records of one trial: what it is, how it trained and how it ended."""

from enum import StrEnum
from typing import Any, Self

from ..settings import Settings
from ..splits import VALIDATION
from .base import Part, Record
from .format_1 import flat_epoch

OBJECTIVE = f"{VALIDATION}/objective"
LOSS_TERM = "loss_"  # A model's named loss is the figure train/loss_NAME.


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
    launch: int | None  # That which drew it, and whose spec has the space. Format 1 does not say.
    origin: Origin | None
    repeats: int | None = None  # The trial whose parameters it trains on another seed.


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
        return cls.model_validate(flat_epoch(flat))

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
    latency: float | None = None  # Milliseconds to rank one query on its video. Format 1 has none.


class TrialProgress(Record):
    history: list[Epoch] = []
    facts: ModelFacts | None = None


class Outcome(TrialProgress):
    state: State
    time: float
    cause: str | None = None
    traceback: str | None = None
    own_fault: bool | None = None  # Of a failure: whether the trial caused it, and not its worker or node.

"""One trial's folder.

Each launch or retry of a trial is an attempt with a folder of its own, and only the latest attempt
counts. So a worker that was given up for dead can overwrite nothing.
"""

import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..files import digest, read_json, write_json

Record = dict[str, Any]


@dataclass(frozen=True)
class Scoring:
    """A trained model's run over one split, under some decoding settings."""

    split: str
    decoding: dict[str, Any]

    @property
    def stem(self) -> str:
        return f"{self.split}-{digest(self.decoding)[:8]}"


def attempts(trial: Path) -> list[Path]:
    return [trial / name for name in sorted(os.listdir(trial)) if name.startswith("attempt-")]


def checkpoints(folders: list[Path]) -> list[Path]:
    """Oldest first."""
    return [path for folder in folders for path in sorted(folder.glob("epoch-*.pt"))]


def write_outcome(attempt: Path, state: str, history: list[Record], **more: Any) -> None:
    write_json(attempt / "outcome.json", {"state": state, "history": history, "time": time.time(), **more})


class Trial:
    """A view of the folder as it was when last read."""

    def __init__(self, path: Path) -> None:
        self.path, self.group = path, path.parent.name
        record = read_json(path / "trial.json")
        self.number: int = record["number"]
        self.seed: int = record["seed"]
        self.params: Record = record["params"]
        self.label: str = record["label"]
        self.created: float = record["time"]
        self.read()

    @classmethod
    def create(cls, path: Path, seed: int, params: Record, label: str) -> "Trial":
        record = {"number": int(path.name), "seed": seed, "params": params, "label": label, "time": time.time()}
        write_json(path / "trial.json", record)
        return cls(path)

    def read(self) -> None:
        self.attempts = attempts(self.path)
        ended = self.attempts and (self.attempts[-1] / "outcome.json").exists()
        self.outcome: Record | None = read_json(self.attempts[-1] / "outcome.json") if ended else None
        written = (read_json(path) for a in reversed(self.attempts) if (path := a / "progress.json").exists())
        self.progress: Record = self.outcome or next(written, None) or {}
        self.history: list[Record] = self.progress.get("history", [])
        self.best: Record | None = max(self.history, key=lambda epoch: epoch["val/objective"], default=None)

    @property
    def id(self) -> str:
        return f"{self.group}/{self.path.name}"

    @property
    def complete(self) -> bool:
        return self.outcome is not None and self.outcome["state"] == "complete"

    @property
    def failed(self) -> bool:
        return self.outcome is not None and self.outcome["state"] == "failed"

    @property
    def value(self) -> float:
        """The best epoch's objective."""
        return self.best["val/objective"] if self.best else -float("inf")

    @property
    def cause(self) -> str | None:
        return self.outcome.get("cause") if self.outcome else None

    @property
    def seconds(self) -> float:
        return sum(epoch["seconds"] for epoch in self.history)

    @property
    def weights(self) -> Path:
        return self.attempts[-1] / "best.pt"

    def state(self, live_launch: int | None) -> str:
        """`live_launch` is the launch whose driver runs now, if one does."""
        if self.outcome:
            return self.outcome["state"]
        started = self.attempts[-1] / "started.json" if self.attempts else None
        return "running" if started and started.exists() and read_json(started)["launch"] == live_launch else "pending"

    def new_attempt(self) -> Path:
        attempt = self.path / f"attempt-{len(self.attempts) + 1:04}"
        attempt.mkdir()
        self.read()
        return attempt

    def score_path(self, scoring: Scoring) -> Path:
        """The metrics; the predictions lie beside them, as .jsonl."""
        return self.path / "scores" / f"{scoring.stem}.json"

    def score(self, scoring: Scoring) -> Record:
        return read_json(self.score_path(scoring))

    def drop_checkpoints(self) -> None:
        """Once a trial has ended, only its best weights are of use."""
        for path in [*checkpoints(self.attempts), *self.path.glob("attempt-*/.*.partial")]:
            path.unlink(missing_ok=True)
        for attempt in self.attempts[:-1]:
            (attempt / "best.pt").unlink(missing_ok=True)

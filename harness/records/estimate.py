"""When a running launch expects to end."""

import time

from .base import Record
from .folder import SweepFolder


class Estimate(Record):
    launch: int
    end: float


def write_estimate(folder: SweepFolder, launch: int, seconds: float) -> None:
    Estimate(launch=launch, end=time.time() + seconds).write(folder.path / "estimate.json")


def estimated_seconds(folder: SweepFolder, live_launch: int | None) -> float | None:
    """None unless a launch runs and has made an estimate."""
    estimate = Estimate.read_if_there(folder.path / "estimate.json") if live_launch else None
    return max(estimate.end - time.time(), 0.0) if estimate and estimate.launch == live_launch else None

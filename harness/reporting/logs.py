"""What trials printed, and why they ended."""

from collections.abc import Iterator
from pathlib import Path

from ..errors import UserError
from ..records.folder import SweepFolder
from ..records.names import RETRAINS, SEARCH
from ..records.training import Outcome, Start, State, WorkerLoss
from ..records.trials import LOG, Trial


def log_lines(folder: SweepFolder, wanted: str | None = None) -> Iterator[str]:
    """Of one trial, or of all that have something to show. `wanted` is a number, or one such as retrains/2."""
    trials = [*folder.trials(SEARCH), *folder.trials(RETRAINS)] if wanted is None else [_find(folder, wanted)]
    for trial in trials:
        for number, attempt in enumerate(trial.attempts, 1):
            lines = _lines_of(attempt)
            if (first := next(lines, None)) is None:
                continue
            start = Start.read_if_there(attempt / "started.json")
            where = f", on {start.host}" if start else ""
            yield f"== {trial.group}/{trial.number}, {trial.label}: attempt {number}{where} =="
            yield first
            yield from lines


def _find(folder: SweepFolder, wanted: str) -> Trial:
    group, _, number = wanted.strip().lower().rpartition("/")
    known = group in ("", SEARCH, RETRAINS) and number.isdecimal()
    trial = folder.trial(f"{group or SEARCH}/{int(number):04}") if known else None
    if trial is None:
        raise UserError(f"{folder.name} has no trial {wanted}. Give its number, or {RETRAINS}/NUMBER for a retraining.")
    return trial


def _lines_of(attempt: Path) -> Iterator[str]:
    if (attempt / LOG).exists():
        with (attempt / LOG).open(encoding="utf-8", errors="replace") as file:
            yield from (line.rstrip("\n") for line in file)
    if loss := WorkerLoss.read_if_there(attempt / "lost.json"):
        yield from (loss.details or "").splitlines()
        yield f"Stopped: {loss.cause}"
    outcome = Outcome.read_if_there(attempt / "outcome.json")
    if outcome and outcome.state is State.FAILED:
        yield from (outcome.traceback or "").splitlines()
        yield f"Failed: {outcome.cause}"

"""Pruning trials that answer a growing share of the same videos, whose scores are running means."""

import math
from collections.abc import Sequence

import numpy as np

from .observed import Observed

SURE = 1.0  # A trial stops once it trails by this many standard errors of what the rest of the videos could change.
FEWEST_STEPS = 2
FEWEST_DEGREES = 4  # Of freedom, behind the estimate of the noise.


def is_out_of_the_race(trial: Observed, rivals: Sequence[Observed], steps: int) -> bool:
    """Whether a trial trails the best complete one, on the same videos, by more than it may still make up."""
    done, complete = len(trial.curve), [rival for rival in rivals if rival.state == "complete"]
    if not complete or not FEWEST_STEPS <= done < steps:
        return False
    leader = max(complete, key=lambda rival: rival.value)
    if (noise := _noise_of_a_step(leader, [trial, *rivals])) is None:
        return False
    return leader.curve[done - 1] - trial.curve[-1] >= SURE * noise * math.sqrt(1 / done - 1 / steps)


def _noise_of_a_step(leader: Observed, trials: Sequence[Observed]) -> float | None:
    """Return how much a trial's difference from the leader varies from one share of the videos to the next."""
    squares, degrees = 0.0, 0
    for trial in trials:
        if trial is not leader and (done := min(len(trial.curve), len(leader.curve))) > 1:
            totals = np.subtract(trial.curve[:done], leader.curve[:done]) * np.arange(1, done + 1)
            squares, degrees = squares + done * float(np.diff(totals, prepend=0).var()), degrees + done - 1
    return math.sqrt(squares / degrees) if degrees >= FEWEST_DEGREES else None

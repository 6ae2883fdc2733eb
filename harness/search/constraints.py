"""Which trials keep to the user's constraints, and which are on the front of two objectives."""

import math
from collections.abc import Mapping, Sequence

from .observed import Bounds, Observed

# These belong to the architecture, and are final after one epoch. Any other measure may change as a trial trains.
FIXED_MEASURES = ("parameters", "latency")


def excess(trial: Observed, measure: str, bounds: Bounds) -> float:
    """How far a measure lies outside its bounds: at most 0 inside them, and infinite if it is unknown."""
    value, (low, high) = trial.measures.get(measure, math.nan), bounds
    if math.isnan(value):
        return math.inf
    return max(-math.inf if low is None else low - value, -math.inf if high is None else value - high)


def is_feasible(trial: Observed, constraints: Mapping[str, Bounds]) -> bool:
    return all(excess(trial, measure, bounds) <= 0 for measure, bounds in constraints.items())


def is_ruled_out(trial: Observed, constraints: Mapping[str, Bounds]) -> bool:
    """Whether it breaks a constraint that no further training can mend."""
    settled = [name for name in constraints if name in FIXED_MEASURES or trial.state == "complete"]
    return any(name in trial.measures and excess(trial, name, constraints[name]) > 0 for name in settled)


def second_score(trial: Observed, objective: tuple[str, str]) -> float:
    """The second objective, signed so that higher is better. -inf if it is unknown."""
    measure, direction = objective
    value = trial.measures.get(measure, math.nan)
    if math.isnan(value):
        return -math.inf
    return value if direction == "max" else -value


def front(trials: Sequence[Observed], scores: Mapping[int, float], objective: tuple[str, str]) -> list[int]:
    """The trials that no other beats on both objectives, from the best score to the best second objective."""
    numbers, record = [], -math.inf
    for trial in sorted(trials, key=lambda trial: (-scores[trial.number], -second_score(trial, objective))):
        if second_score(trial, objective) > record:
            numbers.append(trial.number)
            record = second_score(trial, objective)
    return numbers

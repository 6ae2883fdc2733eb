"""What a search is given: its settings, and its trials with their scores and measures."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ..settings import Settings
from ..specs.space import Dimension

EPOCHS = "train.epochs"
TrialStage = Literal["open", "complete", "pruned", "failed"]
Limits = tuple[float | None, float | None]
# These belong to the architecture, and are final after one epoch. Any other measure may change as a trial trains.
FIXED_MEASURES = ("parameters", "latency")


@dataclass(frozen=True)
class Observed:
    """One trial as our sampler and our pruner see it."""

    number: int  # Trial 0 is the recipe.
    params: Settings  # The searched settings. Any other setting had the recipe's value.
    curve: Sequence[float] = ()  # The objective of each epoch so far. Higher is better.
    state: TrialStage = "open"
    seconds: float = 0.0
    repeats: int | None = None  # The number of the trial that this one trains again on another seed.
    measures: Mapping[str, float] = field(default_factory=dict)  # For constraints and a second objective.
    protected: bool = False  # The user asked for this point, so it is never pruned.
    earlier: bool = False  # It is another sweep's. It informs the sampler, and neither wins nor gets a trial pruned.
    in_shares: bool = False  # Each step scores a larger share of validation, so a trial is worth its latest score.
    # The system attributes that the sampler set on the "trial" and on the "study" when it drew this trial.
    notes: dict[str, dict[str, Any]] = field(default_factory=dict)

    @cached_property
    def best_so_far(self) -> list[float]:
        """A trial is worth its best epoch. This is that worth after each epoch, or -inf before a finite one."""
        if self.in_shares:
            return list(self.curve)
        best, values = -math.inf, []
        for value in self.curve:
            if math.isfinite(value) and value > best:
                best = value
            values.append(best)
        return values

    @property
    def value(self) -> float:
        return self.best_so_far[-1] if self.best_so_far else -math.inf

    @property
    def may_be_pruned(self) -> bool:
        return self.state == "open" and self.number != 0 and self.repeats is None and not self.protected

    @cached_property
    def jitter(self) -> float | None:
        """The deviation of one epoch's score about the curve's trend, or None if the curve is too short to tell."""
        finite = [value for value in self.curve if math.isfinite(value)]
        if len(finite) < 5:
            return None
        # Noise of deviation 1 has second differences of deviation √6, and half of those are within 0.6745 √6.
        bends = np.sort(np.abs(np.diff(finite, 2)))
        return float(bends[(len(bends) - 1) // 2]) / (0.6745 * math.sqrt(6))


@dataclass(frozen=True)
class SearchSettings:
    """What to search, and how."""

    space: Mapping[str, Dimension]  # Each searched key comes after the keys that it depends on.
    recipe: Settings  # Every setting, with train.epochs.
    seed: int = 0
    sampler: str = "curves"  # A name that a spec takes, or module:Class. So is `pruner`.
    pruner: str = "learning"
    min_epochs: int | None = None  # The first rung. By default it is a tenth of the epochs.
    reduction: int = 3  # One trial in this many passes a rung.
    constraints: Mapping[str, Limits] = field(default_factory=dict)
    second_objective: tuple[str, Literal["min", "max"]] | None = None
    budget_unit: Literal["trials", "epochs", "seconds"] = "epochs"
    sampler_arguments: Mapping[str, Any] = field(default_factory=dict)
    pruner_arguments: Mapping[str, Any] = field(default_factory=dict)

    def epochs(self, params: Settings | None = None) -> int:
        """Return the length of a full training with these parameters, or with the recipe's."""
        return params[EPOCHS] if params and EPOCHS in params else self.recipe[EPOCHS]

    @property
    def first_rung(self) -> int:
        return min(self.min_epochs or max(1, round(self.epochs() / 10)), self.epochs())

    def searched(self, params: Settings) -> Settings:
        """Return a trial's values for today's keys, without the keys whose condition it does not meet."""
        values = self.recipe | params
        return {key: values[key] for key, dimension in self.space.items() if dimension.applies(values)}


def trial_seed(*numbers: int) -> int:
    """Return the seed for the draws that propose a trial, from the sweep's seed and the trial's number."""
    return int(np.random.SeedSequence(numbers).generate_state(1)[0])


def typical_jitter(trials: Sequence[Observed]) -> float:
    """How far an epoch's score strays by chance, or 0 while no curve is long enough to tell."""
    known = [trial for trial in trials if trial.jitter is not None]
    if not known:
        return 0.0
    # In a short curve the bend of the trend itself passes for noise, so the longer curves count.
    longest = max(len(trial.curve) for trial in known)
    return float(np.median([trial.jitter or 0.0 for trial in known if 2 * len(trial.curve) > longest]))


def excess(trial: Observed, measure: str, bounds: Limits) -> float:
    """How far a measure lies outside its bounds: at most 0 inside them, and infinite if it is unknown."""
    value, (low, high) = trial.measures.get(measure, math.nan), bounds
    if math.isnan(value):
        return math.inf
    return max(-math.inf if low is None else low - value, -math.inf if high is None else value - high)


def is_feasible(trial: Observed, constraints: Mapping[str, Limits]) -> bool:
    return all(excess(trial, measure, bounds) <= 0 for measure, bounds in constraints.items())


def is_ruled_out(trial: Observed, constraints: Mapping[str, Limits]) -> bool:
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

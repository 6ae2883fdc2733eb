"""One key as the `gp` sampler sees it: drawn from a position between 0 and 1, and encoded for a model.

`seen` holds the values that trials have had, which may lie outside what can be drawn today.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from optuna.distributions import CategoricalDistribution, IntDistribution

from ..specs.space import Dimension
from .distributions import distribution, is_number, label


class NumberEncoder:
    """Numbers as one column in which low to high is about 0 to 1. A second marks what is no number, as None is."""

    def __init__(self, low: float, high: float, log: bool, seen: Sequence[Any]) -> None:
        self.log = log
        self.low, high = self._scaled([low, high])
        scaled = self._scaled(seen)
        self.marks_others = bool(np.isnan(scaled).any())
        span = np.nanmax([high, *scaled]) - np.nanmin([self.low, *scaled])
        # After a range was narrowed, distances count by a width between today's and the old one.
        todays = high - self.low if high != self.low else span
        self.width = math.sqrt(todays * span) if span else 1.0

    def _scaled(self, values: Sequence[Any]) -> np.ndarray:
        numbers = np.array([value if is_number(value) else np.nan for value in values], dtype=float)
        return np.log(np.where(numbers > 0, numbers, np.nan)) if self.log else numbers

    def encode(self, values: Sequence[Any]) -> np.ndarray:
        positions = (self._scaled(values) - self.low) / self.width
        others = np.isnan(positions)
        positions[others] = 0.0 if self.log else 0.5  # On a log scale the odd one out is usually zero.
        return np.column_stack([positions, 0.5 * others] if self.marks_others else [positions])


class LabelEncoder:
    """Values without an order, all equally far apart."""

    def __init__(self, values: Sequence[Any]) -> None:
        self.index = {name: index for index, name in enumerate(dict.fromkeys(map(label, values)))}

    def encode(self, values: Sequence[Any]) -> np.ndarray:
        count = len(self.index)
        codes = 0.5 * np.eye(count) if count > 2 else 0.7 * np.eye(count)[:, 1:]
        return codes[[self.index[label(value)] for value in values]]


class ChoiceAxis:
    """A list of choices. Numbers among themselves keep their order, so that 32 lies between 16 and 64."""

    def __init__(self, choices: Sequence[Any], seen: Sequence[Any]) -> None:
        self.ordered = all(map(is_number, choices)) and len(set(choices)) > 1
        self.choices = sorted(choices) if self.ordered else list(choices)
        self.encoder: NumberEncoder | LabelEncoder
        if self.ordered:
            low, high = self.choices[0], self.choices[-1]
            self.encoder = NumberEncoder(low, high, low > 0, seen)
        else:
            self.encoder = LabelEncoder([*choices, *seen])

    def draw(self, positions: np.ndarray) -> list[Any]:
        count = len(self.choices)
        return [self.choices[index] for index in np.minimum((positions * count).astype(int), count - 1).tolist()]

    def position(self, value: Any) -> float:
        """Where the value, or the nearest one, is drawn. NaN if none is near."""
        if self.ordered and is_number(value):
            value = min(self.choices, key=lambda choice: abs(choice - value))
        return (self.choices.index(value) + 0.5) / len(self.choices) if value in self.choices else math.nan


class RangeAxis:
    """A range. For a key that lies above another it draws, as Optuna does, the share of the room there."""

    ordered = True

    def __init__(self, dimension: Dimension, seen: Sequence[Any]) -> None:
        shape = distribution(dimension)
        assert not isinstance(shape, CategoricalDistribution) and dimension.high is not None
        self.shape = shape
        margin = (shape.step or 0) / 2  # So that the values at the ends get a whole step's share.
        self.start, self.end = self._scale(shape.low - margin), self._scale(shape.high + margin)
        low = dimension.low
        if low is None:
            low = min([dimension.high, *filter(is_number, seen)])
        self.encoder = NumberEncoder(low, dimension.high, shape.log, seen)

    def _scale(self, value: float) -> float:
        return math.log(value) if self.shape.log else value

    def draw(self, positions: np.ndarray) -> list[Any]:
        shape = self.shape
        values = self.start + positions * (self.end - self.start)
        if shape.log:
            values = np.exp(values)
        if shape.step:
            values = np.round(shape.low + np.round((values - shape.low) / shape.step) * shape.step, 12)
        values = np.clip(values, shape.low, shape.high)
        values[positions <= 0] = shape.low
        values[positions >= 1] = shape.high
        return values.astype(int if isinstance(shape, IntDistribution) else float).tolist()

    def position(self, value: Any) -> float:
        """Where the value, or the nearest one, is drawn. NaN if it is no number."""
        if not is_number(value):
            return math.nan
        inside = min(max(value, self.shape.low), self.shape.high)
        return (self._scale(inside) - self.start) / (self.end - self.start)

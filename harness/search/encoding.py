"""A space as samplers see it: Optuna's distributions, points of the unit cube, and a model's inputs.

`seen` holds the values that trials have had, which may lie outside what can be drawn today.
"""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from ..settings import Settings
from ..specs.space import LEAST_ROOM, Dimension
from .observed import Observed, SearchSettings

Distribution = CategoricalDistribution | FloatDistribution | IntDistribution

Columns = dict[str, list[Any]]  # For each key, its value in each of several configurations.


def label(choice: Any) -> Any:
    """A choice in a form that Optuna can store and Python can hash."""
    return json.dumps(choice) if isinstance(choice, list | dict) else choice


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def distribution(dimension: Dimension) -> Distribution:
    """What is drawn for a key. For one that lies above another, that is its share of the room there."""
    low, high, step = dimension.low, dimension.high, dimension.step
    if dimension.choices:
        return CategoricalDistribution([label(choice) for choice in dimension.choices])
    if low is None or high is None:
        return FloatDistribution(LEAST_ROOM, 1.0)
    if isinstance(low, int):
        return IntDistribution(low, int(high), log=dimension.log, step=int(step or 1))
    return FloatDistribution(low, high, log=dimension.log, step=step)


def share_of_room(value: float, floor: float, high: float) -> float:
    room = high - floor
    return round((value - floor) / room, 12) if room else 1.0


def contains(shape: Distribution, value: Any) -> bool:
    if isinstance(shape, CategoricalDistribution):
        return label(value) in shape.choices
    if not is_number(value) or not shape.low <= value <= shape.high:
        return False
    steps = (value - shape.low) / shape.step if shape.step else 0
    return abs(steps - round(steps)) < 1e-8


def as_drawn(settings: SearchSettings, params: Settings) -> Settings:
    """Return the parameters as Optuna would have drawn them, without those that lie outside today's space."""
    values, drawn = settings.recipe | params, {}
    for key, value in settings.searched(params).items():
        dimension = settings.space[key]
        if dimension.above and dimension.high is not None and is_number(value):
            value = share_of_room(value, values[dimension.above], dimension.high)
        if contains(distribution(dimension), value):
            drawn[key] = label(value)
    return drawn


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


class Encoding:
    """Today's keys, and those that only older trials varied, which new trials hold at the recipe's value."""

    def __init__(self, settings: SearchSettings, trials: Sequence[Observed]) -> None:
        self.space, self.recipe = settings.space, settings.recipe
        dropped = sorted({key for trial in trials for key in trial.params} - set(self.space))
        self.keys = [*self.space, *dropped]
        seen = self.columns([{}, *(trial.params for trial in trials)])
        self.axes: dict[str, ChoiceAxis | RangeAxis] = {}
        for key, dimension in self.space.items():
            # A key that is always drawn never has the recipe's value, unless a trial shows it.
            values = seen[key] if dimension.when else seen[key][1:]
            if dimension.choices:
                self.axes[key] = ChoiceAxis(dimension.choices, values)
            else:
                floors = seen.get(dimension.above, [self.recipe.get(dimension.above)]) if dimension.above else []
                self.axes[key] = RangeAxis(dimension, [*values, *floors])
        self.ordered = np.array([axis.ordered for axis in self.axes.values()])
        self.encoders: dict[str, NumberEncoder | LabelEncoder] = {key: axis.encoder for key, axis in self.axes.items()}
        for key in dropped:
            distinct = list({label(value): value for value in seen[key]}.values())
            self.encoders[key] = ChoiceAxis(distinct, []).encoder

    def columns(self, configurations: Sequence[Settings]) -> Columns:
        return {key: [params.get(key, self.recipe.get(key)) for params in configurations] for key in self.keys}

    def inputs(self, columns: Columns) -> np.ndarray:
        """A model's inputs, (configurations, features)."""
        return np.hstack([self.encoders[key].encode(columns[key]) for key in self.keys])

    def inputs_of(self, trials: Sequence[Observed]) -> np.ndarray:
        return self.inputs(self.columns([trial.params for trial in trials]))

    def draw(self, points: np.ndarray) -> Columns:
        """The configurations at these points, (configurations, searched keys), of the unit cube."""
        columns: Columns = {key: [self.recipe.get(key)] * len(points) for key in [*self.recipe, *self.keys]}
        for index, (key, dimension) in enumerate(self.space.items()):
            values = self.axes[key].draw(points[:, index])
            if dimension.above and dimension.high is not None:
                high, floors = dimension.high, columns[dimension.above]
                values = [min(floor + share * (high - floor), high) for floor, share in zip(floors, values)]
            if dimension.when:
                for row in range(len(points)):
                    if not dimension.applies({other: columns[other][row] for other in dimension.when}):
                        values[row] = self.recipe.get(key)
            columns[key] = values
        return columns

    def point(self, params: Settings) -> np.ndarray:
        """The point nearest to a configuration, with NaN for a key that has no near value."""
        values, positions = self.recipe | params, []
        for key, dimension in self.space.items():
            value = values.get(key)
            if dimension.above and dimension.high is not None and is_number(value):
                value = share_of_room(values[key], values[dimension.above], dimension.high)
            positions.append(self.axes[key].position(value))
        return np.array(positions)

    def mutate(self, params: Settings, count: int, spread: float, random: np.random.Generator) -> np.ndarray:
        """Points around a configuration. `spread` is a key's typical move, as a share of its range."""
        centre = self.point(params)
        shape = count, len(centre)
        moved = centre + spread * random.standard_normal(shape)
        redrawn = np.isnan(centre) | (~self.ordered & (random.random(shape) < 2 * spread))
        return np.where(redrawn, random.random(shape), np.where(self.ordered, moved, centre)).clip(0, 1)

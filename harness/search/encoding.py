"""A whole space as the `gp` sampler sees it: points of the unit cube to settings, and settings to a model's inputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..settings import Settings
from .axes import ChoiceAxis, LabelEncoder, NumberEncoder, RangeAxis
from .distributions import is_number, label, share_of_room
from .observed import Observed, SearchSettings

Columns = dict[str, list[Any]]  # For each key, its value in each of several configurations.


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

"""A searched key as one of Optuna's distributions, and where a value lies in it."""

import json
import math
from typing import Any

from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from ..specs.space import LEAST_ROOM, Dimension

Distribution = CategoricalDistribution | FloatDistribution | IntDistribution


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

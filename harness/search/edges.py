"""Whether a wider range might have held a better winner."""

import math

from ..errors import UserError
from ..settings import Settings
from ..specs.space import Dimension
from ..specs.spec import Spec
from .distributions import is_number

NEAR_AN_EDGE = 0.03  # Of the range's width.
JUST_PAST = 1e-6


def edges(spec: Spec, params: Settings) -> list[str]:
    """The keys whose value lies on an end of its range, or very near one, where the setting allows more."""
    values, found = spec.recipe() | params, []
    for key, dimension in spec.search.items():
        if not dimension.applies(values):
            continue
        if any(_is_allowed(spec, params | {key: outside}) for outside in _just_outside(dimension, values, key)):
            found.append(key)
    return found


def _just_outside(dimension: Dimension, values: Settings, key: str) -> list[float]:
    """Values a little past the end that the key's value is near, if it is near one.

    Choices have no ends, and a range of two values has nothing else. The key below another is no end of its range.
    """
    value, high = values[key], dimension.high
    low = values[dimension.above] if dimension.above else dimension.low
    if high is None or low is None or not is_number(value) or (dimension.log and value <= 0):
        return []
    least = 1 if isinstance(high, int) else JUST_PAST * (abs(low) or abs(high))
    step = dimension.step or least
    if high - low <= step:
        return []
    scale = math.log if dimension.log else float
    position = (scale(value) - scale(low)) / (scale(high) - scale(low))
    if abs(position - 1) <= NEAR_AN_EDGE:
        return [high + least, high + step]
    if abs(position) <= NEAR_AN_EDGE and not dimension.above:
        return [low - least, low - step]
    return []


def _is_allowed(spec: Spec, params: Settings) -> bool:
    try:
        spec.run_config(params)
    except UserError:
        return False
    return True

"""Where values lie on an axis, and which ticks it gets."""

import math
from collections.abc import Sequence
from typing import Any

from ...settings import value_text
from .model import Axis, Panel

MOST_TICKS = 5
MOST_LOG_TICKS = 4  # Their labels are longer.


class Scale:
    """A value that the axis cannot hold, such as null, or 0 on a log scale, gets a place and a tick before the rest."""

    def __init__(self, axis: Axis, values: Sequence[Any]) -> None:
        self.axis = axis
        self.ticks: dict[float, str] | None = None  # None leaves them to the drawing library.
        self._places: dict[str, float] = {}
        if axis.categories is not None:
            self._places = {name: place for place, name in enumerate(axis.categories)}
            self.ticks = dict(enumerate(axis.categories))
            return
        numbers = [value for value in values if self._holds(value)] or [1]
        low, high = min(numbers), max(numbers)
        odd = list(dict.fromkeys(value_text(value) for value in values if not self._holds(value)))
        if axis.log:
            self.ticks = _labelled(log_ticks(low, high))
        elif axis.whole or odd:
            self.ticks = _labelled(even_ticks(low, high, axis.whole))
        for number, name in enumerate(odd, 1):
            if axis.log:
                self._places[name] = low / max((high / low) ** 0.3, 1.5) ** number
            else:
                self._places[name] = low - number * (0.3 * (high - low) or 1)
        if odd and self.ticks is not None:
            self.ticks |= {place: name for name, place in self._places.items()}

    def _holds(self, value: Any) -> bool:
        return isinstance(value, int | float) and (value > 0 or not self.axis.log)

    def places(self, values: Sequence[Any]) -> list[float]:
        is_numeric = self.axis.categories is None
        return [value if is_numeric and self._holds(value) else self._places[value_text(value)] for value in values]

    @property
    def limits(self) -> tuple[float, float] | None:
        if self.axis.categories is not None:
            return -0.5, len(self.axis.categories) - 0.5
        return self.axis.limits


def scales_of(panel: Panel) -> tuple[Scale, Scale]:
    across = [value for series in panel.series for value in series.x]
    upward = [value for series in panel.series for value in series.y]
    y = Axis(panel.y.title, categories=panel.heat_map.rows) if panel.heat_map else panel.y
    return Scale(panel.x, across), Scale(y, upward)


def _labelled(ticks: list[float]) -> dict[float, str]:
    return {tick: f"{tick:g}" for tick in ticks}


def even_ticks(low: float, high: float, whole: bool = False) -> list[float]:
    """At a step of 1, 2 or 5 times a power of ten."""
    if low == high:
        return [low]
    power = 10.0 ** math.floor(math.log10((high - low) / MOST_TICKS))
    step = next(factor * power for factor in (1, 2, 5, 10) if (high - low) / (factor * power) <= MOST_TICKS)
    if whole:
        step = max(step, 1)
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    return [float(f"{number * step:.10g}") for number in range(first, last + 1)]


def log_ticks(low: float, high: float) -> list[float]:
    """Round values, each written in full."""
    if low == high:
        return [float(f"{low:.3g}")]
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for factors in ((1, 2, 5), (1, 3), (1,)):
        ticks = [float(f"{factor}e{power}") for power in powers for factor in factors]
        ticks = [tick for tick in ticks if low <= tick <= high]
        if len(ticks) <= MOST_LOG_TICKS:
            break
    if len(ticks) < 2:  # Even ticks would crowd at the upper end.
        first, *_, last = even_ticks(low, high)
        return [first, last]
    return ticks[:: math.ceil(len(ticks) / MOST_LOG_TICKS)]

"""The description of a chart in the data's own values, and where those lie on its axes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from ...settings import value_text

BLUE, PALE_BLUE, ORANGE, GREEN, GREY, RED = "#2563eb", "#93c5fd", "#ea580c", "#16a34a", "#9ca3af", "#dc2626"
COLOURS = [
    BLUE, ORANGE, GREEN, "#9333ea", "#ca8a04", "#0891b2",
    "#db2777", "#78350f", "#4b5563", "#84cc16", "#1e3a8a", "#fb7185",
]  # fmt: skip

MOST_TICKS = 5
MOST_LOG_TICKS = 4  # Their labels are longer.


def palette(names: Iterable[str]) -> dict[str, str]:
    return {name: COLOURS[number % len(COLOURS)] for number, name in enumerate(dict.fromkeys(names))}


class Mark(Enum):
    LINE = auto()
    STEPS = auto()
    AREA = auto()
    POINTS = auto()
    BARS = auto()  # Upright, and side by side with other series'.
    SPANS = auto()  # Lying bars, from one of `ends` to the other.


class Symbol(Enum):
    DOT = auto()
    CROSS = auto()
    DIAMOND = auto()
    STAR = auto()


@dataclass(frozen=True)
class Axis:
    title: str = ""
    log: bool = False
    whole: bool = False  # Only whole numbers get a tick.
    categories: Sequence[str] | None = None  # From left to right, or from top to bottom.
    limits: tuple[float, float] | None = None
    marks_zero: bool = False


@dataclass(frozen=True)
class Series:
    """Those with one name share an entry in the legend. Later ones are drawn over earlier ones."""

    name: str
    mark: Mark
    x: Sequence[Any]
    y: Sequence[Any]
    colour: str
    ends: Sequence[tuple[float | None, float | None]] | None = None  # Along x: of a span, or of a point's interval.
    notes: Sequence[str] | None = None  # One for each point.
    symbol: Symbol = Symbol.DOT
    thin: bool = False
    dotted: bool = False
    upright: bool = False  # Whether its intervals lie along y.


@dataclass(frozen=True)
class HeatMap:
    name: str  # Of its scale.
    x: Sequence[float]
    rows: Sequence[str]
    values: Sequence[Sequence[float]]  # By row, and then by x.


@dataclass(frozen=True)
class Panel:
    x: Axis
    y: Axis
    series: list[Series] = field(default_factory=list)
    title: str = ""
    height: int = 300  # In pixels.
    heat_map: HeatMap | None = None
    pictures: Sequence[Any] = ()  # (H, W, 3) frames, side by side along the whole of x. Only for files.


@dataclass(frozen=True)
class Chart:
    name: str  # Of its files.
    panels: list[Panel]
    columns: int = 1
    legend: bool = True
    shares_x: bool = False
    shares_y: bool = False

    @property
    def row_heights(self) -> list[int]:
        return [panel.height for panel in self.panels[:: self.columns]]

    def records(self) -> list[dict[str, Any]]:
        """Its data, with one record for each point."""
        found = []
        for panel in self.panels:
            axes = {"panel": panel.title, "x_axis": " ".join(panel.x.title.split()), "y_axis": panel.y.title}
            for series in panel.series:
                for place, (x, y) in enumerate(zip(series.x, series.y)):
                    record = axes | {"series": series.name, "x": x, "y": y}
                    if series.ends:
                        record["low"], record["high"] = series.ends[place]
                    if series.notes:
                        record["note"] = series.notes[place]
                    found.append(record)
            if heat := panel.heat_map:
                for row, values in zip(heat.rows, heat.values):
                    found += [
                        axes | {"series": heat.name, "x": x, "y": row, "value": v} for x, v in zip(heat.x, values)
                    ]
        return found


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

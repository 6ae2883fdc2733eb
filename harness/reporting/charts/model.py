"""The description of a chart, in the data's own values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

BLUE, PALE_BLUE, ORANGE, GREEN, GREY, RED = "#2563eb", "#93c5fd", "#ea580c", "#16a34a", "#9ca3af", "#dc2626"
COLOURS = [
    BLUE, ORANGE, GREEN, "#9333ea", "#ca8a04", "#0891b2",
    "#db2777", "#78350f", "#4b5563", "#84cc16", "#1e3a8a", "#fb7185",
]  # fmt: skip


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

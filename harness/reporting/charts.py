"""What all charts share. Each is described once with Altair, and that gives the page, the PDF and the CSV."""

import functools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import altair as alt
import vl_convert

from ..errors import UserError
from ..files import atomic
from .rows import Json

BLUE, PALE_BLUE, ORANGE, GREEN, GREY, RED = "#2563eb", "#93c5fd", "#ea580c", "#16a34a", "#9ca3af", "#dc2626"
COLOURS = [
    BLUE, ORANGE, GREEN, "#9333ea", "#ca8a04", "#0891b2",
    "#db2777", "#78350f", "#4b5563", "#84cc16", "#1e3a8a", "#fb7185",
]  # fmt: skip
FORMATS = ("pdf", "png", "svg")
PAGE_FONT, PAPER_FONT = 12, 7.5  # In pixels on a page, which are points in a PDF.
LONGEST_NAME = 40  # Of a legend's entry, in characters.
DOTS_PER_INCH = 300


@dataclass(frozen=True)
class Chart:
    name: str  # Of its files.
    drawing: Any  # Any of Altair's charts.
    font_size: float = PAGE_FONT

    @functools.cached_property
    def spec(self) -> Json:
        """Its description in Vega-Lite. Checking that against the schema would take longer than drawing it."""
        size = self.font_size
        labels = {"labelFontSize": size, "titleFontSize": size, "titleFontWeight": "normal", "labelLimit": 25 * size}
        style = {
            "font": "Liberation Sans, Arial, sans-serif",
            "view": {"stroke": None, "continuousWidth": 480, "continuousHeight": 280},
            "axis": labels | {"gridColor": "#e5e7eb", "labelSeparation": size / 2},
            "legend": labels,
            "title": {"fontSize": size + 1, "fontWeight": "normal"},
        }
        return self.drawing.to_dict(validate=False) | {"config": style}

    def records(self) -> list[Json]:
        """Return its data, with one record for each point."""
        return [record for records in self.spec["datasets"].values() for record in records]

    def rendered(self, kind: str) -> bytes:
        """`kind` is one of FORMATS. Nothing is fetched from any address."""
        if kind == "svg":
            return vl_convert.vegalite_to_svg(self.spec, allowed_base_urls=[]).encode()
        if kind == "png":
            return vl_convert.vegalite_to_png(self.spec, ppi=DOTS_PER_INCH, allowed_base_urls=[])
        return vl_convert.vegalite_to_pdf(self.spec, allowed_base_urls=[])

    def write(self, path: Path) -> None:
        """The file's suffix says in which format."""
        if (kind := path.suffix.lower().removeprefix(".")) not in FORMATS:
            raise UserError(f"A chart's file must end in .pdf, .png or .svg, unlike {path}.")
        with atomic(path) as file:
            file.write(self.rendered(kind))


def plot(points: list[Json], title: str | list[str] = "", **size: Any) -> alt.Chart:
    """Users' words go only into the points' values and into titles, where Vega takes them as plain text."""
    return alt.Chart({"values": points}, title=title or alt.Undefined, **size)


def palette(names: Iterable[str]) -> dict[str, str]:
    return {name: COLOURS[number % len(COLOURS)] for number, name in enumerate(dict.fromkeys(names))}


def by_series(colours: Mapping[str, str], legend: bool = True) -> alt.Color:
    """Colour each point by its field `series`."""
    scale = alt.Scale(domain=list(colours), range=list(colours.values()))
    return alt.Color("series:N", scale=scale, legend=alt.Legend(title=None, symbolOpacity=1) if legend else None)


def rows_axis(names: Iterable[str], labels: bool = True) -> alt.Y:
    """Give each `series` a line of its own, from top to bottom."""
    axis = alt.Axis(title=None, ticks=False, domain=False, labelPadding=6) if labels else None
    return alt.Y("series:N", scale=alt.Scale(domain=list(names)), axis=axis)


def intervals(points: list[Json], x: alt.X, y: alt.Y, colour: alt.Color, title: str = "", **size: Any) -> Any:
    """Draw each point's `x` on its row, with a line from its `low` to its `high`."""
    base = plot(points, title, **size).encode(y=y, color=colour)
    ends = base.mark_rule(strokeWidth=1.5).encode(x="low:Q", x2="high:Q")
    return base.mark_point(filled=True, opacity=1).encode(x=x, tooltip=["series:N", "x:Q", "low:Q", "high:Q"]) + ends


def tied(values: Mapping[str, Hashable]) -> dict[str, list[str]]:
    """Group the names that have the same value, since their lines would hide one another. Each group gets a label."""
    groups = defaultdict(list)
    for name, value in values.items():
        groups[value].append(name)
    return {label_of(names): names for names in groups.values()}


def label_of(names: list[str]) -> str:
    joined = " = ".join(names)
    return joined if len(joined) <= LONGEST_NAME or not names[1:] else f"{names[0]} and {len(names) - 1} more"

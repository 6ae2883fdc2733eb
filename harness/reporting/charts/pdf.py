"""Drawing a chart with Matplotlib: as a PDF for a paper, or as a picture for a page."""

import io
import textwrap
import warnings
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...console import say
from ...files import atomic
from .chart import GREY, Chart, Mark, Panel, Scale, Series, Symbol, scales_of

PIXELS_PER_INCH = 160
COLUMN_INCHES, PAGE_INCHES = 3.3, 6.5
SYMBOLS = {Symbol.DOT: ("o", 4), Symbol.CROSS: ("x", 4), Symbol.DIAMOND: ("D", 5), Symbol.STAR: ("*", 10)}
WITHOUT_DATE: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}
LINE_INCHES, LETTERS_PER_INCH = 0.14, 15  # Of a title.
STYLE: dict[Any, Any] = {
    "font.size": 7.5,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e5e7eb",
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "text.parse_math": False,  # A name may hold a dollar sign.
    "text.usetex": False,
}


def write_pdf(chart: Chart, path: Path, inches: float | None = None) -> None:
    """Or a picture, by the file's suffix. By default one panel is as wide as a column, and several as a page."""
    kind = path.suffix.lower().removeprefix(".")
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(record=True) as caught, atomic(path) as file:
        warnings.simplefilter("always")
        drawn = _draw(chart, inches or (COLUMN_INCHES if len(chart.panels) == 1 else PAGE_INCHES))
        drawn.savefig(file, format=kind, dpi=300, metadata=WITHOUT_DATE[kind])
    if any("missing from font" in str(warning.message) for warning in caught):
        say(f"Warning: the font of {path} lacks some characters of its text.")


def svg(chart: Chart) -> bytes:
    """Its text stays text, which the browser sets."""
    with matplotlib.rc_context(STYLE | {"svg.fonttype": "none"}), warnings.catch_warnings(action="ignore"):
        _draw(chart, PAGE_INCHES).savefig(content := io.BytesIO(), format="svg", metadata={"Date": None})
    return content.getvalue()


def plot_inches(panels: list[Panel], inches: float) -> float:
    """About what is left of the width beside the names on the left."""
    longest = max((len(name) for panel in panels for name in panel.y.categories or []), default=0)
    return max(inches - 0.25 - 0.058 * longest, inches / 3)


def _draw(chart: Chart, inches: float) -> Figure:
    heights = chart.row_heights
    names = list(dict.fromkeys(series.name for panel in chart.panels for series in panel.series))
    per_row = max(1, min(len(names), int(inches / (0.45 + 0.06 * max(map(len, names), default=0)))))
    legend_inches = 0.16 * np.ceil(len(names) / per_row) if chart.legend else 0
    room = plot_inches(chart.panels, inches) / chart.columns
    titles = [textwrap.fill(panel.title, int(LETTERS_PER_INCH * room)) for panel in chart.panels]
    margins = 0.1
    for panel, title in list(zip(chart.panels, titles))[:: chart.columns]:
        labels = 0.08 if panel.x.limits and not panel.x.title else 0.4
        margins += labels + LINE_INCHES * len(title.splitlines()) + (0.06 if title else 0)
    figure = Figure((inches, sum(heights) / PIXELS_PER_INCH + margins + legend_inches), layout="constrained")
    grid = figure.subplots(
        len(heights), chart.columns, sharex=chart.shares_x, sharey=chart.shares_y, height_ratios=heights, squeeze=False
    )
    handles: dict[str, Any] = {}
    for number, (axes, panel) in enumerate(zip(grid.flat, chart.panels)):
        handles = _draw_panel(figure, axes, panel) | handles
        axes.set_title(titles[number])
        if chart.shares_y and number % chart.columns:
            axes.set_ylabel("")
    for unused in grid.flat[len(chart.panels) :]:
        unused.set_visible(False)
    if chart.legend:
        figure.legend([handles[name] for name in names], names, loc="outside upper center", ncols=per_row)
    return figure


def _draw_panel(figure: Figure, axes: Axes, panel: Panel) -> dict[str, Any]:
    """Returns what stands for each series in the legend."""
    x, y = scales_of(panel)
    bars = [series.name for series in panel.series if series.mark is Mark.BARS]
    handles = {series.name: _draw_series(axes, series, x, y, bars) for series in panel.series}
    if heat := panel.heat_map:
        mesh = axes.pcolormesh(heat.x, range(len(heat.rows)), heat.values, shading="nearest", rasterized=True)
        figure.colorbar(mesh, ax=axes, label=heat.name, pad=0.01, aspect=10)
    if panel.x.marks_zero:
        axes.axvline(0, color=GREY, linewidth=1)
    if panel.x.log:
        axes.set_xscale("log")
        axes.minorticks_off()
    if x.ticks is not None:
        axes.set_xticks(list(x.ticks), list(x.ticks.values()))
    if y.ticks is not None:
        axes.set_yticks(list(y.ticks), list(y.ticks.values()))
    if x.limits:
        axes.set_xlim(x.limits)
    if y.limits:
        axes.set_ylim(y.limits[::-1] if y.axis.categories else y.limits)
    axes.set(xlabel=panel.x.title, ylabel=panel.y.title)
    if panel.pictures and x.limits:
        axes.imshow(np.hstack(panel.pictures), extent=(*x.limits, 0, 1), aspect="auto")
        axes.set_axis_off()
    return handles


def _draw_series(axes: Axes, series: Series, x_scale: Scale, y_scale: Scale, bars: list[str]) -> Any:
    x, y, colour = np.array(x_scale.places(series.x)), np.array(y_scale.places(series.y)), series.colour
    low, high = np.array(series.ends or [(None, None)], float).T
    if series.mark is Mark.BARS:
        width = 0.8 / len(bars)
        return axes.bar(x - 0.4 + (bars.index(series.name) + 0.5) * width, y, width, color=colour)
    if series.mark is Mark.SPANS:  # With an edge, so that the shortest still shows.
        alpha = 0.35 if series.thin else 1
        return axes.barh(y, high - low, 0.7, left=low, color=colour, edgecolor=colour, linewidth=0.5, alpha=alpha)
    if series.mark is Mark.AREA:
        return axes.fill_between(x, y, color=colour, alpha=0.6)
    if series.ends:
        if series.upright:  # With caps, since lines at one x cover one another.
            axes.errorbar(x, y, [y - low, high - y], fmt="none", color=colour, linewidth=0.8, capsize=3)
        else:
            axes.hlines(y, low, high, color=colour, linewidth=1.2)
    if series.mark is Mark.POINTS or len(x) == 1:
        marker, size = SYMBOLS[series.symbol]
        return axes.plot(x, y, linestyle="", marker=marker, markersize=size, color=colour)[0]
    style = ":" if series.dotted else "-"
    steps = "steps-post" if series.mark is Mark.STEPS else "default"
    return axes.plot(x, y, linestyle=style, linewidth=0.7 if series.thin else 1.5, drawstyle=steps, color=colour)[0]

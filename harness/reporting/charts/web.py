"""Drawing a chart with Plotly."""

import html
from typing import Any

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from .chart import GREY, Chart, HeatMap, Mark, Scale, Series, Symbol, scales_of

SYMBOLS = {
    Symbol.DOT: ("circle", 8),
    Symbol.CROSS: ("x", 7),
    Symbol.DIAMOND: ("diamond", 11),
    Symbol.STAR: ("star", 15),
}
GAP_PIXELS, SHARED_GAP_PIXELS = 75, 12  # Between rows of panels.


def _text(text: str) -> str:
    """Plotly reads tags in its labels."""
    return html.escape(text, quote=False).replace("\n", "<br>")


def plotly_figure(chart: Chart) -> go.Figure:
    heights = chart.row_heights
    gap = SHARED_GAP_PIXELS if chart.shares_x else GAP_PIXELS
    figure = make_subplots(
        len(heights),
        chart.columns,
        shared_xaxes=chart.shares_x,
        shared_yaxes=chart.shares_y,
        row_heights=heights,
        horizontal_spacing=0.03,
        vertical_spacing=gap / sum(heights) if len(heights) > 1 else 0,
        subplot_titles=[_text(panel.title) for panel in chart.panels],
    )
    in_legend: set[str] = set()
    for number, panel in enumerate(chart.panels):
        row, column = divmod(number, chart.columns)
        place = {"row": row + 1, "col": column + 1}
        x, y = scales_of(panel)
        for series in panel.series:
            trace = _trace(series, x, y)
            name = _text(series.name)
            figure.add_trace(trace.update(name=name, legendgroup=name, showlegend=name not in in_legend), **place)
            in_legend.add(name)
        if panel.heat_map:
            figure.add_trace(_heat_map(panel.heat_map, panel.height / sum(heights)), **place)
        figure.update_xaxes(_axis(x), **place)
        figure.update_yaxes(_axis(y, downward=True), **place)
        if chart.shares_y and column:
            figure.update_yaxes(title_text="", **place)
    figure.update_annotations(font_size=13)
    margin = {"l": 60, "r": 20, "t": 40, "b": 50}
    height = sum(heights) + margin["t"] + margin["b"]
    return figure.update_layout(template="plotly_white", height=height, margin=margin, showlegend=chart.legend)


def _axis(scale: Scale, downward: bool = False) -> dict[str, Any]:
    axis = scale.axis
    found: dict[str, Any] = {"title_text": _text(axis.title), "automargin": True, "zeroline": axis.marks_zero}
    if axis.log:
        found["type"] = "log"
    if axis.marks_zero:
        found |= {"rangemode": "tozero", "zerolinecolor": GREY}
    if scale.ticks is not None:
        found |= {"tickvals": list(scale.ticks), "ticktext": [_text(label) for label in scale.ticks.values()]}
    if scale.limits:
        found["range"] = scale.limits[::-1] if downward and axis.categories else scale.limits
    return found


def _trace(series: Series, x_scale: Scale, y_scale: Scale) -> Any:
    x, y = x_scale.places(series.x), y_scale.places(series.y)
    hover = {"hovertext": [_text(note) for note in series.notes]} if series.notes else {}
    if series.mark is Mark.BARS:
        return go.Bar(x=x, y=y, marker_color=series.colour, **hover)
    if series.mark is Mark.SPANS:
        starts = [low or 0 for low, _ in series.ends or []]
        lengths = [(high or 0) - (low or 0) for low, high in series.ends or []]
        return go.Bar(base=starts, x=lengths, y=y, orientation="h", width=0.7, offset=-0.35, marker_color=series.colour)
    symbol, size = SYMBOLS[series.symbol]
    trace = go.Scatter(
        x=x,
        y=y,
        mode="markers" if series.mark is Mark.POINTS or len(x) == 1 else "lines",
        marker={"color": series.colour, "symbol": symbol, "size": size},
        line={
            "color": series.colour,
            "width": 1.3 if series.thin else 2.5,
            "dash": "dot" if series.dotted else "solid",
            "shape": "hv" if series.mark is Mark.STEPS else "linear",
        },
        fill="tozeroy" if series.mark is Mark.AREA else None,
        **hover,
    )
    if series.ends:
        means = y if series.upright else x
        below = [0 if low is None else mean - low for mean, (low, _) in zip(means, series.ends)]
        above = [0 if high is None else high - mean for mean, (_, high) in zip(means, series.ends)]
        bars = {"array": above, "arrayminus": below, "color": series.colour}
        trace.update({"error_y" if series.upright else "error_x": bars})
    return trace


def _heat_map(heat: HeatMap, share_of_height: float) -> go.Heatmap:
    scale: dict[str, Any] = {
        "len": share_of_height,
        "y": 0,
        "yanchor": "bottom",
        "thickness": 12,
        "ypad": 0,
        "nticks": 4,
    }
    scale["title"] = {"text": _text(heat.name), "side": "right"}
    rows = list(range(len(heat.rows)))
    return go.Heatmap(x=list(heat.x), y=rows, z=heat.values, colorscale="Viridis", colorbar=scale)

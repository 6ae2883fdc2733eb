"""Charts of the rows on one split: differences, recall against IoU, accuracy by length, and sample queries."""

import textwrap
from dataclasses import dataclass, field
from typing import Any

import altair as alt
import numpy as np

from ...evaluation.metrics import TIE
from ...readers.groups import in_ranges, moment_length
from ...records.rows import Row
from ...records.scores import Explanation, Prediction, Sample
from ..charts import BLUE, GREEN, GREY, ORANGE, Chart, by_series, intervals, palette, plot, rows_axis, tied
from ..comparison import Comparison
from ..rows import Json

TIMELINE_WIDTH = 720


@dataclass(frozen=True)
class Section:
    title: str
    caption: str
    charts: list[Chart] = field(default_factory=list)


@dataclass(frozen=True)
class OnSplit:
    """What the charts of one split share."""

    split: str
    described: str  # Such as "test split".
    colours: dict[str, str]  # By each row's name.


def row_name(row: Row) -> str:
    return row.cell or row.role.value


def differences(rows: list[Row], on: OnSplit, metrics: list[str], baseline: str) -> Section:
    compared = [row for row in rows if on.split in row.difference]
    figures = {(metric, row_name(row)): row.difference[on.split].get(metric) for metric in metrics for row in compared}
    points = [
        {"metric": metric, "series": name, "x": value.mean, "low": value.low, "high": value.high}
        for (metric, name), value in figures.items()
        if value
    ]
    names = list(map(row_name, compared))
    if all(point["low"] == point["high"] == 0 for point in points):
        same = f"There are none on the {on.described}: {', '.join(names)} predicts just what {baseline} does."
        return Section("Differences", same)
    panels: list[Any] = []
    for metric in dict.fromkeys(point["metric"] for point in points):
        x = alt.X("x:Q", title=[f"Δ {metric}", on.described], scale=alt.Scale(zero=True))
        y, colour = rows_axis(names, labels=not panels), by_series({name: on.colours[name] for name in names}, False)
        drawn = intervals([point for point in points if point["metric"] == metric], x, y, colour, width=240)
        panels.append(drawn + alt.Chart().mark_rule(color=GREY).encode(x=alt.datum(0)))
    caption = (
        f"Paired differences from {baseline} on the {on.described}, with 95% intervals. "
        "One that crosses zero shows no difference."
    )
    return Section("Differences", caption, [Chart(f"differences-{on.split}", alt.hconcat(*panels))])


def recall_curve(overlaps: dict[str, np.ndarray], on: OnSplit, note: str = "") -> Section:
    """`overlaps` has, for each row, the IoU of every query under every seed."""
    thresholds = np.linspace(0.05, 0.95, 19).round(2)
    curves = {name: 100 * (own[:, None] >= thresholds - TIE).mean(0) for name, own in overlaps.items()}
    base, ties = _each_once(curves, thresholds.tolist(), on)
    drawing = base.mark_line().encode(
        alt.X("x:Q", title="IoU threshold"), alt.Y("y:Q", title=f"R1 (%), {on.described}")
    )
    caption = f"The share of queries whose top moment reaches each IoU, on the {on.described}, over all seeds."
    return Section("Recall against IoU threshold", f"{caption} {ties} {note}", [Chart(f"recall-{on.split}", drawing)])


def by_length(predictions: dict[str, list[Prediction]], on: OnSplit, note: str) -> Section:
    groups: dict[str, set[float | None]] = {}  # The lengths in each.
    heights = {}
    for name, lines in predictions.items():
        lengths, overlaps = [moment_length(line.relevant_windows) for line in lines], overlaps_of(lines)
        groups = groups or {group: {lengths[place] for place in own} for group, own in in_ranges(lengths).items()}
        heights[name] = np.array([100 * overlaps[[each in own for each in lengths]].mean() for own in groups.values()])
    base, ties = _each_once(heights, list(groups), on)
    drawing = base.mark_bar().encode(
        alt.X("x:N", title="length of the true moment (s)", sort=None, axis=alt.Axis(labelAngle=0)),
        alt.Y("y:Q", title=f"mIoU, {on.described}"),
        alt.XOffset("series:N", sort=None),
    )
    caption = f"Mean IoU of the top moment on the {on.described}, in groups of about equally many queries."
    chart = Chart(f"lengths-{on.split}", drawing.properties(width=480))
    return Section("Accuracy by moment length", f"{caption} {ties} {note}", [chart])


def recall_of_both(comparison: Comparison) -> Chart:
    sides, split = (comparison.first, comparison.second), comparison.split
    overlaps = {side.listed.name: overlaps_of(side.all_lines) for side in sides}
    return recall_curve(overlaps, OnSplit(split, sides[0].listed.data.described([split]), palette(overlaps))).charts[0]


def overlaps_of(lines: list[Prediction]) -> np.ndarray:
    return np.array([line.iou for line in lines], float)


def _each_once(values: dict[str, np.ndarray], across: list[Any], on: OnSplit) -> tuple[alt.Chart, str]:
    """Return a chart in which rows with the same values are one series, and a sentence on those that it cannot name."""
    groups = tied({name: tuple(own.round(9)) for name, own in values.items()})
    points = [
        {"series": label, "x": x, "y": y}
        for label, names in groups.items()
        for x, y in zip(across, values[names[0]].tolist())
    ]
    colour = by_series({label: on.colours[names[0]] for label, names in groups.items()})
    unnamed = [f"These are equal: {', '.join(names)}." for label, names in groups.items() if label != " = ".join(names)]
    return plot(points).encode(color=colour, tooltip=["series:N", "y:Q"]), " ".join(unnamed)


def timelines(samples: list[Sample], whose: str, on: OnSplit) -> Section:
    caption = (
        f"The best and the worst queries of {whose}, on the {on.described}. "
        "Below each is the model's attention, if it has any."
    )
    charts = [_timeline(sample, f"query-{on.split}-{number}", on) for number, sample in enumerate(samples, 1)]
    return Section("Sample queries", caption, charts)


def _timeline(sample: Sample, name: str, on: OnSplit) -> Chart:
    title = f"IoU {sample.iou:.2f} · {sample.vid}, {on.described} · {textwrap.shorten(sample.query, 300)}"
    spans = [
        *span_points("truth", sample.relevant_windows),
        *span_points("prediction", sample.pred_relevant_windows[:1]),
    ]
    colours = {"truth": GREEN, "prediction": BLUE}
    panels = [timeline(spans, colours, sample.duration, textwrap.wrap(title, 110), width=TIMELINE_WIDTH, height=44)]
    if sample.explanation:
        panels.append(_attention(sample.explanation, sample.duration))
    return Chart(name, alt.vconcat(*panels, spacing=4).resolve_scale(color="independent"))


def span_points(name: str, windows: list[list[float]], is_top: bool = True) -> list[Json]:
    return [{"series": name, "low": window[0], "high": window[1], "top": is_top} for window in windows]


def timeline(spans: list[Json], colours: dict[str, str], duration: float, title: list[str], **size: float) -> Any:
    """Draw each series' moments on a line of its own. They have an edge, so that the shortest still shows."""
    colour = by_series(colours, legend=False)
    return (
        plot(spans, title, **size)
        .mark_bar(clip=True, strokeWidth=0.5)
        .encode(
            alt.X("low:Q", title="seconds", scale=_seconds(duration)),
            alt.X2("high:Q"),
            rows_axis(colours),
            colour,
            alt.Stroke("series:N", scale=colour["scale"], legend=None),
            opacity=alt.condition("datum.top", alt.value(1), alt.value(0.35)),
        )
    )


def _seconds(duration: float) -> alt.Scale:
    return alt.Scale(domain=[0, duration], nice=False)


def _attention(explanation: Explanation, duration: float) -> Any:
    values = np.array(explanation.values)
    edges = np.linspace(0, duration, len(values) + 1).round(3).tolist()
    x = alt.X("low:Q", axis=None, scale=_seconds(duration))
    if values.ndim == 1:
        points = [
            {"series": "attention", "low": start, "y": y} for start, y in zip(edges, [*values.tolist(), values[-1]])
        ]
        area = plot(points, width=TIMELINE_WIDTH, height=70).mark_area(color=ORANGE, interpolate="step-after")
        return area.encode(x, alt.Y("y:Q", title="attention"))
    words = explanation.words or [str(number) for number in range(values.shape[1])]
    names = [f"{word} ({place})" if words.count(word) > 1 else word for place, word in enumerate(words, 1)]
    points = [
        {"series": name, "low": start, "high": end, "value": value}
        for name, row in zip(names, values.T.tolist())
        for start, end, value in zip(edges, edges[1:], row)
    ]
    colour = alt.Color(
        "value:Q", title="attention", scale=alt.Scale(scheme="viridis"), legend=alt.Legend(gradientLength=70)
    )
    cells = plot(points, width=TIMELINE_WIDTH, height=alt.Step(15)).mark_rect()
    return cells.encode(x, alt.X2("high:Q"), rows_axis(names[: values.shape[1]]), colour)

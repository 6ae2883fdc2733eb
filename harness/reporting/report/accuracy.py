"""Charts of the rows on one split: differences, recall against IoU, accuracy by length, and sample queries."""

import textwrap
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from ...evaluation.metrics import TIE
from ...files import digest
from ...readers.groups import in_ranges, moment_length
from ...records.rows import Row
from ...records.scores import Explanation, Prediction, Sample
from ...settings import Settings, short_settings
from ..charts.chart import BLUE, GREEN, ORANGE, Axis, Chart, HeatMap, Mark, Panel, Series, palette

FRACTION = "data.fraction"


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
    panels = []
    for metric in metrics:
        values = {row_name(row): row.difference[on.split].get(metric) for row in compared}
        series = [
            Series(name, Mark.POINTS, [value.mean], [name], on.colours[name], [(value.low, value.high)])
            for name, value in values.items()
            if value
        ]
        if series:
            across = Axis(f"Δ {metric}\n{on.described}", marks_zero=True)
            panels.append(Panel(across, Axis(categories=list(values)), series, height=40 + 32 * len(values)))
    ends = [end for panel in panels for series in panel.series for end in (series.ends or [])[0]]
    if all(end == 0 for end in ends):
        names = ", ".join(map(row_name, compared))
        return Section(
            "Differences", f"There are none on the {on.described}: {names} predicts just what {baseline} does."
        )
    caption = (
        f"Paired differences from {baseline} on the {on.described}, with 95% intervals. "
        "One that crosses zero shows no difference."
    )
    chart = Chart(f"differences-{on.split}", panels, min(len(panels), 3), legend=False, shares_y=True)
    return Section("Differences", caption, [chart])


def recall_curve(predictions: dict[str, list[Prediction]], on: OnSplit, note: str) -> Section:
    """`predictions` has the lines of all of each row's seeds."""
    thresholds = np.linspace(0.05, 0.95, 19).round(2)
    curves = {}
    for name, lines in predictions.items():
        curves[name] = (100 * (_overlaps(lines)[:, None] >= thresholds - TIE).mean(0)).tolist()
    series = _each_once(curves, Mark.LINE, thresholds.tolist(), on)
    panel = Panel(Axis("IoU threshold"), Axis(f"R1 (%), {on.described}"), series)
    caption = f"The share of queries whose top moment reaches each IoU, on the {on.described}, over all seeds. {note}"
    return Section("Recall against IoU threshold", caption, [Chart(f"recall-{on.split}", [panel])])


def by_length(predictions: dict[str, list[Prediction]], on: OnSplit, note: str) -> Section:
    groups: dict[str, set[float | None]] = {}  # The lengths in each.
    heights = {}
    for name, lines in predictions.items():
        lengths, overlaps = [moment_length(line.relevant_windows) for line in lines], _overlaps(lines)
        groups = groups or {group: {lengths[place] for place in own} for group, own in in_ranges(lengths).items()}
        heights[name] = [100 * float(overlaps[[each in own for each in lengths]].mean()) for own in groups.values()]
    names = list(groups)
    across = Axis("length of the true moment (s)", categories=names)
    panel = Panel(across, Axis(f"mIoU, {on.described}"), _each_once(heights, Mark.BARS, names, on))
    caption = f"Mean IoU of the top moment on the {on.described}, in groups of about equally many queries. {note}"
    return Section("Accuracy by moment length", caption, [Chart(f"lengths-{on.split}", [panel])])


def learning_curve(rows: list[Row], on: OnSplit, metrics: list[str], recipe: Settings) -> Section | None:
    """Of a grid over `data.fraction`. Cells that differ in nothing else are one line."""
    lines: dict[str, list[tuple[float, Row]]] = defaultdict(list)
    names: dict[str, str] = {}
    for row in (row for row in rows if on.split in row.figures):
        others = {key: value for key, value in row.settings.items() if key != FRACTION}
        cell = " ".join(word for word in row.cell.split() if not word.startswith("fraction="))
        name = names.setdefault(digest(others), cell if cell != row.cell else short_settings(others))
        lines[name or "recipe"].append((100 * (recipe | row.settings).get(FRACTION, 1), row))
    lines = {name: sorted(own, key=lambda point: point[0]) for name, own in lines.items()}
    if not any(own[0][0] < own[-1][0] for own in lines.values()):
        return None
    panels, colours = [], palette(lines)
    for metric in metrics:
        series = []
        for name, own in lines.items():
            points = [(share, row.figures[on.split][metric]) for share, row in own if metric in row.figures[on.split]]
            shares, means = [share for share, _ in points], [value.mean for _, value in points]
            ends = [(value.low, value.high) for _, value in points]
            series.append(Series(name, Mark.POINTS, shares, means, colours[name], ends, upright=True))
            series.append(Series(name, Mark.LINE, shares, means, colours[name]))
        panels.append(Panel(Axis("training videos (%)", log=True), Axis(f"{metric}, {on.described}"), series))
    caption = f"Scores on the {on.described} against the share of the training videos, with 95% intervals."
    return Section("Learning from more videos", caption, [Chart(f"fractions-{on.split}", panels, min(len(panels), 3))])


def _overlaps(lines: list[Prediction]) -> np.ndarray:
    return np.array([line.iou for line in lines], float)


def _each_once(values: dict[str, list[float]], mark: Mark, x: list, on: OnSplit) -> list[Series]:
    """Rows with the same values would hide one another, so they are one series under all their names."""
    names: dict[tuple[float, ...], list[str]] = defaultdict(list)
    for name, own in values.items():
        names[tuple(round(value, 9) for value in own)].append(name)
    return [Series(" = ".join(same), mark, x, values[same[0]], on.colours[same[0]]) for same in names.values()]


def timelines(samples: list[Sample], whose: str, on: OnSplit) -> Section:
    caption = (
        f"The best and the worst queries of {whose}, on the {on.described}. "
        "Below each is the model's attention, if it has any."
    )
    charts = [_timeline(sample, f"query-{on.split}-{number}", on) for number, sample in enumerate(samples, 1)]
    return Section("Sample queries", caption, charts)


def _timeline(sample: Sample, name: str, on: OnSplit) -> Chart:
    spans = [
        span_series("truth", sample.relevant_windows, GREEN),
        span_series("prediction", sample.pred_relevant_windows[:1], BLUE),
    ]
    title = f"IoU {sample.iou:.2f} · {sample.vid}, {on.described} · {textwrap.shorten(sample.query, 300)}"
    seconds = Axis("seconds", limits=(0, sample.duration))
    upper = Axis(limits=seconds.limits) if sample.explanation else seconds
    panels = [Panel(upper, Axis(categories=["truth", "prediction"]), spans, title, height=70)]
    if sample.explanation:
        panels.append(_attention(sample.explanation, seconds, sample.duration))
    return Chart(name, panels, legend=False, shares_x=True)


def span_series(name: str, windows: list[list[float]], colour: str, pale: bool = False) -> Series:
    ends = [(window[0], window[1]) for window in windows]
    return Series(name, Mark.SPANS, [start for start, _ in ends], [name] * len(ends), colour, ends, thin=pale)


def _attention(explanation: Explanation, seconds: Axis, duration: float) -> Panel:
    values = np.array(explanation.values)
    times = ((np.arange(len(values)) + 0.5) / len(values) * duration).tolist()
    if values.ndim == 1:
        curve = Series("attention", Mark.AREA, times, values.tolist(), ORANGE, thin=True)
        return Panel(seconds, Axis("attention"), [curve], height=100)
    words = explanation.words or [str(number) for number in range(values.shape[1])]
    heat = HeatMap("attention", times, words[: values.shape[1]], values.T.tolist()[: len(words)])
    return Panel(seconds, Axis(), height=max(100, 20 * len(heat.rows)), heat_map=heat)

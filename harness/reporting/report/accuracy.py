"""Charts of the rows on one split: differences, recall against IoU, accuracy by length, and sample queries."""

import textwrap
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from ...evaluation.metrics import TIE
from ...records.rows import Row
from ...records.scores import Explanation, Prediction, Sample
from ..charts.chart import BLUE, GREEN, ORANGE, Axis, Chart, HeatMap, Mark, Panel, Series

LENGTH_GROUPS = 5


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
    lengths = _lengths(next(iter(predictions.values())))
    edges = np.unique(np.quantile(lengths, np.linspace(0, 1, LENGTH_GROUPS + 1)[1:-1], method="nearest"))
    groups = np.digitize(lengths, edges, right=True)
    filled = np.unique(groups)
    names = [_range_name(lengths[groups == group]) for group in filled]
    heights = {}
    for name, lines in predictions.items():
        own, overlaps = np.digitize(_lengths(lines), edges, right=True), _overlaps(lines)
        heights[name] = [100 * float(overlaps[own == group].mean()) for group in filled]
    across = Axis("length of the true moment (s)", categories=names)
    panel = Panel(across, Axis(f"mIoU, {on.described}"), _each_once(heights, Mark.BARS, names, on))
    caption = f"Mean IoU of the top moment on the {on.described}, in groups of about equally many queries. {note}"
    return Section("Accuracy by moment length", caption, [Chart(f"lengths-{on.split}", [panel])])


def _overlaps(lines: list[Prediction]) -> np.ndarray:
    return np.array([line.iou for line in lines], float)


def _lengths(lines: list[Prediction]) -> np.ndarray:
    """Of each query's middle window, rounded as they are shown, so that noise in the last digits parts no group."""
    lengths = [max(np.median([end - start for start, end in line.relevant_windows]), 0) for line in lines]
    return np.array([round(length, 1 if length < 10 else 0) for length in lengths])


def _range_name(lengths: np.ndarray) -> str:
    shortest, longest = f"{lengths.min():g}", f"{lengths.max():g}"
    return shortest if shortest == longest else f"{shortest}–{longest}"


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
        _spans("truth", sample.relevant_windows, GREEN),
        _spans("prediction", sample.pred_relevant_windows[:1], BLUE),
    ]
    title = f"IoU {sample.iou:.2f} · {sample.vid}, {on.described} · {textwrap.shorten(sample.query, 100)}"
    seconds = Axis("seconds", limits=(0, sample.duration))
    upper = Axis(limits=seconds.limits) if sample.explanation else seconds
    panels = [Panel(upper, Axis(categories=["truth", "prediction"]), spans, title, height=60)]
    if sample.explanation:
        panels.append(_attention(sample.explanation, seconds, sample.duration))
    return Chart(name, panels, legend=False, shares_x=True)


def _spans(name: str, windows: list[list[float]], colour: str) -> Series:
    ends = [(window[0], window[1]) for window in windows]
    return Series(name, Mark.SPANS, [start for start, _ in ends], [name] * len(ends), colour, ends)


def _attention(explanation: Explanation, seconds: Axis, duration: float) -> Panel:
    values = np.array(explanation.values)
    times = ((np.arange(len(values)) + 0.5) / len(values) * duration).tolist()
    if values.ndim == 1:
        curve = Series("attention", Mark.AREA, times, values.tolist(), ORANGE, thin=True)
        return Panel(seconds, Axis("attention"), [curve], height=100)
    words = explanation.words or [str(number) for number in range(values.shape[1])]
    heat = HeatMap("attention", times, words[: values.shape[1]], values.T.tolist()[: len(words)])
    return Panel(seconds, Axis(), height=max(100, 20 * len(heat.rows)), heat_map=heat)

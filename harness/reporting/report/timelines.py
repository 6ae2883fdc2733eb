"""Sample queries: the truth, the prediction, and what the model attended to."""

import textwrap

import numpy as np

from ...records.scores import Explanation, Sample
from ..charts.model import BLUE, GREEN, ORANGE, Axis, Chart, HeatMap, Mark, Panel, Series
from .accuracy import OnSplit
from .section import Section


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

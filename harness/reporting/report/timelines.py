"""Sample queries: the truth, the prediction, and what the model attended to."""

import textwrap

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from ...records.scores import Sample
from .charts import BLUE, GREEN, ORANGE, Section, label, styled


def timelines(samples: list[Sample], whose: str) -> Section:
    caption = f"The best and the worst queries of {whose}. Below each is the model's attention, if it has any."
    return Section("Sample queries", caption, [timeline(sample) for sample in samples])


def timeline(sample: Sample) -> go.Figure:
    values = np.array(sample.explanation.values) if sample.explanation else None
    lower = 0 if values is None else 90 if values.ndim == 1 else 14 * values.shape[1] + 20
    figure = make_subplots(
        1 + bool(lower), shared_xaxes=True, row_heights=[70, lower][: 1 + bool(lower)], vertical_spacing=0.04
    )
    shown = (("prediction", sample.pred_relevant_windows[:1], BLUE), ("truth", sample.relevant_windows, GREEN))
    for name, windows, colour in shown:
        starts, lengths = [w[0] for w in windows], [w[1] - w[0] for w in windows]
        figure.add_bar(
            base=starts,
            x=lengths,
            y=[name] * len(windows),
            orientation="h",
            marker_color=colour,
            name=name,
            row=1,
            col=1,
        )
    if values is not None:
        times = (np.arange(len(values)) + 0.5) / len(values) * sample.duration
        if values.ndim == 1:
            figure.add_scatter(
                x=times, y=values, line={"color": ORANGE}, fill="tozeroy", name="attention", row=2, col=1
            )
        else:
            rows = list(range(values.shape[1]))
            words = [
                label(word) for word in (sample.explanation.words if sample.explanation else None) or map(str, rows)
            ]
            figure.add_heatmap(x=times, y=rows, z=values.T, colorscale="Viridis", showscale=False, row=2, col=1)
            figure.update_yaxes(tickvals=rows, ticktext=words, autorange="reversed", automargin=True, row=2)
    title = f"IoU {sample.iou:.2f} · {sample.vid} · {textwrap.shorten(sample.query, 120)}"
    figure.update_layout(title={"text": label(title), "font": {"size": 13}}, showlegend=False, barmode="overlay")
    figure.update_xaxes(range=[0, sample.duration], ticksuffix=" s")
    return styled(figure, height=160 + lower)

"""Charts of the rows: differences, recall against IoU, and accuracy by moment length."""

import numpy as np
import plotly.graph_objects as go

from ...evaluation.metrics import TIE
from ...records.rows import Row
from ...records.scores import Prediction
from .charts import BLUE, GREY, Section, label, styled

Predictions = dict[str, list[Prediction]]  # By row: the lines of all its seeds.


def differences(rows: list[Row], split: str, metrics: list[str], baseline: str) -> Section:
    compared, figures = [row for row in rows if split in row.difference], []
    for metric in (metric for metric in metrics if metric in compared[0].difference[split]):
        values = [row.difference[split][metric] for row in compared]
        above = [0 if value.high is None else value.high - value.mean for value in values]
        below = [0 if value.low is None else value.mean - value.low for value in values]
        figure = go.Figure(
            go.Scatter(
                x=[value.mean for value in values],
                y=[label(row.cell or "winner") for row in compared],
                error_x={"array": above, "arrayminus": below},
                mode="markers",
                marker={"color": BLUE, "size": 10},
            )
        )
        figure.add_vline(0, line={"color": GREY}).update_yaxes(type="category", autorange="reversed", automargin=True)
        figures.append(styled(figure.update_xaxes(rangemode="tozero"), f"Δ {metric}", height=120 + 32 * len(compared)))
    caption = f"Paired differences from {baseline}, with 95% intervals. One that crosses zero shows no difference."
    return Section("Differences", caption, figures)


def recall_curve(predictions: Predictions) -> Section:
    thresholds, figure = np.linspace(0.05, 0.95, 19).round(2), go.Figure()
    for name, lines in predictions.items():
        overlap = np.array([line.iou for line in lines], float)
        figure.add_scatter(x=thresholds, y=100 * (overlap[:, None] >= thresholds - TIE).mean(0), name=label(name))
    caption = "The share of queries whose top moment reaches each IoU, over all seeds."
    return Section("Recall against IoU threshold", caption, [styled(figure, "IoU threshold", "R1 (%)")])


def by_length(predictions: Predictions) -> Section:
    def lengths(lines: list[Prediction]) -> np.ndarray:
        return np.array([line.relevant_windows[0][1] - line.relevant_windows[0][0] for line in lines])

    edges = np.unique(np.quantile(lengths(next(iter(predictions.values()))), np.linspace(0, 1, 6), method="nearest"))
    edges = edges if len(edges) > 1 else np.repeat(edges, 2)
    figure = go.Figure()
    for name, lines in predictions.items():
        group, overlap = np.digitize(lengths(lines), edges[1:-1]), np.array([line.iou for line in lines], float)
        filled = np.unique(group)
        names = [f"{edges[n]:.3g} to {edges[n + 1]:.3g} s" for n in filled]
        figure.add_bar(x=names, y=[100 * overlap[group == n].mean() for n in filled], name=label(name))
    caption = "Mean IoU of the top moment, in groups of about equally many queries."
    return Section("Accuracy by moment length", caption, [styled(figure, "length of the true moment", "mIoU")])

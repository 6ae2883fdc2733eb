"""What the report's charts share: a section of the page, a look, and text that stays text."""

import html
from dataclasses import dataclass

import plotly.graph_objects as go

BLUE, ORANGE, GREEN, GREY, RED = "#2563eb", "#ea580c", "#16a34a", "#9ca3af", "#dc2626"


@dataclass(frozen=True)
class Section:
    title: str
    caption: str
    figures: list[go.Figure]


def label(text: str) -> str:
    """Plotly reads tags in its labels."""
    return html.escape(text, quote=False)


def styled(figure: go.Figure, x: str = "", y: str = "", height: int = 360) -> go.Figure:
    figure.update_layout(template="plotly_white", height=height, margin={"l": 60, "r": 20, "t": 40, "b": 50})
    if x:
        figure.update_xaxes(title_text=x)
    if y:
        figure.update_yaxes(title_text=y, automargin=True)
    return figure

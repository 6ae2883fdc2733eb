"""A part of the report."""

from dataclasses import dataclass, field

from ..charts.model import Chart


@dataclass(frozen=True)
class Section:
    title: str
    caption: str
    charts: list[Chart] = field(default_factory=list)

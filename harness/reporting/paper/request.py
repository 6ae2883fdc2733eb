"""What the user chooses about a paper's table."""

from dataclasses import dataclass, field
from enum import StrEnum


class Spread(StrEnum):
    """What stands beside a mean."""

    INTERVAL = "interval"  # Its 95% interval.
    PM = "pm"  # ± the longer side of that interval.
    STD = "std"  # ± the standard deviation over seeds.
    NONE = "none"


class Width(StrEnum):
    PAGE = "page"
    COLUMN = "column"  # Of a page with two.


@dataclass(frozen=True)
class TableRequest:
    """Rows, metrics and data sets are each written as NAME, or as LABEL=NAME to show them under another."""

    rows: list[str]  # Those with one label share a line.
    metrics: list[str] = field(default_factory=list)
    datasets: list[str] = field(default_factory=list)
    split: str | None = None
    spread: Spread = Spread.INTERVAL
    width: Width = Width.PAGE
    caption: str = ""  # It comes before what we say of seeds and budget.
    label: str = ""  # For LaTeX's \ref.

"""The options of the commands that show results: `leaderboard`, `compare`, `table` and the like."""

from enum import StrEnum
from pathlib import Path

from .base import InResults, NameOrPath, Options, Paths, Words, argument, option


class Spread(StrEnum):
    """What stands beside a mean."""

    INTERVAL = "interval"  # Its 95% interval.
    PM = "pm"  # ± the longer side of that interval.
    STD = "std"  # ± the standard deviation over seeds.
    NONE = "none"


class Width(StrEnum):
    PAGE = "page"
    COLUMN = "column"  # Of a page with two.


class OfSweep(InResults):
    name: str = argument("NAME", "A sweep in the results folder.")


class WhichSplit(InResults):
    split: str | None = option(None, "Default: the test split if the rows were tested, and else validation.")


class ByGroup(Options):
    by: NameOrPath | None = option(
        None, "Also score each group: by length, position, a field of the labels, or a CSV file.", metavar="FIELD"
    )


class Including(Options):
    include: Paths = option([], "Files that the model opens, to be taken although they look private.", metavar="FILE")


class WinnerOptions(OfSweep):
    trial: int | None = option(None, "This trial in place of the winner, such as another one on the front.", ge=0)
    output: Path | None = option(None, "Write the spec to this file.")


class EffectsOptions(WhichSplit):
    name: str = argument("GRID", "A finished grid.")
    metrics: Words = option([], "Only these metrics. Default: the objective's in a table, and else all.", "--metric")


class LeaderboardOptions(InResults):
    dataset: str | None = option(None, "Only this data set's boards.")
    metric: Words = option([], "Only these metrics. The first ranks the rows.")
    name: str | None = option(None, "Only this sweep's rows. A grid's have their paired differences.")


class CompareOptions(ByGroup, WhichSplit):
    first: str = argument("A", "A row, as `leaderboard` names it.")
    second: str = argument("B", "Another row of the same board.")
    dataset: str | None = option(None, "Which board is meant, if both rows are on several.")
    metrics: Words = option([], "Only these metrics.", "--metric")
    queries: Path | None = option(None, "Write every query's IoUs to this CSV file.", metavar="FILE")
    chart: Path | None = option(None, "Draw both rows' recall against IoU in this .pdf, .png or .svg.", metavar="FILE")
    data: Path | None = option(None, "For groups by a field of the labels: the data set's folder, if it has moved.")


class OfRows(WhichSplit):
    """Rows, metrics and data sets are each written as NAME, or as LABEL=NAME to show them under another."""

    rows: Words = argument(
        "[LABEL=]ROW", "Rows on several data sets with one label share a line. A grid gives all its cells."
    )
    metrics: Words = option([], "Each is a column for each data set.", "--metric", metavar="[LABEL=]METRIC")
    datasets: Words = option([], "These name and order the data sets.", "--dataset", metavar="[LABEL=]DATASET")


class TableOptions(OfRows):
    spread: Spread = option(Spread.INTERVAL, "The 95% interval, ± its longer side, or ± the seeds' deviation.")
    width: Width = option(Width.PAGE, "The room that the table must fit.")
    caption: str = option("", "Your own words, before those on seeds and budget.")
    label: str = option("", "For LaTeX's \\ref.")
    output: Path | None = option(
        None, "Also write it in every format, with a figure and a compiled page.", metavar="DIR"
    )


class BundleOptions(OfRows, Including):
    output: Path = option(..., "A new or empty folder.", metavar="DIR")
    weights: bool = option(False, "Include the rows' trained weights.")

"""A paper's table as plain text, as records, and as a chart."""

import math

from ..charts.model import Axis, Chart, Mark, Panel, Series, palette
from ..rows import Json, OurRow
from ..tables import MISSING, Table
from .caption import caption, line_name
from .contents import Cell, PaperTable
from .style import Spread, Width

PANELS_PER_ROW = {Width.PAGE: 4, Width.COLUMN: 2}


def spread_text(cell: Cell, spread: Spread) -> str:
    """What follows the mean. It is empty for a figure that has no such spread."""
    mean, low, high = cell.figure.mean, cell.figure.low, cell.figure.high
    if spread is Spread.STD:
        return "" if cell.deviation is None else f"±{cell.deviation:.1f}"
    if spread is Spread.NONE or low is None or high is None:
        return ""
    return f"±{max(mean - low, high - mean):.1f}" if spread is Spread.PM else f"[{low:.1f}, {high:.1f}]"


def text_columns(table: PaperTable) -> dict[str, list[str]]:
    """By header: the lines' names, and their supervision if that differs."""
    columns = {"Model": [line_name(table, line) for line in table.lines]}
    if table.mixes_supervision:
        columns["Labels"] = [table.supervision(line) for line in table.lines]
    return columns


def as_text(table: PaperTable) -> Table:
    leading, spread = text_columns(table), table.request.spread
    rows, bold = [list(cells) for cells in zip(*leading.values())], set()
    for column in table.columns:
        for number, line in enumerate(table.lines):
            cell = column.cells.get(line)
            if cell and cell.is_best:
                bold.add((number, len(rows[number])))
            rows[number].append(f"{cell.figure.mean:.1f} {spread_text(cell, spread)}".strip() if cell else MISSING)
    headings = list(dict.fromkeys(column.heading for column in table.columns))
    header = [f"{column.heading} {column.label}" if len(headings) > 1 else column.label for column in table.columns]
    return Table(
        " | ".join(headings), [*leading, *header], rows, [caption(table, spread)], len(leading), frozenset(bold)
    )


def as_records(table: PaperTable) -> list[Json]:
    """One for each figure, unrounded."""
    records = []
    for line in table.lines:
        for column in table.columns:
            if cell := column.cells.get(line):
                listed = column.group.rows[line]
                about = listed.as_json()
                place = {"model": line, "dataset": column.group.title, "split": column.split, "metric": column.metric}
                record = place | cell.figure.model_dump() | {"best": cell.is_best, "row": listed.name}
                if table.request.spread is Spread.STD:
                    record["std"] = cell.deviation
                kept = ["supervision", "seeds", "trials"] if isinstance(listed, OurRow) else ["supervision"]
                records.append(record | {key: about[key] for key in ("role", *kept)})
    return records


def as_chart(table: PaperTable) -> Chart:
    """A panel for each column, with each line's mean and 95% interval."""
    names = {line: line_name(table, line) for line in table.lines}
    colours, panels = palette(table.lines), []
    for column in table.columns:
        series = []
        for line, cell in column.cells.items():
            ends = [(cell.figure.low, cell.figure.high)]
            series.append(Series(names[line], Mark.POINTS, [cell.figure.mean], [names[line]], colours[line], ends))
        across = Axis(f"{column.label} (%)\n{column.group.data.described([column.split])}")
        down = Axis(categories=list(names.values()))
        panels.append(Panel(across, down, series, column.group.title, height=40 + 28 * len(names)))
    rows = math.ceil(len(panels) / PANELS_PER_ROW[table.request.width])
    return Chart("figure", panels, math.ceil(len(panels) / rows), legend=False, shares_y=True)

"""A table of text, and its forms for a terminal, Markdown, LaTeX and CSV. Text stays text in each."""

import csv
import io
import re
from dataclasses import dataclass, field
from typing import Any

import rich.box
import rich.table
from rich.console import Console, JustifyMethod
from rich.text import Text

from ..records.rows import Figure

MISSING = "–"


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    text_columns: int = 1  # The first few are aligned left, the figures right.
    bold: frozenset[tuple[int, int]] = frozenset()  # Cells, by row and column.


def figure(value: Figure | None, signed: bool = False) -> str:
    """A mean with its interval; a published figure, which has none, keeps its two decimals."""
    sign = "+" if signed else ""
    if value is None:
        return MISSING
    if value.low is None:
        return f"{value.mean:{sign}.2f}"
    return f"{value.mean:{sign}.1f} [{value.low:{sign}.1f}, {value.high:{sign}.1f}]"


def one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def print_table(table: Table) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 1000
    console.print(Text(one_line(table.title), style="bold"))
    for part, columns in enumerate(column_groups(table, console.width)):
        grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
        for index in columns:
            side: JustifyMethod = "left" if index < table.text_columns else "right"
            grid.add_column(Text(one_line(table.header[index])), justify=side, overflow="fold")
        for number, row in enumerate(table.rows):
            styles = {index: "bold" if (number, index) in table.bold else "" for index in columns}
            grid.add_row(*(Text(one_line(row[index]), style) for index, style in styles.items()))
        if part:
            console.line()
        console.print(grid)
    console.print(Text("".join(f"{one_line(note)}\n" for note in table.notes), style="dim"))


def column_groups(table: Table, width: int) -> list[list[int]]:
    """A table wider than the terminal goes in several, each led by the first column."""
    widths = [max(map(len, column)) + 3 for column in zip(table.header, *table.rows)]
    groups = [[0]]
    for index in range(1, len(widths)):
        if len(groups[-1]) > 1 and sum(widths[column] for column in (*groups[-1], index)) > width + 3:
            groups.append([0])
        groups[-1].append(index)
    return groups


_MARKDOWN_MARKS = re.compile(
    r"""
    [\\`*<>|&~\#$!]
    | (?<![^\W_])_ | _(?![^\W_])  # An underscore, except inside a word.
    | \](?=\s*[(\[:])             # A bracket that would end a link's text. MLflow allows a space after it.
    """,
    re.VERBOSE,
)


def markdown_text(text: str) -> str:
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", one_line(text))


def markdown(table: Table) -> str:
    rule = ["---" if index < table.text_columns else "---:" for index in range(len(table.header))]
    rows = [[markdown_text(cell) for cell in row] for row in table.rows]
    for row, column in table.bold:
        rows[row][column] = f"**{rows[row][column]}**"
    header = [markdown_text(name) for name in table.header]
    lines = "".join(f"| {' | '.join(cells)} |\n" for cells in (header, rule, *rows))
    notes = "".join(f"\n- {markdown_text(note)}" for note in table.notes)
    return f"**{markdown_text(table.title)}**\n\n{lines}{notes}\n"


def preformatted(table: Table) -> str:
    """Markdown for MLflow, which sets real tables with no space between their columns."""
    rows = [[one_line(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["    " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in rows]
    return "\n\n".join([markdown_text(table.title), "\n".join(lines), *map(markdown_text, table.notes)])


def csv_text(records: list[dict[str, Any]]) -> str:
    def inert(value: Any) -> Any:
        """A spreadsheet runs a cell that starts like a formula, unless a quote comes first."""
        return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value) else value

    text = io.StringIO()
    writer = csv.DictWriter(text, list({key: None for record in records for key in record}), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: inert(value) for key, value in record.items()} for record in records)
    return text.getvalue()

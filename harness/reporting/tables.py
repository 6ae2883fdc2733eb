"""A table of text, and its forms for a terminal, Markdown, LaTeX and CSV. Text stays text in each."""

import csv
import io
import re
import unicodedata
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


def figure(value: Figure | None, signed: bool = False) -> str:
    """A mean with its interval; a published figure, which has none, keeps its two decimals."""
    sign = "+" if signed else ""
    if value is None:
        return MISSING
    if value.low is None:
        return f"{value.mean:{sign}.2f}"
    return f"{value.mean:{sign}.1f} [{value.low:{sign}.1f}, {value.high:{sign}.1f}]"


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def print_table(table: Table) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 1000
    console.print(Text(_one_line(table.title), style="bold"))
    for part, columns in enumerate(column_groups(table, console.width)):
        grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
        for index in columns:
            side: JustifyMethod = "left" if index < table.text_columns else "right"
            grid.add_column(Text(_one_line(table.header[index])), justify=side, overflow="fold")
        for row in table.rows:
            grid.add_row(*(Text(_one_line(row[index])) for index in columns))
        console.line(1 if part else 0)
        console.print(grid)
    console.print(Text("".join(f"{_one_line(note)}\n" for note in table.notes), style="dim"))


def column_groups(table: Table, width: int) -> list[list[int]]:
    """A table wider than the terminal goes in several, each led by the first column."""
    widths = [max(map(len, column)) + 3 for column in zip(table.header, *table.rows)]
    groups = [[0]]
    for index in range(1, len(widths)):
        if len(groups[-1]) > 1 and sum(widths[column] for column in (*groups[-1], index)) > width + 3:
            groups.append([0])
        groups[-1].append(index)
    return groups


def markdown_text(text: str) -> str:
    # An underscore inside a word, and brackets that no ( or [ follows, mean nothing in Markdown.
    return re.sub(r"[\\`*<>|&~#$!]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])", r"\\\g<0>", _one_line(text))


def markdown(table: Table) -> str:
    def line(cells: list[str]) -> str:
        return f"| {' | '.join(cells)} |"

    rule = ["---" if index < table.text_columns else "---:" for index in range(len(table.header))]
    lines = [line([markdown_text(cell) for cell in row]) for row in (table.header, *table.rows)]
    notes = "".join(f"\n- {markdown_text(note)}" for note in table.notes)
    return f"**{markdown_text(table.title)}**\n\n" + "\n".join([lines[0], line(rule), *lines[1:]]) + f"\n{notes}\n"


def preformatted(table: Table) -> str:
    """Markdown for MLflow, which sets real tables with no space between their columns."""
    rows = [[_one_line(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["    " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in rows]
    return "\n\n".join([markdown_text(table.title), "\n".join(lines), *map(markdown_text, table.notes)])


_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}", "`": "{`}", "-": "{-}",
    "–": "--", "Δ": r"$\Delta$", "σ": r"$\sigma$", "θ": r"$\theta$", "×": r"$\times$", "ß": r"\ss{}",
    "\u0300": "\\`", "\u0301": "\\'", "\u0302": "\\^", "\u0303": "\\~", "\u0308": '\\"', "\u0327": "\\c",
}  # fmt: skip


def latex_text(text: str) -> str:
    """ASCII that pdfLaTeX sets with no package. A character that it has no glyph for shows as its code."""
    pieces: list[str] = []
    for character in unicodedata.normalize("NFD", _one_line(text)):
        if unicodedata.combining(character) and character in _LATEX and pieces and pieces[-1].isalpha():
            pieces[-1] = f"{_LATEX[character]}{{{pieces[-1]}}}"
        else:
            pieces.append(_LATEX.get(character, character if character.isascii() else f"(U+{ord(character):04X})"))
    return re.sub(r"(?<!\{-\})\{-\}(?!\{-\})", "-", "".join(pieces))  # Only a run of hyphens makes a dash.


def latex(table: Table) -> str:
    """Needs only booktabs."""
    header, *rows = (" & ".join(map(latex_text, row)) + r" \\" for row in (table.header, *table.rows))
    columns = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    caption = " ".join(map(latex_text, [f"{table.title}.", *table.notes]))
    return "\n".join(
        [
            r"\begin{table*}",
            r"\centering\scriptsize\setlength{\tabcolsep}{3pt}",
            rf"\caption{{{caption}}}",
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}",
            "\\end{table*}\n",
        ]
    )


def csv_text(records: list[dict[str, Any]]) -> str:
    def inert(value: Any) -> Any:
        """A spreadsheet runs a cell that starts like a formula, unless a quote comes first."""
        return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value) else value

    text = io.StringIO()
    writer = csv.DictWriter(text, list({key: None for record in records for key in record}), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: inert(value) for key, value in record.items()} for record in records)
    return text.getvalue()

"""A table of text, and its forms for a terminal, Markdown, CSV and LaTeX. Text stays text in each.

The LaTeX needs only booktabs, and with graphicx a wide table shrinks to fit.
"""

import csv
import io
import math
import os
import re
import unicodedata
from dataclasses import dataclass, field, replace
from typing import Any

import rich.box
import rich.table
from rich.console import Console, JustifyMethod
from rich.text import Text

from ..records.rows import Figure

MISSING = "–"
WIDTH = 100  # Of a table that does not go to a terminal.
WRAPPED = 36  # A longer text, such as a sentence, may be wrapped to this.


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    text_columns: int = 1  # The first few columns are aligned left, and the figures right.
    bold: frozenset[tuple[int, int]] = frozenset()  # Cells, by row and column.
    attached: frozenset[int] = frozenset()  # Columns that make sense only beside the one before them.
    leading: int = 1  # The columns that name a line. They are repeated if the table comes in parts.


def figure(value: Figure | None, signed: bool = False) -> str:
    """A mean with its interval; a published figure, which has none, keeps its two decimals."""
    sign = "+" if signed else ""
    if value is None:
        return MISSING
    if value.low is None:
        return f"{value.mean:{sign}.2f}"
    form = f"{sign}.{value.decimals}f"
    return f"{value.mean:{form}} [{value.low:{form}}, {value.high:{form}}]"


def one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def print_table(table: Table, as_message: bool = False) -> None:
    """A message goes to standard error."""
    console = Console(stderr=as_message, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = int(os.environ.get("COLUMNS") or WIDTH)
    console.print(Text(one_line(table.title), style="bold"), soft_wrap=True)
    for part, columns in enumerate(column_groups(table, console.width)):
        grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, padding=(0, 1, 0, 0), pad_edge=False, show_edge=False)
        for index in columns:
            side: JustifyMethod = "left" if index < table.text_columns else "right"
            wraps = 0 < index < table.text_columns and _widths(table)[index] > WRAPPED
            grid.add_column(
                Text(one_line(table.header[index])), justify=side, overflow="fold", no_wrap=bool(index) and not wraps
            )
        for number, row in enumerate(table.rows):
            styles = {index: "bold" if (number, index) in table.bold else "" for index in columns}
            grid.add_row(*(Text(one_line(row[index]), style) for index, style in styles.items()))
        if part:
            console.line()
        console.print(grid)
    console.print(Text("".join(f"{one_line(note)}\n" for note in table.notes), style="dim"), soft_wrap=True)


def _widths(table: Table) -> list[int]:
    return [max(map(len, column)) for column in zip(table.header, *table.rows)]


def column_groups(table: Table, width: float) -> list[list[int]]:
    """A table that is too wide goes in several parts, each with its leading columns."""
    widths = [min(own, WRAPPED) if 0 < n < table.text_columns else own for n, own in enumerate(_widths(table))]
    units: list[list[int]] = []
    for index in range(table.leading, len(widths)):
        units += [[]] if index not in table.attached else []
        units[-1].append(index)
    groups = [list(range(table.leading))]
    for unit in units:
        if groups[-1][table.leading :] and sum(widths[column] + 2 for column in (*groups[-1], *unit)) > width + 2:
            groups.append(list(range(table.leading)))
        groups[-1] += unit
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


def preformatted(table: Table, longest: float = math.inf) -> str:
    """Markdown for MLflow, which sets real tables with no space between their columns.

    Columns that would make a line longer than `longest` go into further blocks, each with the first column again.
    """
    widths, texts = _widths(table), []
    for columns in column_groups(replace(table, attached=frozenset()), longest):
        lines = ("  ".join(one_line(row[n]).ljust(widths[n]) for n in columns) for row in (table.header, *table.rows))
        texts.append("\n".join(f"    {line.rstrip()}" for line in lines))
    return "\n\n".join([markdown_text(table.title), *texts, *map(markdown_text, table.notes)])


def csv_text(records: list[dict[str, Any]]) -> str:
    def inert(value: Any) -> Any:
        """A spreadsheet runs a cell that starts like a formula, unless a quote comes first."""
        return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value) else value

    text = io.StringIO()
    writer = csv.DictWriter(text, list({key: None for record in records for key in record}), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: inert(value) for key, value in record.items()} for record in records)
    return text.getvalue()


def _greek_command(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return name.capitalize() if letter.isupper() else name.lower()


_GREEK = {letter: _greek_command(letter) for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"}
_MATHS = _GREEK | {"×": "times", "±": "pm", "≥": "geq", "≤": "leq", "→": "rightarrow", "†": "dagger", "‡": "ddagger"}
_MATHS["✓"] = "surd"
_ACCENTS = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0308": '"', "\u0327": "c"}
_NAMED = {
    "\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "<": "textless", ">": "textgreater",
    "|": "textbar", "ß": "ss",
}  # fmt: skip
_REPLACED = (
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*`-"}
    | {character: f"\\{name}{{}}" for character, name in _NAMED.items()}
    | {character: f"$\\{name}$" for character, name in _MATHS.items()}
    | {"–": "--", "—": "---", "’": "'"}
)


def latex_text(text: str) -> str:
    """Return ASCII that pdfLaTeX sets with no package. A character that it has no glyph for shows as its code.

    pylatexenc would leave | [ * and -- as they are, and write commands that need further font encodings.
    """
    pieces: list[str] = []
    for character in unicodedata.normalize("NFD", one_line(text)):
        if character in _ACCENTS and pieces and pieces[-1].isalpha():
            pieces[-1] = f"\\{_ACCENTS[character]}{{{pieces[-1]}}}"
        elif character in _REPLACED:
            pieces.append(_REPLACED[character])
        else:
            pieces.append(character if character.isascii() else f"(U+{ord(character):04X})")
    # Only a run of hyphens makes a dash, so a single one needs no braces.
    return re.sub(r"(?<!\{-\})\{-\}(?!\{-\})", "-", "".join(pieces))


def table_row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def fitted_tabular(alignments: str, lines: list[str]) -> list[str]:
    """It is set in a box first, and scaled down only if that is wider than the text."""
    return [
        rf"\sbox0{{\begin{{tabular}}{{{alignments}}}",
        r"\toprule",
        *lines,
        r"\bottomrule",
        r"\end{tabular}}",
        r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi",
        r"\usebox0",
    ]


def latex(table: Table) -> str:
    header, *rows = (table_row([latex_text(cell) for cell in row]) for row in (table.header, *table.rows))
    alignments = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    caption = " ".join(map(latex_text, [f"{table.title}.", *table.notes]))
    lines = [
        r"\begin{table*}",
        r"\centering\scriptsize\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{caption}}}",
        *fitted_tabular(alignments, [header, r"\midrule", *rows]),
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"

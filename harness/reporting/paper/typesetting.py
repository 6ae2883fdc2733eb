"""A paper's table as LaTeX, laid out to fit its width."""

from itertools import groupby

from ..latex import fitted_tabular, latex_text, table_row
from .caption import IMPORTED_MARK, PUBLISHED_MARK, caption
from .contents import Column, PaperTable
from .forms import spread_text, text_columns
from .style import Spread, Width

# In points. A table may be a little wider than its room, since it is then scaled down.
ROOM = {Width.PAGE: 400.0, Width.COLUMN: 235.0}
LEAST_SCALE = 0.85
LETTER, SMALL_LETTER, PADDING = 4.8, 3.5, 8.0


def table_latex(table: PaperTable) -> str:
    """Spreads go under their means if the table is too wide. If it still is, its parts go one below another."""
    request = table.request
    room = ROOM[request.width] / LEAST_SCALE
    stacked = _points(table, table.columns, stacked=False) > room
    environment = "table*" if request.width is Width.PAGE else "table"
    lines = [rf"\begin{{{environment}}}[t]", r"\centering", rf"\caption{{{_marked(caption(table, request.spread))}}}"]
    if request.label:
        lines.append(rf"\label{{{request.label}}}")
    lines.append(r"\small\setlength{\tabcolsep}{4pt}")
    for part in _parts(table, room, stacked):
        lines += [r"\par\medskip", *_tabular(table, part, stacked)]
    return "\n".join([*lines, rf"\end{{{environment}}}"]) + "\n"


def figure_latex(table: PaperTable, file: str) -> str:
    environment = "figure*" if table.request.width is Width.PAGE else "figure"
    lines = [
        rf"\begin{{{environment}}}[t]",
        r"\centering",
        rf"\includegraphics[width=\linewidth]{{{file}}}",
        rf"\caption{{{_marked(caption(table, Spread.INTERVAL, best_in_bold=False))}}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def _marked(text: str) -> str:
    """With our marks raised."""
    text = latex_text(text)
    for mark in (PUBLISHED_MARK, IMPORTED_MARK):
        text = text.replace(latex_text(mark), f"$^{latex_text(mark).strip('$')}$")
    return text


def _by_heading(columns: list[Column]) -> list[list[Column]]:
    return [list(own) for _, own in groupby(columns, key=lambda column: column.heading)]


def _points(table: PaperTable, columns: list[Column], stacked: bool) -> float:
    """About how wide a table of these columns is."""

    def width_of(column: Column) -> float:
        mean = LETTER * len("00.0")
        spread = SMALL_LETTER * max(len(spread_text(cell, table.request.spread)) for cell in column.cells.values())
        return PADDING + max(LETTER * len(column.label), max(mean, spread) if stacked else mean + spread)

    total = sum(PADDING + LETTER * max(map(len, [header, *cells])) for header, cells in text_columns(table).items())
    for own in _by_heading(columns):
        total += max(sum(map(width_of, own)), PADDING + LETTER * len(own[0].heading))
    return total


def _parts(table: PaperTable, room: float, stacked: bool) -> list[list[Column]]:
    """A data set's columns stay together, unless they alone are too wide."""
    parts: list[list[Column]] = [[]]
    for own in _by_heading(table.columns):
        pieces = [own] if _points(table, own, stacked) <= room else [[column] for column in own]
        for piece in pieces:
            if parts[-1] and _points(table, parts[-1] + piece, stacked) > room:
                parts.append([])
            parts[-1] += piece
    return parts


def _tabular(table: PaperTable, columns: list[Column], stacked: bool) -> list[str]:
    leading = text_columns(table)
    blanks = [""] * len(leading)
    headings, rules, first = [], [], len(leading) + 1
    for own in _by_heading(columns):
        headings.append(rf"\multicolumn{{{len(own)}}}{{c}}{{{latex_text(own[0].heading)}}}")
        rules.append(rf"\cmidrule(lr){{{first}-{first + len(own) - 1}}}")
        first += len(own)
    header = [latex_text(text) for text in leading]
    header += [rf"\multicolumn{{1}}{{c}}{{{latex_text(column.label)}}}" for column in columns]
    lines = [table_row(blanks + headings), "".join(rules), table_row(header), r"\midrule"]
    for line, texts in zip(table.lines, zip(*leading.values())):
        names = [_marked(text) for text in texts]
        means, spreads = zip(*(_cell(column, line, table.request.spread) for column in columns))
        if stacked and any(spreads):
            lines += [table_row([*names, *means]) + "[-2pt]", table_row([*blanks, *spreads]) + "[2pt]"]
        else:
            cells = [rf"{mean}\,{spread}" if spread else mean for mean, spread in zip(means, spreads)]
            lines.append(table_row(names + cells))
    is_centred = stacked or table.request.spread is Spread.NONE
    return fitted_tabular("l" * len(leading) + ("c" if is_centred else "l") * len(columns), lines)


def _cell(column: Column, line: str, spread: Spread) -> tuple[str, str]:
    """The mean and its spread."""
    if (cell := column.cells.get(line)) is None:
        return "--", ""
    mean, beside = f"{cell.figure.mean:.1f}", spread_text(cell, spread).replace("±", r"$\pm$")
    lacking_digits = max(len(f"{other.figure.mean:.1f}") for other in column.cells.values()) - len(mean)
    if cell.is_best:
        mean = rf"\textbf{{{mean}}}"
    return r"\phantom{0}" * lacking_digits + mean, rf"{{\scriptsize {beside}}}" if beside else ""

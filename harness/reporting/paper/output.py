"""A paper's table as plain text, records, a chart and LaTeX that fits its width, and a folder with all of them."""

import math
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from itertools import combinations, groupby
from pathlib import Path

import altair as alt

from ...console import say
from ...files import write_text
from ...options.tables import Spread, Width
from ...records.results import Result
from ...settings import VARIANT, value_text
from ..charts import PAPER_FONT, Chart, by_series, intervals, palette, rows_axis
from ..effects import GridScores
from ..report.factors import against_value, heat_map, numeric_factors
from ..rows import Json, OurRow
from ..tables import MISSING, Table, csv_text, fitted_tabular, latex_text, markdown, table_row
from ..traits import FEATURES, TRAINING
from .caption import IMPORTED_MARK, PUBLISHED_MARK, caption, line_name
from .contents import Cell, Column, PaperTable

MOST_SETTINGS = 6  # If variants differ in more, their names stand for those.
PANELS_PER_ROW = {Width.PAGE: 4, Width.COLUMN: 2}

# In points. A table may be a little wider than its room, since it is then scaled down.
ROOM = {Width.PAGE: 400.0, Width.COLUMN: 235.0}
LEAST_SCALE = 0.85
LETTER, SMALL_LETTER, PADDING = 4.8, 3.5, 8.0

FIGURE_POINTS = {Width.PAGE: 468, Width.COLUMN: 238}
PREVIEW = r"""\documentclass[%s]{article}
\usepackage[margin=0.8in]{geometry}
\usepackage{booktabs,graphicx}
\pagestyle{empty}
\begin{document}
\input{table}
\input{figure}
\end{document}
"""
INPUTS = ("preview.tex", "table.tex", "figure.tex", "figure.pdf")


def spread_text(cell: Cell, spread: Spread) -> str:
    """What follows the mean. It is empty for a figure that has no such spread."""
    mean, low, high = cell.figure.mean, cell.figure.low, cell.figure.high
    if spread is Spread.STD:
        return "" if cell.deviation is None else f"±{cell.text(cell.deviation)}"
    if spread is Spread.NONE or low is None or high is None:
        return ""
    if spread is Spread.PM:
        return f"±{cell.text(max(mean - low, high - mean))}"
    return f"[{cell.text(low)}, {cell.text(high)}]"


def text_columns(table: PaperTable) -> dict[str, list[str]]:
    """Return the lines' names by header, with their supervision, features and training data where those differ."""
    columns = {"Model": [line_name(table, line) for line in table.lines]}
    if table.grid:
        columns = _factor_columns(table.grid, table.lines, columns["Model"])
    if table.mixes_supervision:
        columns["Labels"] = [table.supervision(line) for line in table.lines]
    for heading, header in (("Features", FEATURES), ("Training queries", TRAINING)):
        if cells := table.trait(header):
            columns[heading] = cells
    return columns


def _factor_columns(grid: Result, lines: list[str], names: list[str]) -> dict[str, list[str]]:
    """Return a column of ticks or values for each setting that the cells vary.

    Variants are named too, and so are all lines if some are not the grid's.
    """
    launch = grid.launch
    set_by = {line: launch.settings_of_cell(line) for line in lines if line in launch.cells}
    values = {line: launch.settings_of(own) for line, own in set_by.items()}
    keys = list(dict.fromkeys(key for own in set_by.values() for key in own))
    keys = keys if len(keys) <= MOST_SETTINGS else list(launch.spec["grid"])
    columns = {}
    if len(values) < len(lines):
        columns["Model"] = names
    elif launch.spec["variants"]:
        columns["Model"] = [str(launch.cells[line][VARIANT]) for line in lines]
    for key in keys:
        cells = [_tick_or_value(values.get(line, {}).get(key, MISSING)) for line in lines]
        if len(set(cells)) > 1:
            short = key.partition(".")[2].replace("_", " ")
            columns[key if short in columns else short] = cells
    return columns or {"Model": names}


def _tick_or_value(value: object) -> str:
    return ("✓" if value else MISSING) if isinstance(value, bool) else value_text(value, 4)


def as_text(table: PaperTable) -> Table:
    leading, spread = text_columns(table), table.request.spread
    rows, bold = [list(cells) for cells in zip(*leading.values())], set()
    for column in table.columns:
        for number, line in enumerate(table.lines):
            cell = column.cells.get(line)
            if cell and cell.is_best:
                bold.add((number, len(rows[number])))
            rows[number].append(
                f"{cell.text(cell.figure.mean)} {spread_text(cell, spread)}".strip() if cell else MISSING
            )
    headings = list(dict.fromkeys(column.heading for column in table.columns))
    header = [f"{column.heading} {column.label}" if len(headings) > 1 else column.label for column in table.columns]
    return Table(
        " | ".join(headings),
        [*leading, *header],
        rows,
        [caption(table, spread)],
        len(leading),
        frozenset(bold),
        leading=len(leading) if table.grid else 1,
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
                record = (
                    place | cell.figure.model_dump(exclude={"unbounded"}) | {"best": cell.is_best, "row": listed.name}
                )
                if table.request.spread is Spread.STD:
                    record["std"] = cell.deviation
                kept = ["supervision", "seeds", "trials"] if isinstance(listed, OurRow) else ["supervision"]
                inputs = {key: about.get(key) for key in ("features", "training_queries")}
                inputs |= table.grid.launch.cells.get(line, {}) if table.grid else {}
                records.append(record | {key: about[key] for key in ("role", *kept)} | inputs)
    return records


def plot_points(width: Width, labels: Iterable[str]) -> float:
    """Return about what is left of a figure's width beside these labels."""
    return max(FIGURE_POINTS[width] - 20 - PAPER_FONT / 2 * max(map(len, labels)), FIGURE_POINTS[width] / 3)


def as_chart(table: PaperTable) -> Chart:
    """Draw a panel for each column, with each line's mean and 95% interval."""
    names, width = {line: line_name(table, line) for line in table.lines}, table.request.width
    per_row = math.ceil(len(table.columns) / math.ceil(len(table.columns) / PANELS_PER_ROW[width]))
    size = {"width": plot_points(width, names.values()) / per_row - 12, "height": 13 * len(names)}
    panels = []
    for place, column in enumerate(table.columns):
        points = [
            {"series": names[line], "x": cell.figure.mean, "low": cell.figure.low, "high": cell.figure.high}
            for line, cell in column.cells.items()
        ]
        unit = "" if any(cell.figure.unbounded for cell in column.cells.values()) else " (%)"
        title = [f"{column.label}{unit}", column.group.data.described([column.split])]
        x = alt.X("x:Q", title=title, scale=alt.Scale(zero=False, padding=4), axis=alt.Axis(tickCount=4))
        y, colour = rows_axis(names.values(), place % per_row == 0), by_series(palette(names.values()), legend=False)
        panels.append(intervals(points, x, y, colour, column.group.title, **size))
    return Chart("figure", alt.concat(*panels, columns=per_row, spacing=12), PAPER_FONT)


def factor_charts(table: PaperTable) -> list[Chart]:
    """Draw a score against each numeric factor, and over each pair. It is the first asked for, or the objective's."""
    if table.grid is None:
        return []
    grid, room = table.grid, FIGURE_POINTS[Width.COLUMN]
    preferred = [] if table.request.metrics else grid.launch.objective
    column = next((column for column in table.columns if column.metric in preferred), table.columns[0])
    scores, factors = GridScores(grid, column.split, column.metric), numeric_factors(grid)
    title = f"{column.label}, {grid.dataset.described([column.split])}"
    drawings = {factor: against_value(grid, factor, scores, title, room - 50) for factor in factors}
    drawings |= {"-".join(pair): heat_map(grid, pair, scores, title, 28) for pair in combinations(factors, 2)}
    return [Chart(name, drawing, PAPER_FONT) for name, drawing in drawings.items()]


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
    mean, beside = cell.text(cell.figure.mean), spread_text(cell, spread).replace("±", r"$\pm$")
    lacking_digits = max(len(other.text(other.figure.mean)) for other in column.cells.values()) - len(mean)
    if cell.is_best:
        mean = rf"\textbf{{{mean}}}"
    return r"\phantom{0}" * lacking_digits + mean, rf"{{\scriptsize {beside}}}" if beside else ""


def write_paper_files(table: PaperTable, folder: Path) -> list[Path]:
    """Return the files that were written. With pdfLaTeX, that includes a page that shows both."""
    width = table.request.width
    texts = {
        "table.tex": table_latex(table),
        "table.md": markdown(as_text(table)),
        "table.csv": csv_text(as_records(table)),
        "figure.tex": figure_latex(table, "figure.pdf"),
        "preview.tex": PREVIEW % ("onecolumn" if width is Width.PAGE else "twocolumn"),
    }
    for name, text in texts.items():
        write_text(folder / name, text)
    as_chart(table).write(folder / "figure.pdf")
    written = [*texts, "figure.pdf"]
    for chart in factor_charts(table):
        written.append(f"{chart.name}.pdf")
        chart.write(folder / written[-1])
    if _compile_preview(folder):
        written.append("preview.pdf")
    return [folder / name for name in written]


def _compile_preview(folder: Path) -> bool:
    (folder / "preview.pdf").unlink(missing_ok=True)  # It would show the last table.
    if shutil.which("pdflatex") is None:
        say("There is no pdflatex here, so preview.tex was not compiled.")
        return False
    with tempfile.TemporaryDirectory(prefix="momentbench-") as scratch:
        for name in INPUTS:
            shutil.copy(folder / name, scratch)
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "preview.tex"]
        done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, errors="replace")
        if done.returncode:
            errors = [line for line in done.stdout.splitlines() if line.startswith("!")]
            say(f"Warning: pdflatex could not compile preview.tex. {' '.join(errors[:1])}")
            return False
        shutil.copy(Path(scratch, "preview.pdf"), folder)
    return True

"""What a paper's table holds: a line for each model, and columns for each data set, split and metric."""

import re
import statistics
from dataclasses import dataclass
from pathlib import Path

from ...errors import UserError
from ...records.rows import Figure
from ...records.scores import Scoring
from ..board import headline
from ..boards import boards, metrics_named
from ..choosing import names_of
from ..rows import BoardRow, OurRow
from .groups import (
    Group,
    data_entry,
    grouped_by_data,
    in_asked_order,
    row_entry,
    split_label,
)
from .style import Spread, TableRequest


@dataclass(frozen=True)
class Cell:
    figure: Figure
    deviation: float | None  # Over seeds. It is worked out only when it is shown.
    is_best: bool


@dataclass(frozen=True)
class Column:
    group: Group
    split: str
    metric: str
    heading: str  # Shared by the columns of one data set and split.
    label: str
    cells: dict[str, Cell]  # By their line's label.


@dataclass(frozen=True)
class PaperTable:
    request: TableRequest
    lines: list[str]
    groups: list[Group]
    columns: list[Column]

    def rows_on(self, line: str) -> list[BoardRow]:
        return [group.rows[line] for group in self.groups if line in group.rows]

    def supervision(self, line: str) -> str:
        return ", ".join(dict.fromkeys(listed.row.supervision for listed in self.rows_on(line)))

    @property
    def mixes_supervision(self) -> bool:
        return len({self.supervision(line) for line in self.lines}) > 1


def paper_table(results: Path, request: TableRequest) -> PaperTable:
    check_label(request.label)
    found = boards(results)
    known = {name for board in found for listed in board.rows for name in names_of(board, listed)}
    entries = [(label or name, name) for label, name in (row_entry(text, known) for text in request.rows)]
    groups = grouped_by_data(found, entries, results, request.split)
    groups = in_asked_order(groups, [data_entry(text, known) for text in request.datasets], found)
    lines = list(dict.fromkeys(label for label, _ in entries))
    return PaperTable(request, lines, groups, _columns(groups, request))


def check_label(label: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9:._-]*", label):
        raise UserError(f"A table's label may hold only letters, digits and : . _ -, unlike {label}.")


def _columns(groups: list[Group], request: TableRequest) -> list[Column]:
    asked = [split_label(text) for text in request.metrics]
    known = [
        metric for group in groups for listed in group.rows.values() for metric in _figures(listed, group.splits[0])
    ]
    chosen = metrics_named([name for _, name in asked], known)
    labels = {metric: label for metric, (label, _) in zip(chosen, asked)}
    one_split = len({group.data.described([split]) for group in groups for split in group.splits}) == 1
    columns = []
    for group in groups:
        usual = headline(group.data.name, group.data.protocol)
        if len(groups) > 1 or len(group.splits) > 1:
            usual = usual[:2]
        for split in group.splits:
            heading = group.title if one_split else f"{group.title}, {group.data.described([split])}"
            for metric in chosen or usual:
                if cells := _cells(group, split, metric, request.spread):
                    label = labels.get(metric) or metric.replace("_IoU", "@")
                    columns.append(Column(group, split, metric, heading, label, cells))
    return columns


def _figures(listed: BoardRow, split: str) -> dict[str, Figure]:
    return listed.row.figures.get(split, {})


def _cells(group: Group, split: str, metric: str, spread: Spread) -> dict[str, Cell]:
    """All that show the highest figure, once it is rounded, are the best."""
    figures = {line: _figures(listed, split).get(metric) for line, listed in group.rows.items()}
    shown = {line: figure for line, figure in figures.items() if figure}
    best = max((round(figure.mean, 1) for figure in shown.values()), default=None)
    cells = {}
    for line, figure in shown.items():
        deviation = _deviation(group.rows[line], split, metric) if spread is Spread.STD else None
        cells[line] = Cell(figure, deviation, len(shown) > 1 and round(figure.mean, 1) == best)
    return cells


def _deviation(listed: BoardRow, split: str, metric: str) -> float | None:
    if not isinstance(listed, OurRow) or listed.row.seeds < 2:
        return None
    scoring = Scoring(split, listed.row.decoding)
    folders = [folder for folder in listed.result.score_folders(listed.row) if folder.has_score(scoring)]
    if len(folders) < listed.row.seeds:
        raise UserError(f"Some seeds of {listed.name} are gone. Run its command again, or choose another --spread.")
    return statistics.stdev(folder.score(scoring).metrics[metric] for folder in folders)

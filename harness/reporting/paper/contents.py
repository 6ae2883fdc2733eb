"""What a paper's table holds: a line for each model, and columns for each data set, split and metric."""

import re
import statistics
from dataclasses import dataclass, field
from pathlib import Path

from ...errors import UserError, did_you_mean
from ...records.rows import Figure
from ...records.scores import Scoring
from ...records.sweep import DataInfo
from ..boards import (
    Board,
    belongs_to_a_sweep,
    boards,
    data_setting,
    headline,
    metrics_named,
    names_of,
    rows_named,
    shared_splits,
)
from ..rows import BoardRow, OurRow
from .request import Spread, TableRequest

Labelled = tuple[str | None, str]  # The label that the user gave, if any, and the name.


@dataclass
class Group:
    """The rows on one data set."""

    title: str
    data: DataInfo
    rows: dict[str, BoardRow] = field(default_factory=dict)  # By their line's label.
    splits: list[str] = field(default_factory=list)


def split_label(text: str) -> Labelled:
    label, _, name = text.rpartition("=")
    return label.strip() or None, name.strip()


def row_entry(text: str, known: set[str]) -> Labelled:
    """Both a label and a row's name may hold "=", as in σ=0.1=grid:sigma=0.1."""
    if text in known:
        return None, text
    places = [place for place, character in enumerate(text) if character == "="]
    for place in places:
        if (name := text[place + 1 :].strip()) in known:
            return text[:place].strip(), name
    return None, text[places[0] + 1 :].strip() if places else text  # It is refused when it is looked up.


def data_entry(text: str, rows: set[str]) -> Labelled:
    """A data set is named by its own name, or by a row that is on it."""
    label, name = row_entry(text, rows)
    return (label, name) if name in rows else split_label(text)


def grouped_by_data(
    found: list[Board], entries: list[tuple[str, str]], results: Path, split: str | None
) -> list[Group]:
    """The sweeps' rows decide the data sets. Rules and published rows then fill those."""
    groups: dict[tuple[str, int], Group] = {}
    shared = []
    for label, name in entries:
        matches = rows_named(found, name, results)
        board, listed = matches[0]
        if isinstance(listed, OurRow) and belongs_to_a_sweep(listed):
            _place(groups.setdefault(listed.data.identity, Group(board.dataset, listed.data)), label, listed)
        else:
            shared.append((label, name, matches))
    if not groups:
        raise UserError("Name at least one row of a sweep, which says on what data the others are meant.")
    for group in groups.values():
        group.splits = shared_splits([listed for listed in group.rows.values() if isinstance(listed, OurRow)], split)
    for label, name, matches in shared:
        placed = [_place_shared(group, label, matches) for group in groups.values()]
        if not any(placed):
            raise UserError(f"{name} has no figures on the data and split of the other rows.")
    return list(groups.values())


def _place(group: Group, label: str, listed: BoardRow) -> None:
    if (other := group.rows.setdefault(label, listed)) is not listed:
        raise UserError(f"{other.name} and {listed.name} are both on {group.title}, so they cannot share a line.")


def _place_shared(group: Group, label: str, matches: list[tuple[Board, BoardRow]]) -> bool:
    """Whether the rule or published row has figures on this data set."""
    fitting = [
        (board, listed)
        for board, listed in matches
        if board.ours[0].data.identity == group.data.identity
        and group.splits[0] in listed.row.figures
        and (group.splits != [group.data.select_split] or board.ours[0].data.folds == group.data.folds)
    ]
    on_first_board = [(board, listed) for board, listed in fitting if board is fitting[0][0]]
    if len(on_first_board) > 1:
        names = dict.fromkeys(names_of(board, listed)[-1] for board, listed in on_first_board)
        if len(names) > 1:
            raise UserError(f"{group.title} has several rows of that name. Name one of: {', '.join(names)}.")
        own_labels = {listed.training_labels for listed in group.rows.values() if isinstance(listed, OurRow)}
        fitting.sort(key=lambda match: isinstance(match[1], OurRow) and match[1].training_labels not in own_labels)
    if fitting:
        _place(group, label, fitting[0][1])
    return bool(fitting)


def in_asked_order(groups: list[Group], asked: list[Labelled], found: list[Board]) -> list[Group]:
    """Those that the user named come first, in that order and under their labels."""
    ordered: list[Group] = []
    for label, name in asked:
        identities = {board.ours[0].data.identity for board in found if board.is_named(name)}
        matching = [group for group in groups if group.data.identity in identities]
        with_row = [group for group in groups if any(listed.name == name for listed in group.rows.values())]
        matching = with_row or matching
        if not matching:
            raise UserError(f"None of these rows is on {name}. {did_you_mean(name, [g.title for g in groups])}")
        for group in matching:
            group.title = label or group.title
        ordered += matching
    ordered = list({id(group): group for group in [*ordered, *groups]}.values())
    for title in {group.title for group in ordered}:
        _tell_apart([group for group in ordered if group.title == title])
    return ordered


def _tell_apart(namesakes: list[Group]) -> None:
    """Add to their titles the plainest thing in which they all differ."""
    if len(namesakes) == 1:
        return
    protocols = [f"{group.data.protocol} protocol" for group in namesakes]
    features = [f"{group.data.features} features" for group in namesakes]
    settings = [data_setting(group.data) for group in namesakes]
    marks = next((marks for marks in (protocols, features) if len(set(marks)) == len(marks)), settings)
    for group, mark in zip(namesakes, marks):
        group.title += f" ({mark})"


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

"""What a paper's table holds: a line for each model, and columns for each data set, split and metric."""

import re
import statistics
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from ...errors import UserError, did_you_mean
from ...options.tables import Spread, TableOptions
from ...records.data import DataInfo, SplitKey
from ...records.results import Result
from ...records.rows import Figure, RowRole
from ...splits import TRAIN, split_as_typed
from ..boards import (
    Board,
    all_boards,
    belongs_to_a_sweep,
    headline,
    metrics_named,
    names_of,
    rows_named,
    shared_title,
    shown_splits,
)
from ..comparable import shared_splits
from ..rescoring import seed_score, with_recalls
from ..rows import BoardRow, OurRow, PublishedRow
from ..tables import MISSING
from ..traits import FEATURES, described_features, varying_columns, with_one_definition

Labelled = tuple[str | None, str]  # The label that the user gave, if any, and the name.


@dataclass
class Group:
    """The rows on one data set."""

    title: str
    data: DataInfo
    rows: dict[str, BoardRow] = field(default_factory=dict)  # By their line's label.
    splits: list[str] = field(default_factory=list)

    @property
    def ours(self) -> list[OurRow]:
        return [listed for listed in self.rows.values() if isinstance(listed, OurRow)]

    @property
    def traits(self) -> dict[str, dict[str, str]]:
        """What its rows differ in: by header, each line's cell."""
        lines = [line for line, listed in self.rows.items() if isinstance(listed, OurRow)]
        return {header: dict(zip(lines, cells)) for header, cells in varying_columns(self.ours).items()}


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
    found: list[Board], entries: list[tuple[str, str]], results: Path, split: str | None, named: list[Labelled]
) -> list[Group]:
    """The sweeps' rows decide the data sets. Rules and published rows then fill those."""
    own: list[tuple[str, OurRow]] = []
    shared = []
    for label, name in entries:
        matches = rows_named(found, name, results)
        if isinstance(listed := matches[0][1], OurRow) and belongs_to_a_sweep(listed):
            own.append((label, listed))
        else:
            shared.append((label, name, matches))
    if not own:
        raise UserError("Name at least one row of a sweep, which says on what data the others are meant.")
    by_benchmark: dict[SplitKey, list[tuple[str, OurRow]]] = defaultdict(list)
    for label, listed in own:
        by_benchmark[listed.data.key(_deciding_split(listed, own, split))].append((label, listed))
    groups = [group for rows in by_benchmark.values() for group in _groups_of(rows, named)]
    for group in groups:
        group.splits = shared_splits(group.ours, split)
    for label, name, matches in shared:
        placed = [_place_shared(group, label, matches) for group in groups]
        if not any(placed):
            raise UserError(f"{name} has no figures on the data and split of the other rows.")
    return groups


def _deciding_split(listed: OurRow, rows: list[tuple[str, OurRow]], asked: str | None) -> str:
    """A row that lacks a test stays with those that have it, and is refused there."""
    data = listed.data
    if asked is not None and split_as_typed(asked) in data.splits:
        return split_as_typed(asked)
    tested = {other.data.key(split) for _, other in rows for split in shown_splits(other)}
    return next((split for split in data.report_splits if data.key(split) in tested), data.select_split)


def _groups_of(rows: list[tuple[str, OurRow]], named: list[Labelled]) -> list[Group]:
    """Rows on one benchmark share their columns, unless a line has two of them or the user heads them differently.

    Then those stay together that have the same heading, or else the same features and training data.
    """
    headings = {name: label for label, name in named if label and any(listed.name == name for _, listed in rows)}
    by_inputs = {listed.data.benchmark: headings[listed.name] for _, listed in rows if listed.name in headings}
    is_parted = len(set(headings.values())) > 1 or len(dict(rows)) < len({(line, row.name) for line, row in rows})
    parts: dict[str, list[tuple[str, OurRow]]] = defaultdict(list)
    for label, listed in rows:
        inputs = listed.data.benchmark
        parts[headings.get(listed.name, by_inputs.get(inputs, inputs)) if is_parted else ""].append((label, listed))
    groups = []
    for part in parts.values():
        oldest_first = sorted((listed for _, listed in part), key=lambda listed: listed.result.manifest.time)
        groups.append(Group(shared_title(oldest_first), oldest_first[0].data))
        for label, listed in part:
            _place(groups[-1], label, listed)
    return groups


def _place(group: Group, label: str, listed: BoardRow) -> None:
    if (other := group.rows.setdefault(label, listed)) is not listed:
        raise UserError(f"{other.name} and {listed.name} are both on {group.title}, so they cannot share a line.")


def _place_shared(group: Group, label: str, matches: list[tuple[Board, BoardRow]]) -> bool:
    """Whether the rule or published row has figures on this data set."""
    split = group.splits[0]
    fitting = [
        (board, listed)
        for board, listed in matches
        if split in listed.row.figures and board.ours[0].data.key(split) == group.data.key(split)
    ]
    on_first_board = [(board, listed) for board, listed in fitting if board is fitting[0][0]]
    if len(names := dict.fromkeys(names_of(listed)[-1] for board, listed in on_first_board)) > 1:
        raise UserError(f"{group.title} has several rows of that name. Name one of: {', '.join(names)}.")
    if fitting:
        _place(group, label, max((listed for _, listed in fitting), key=lambda listed: _likeness(listed, group)))
    return bool(fitting)


def _likeness(listed: BoardRow, group: Group) -> tuple[bool, bool]:
    """Rank the baselines of one name by whether they read what the group's rows read."""
    if not isinstance(listed, OurRow):
        return False, False
    same_labels = any(listed.row.training_labels == own.row.training_labels for own in group.ours)
    return same_labels, any(listed.data.benchmark == own.data.benchmark for own in group.ours)


def in_asked_order(groups: list[Group], asked: list[Labelled], found: list[Board]) -> list[Group]:
    """Put first the groups that the user named, in that order and under their labels."""
    ordered: list[Group] = []
    for label, name in asked:
        keys = {board.ours[0].data.key(split) for board in found if board.is_named(name) for split in board.splits}
        matching = [group for group in groups if group.data.key(group.splits[0]) in keys]
        matching = [group for group in matching if group.title.lower() == name.lower()] or matching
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
    sizes = [f"{described_features(group.data)} features" for group in namesakes]
    counts = [group.data.splits[TRAIN].queries if TRAIN in group.data.splits else 0 for group in namesakes]
    training = [f"{count:,} training queries" for count in counts]
    hashes = [f"data {group.data.benchmark[:6]}" for group in namesakes]
    marks = next((marks for marks in (protocols, features, sizes, training) if len(set(marks)) == len(marks)), hashes)
    for group, mark in zip(namesakes, marks):
        group.title += f" ({mark})"


@dataclass(frozen=True)
class Cell:
    figure: Figure
    deviation: float | None  # Over seeds. It is worked out only when it is shown.
    is_best: bool
    decimals: int

    def text(self, value: float) -> str:
        return f"{value:.{self.decimals}f}"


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
    request: TableOptions
    lines: list[str]
    groups: list[Group]
    columns: list[Column]
    grid: Result | None = None  # If the lines are this grid's cells.

    def rows_on(self, line: str) -> list[BoardRow]:
        return [group.rows[line] for group in self.groups if line in group.rows]

    def supervision(self, line: str) -> str:
        return ", ".join(dict.fromkeys(listed.row.supervision for listed in self.rows_on(line)))

    def trait(self, header: str) -> list[str] | None:
        """A cell for each line, if the rows of some data set differ in it."""
        differing = [(group, group.traits[header]) for group in self.groups if header in group.traits]
        cells = []
        for line in self.lines:
            own = [known.get(line) or _published_trait(group.rows.get(line), header) for group, known in differing]
            cells.append(" / ".join(own if len(set(own)) > 1 else own[:1]))
        return cells if differing else None

    @property
    def mixes_supervision(self) -> bool:
        return len({self.supervision(line) for line in self.lines}) > 1


def _published_trait(listed: BoardRow | None, header: str) -> str:
    return listed.features if isinstance(listed, PublishedRow) and header == FEATURES else MISSING


def paper_table(request: TableOptions) -> PaperTable:
    results = request.results
    check_label(request.label)
    found = all_boards(results)
    known = {name for board in found for listed in board.rows for name in names_of(listed)}
    entries = [(label or name, name) for label, name in (row_entry(text, known) for text in request.rows)]
    grids = {row.result.name: row.result for board in found for row in board.ours if row.row.role is RowRole.CELL}
    grid = grids.get(entries[0][1]) if entries and entries[0][1] not in known else None
    if grid:
        entries[:1] = [(row.cell, f"{grid.name}/{row.suffix}") for row in grid.rows if row.runs]
    named = [data_entry(text, known) for text in request.datasets]
    groups = in_asked_order(grouped_by_data(found, entries, results, request.split, named), named, found)
    asked = [split_label(text)[1] for text in request.metrics]
    for group in groups:
        ours = {line: with_recalls(row, asked) for line, row in group.rows.items() if isinstance(row, OurRow)}
        group.rows |= zip(ours, with_one_definition(list(ours.values())))
    lines = list(dict.fromkeys(label for label, _ in entries))
    return PaperTable(request, lines, groups, _columns(groups, request), grid)


def check_label(label: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9:._-]*", label):
        raise UserError(f"A table's label may hold only letters, digits and : . _ -, unlike {label}.")


def _columns(groups: list[Group], request: TableOptions) -> list[Column]:
    asked = [split_label(text) for text in request.metrics]
    known = [
        metric for group in groups for listed in group.rows.values() for metric in _figures(listed, group.splits[0])
    ]
    chosen = metrics_named([name for _, name in asked], known)
    labels = {metric: label for metric, (label, _) in zip(chosen, asked)}
    one_split = len({group.data.described([split]) for group in groups for split in group.splits}) == 1
    columns = []
    for group in groups:
        usual = headline(group.data)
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
    decimals = min((figure.decimals for figure in shown.values()), default=1)
    best = max((round(figure.mean, decimals) for figure in shown.values()), default=None)
    cells = {}
    for line, figure in shown.items():
        deviation = _deviation(group.rows[line], split, metric) if spread is Spread.STD else None
        cells[line] = Cell(figure, deviation, len(shown) > 1 and round(figure.mean, decimals) == best, decimals)
    return cells


def _deviation(listed: BoardRow, split: str, metric: str) -> float | None:
    if not isinstance(listed, OurRow) or listed.row.seeds < 2:
        return None
    scoring = listed.scoring(split)
    folders = [folder for folder in listed.result.score_folders(listed.row) if folder.has_score(scoring)]
    if len(folders) < listed.row.seeds:
        raise UserError(f"Some seeds of {listed.name} are gone. Run its command again, or choose another --spread.")
    return statistics.stdev(seed_score(listed, folder, split, [metric])[0].metrics[metric] for folder in folders)

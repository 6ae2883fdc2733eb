"""The rows that a user chose for a table, grouped by their data sets."""

from dataclasses import dataclass, field
from pathlib import Path

from ...errors import UserError, did_you_mean
from ...records.sweep import DataInfo
from ..board import Board
from ..boards import data_setting
from ..choosing import belongs_to_a_sweep, names_of, rows_named, shared_splits
from ..rows import BoardRow, OurRow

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

"""Rows by name, and the splits on which some rows compare."""

from pathlib import Path

from ..errors import UserError, did_you_mean
from ..records.folder import SweepFolder
from ..records.results import read_result
from ..splits import split_as_typed
from .board import Board
from .boards import data_setting
from .rows import BoardRow, OurRow, PublishedRow


def rows_named(boards: list[Board], name: str, results: Path) -> list[tuple[Board, BoardRow]]:
    """A sweep's row is on one board. A rule or a published row may be on several."""
    found = [(board, listed) for board in boards for listed in board.rows if name in names_of(board, listed)]
    own = [(board, listed) for board, listed in found if belongs_to_a_sweep(listed)]
    if found:
        return own or found
    if any(folder.name == name for folder in SweepFolder.all(results)):
        rows = read_result(SweepFolder.open(results, name)).rows
        if cells := [name + row.suffix for row in rows if row.runs]:
            raise UserError(f"{name} is a grid. Name one of its rows, such as {cells[0]}.")
        raise UserError(f"{name} has not finished, so it has no rows yet.")
    known = {listed.name for board in boards for listed in board.rows}
    raise UserError(f"There is no row {name} in {results}. {did_you_mean(name, known)}".strip())


def names_of(board: Board, listed: BoardRow) -> list[str]:
    """Its own, and for a published row also the one that tells it from others on the board."""
    return [listed.name, board.published_name(listed)] if isinstance(listed, PublishedRow) else [listed.name]


def belongs_to_a_sweep(listed: BoardRow) -> bool:
    return isinstance(listed, OurRow) and not listed.is_rule


def shared_splits(rows: list[OurRow], asked: str | None) -> list[str]:
    """The split asked for, or else those of the rows' board. Raises UserError, with the reason, if there are none."""
    first = rows[0]
    for other in rows[1:]:
        if other.data.identity != first.data.identity:
            raise UserError(
                f"{first.name} and {other.name} do not compare: their sentences, evaluation labels, features or "
                f"protocol differ. One is on {_described(first)}, and the other on {_described(other)}."
            )
    validation = first.data.select_split
    if asked is None:
        splits = [split for split in first.data.report_splits if any(split in each.row.figures for each in rows)]
        splits = splits or [validation]
    else:
        splits = [split_as_typed(asked)]
    for listed in rows:
        if lacking := [split for split in splits if split not in listed.row.figures]:
            everywhere = [split for split in first.row.figures if all(split in each.row.figures for each in rows)]
            hint = f" All of these rows have --split {' or '.join(everywhere)}." if everywhere else ""
            raise UserError(f"{listed.name} was not scored on {lacking[0]}, so it does not compare there.{hint}")
        if splits == [validation] and listed.data.folds != first.data.folds:
            raise UserError(f"{first.name} and {listed.name} do not compare on validation: their data.folds differ.")
    return splits


def _described(listed: OurRow) -> str:
    return f"{listed.data.title} ({data_setting(listed.data)}, {listed.data.protocol} protocol)"

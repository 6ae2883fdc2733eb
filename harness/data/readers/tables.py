"""CSV files as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from ...errors import UserError, first_few
from ...files import read_text
from ..queries import MAX_ANNOTATION_BYTES
from .records import DOCS, Record

SEPARATORS = ",;\t|"
HEADER_LINES = 20  # A title and notes may stand above the header.


def plain_name(cell: str) -> str:
    """`Start time (s)` becomes `start_time_s`."""
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def read_table(
    path: Path, required: Iterable[str], optional: Iterable[str] = (), name_of: Callable[[str], str] = plain_name
) -> list[Record]:
    """The rows under the first line that names the `required` columns. Empty cells and rows are left out."""
    text, required = read_text(path, MAX_ANNOTATION_BYTES), list(required)
    separator, skipped, header = _find_header(path, text, required, optional, name_of)
    rows = csv.reader(io.StringIO(text).readlines()[skipped:], delimiter=separator, skipinitialspace=True, strict=True)
    records = []
    try:
        for row in rows:
            cells, where = [cell.strip() for cell in row], f"{path}, line {skipped + rows.line_num}"
            if not any(cells) or set(required) <= set(map(name_of, cells)):  # Blank, or the header again.
                continue
            if any(cells[len(header) :]):
                raise UserError(f"{where} has more cells than the header. Put text that holds {separator!r} in quotes.")
            records.append(Record({name: cell for name, cell in zip(header, cells) if name and cell}, where))
    except csv.Error as error:
        raise UserError(f"{path}, line {skipped + rows.line_num}: {error}. Is a quotation mark unpaired?") from None
    return records


def _find_header(
    path: Path, text: str, required: list[str], optional: Iterable[str], name_of: Callable[[str], str]
) -> tuple[str, int, list[str]]:
    """The separator, the header's line number, and the columns' names."""
    lines = [(number, line) for number, line in enumerate(text[:100_000].split("\n"), 1) if line.strip()]
    closest: list[str] = []
    for number, line in lines[:HEADER_LINES]:
        for separator in SEPARATORS:
            names = [name_of(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
            if set(required) <= set(names):
                if twice := [name for name in (*required, *optional) if names.count(name) > 1]:
                    raise UserError(f"{path}, line {number}: two columns could be the {twice[0]}. Rename one of them.")
                return separator, number, names
            if len(set(required) & set(names)) > len(set(required) & set(closest)):
                closest = names
    found = f" The closest has {first_few(filter(None, closest), 10)}." if closest else ""
    raise UserError(
        f"{path}: no line names the columns {', '.join(required)}, so this layout is not read.{found} {DOCS}"
    )

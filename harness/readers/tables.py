"""Tables as spreadsheets save them, and times as people type them there: 83.5, 83,5 or 1:23.5."""

import csv
import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from ..errors import UserError, first_few
from ..files import read_text
from .json_files import DOCS, JsonObject
from .queries import MAX_ANNOTATION_BYTES

SEPARATORS = ",;\t|"
HEADER_LINES = 20  # A title and notes may stand above the header.

_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)")
TIME_CODE = re.compile(r"(\d{1,2})[:;](\d\d)[:;](\d\d)([:;])(\d{2,3})")
_EITHER_MARK = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is a thousand and more, or one and a bit.
_SPACES = re.compile(r"[\s'’]")


def plain_name(cell: str) -> str:
    """`Start time (s)` becomes `start_time_s`."""
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def read_table(
    path: Path,
    required: Iterable[str],
    optional: Iterable[str] = (),
    name_of: Callable[[str], str] = plain_name,
    any_of: Iterable[str] = (),
    faults: list[str] | None = None,
) -> list[JsonObject]:
    """The rows under the first line that names the `required` columns, or else two columns with one of `any_of`.

    Empty cells and rows are left out. A row with too many cells is an error, or else a message in `faults`.
    """
    required, found, refusals = list(required), [], []
    for text in _sheets(path) if path.suffix.lower() == ".xlsx" else [read_text(path, MAX_ANNOTATION_BYTES)]:
        try:
            found.append((text, *_find_header(path, text, required, optional, name_of, list(any_of))))
        except UserError as error:
            refusals.append(error)
    if len(found) != 1:
        raise (
            UserError(f"{path} has {len(found)} sheets with such columns. Keep one, or join them.")
            if found
            else refusals[0]
        )
    ((text, separator, skipped, header),) = found
    rows = csv.reader(io.StringIO(text).readlines()[skipped:], delimiter=separator, skipinitialspace=True, strict=True)
    records = []
    try:
        for row in rows:
            cells, where = [cell.strip() for cell in row], f"{path}, line {skipped + rows.line_num}"
            if not any(cells) or set(required or header) <= set(map(name_of, cells)):  # Blank, or the header again.
                continue
            if any(cells[len(header) :]):
                fault = f"{where} has more cells than the header. Put text that holds {separator!r} in quotes."
                if faults is None:
                    raise UserError(fault)
                faults.append(fault)
                continue
            records.append(JsonObject({name: cell for name, cell in zip(header, cells) if name and cell}, where))
    except csv.Error as error:
        raise UserError(f"{path}, line {skipped + rows.line_num}: {error}. Is a quotation mark unpaired?") from None
    return records


def _sheets(path: Path) -> list[str]:
    """Each as CSV."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_ANNOTATION_BYTES:
                raise UserError(f"{path} unpacks to more than the limit of {MAX_ANNOTATION_BYTES / 2**20:g} MiB.")
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, True, data_only=True)) as book,
        ):
            texts = []
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some tools state them wrongly.
                csv.writer(text := io.StringIO()).writerows(map(_as_shown, row) for row in sheet.iter_rows())
                texts.append(text.getvalue())
            return texts
    except (OSError, KeyError, ValueError, SyntaxError, zipfile.BadZipFile) as error:
        raise UserError(f"{path} cannot be read as a workbook ({error}).") from None


def _as_shown(cell: Any) -> str:
    """Excel takes a typed 1:23 for hours and minutes. It shows 1:23, and that is what was meant."""
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        seconds = value.total_seconds() / (1 if "s" in cell.number_format.lower() else 60)
        return f"{int(seconds // 60)}:{seconds % 60:06.3f}"
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value:.6f}"
    return "" if value is None else str(value)


def _find_header(
    path: Path,
    text: str,
    required: list[str],
    optional: Iterable[str],
    name_of: Callable[[str], str],
    any_of: list[str],
) -> tuple[str, int, list[str]]:
    """The separator, the header's line number, and the columns' names."""
    lines = [(number, line) for number, line in enumerate(text[:100_000].split("\n"), 1) if line.strip()]
    closest: list[str] = []
    for number, line in lines[:HEADER_LINES]:
        for separator in SEPARATORS:
            names = [name_of(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
            if set(required) <= set(names) and (required or (len(names) > 1 and set(any_of) & set(names))):
                if twice := [name for name in (*required, *optional) if names.count(name) > 1]:
                    raise UserError(
                        f"{path}, line {number}: two columns could be the {twice[0]}. Rename one, or choose in "
                        "data.columns."
                    )
                return separator, number, names
            if len(set(required) & set(names)) > len(set(required) & set(closest)):
                closest = names
    found = f" The closest has {first_few(filter(None, closest), 10)}." if closest else ""
    hint = "Name its headings as in data.columns.sentence=HEADING. " if closest and "sentence" in required else ""
    wanted = ", ".join(required) or " or ".join(any_of)
    raise UserError(f"{path}: no line names the columns {wanted}, so this layout is not read.{found} {hint}{DOCS}")


def clock_seconds(text: str) -> float | None:
    """Return the seconds of H:MM:SS or M:SS, with or without decimals. Any other text gives None."""
    if not (found := _CLOCK.fullmatch(text)):
        return None
    hours, minutes, seconds = found.groups("0")
    return 3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))


def time_code_frames(text: str, fps: float) -> int | None:
    """The number of the frame that HH:MM:SS:FF names. With a semicolon, it skips numbers as NTSC's clock does."""
    if not (found := TIME_CODE.fullmatch(text)):
        return None
    hours, minutes, seconds, frames = (int(found[group]) for group in (1, 2, 3, 5))
    whole, minutes = round(fps), 60 * hours + minutes
    skipped = whole // 15 * (minutes - minutes // 10) if found[4] == ";" and whole != fps else 0
    return (60 * minutes + seconds) * whole + frames - skipped if frames < max(whole, 1) else None


class TimeReader:
    """Whether a comma marks decimals or thousands belongs to the file, so it is decided from all its cells."""

    def __init__(self, cells: Iterable[str]) -> None:
        numbers = [_digits(cell) for cell in cells if ":" not in cell]
        telling = [text for text in numbers if not _EITHER_MARK.fullmatch(text)]
        marks = {
            found[1] for text in telling if (found := re.search(r"([.,])\d*$", text)) and text.count(found[1]) == 1
        }
        if not marks and not any("," in text for text in numbers):
            marks = {"."}
        self.marks = marks  # The decimal marks in use. People who type by hand mix the two.

    def seconds(self, cell: str, what: str, where: str) -> float:
        if (seconds := clock_seconds(cell)) is not None:
            return seconds
        text = _digits(cell)
        if _EITHER_MARK.fullmatch(text) and len(self.marks) != 1:
            raise UserError(
                f"{where}: the {what} {cell} may have decimals or thousands. "
                "Write times with a decimal point and no separator for thousands."
            )
        for decimal, thousands in ((".", ","), (",", ".")):
            is_in_use = decimal in self.marks or not self.marks
            pattern = rf"[-+]?(\d*|\d{{1,3}}(\{thousands}\d{{3}})+)(\{decimal}\d*)?([eE][-+]?\d{{1,2}})?"
            if is_in_use and re.fullmatch(pattern, text) and re.match(r"\W*\d", text):
                return float(text.replace(thousands, "").replace(decimal, "."))
        raise UserError(f"{where}: the {what} must be seconds, M:SS or H:MM:SS, not {cell!r:.60}.")


def _digits(cell: str) -> str:
    return _SPACES.sub("", cell).replace("−", "-").removesuffix("s")

"""Times as people type them into a table: 83.5, 83,5 or 1:23.5."""

import re
from collections.abc import Iterable

from ...errors import UserError

_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)")
_EITHER_MARK = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is a thousand and more, or one and a bit.
_SPACES = re.compile(r"[\s'’]")


def clock_seconds(text: str) -> float | None:
    """Of H:MM:SS or M:SS, with or without decimals. None for any other text."""
    if not (found := _CLOCK.fullmatch(text)):
        return None
    hours, minutes, seconds = found.groups("0")
    return 3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))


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

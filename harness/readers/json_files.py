"""JSON and JSON Lines as users bring them, with faults reported by file and place."""

import functools
import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..errors import UserError, first_few
from ..evaluation.metrics import Span
from ..files import read_text
from .queries import MAX_ANNOTATION_BYTES

DOCS = "docs/data.md shows the layouts that are read."
NAME_THE_KEYS = "Name the keys of a list of records as in --column video=KEY --column moment=KEY, or in data.columns."
ABSENT = object()  # What a path leads to where there is nothing, not even null.
LENGTH_KEYS = ("duration", "video_duration")


def unknown_layout(path: Path, found: Iterable[str]) -> UserError:
    return UserError(
        f"{path}: this layout is not one that is read. Its entries have {first_few(found) or 'no keys'}. "
        f"{NAME_THE_KEYS} {DOCS}"
    )


def _decode(text: str, path: Path, first_line: int = 1) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        record = dict(pairs)
        if len(record) < len(pairs):
            seen: set[str] = set()
            for key, _ in pairs:
                if key in seen:
                    raise UserError(f"{path}: {key} is given twice in one object. Merge the two entries.")
                seen.add(key)
        return record

    try:
        return json.loads(text, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        place = f"{path}, line {first_line + error.lineno - 1}, column {error.colno}"
        ended = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        cause = "It ends too early. Was a download cut short?" if ended else f"Found {text[error.pos :][:20]!r}."
        cause = cause if text.strip() else "The file is empty."
        raise UserError(f"{place}: not valid JSON ({error.msg}). {cause}") from None
    except (RecursionError, ValueError):
        raise UserError(f"{path}: not usable JSON (nested too deeply, or a number too long).") from None


def load_json(path: Path) -> Any:
    return _decode(read_text(path, MAX_ANNOTATION_BYTES), path)


NOT_JSON = (".txt", ".csv", ".tsv", ".xlsx", ".xls", ".ods", ".numbers")


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank."""
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield number, line.strip()


def load_values(path: Path) -> list[tuple[Any, int]]:
    return decode_values(read_text(path, MAX_ANNOTATION_BYTES), path)


def json_values(path: Path) -> list[tuple[Any, int]]:
    """Return a file's values, or none if its suffix says that it is not JSON. Several readers may look at it."""
    return [] if path.suffix.lower() in NOT_JSON else last_loaded(path)


def json_object(path: Path) -> dict[str, Any]:
    """The one object of an annotation file, or an empty one if it holds anything else."""
    values = json_values(path)
    return values[0][0] if len(values) == 1 and isinstance(values[0][0], dict) else {}


last_loaded = functools.lru_cache(maxsize=1)(load_values)  # Whoever calls the readers clears it afterwards.


def decode_values(text: str, path: Path) -> list[tuple[Any, int]]:
    """The one value of JSON, or the many of JSON Lines, whatever the file's suffix. Each comes with its line."""
    lines = list(numbered_lines(text))
    if len(lines) <= 1 or _is_whole(lines[0][1]):
        return [(_decode(line, path, number), number) for number, line in lines]
    return [(_decode(text, path), 1)]


def _is_whole(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (RecursionError, ValueError):
        return False


def as_records(values: list[tuple[Any, int]], path: Path) -> list["JsonObject"]:
    """Return the objects of JSON Lines, or of one JSON list."""
    if len(values) == 1 and isinstance(entries := values[0][0], list):
        return [JsonObject(entry, f"{path}, entry {n}") for n, entry in enumerate(entries, 1)]
    return [JsonObject(value, f"{path}, line {line}") for value, line in values]


def number(value: Any, what: str, where: str) -> float:
    try:
        if not isinstance(value, bool) and math.isfinite(result := float(value)):
            return result
    except (TypeError, ValueError, OverflowError):
        pass
    raise UserError(f"{where}: {what} must be a finite number, not {value!r:.60}.")


def span(value: Any, where: str, extra: int = 0) -> Span:
    """[start, end], which `extra` further numbers may follow."""
    if not isinstance(value, list) or not 2 <= len(value) <= 2 + extra:
        raise UserError(f"{where}: a moment must be [start, end], not {value!r:.60}.")
    return number(value[0], "a start", where), number(value[1], "an end", where)


class JsonObject:
    """A JSON object whose keys may be in any letter case."""

    def __init__(self, value: Any, where: str) -> None:
        if not isinstance(value, dict):
            raise UserError(f"{where}: expected a JSON object, not {value!r:.60}.")
        self.fields = {key.strip().lower(): field for key, field in value.items() if field is not None}
        self.where, self.written = where, value

    def __contains__(self, key: str) -> bool:
        return key in self.fields

    def __getitem__(self, key: str) -> Any:
        if key not in self.fields:
            raise UserError(f'{self.where}: "{key}" is missing. It has {first_few(self.fields, 8) or "nothing"}.')
        return self.fields[key]

    def at(self, path: str) -> Any:
        """Return what lies under a key or a dotted path, such as info.spans.0, or else ABSENT."""
        value: Any = self.written
        for step in [path] if path.strip().lower() in map(str.lower, self.written) else path.split("."):
            if isinstance(value, list):
                value = dict(enumerate(value))
            keys = {str(key).strip().lower(): key for key in value} if isinstance(value, dict) else {}
            if step.strip().lower() not in keys:
                return ABSENT
            value = value[keys[step.strip().lower()]]
        return value

    def required_at(self, path: str) -> Any:
        if (value := self.at(path)) is ABSENT:
            raise UserError(f'{self.where}: "{path}" is missing. It has {first_few(self.written, 8) or "nothing"}.')
        return value

    def items_of(self, key: str) -> list[Any]:
        if not isinstance(self[key], list):
            raise UserError(f'{self.where}: "{key}" must be a list, not {self[key]!r:.60}.')
        return self[key]

    def objects_of(self, key: str) -> list["JsonObject"]:
        return [JsonObject(item, self.where) for item in self.items_of(key)]

    def plain_fields(self) -> dict[str, Any]:
        """Return the fields that could be a category: texts, numbers, and lists of texts."""
        return {key: value for key, value in self.fields.items() if _is_plain(value)}

    def positive(self, key: str) -> float:
        if (value := number(self[key], f'"{key}"', self.where)) <= 0:
            raise UserError(f'{self.where}: "{key}" must be above 0, not {value:g}.')
        return value

    def duration(self) -> float:
        return self.positive(next((key for key in LENGTH_KEYS if key in self), LENGTH_KEYS[0]))

    def identifier(self, key: str) -> str:
        """An id as text, so that 7, 7.0 and "7" are one id."""
        value = self[key]
        if isinstance(value, list | dict | bool):
            raise UserError(f'{self.where}: "{key}" must be text or a number, not {value!r:.60}.')
        return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _is_plain(value: Any) -> bool:
    return isinstance(value, str | int | float) or (isinstance(value, list) and all(isinstance(v, str) for v in value))

"""Groups of queries, for `--by`: by their moment, by a field of their labels, or by a table of the user's."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UserError, did_you_mean, first_few
from ..settings import value_text
from .json_files import JsonObject
from .queries import Query, any_spelling, video_key
from .sentences import letters_of
from .spreadsheet import column_named
from .tables import plain_name, read_table

Groups = dict[str, list[int]]  # The places of each one's queries.

MOST_GROUPS = 1000
RANGES = 5  # Into which many different numbers are divided, with about equally many queries in each.
NONE = "(none)"
THIRDS = ("first third", "middle third", "last third")
TABLE_KEYS: dict[str, Callable[[str], str]] = {
    "qid": lambda qid: qid.removesuffix(".0"),  # As pandas writes a column of numbers that has a gap.
    "video": any_spelling,
    "sentence": letters_of,
}


def needs_labels(by: str) -> bool:
    """Whether it takes more than a query's video, sentence and moments."""
    return plain_name(by) not in ("length", "position", "video", "sentence") and not _is_table(by)


def _is_table(by: str) -> bool:
    return by.lower().endswith((".csv", ".tsv", ".txt", ".xlsx")) or Path(by).is_file()


def groups_of(by: str, queries: list[Query]) -> Groups:
    """A query with several categories is in several groups."""
    name = plain_name(by)
    order: tuple[str, ...] = ()
    values: list[Any]
    if _is_table(by):
        values = _from_table(Path(by), queries)
    elif name == "length":
        return in_ranges([moment_length(query.windows) for query in queries], " s")
    elif name == "position":
        values, order = [_third(query) for query in queries], THIRDS
    elif name in ("video", "sentence"):
        values = [video_key(query.video) if name == "video" else query.sentence for query in queries]
    else:
        values = _from_field(by, queries)
        numbers = [_as_number(value) for value in values]
        is_numeric = all(value is None or number is not None for value, number in zip(values, numbers))
        if is_numeric and len(set(numbers)) > 2 * RANGES and not name.endswith(("id", "type", "category", "class")):
            return in_ranges(numbers)
    found: Groups = defaultdict(list)
    for place, value in enumerate(values):
        for category in dict.fromkeys((value or [None]) if isinstance(value, list) else [value]):
            found[NONE if category in (None, "") else value_text(category).strip()].append(place)
    if len(found) > MOST_GROUPS:
        raise UserError(f"--by {by} makes {len(found):,} groups; the limit is {MOST_GROUPS:,}.")
    by_name = sorted(found, key=lambda group: (group == NONE, _as_number(group) or 0, group.casefold()))
    return {group: found[group] for group in (*order, *by_name) if group in found}


def moment_length(windows: Any) -> float | None:
    """Return the middle window's length, rounded as it is shown, so that noise does not divide a group."""
    if not windows:
        return None
    length = max(float(np.median([end - start for start, end in windows])), 0)
    return round(length, 1 if length < 10 else 0)


def in_ranges(numbers: list[float | None], unit: str = "") -> Groups:
    values = np.array(numbers, float)
    known, groups = ~np.isnan(values), {}
    if known.any():
        edges = np.unique(np.quantile(values[known], np.linspace(0, 1, RANGES + 1)[1:-1], method="nearest"))
        ranges = np.digitize(values, edges, right=True)
        for number in np.unique(ranges[known]):
            places = np.flatnonzero(known & (ranges == number))
            low, high = f"{values[places].min():.10g}", f"{values[places].max():.10g}"
            groups[(low if low == high else f"{low}–{high}") + unit] = places.tolist()
    return groups if known.all() else groups | {NONE: np.flatnonzero(~known).tolist()}


def _third(query: Query) -> str | None:
    """Return the third of the video in which the middle of the query's first window lies."""
    if not query.windows:
        return None
    return THIRDS[min(max(int(3 * sum(query.windows[0]) / 2 / query.duration), 0), 2)]


def _as_number(value: Any) -> float | None:
    try:
        return float(value) if not isinstance(value, bool) and math.isfinite(float(value)) else None
    except (TypeError, ValueError):
        return None


def _from_field(by: str, queries: list[Query]) -> list[Any]:
    keys = dict.fromkeys(key for query in queries for key in query.fields)
    if (key := next((key for key in keys if plain_name(key) == plain_name(by)), None)) is None:
        known = {*keys, "length", "position", "video", "sentence"}
        raise UserError(f"--by: the labels have no field {by}, and it is no CSV file. {did_you_mean(by, known)}")
    return [query.fields.get(key) for query in queries]


def _from_table(path: Path, queries: list[Query]) -> list[list[str]]:
    """It has a column of categories, and says whose they are by qid, or by video or sentence or both."""
    records = read_table(path, [], TABLE_KEYS, _table_column, any_of=TABLE_KEYS)
    columns = dict.fromkeys(name for record in records for name in record.fields)
    keys = ["qid"] if "qid" in columns else [key for key in TABLE_KEYS if key in columns]
    others = [name for name in columns if name not in TABLE_KEYS]
    if len(others) != 1 and "category" not in others:
        raise UserError(
            f'{path} must have one column of categories, or one named "category". It has: {first_few(columns, 10)}.'
        )
    if not keys:
        raise UserError(f"{path} does not say whose its categories are: no line has a qid, a video or a sentence.")
    column = "category" if "category" in others else others[0]
    categories: dict[tuple[str, ...], list[str]] = defaultdict(list)
    spellings: dict[str, str] = {}
    for record in (record for record in records if column in record):
        key = tuple(TABLE_KEYS[name](record[name]) for name in keys)
        category = unicodedata.normalize("NFKC", record[column]).casefold()
        categories[key].append(spellings.setdefault(category, record[column]))
    if keys == ["qid"]:
        _check_ids(path, records, queries)
    found = [categories.get(tuple(TABLE_KEYS[name](getattr(query, name)) for name in keys), []) for query in queries]
    if not any(found):
        example = ", ".join(getattr(queries[0], name) for name in keys)
        raise UserError(f"{path} names none of the queries by its {' and '.join(keys)}. The first query has {example}.")
    return found


def _check_ids(path: Path, records: list[JsonObject], queries: list[Query]) -> None:
    """All that a line says must agree with the query that its id names, and ids must count as the labels' do."""
    by_id = {query.qid: query for query in queries}
    lines = [(TABLE_KEYS["qid"](record["qid"]), record) for record in records if "qid" in record]
    for qid, record in lines:
        for name in ("video", "sentence") if qid in by_id else ():
            if name in record and TABLE_KEYS[name](record[name]) != TABLE_KEYS[name](getattr(by_id[qid], name)):
                raise UserError(
                    f'{record.where}: the {name} of qid {qid} is "{getattr(by_id[qid], name)}", not "{record[name]}". '
                    "Mend the ids, or take their column out."
                )

    def named(shift: int) -> int:
        return len({_numbered(qid, shift) for qid, _ in lines} & {_numbered(qid, 0) for qid in by_id})

    if shift := next((shift for shift in (-1, 1) if named(shift) > named(0)), None):
        raise UserError(
            f"{path} seems to be numbered from {int(shift < 0)}, and the labels from {int(shift > 0)}: "
            f"its ids name {named(0):,} of the queries, and would name {named(shift):,} if each were one "
            f"{'lower' if shift < 0 else 'higher'}. Renumber it, or give every query a line."
        )


def _numbered(qid: str, shift: int) -> tuple[str, int | None]:
    """Split an id into its stem and the number that it ends with, if it has one, plus `shift`."""
    number = qid[len(stem := qid.rstrip("0123456789")) :]
    return (stem, int(number) + shift) if 0 < len(number) < 19 else (qid, None)


def _table_column(cell: str) -> str:
    return name if (name := column_named(cell)) in TABLE_KEYS else plain_name(cell)

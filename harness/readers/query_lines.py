"""A record for each query: as Moment-DETR and Lighthouse have them, or under the keys that the user names."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

from ..errors import UserError
from ..evaluation.average_precision import CLIP_SECONDS
from .free_text import Verdict, read_answer
from .json_files import NAME_THE_KEYS, JsonObject, number, span
from .queries import DefaultIds, Grades, Query
from .sentences import checked_sentence, own_parse
from .spreadsheet import MOMENT, MOMENT_KEYS, SPELLINGS


def is_query(record: JsonObject) -> bool:
    return "relevant_windows" in record or any(isinstance(record.fields.get(k), str | int) for k in ("qid", "vid"))


def read_query(record: JsonObject, graded: bool = False) -> Query:
    where, duration = record.where, record.duration()
    windows = record.items_of("relevant_windows") if "relevant_windows" in record else []
    return Query(
        qid=record.identifier("qid"),
        video=record.identifier("vid"),
        sentence=checked_sentence(record["query"], where),
        duration=duration,
        windows=tuple(span(window, where) for window in windows),
        glance=number(record["glance"], "a glance", where) if "glance" in record else None,
        parse=own_parse(record),
        where=where,
        absent="relevant_windows" in record and not windows and "glance" not in record,
        fields=record.plain_fields(),
        grades=_grades(record, int(duration / CLIP_SECONDS)) if graded and "saliency_scores" in record else (),
    )


def read_named(records: list[JsonObject], columns: Mapping[str, str], graded: bool) -> Iterator[Query]:
    """A key that is not named is looked for under its usual names. A query with no id gets one from its video."""
    ids = DefaultIds()
    for record in (part for whole in records for part in _unfolded(whole, columns)):
        found = {role: _value(record, role, columns) for role in (*SPELLINGS, MOMENT)}
        if lacking := [role for role in ("video", "sentence") if found[role] is None]:
            raise UserError(f"{record.where}: it has no {lacking[0]}, but {', '.join(record.written)}. {NAME_THE_KEYS}")
        video = PureWindowsPath(JsonObject({"video": found["video"]}, record.where).identifier("video")).name
        default = ids.next(video)
        usual = {
            "qid": default if found["qid"] is None else found["qid"],
            "vid": video,
            "query": found["sentence"],
            "duration": found["video_duration"] or found["duration"],
            "relevant_windows": _windows(found, record.where),
            "glance": found["glance"],
        }
        query = read_query(JsonObject(record.fields | usual, record.where), graded)
        yield replace(query, split=None if found["split"] is None else str(found["split"]).strip().lower())


def _unfolded(record: JsonObject, columns: Mapping[str, str]) -> list[JsonObject]:
    """A path such as annotations.query, through a list of objects, makes a query of each of them."""
    for path in columns.values():
        key, _, rest = path.partition(".")
        if rest and isinstance(entries := record.at(key), list) and not rest.partition(".")[0].isdecimal():
            return [JsonObject(record.fields | {key.lower(): entry}, record.where) for entry in entries]
    return [record]


def _value(record: JsonObject, role: str, columns: Mapping[str, str]) -> Any:
    if role in columns:
        return record.required_at(columns[role])
    if (role == MOMENT and "start" in columns) or (role in ("start", "end") and MOMENT in columns):
        return None
    taken = {key.lower() for key in columns.values()}
    keys = [key for key in (MOMENT_KEYS if role == MOMENT else SPELLINGS[role]) if key in record and key not in taken]
    if len({str(record[key]) for key in keys}) > 1:
        raise UserError(f"{record.where}: {' and '.join(keys)} could each be the {role}. {NAME_THE_KEYS}")
    return record[keys[0]] if keys else None


def _windows(found: dict[str, Any], where: str) -> list[list[float]] | None:
    given = [found["start"], found["end"]] if found[MOMENT] is None else found[MOMENT]
    if given == [None, None]:
        return None
    if (read := read_answer(given)).verdict is not Verdict.READ:
        raise UserError(
            f"{where}: a moment must be [start, end], a list of those, or text such as 6.2-10.7, not {given!r:.60}."
        )
    return [list(window) for window in read.spans]


def renumbered(queries: list[Query]) -> list[Query]:
    """If the ids start again for other videos, give each query its video's name and its place there instead."""
    ids, pairs = {query.qid for query in queries}, {(query.qid, query.video, query.sentence) for query in queries}
    if len(ids) == len(queries) or len(pairs) < len(queries):
        return queries
    defaults = DefaultIds()
    return [replace(query, qid=defaults.next(query.video)) for query in queries]


def _grades(record: JsonObject, clips: int) -> Grades:
    where, ids, rows = record.where, record.items_of("relevant_clip_ids"), record.items_of("saliency_scores")
    if len(ids) != len(rows) or not all(isinstance(row, list) and row and len(row) == len(rows[0]) for row in rows):
        raise UserError(
            f'{where}: "saliency_scores" must have the annotators\' grades for each of "relevant_clip_ids".'
        )
    places = [number(clip, "a clip", where) for clip in ids]
    if not all(place.is_integer() and 0 <= place < clips for place in places):
        raise UserError(
            f'{where}: "relevant_clip_ids" must number the video\'s {clips} clips of {CLIP_SECONDS} s, from 0.'
        )
    return tuple((int(place), tuple(number(g, "a grade", where) for g in row)) for place, row in zip(places, rows))

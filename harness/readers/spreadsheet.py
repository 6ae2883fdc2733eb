"""Annotations as a table, with a row for each moment."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from ..errors import UserError, first_few
from .json_files import DOCS, JsonObject
from .queries import Query, video_key
from .sentences import checked_sentence
from .tables import TimeReader, plain_name, read_table

SPELLINGS = {
    "video": ("video", "vid", "video_id", "video_name", "video_file", "file", "filename", "file_name", "clip"),
    "sentence": ("sentence", "query", "description", "caption", "text", "narration"),
    "qid": ("qid", "query_id"),
    "split": ("split", "subset"),
    "start": ("start", "begin", "from"),
    "end": ("end", "stop", "to"),
    "glance": ("glance",),
    "duration": ("video_duration", "video_length", "duration"),
}
TIMES = ("start", "end", "glance", "duration")
_TIME_WORDS = re.compile(r"(_time|_timestamp)?(_in)?(_s|_sec|_secs|_seconds|(?P<ms>_ms|_milliseconds))?$")

Lengths = Callable[[str], float | None]  # A video's duration, where the features record it.


def column_named(cell: str) -> str:
    """Our name for a column. That of a time in milliseconds ends in _ms."""
    name = plain_name(cell)
    suffix = _TIME_WORDS.search(name)
    assert suffix
    for column, spellings in SPELLINGS.items():
        if column in TIMES and name[: suffix.start()] in spellings:
            return f"{column}_ms" if suffix["ms"] else column
        if name in spellings:
            return column
    return name


def read_rows(path: Path, lengths: Lengths | None = None) -> list[Query]:
    """Rows that have the same qid are one query with several windows."""
    records = read_table(path, ["video", "sentence"], SPELLINGS, column_named)
    _check_time_columns(path, records)
    reader = TimeReader(cell for r in records for key, cell in r.fields.items() if key.removesuffix("_ms") in TIMES)
    times = [_row_times(record, reader) for record in records]
    if _are_lengths_of_moments(times):
        times = [{key: value for key, value in row.items() if key != "duration"} for row in times]
    durations = {_video(r): row["duration"] for r, row in reversed(list(zip(records, times))) if "duration" in row}
    _check_names(records)

    queries: dict[str, Query] = {}
    counts: Counter[str] = Counter()
    for record, row in zip(records, times):
        video = _video(record)
        duration = row.get("duration", durations.get(video)) or (lengths(video) if lengths else None)
        if not duration or duration < 0:
            raise UserError(
                f"{record.where}: the length of video {video} is not given, and a layout without it is not read. "
                f'Add a column "duration", or make the features with `extract`, which records it. {DOCS}'
            )
        query = Query(
            qid=record["qid"] if "qid" in record else f"{video_key(video)}-{counts[video_key(video)]}",
            video=video,
            sentence=checked_sentence(record["sentence"], record.where),
            duration=duration,
            windows=((row["start"], row["end"]),) if "start" in row else (),
            glance=row.get("glance"),
            where=record.where,
            fields=record.fields,
            absent=_is_absent(record),
            split=plain_name(record["split"]) if "split" in record else None,
        )
        counts[video_key(video)] += 1
        queries[query.qid] = _joined(queries[query.qid], query) if query.qid in queries else query
    return list(queries.values())


def _video(record: JsonObject) -> str:
    return PureWindowsPath(record["video"]).name


def _check_time_columns(path: Path, records: list[JsonObject]) -> None:
    """Times under a name that is not known must not pass for withheld labels."""
    columns = dict.fromkeys(name for record in records for name in record.fields)
    unknown = [name for name in columns if re.search(r"start|end|stop|begin|time", name) and name != "sentence"]
    if unknown and not columns.keys() & {"start", "start_ms", "end", "end_ms", "glance", "glance_ms"}:
        raise UserError(
            f'{path}: none of {first_few(unknown)} is read as a time. Give "start" and "end" in seconds. {DOCS}'
        )


def _check_names(records: list[JsonObject]) -> None:
    folders: dict[str, PureWindowsPath] = {}
    for record in records:
        folder = PureWindowsPath(record["video"]).parent
        if folders.setdefault(video_key(_video(record)), folder) != folder:
            raise UserError(f"{record.where}: two folders have a video named {_video(record)}. Rename one of them.")


def _is_absent(record: JsonObject) -> bool:
    """An empty cell may have been forgotten, so it takes a word."""
    said = {record.fields.get(name, record.fields.get(f"{name}_ms", "none")).lower() for name in TIMES[:2]}
    return said == {"none"} and any(name.removesuffix("_ms") in TIMES[:2] for name in record.fields)


def _row_times(record: JsonObject, reader: TimeReader) -> dict[str, float]:
    found = {}
    for name in TIMES[2:] if _is_absent(record) else TIMES:
        if name in record:
            found[name] = reader.seconds(record[name], name, record.where)
        elif f"{name}_ms" in record:
            found[name] = reader.seconds(record[f"{name}_ms"], name, record.where) / 1000
    if ("start" in found) != ("end" in found):
        raise UserError(f'{record.where}: a moment needs both a "start" and an "end".')
    return found


def _are_lengths_of_moments(times: list[dict[str, float]]) -> bool:
    """Annotation tools export a duration that is the end less the start, and says nothing of the video."""
    rows = [row for row in times if "start" in row and "duration" in row]
    return any(row["start"] > 0.1 for row in rows) and all(
        abs(row["end"] - row["start"] - row["duration"]) <= 0.1 for row in rows
    )


def _joined(first: Query, more: Query) -> Query:
    if (first.video, first.sentence, first.split) != (more.video, more.sentence, more.split):
        raise UserError(f"{more.where}: qid {more.qid} is another query's too ({first.where}).")
    if first.absent != more.absent:
        raise UserError(f"{more.where}: qid {more.qid} has a moment in one row and none in another ({first.where}).")
    return replace(first, windows=first.windows + more.windows)

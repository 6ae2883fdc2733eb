"""Annotations as a table, with a row for each moment."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from ..errors import UserError, did_you_mean, first_few
from .json_files import DOCS, JsonObject
from .queries import DefaultIds, Query, any_spelling
from .sentences import checked_sentence
from .tables import TIME_CODE, TimeReader, clock_seconds, plain_name, read_table, time_code_frames

SPELLINGS = {
    "video": (
        *("video", "vid", "video_id", "video_name", "video_file", "file", "filename", "file_name", "clip"),
        *("media_file", "media_file_name"),
    ),
    "sentence": ("sentence", "query", "description", "caption", "text", "narration"),
    "qid": ("qid", "query_id"),
    "split": ("split", "subset"),
    "start": ("start", "begin", "from"),
    "end": ("end", "stop", "to"),
    "glance": ("glance",),
    "video_duration": ("video_duration", "video_length", "total_length"),
    "duration": ("duration",),  # The video's, unless it is each moment's own.
}
MOMENT_TIMES = ("start", "end", "glance")
TIMES = (*MOMENT_TIMES, "video_duration", "duration")
_TIME_WORDS = re.compile(
    r"(_time|_timestamp)?(_in)?((?P<s>_s|_sec|_secs|_seconds|_ss_msec|_hh_mm_ss_ms)|(?P<ms>_ms|_msec|_milliseconds)|(?P<frames>_frames?))?$"
)
UNITS = ("s", "ms", "frames")  # Of a time that is given in several, the first counts.
MOMENT = "moment"  # In JSON, one key may hold both ends of a moment, or of several.
MOMENT_KEYS = (MOMENT, "moments", "relevant_windows", "window", "windows", "span", "spans", "timestamp", "timestamps")
_MINUTES_WITH_A_DOT = re.compile(r"\d+[.,][0-5]\d?")


@dataclass(frozen=True)
class TableReading:
    columns: Mapping[str, str] = field(default_factory=dict)  # The table's own headings, by our names.
    fps: float | None = None
    recorded_length: Callable[[str], float | None] = lambda video: None  # Where the features have a video's.
    lengths: str | None = None  # Whether the "recorded" length or that of the "labels" counts, if the user has said.
    renumbers: bool = False  # Whether ids that start again are replaced, as they can be when nothing looks them up.
    settled: set[str] = field(default_factory=set)  # It gets each setting that has settled a doubt.
    used: set[str] = field(default_factory=set)  # It gets "columns" and "fps" once a reader has had a use for them.

    def check_was_used(self) -> None:
        for name, option in {"columns": "--column", "fps": "--fps"}.items():
            if getattr(self, name) and name not in self.used:
                raise UserError(f"{option} has no effect on labels of this layout. Leave it out.")


def checked_columns(columns: dict[str, str]) -> dict[str, str]:
    named = {MOMENT if plain_name(name) in MOMENT_KEYS else column_named(name): key for name, key in columns.items()}
    if unknown := [name for name in named if name not in (*SPELLINGS, MOMENT)]:
        raise ValueError(
            f"{unknown[0]} is no column of ours. {did_you_mean(unknown[0], (*SPELLINGS, MOMENT))}".rstrip(".")
        )
    return named


def _column_and_unit(cell: str) -> tuple[str, str | None]:
    name = plain_name(cell)
    suffix = _TIME_WORDS.search(name)
    assert suffix
    unit = next((unit for unit, said in suffix.groupdict().items() if said), None)
    for column, spellings in SPELLINGS.items():
        if (name[: suffix.start()] if column in TIMES else name) in spellings:
            return column, unit
    return name, unit


def column_named(cell: str) -> str:
    return _column_and_unit(cell)[0]


def _read_records(
    path: Path, columns: Mapping[str, str], faults: list[str]
) -> tuple[list[JsonObject], dict[str, str | None]]:
    """Under our names for the columns, and the unit that each column of times states."""
    chosen = {plain_name(heading): column for column, heading in columns.items()}

    def name_of(cell: str) -> str:
        column, unit = _column_and_unit(cell)
        if plain_name(cell) in chosen:
            return chosen[plain_name(cell)]
        if column in columns:
            return f"other_{plain_name(cell)}"
        return f"{column}_{unit}" if unit and column in TIMES else column

    records = read_table(path, dict.fromkeys(["video", "sentence", *columns]), SPELLINGS, name_of, faults=faults)
    present, units = {name for record in records for name in record.fields}, {}
    for column in TIMES:
        units[column] = _column_and_unit(columns[column])[1] if column in columns else None
        if column not in present and (unit := next((own for own in UNITS if f"{column}_{own}" in present), None)):
            units[column] = unit
            for record in (record for record in records if f"{column}_{unit}" in record):
                record.fields[column] = record.fields.pop(f"{column}_{unit}")
    return records, units


class _Row(NamedTuple):
    record: JsonObject
    video: str
    qid: str
    sentence: str
    times: dict[str, float]  # In seconds.


def read_rows(path: Path, reading: TableReading) -> list[Query]:
    """Rows that have the same qid are one query with several windows."""
    faults: list[str] = []
    if MOMENT in reading.columns:
        raise UserError(f"{path} is a table, so name its columns start and end, and no {MOMENT}.")
    reading.used.update(("columns", "fps"))
    records, units = _read_records(path, reading.columns, faults)
    # A line with neither a sentence nor a time, such as a note under the table, has no label to lose.
    records = [record for record in records if record.fields.keys() & {"sentence", *MOMENT_TIMES}]
    _check_time_columns(path, records)
    _check_names(records)
    times, rows, ids = _Times(records, units, reading.fps), [], DefaultIds()
    for record in records:
        try:
            video = _video(record)
            qid = record.fields.get("qid", ids.next(video))
            rows.append(_Row(record, video, qid, checked_sentence(record["sentence"], record.where), times.of(record)))
        except UserError as error:
            faults.append(str(error))
    if faults:
        more = f" {len(faults) - 1:,} more row(s) cannot be read." if faults[1:] else ""
        raise UserError(f"{faults[0]}{more} Mend or delete {'them' if more else 'that row'}.")
    _check_notation(path, [row.record for row in rows])
    durations, queries = _durations(rows, path, reading), dict[str, Query]()
    for row, duration in zip(rows, durations):
        query = Query(
            qid=row.qid,
            video=row.video,
            sentence=row.sentence,
            duration=duration,
            windows=((row.times["start"], row.times["end"]),) if "start" in row.times else (),
            glance=row.times.get("glance"),
            where=row.record.where,
            split=plain_name(row.record["split"]) if "split" in row.record else None,
            fields=row.record.fields,
            absent=_is_absent(row.record),
        )
        queries[query.qid] = _joined(queries[query.qid], query) if query.qid in queries else query
    return list(queries.values())


def _video(record: JsonObject) -> str:
    """ELAN names its own file, which is called like the video."""
    return PureWindowsPath(record["video"]).name.removesuffix(".eaf")


def _check_time_columns(path: Path, records: list[JsonObject]) -> None:
    """Times under a name that is not known must not pass for withheld labels."""
    columns = dict.fromkeys(name for record in records for name in record.fields)
    unknown = [name for name in columns if re.search(r"start|end|stop|begin|time", name) and name != "sentence"]
    if unknown and not columns.keys() & MOMENT_TIMES:
        raise UserError(
            f'{path}: none of {first_few(unknown)} is read as a time. Name "start" and "end" in data.columns. {DOCS}'
        )


def _check_names(records: list[JsonObject]) -> None:
    folders: dict[str, PureWindowsPath] = {}
    files: dict[str, str] = {}
    for record in (record for record in records if "video" in record):
        video, folder = _video(record), PureWindowsPath(record["video"]).parent
        name, suffix = any_spelling(video), PureWindowsPath(video).suffix.lower()
        if folders.setdefault(name, folder) != folder:
            raise UserError(f"{record.where}: two folders have a video named {video}. Rename one of them.")
        if name.lower() != video.lower() and video.isascii() and files.setdefault(name, suffix) != suffix:
            raise UserError(f"{record.where}: {video} and {name}{files[name]} would be one video. Rename one of them.")


def _is_absent(record: JsonObject) -> bool:
    """An empty cell may have been forgotten, so it takes a word."""
    return {record[name].lower() for name in ("start", "end") if name in record} == {"none"}


class _Times:
    """A table's times. Whether plain numbers are frames belongs to the file."""

    def __init__(self, records: list[JsonObject], units: dict[str, str | None], fps: float | None) -> None:
        self.reader = TimeReader(cell for record in records for key, cell in record.fields.items() if key in TIMES)
        self.units, self.fps = units, fps
        self.counts_frames = fps is not None or any(map(self._is_past_its_frames, records))

    def _number(self, record: JsonObject, name: str) -> float | None:
        try:
            return self.reader.seconds(record[name], name, record.where)
        except UserError:
            return None

    def _is_past_its_frames(self, record: JsonObject) -> bool:
        end, frames, fps = (self._number(record, name) for name in ("end", "num_frames", "fps"))
        return bool(end and frames and fps and end > 1.5 * frames / fps and end <= 1.5 * frames)

    def of(self, record: JsonObject) -> dict[str, float]:
        found = {
            name: self._seconds(record, name) for name in MOMENT_TIMES if name in record and not _is_absent(record)
        }
        if ("start" in found) != ("end" in found):
            raise UserError(f'{record.where}: a moment needs both a "start" and an "end".')
        for name in ("video_duration", "duration"):
            if name in record and record[name].upper() not in ("NA", "N/A"):
                found[name] = self._seconds(record, name)
        frames, fps = self._number(record, "num_frames"), self.fps or self._number(record, "fps")
        if frames and fps and (self.counts_frames or not found.keys() & {"video_duration", "duration"}):
            found["video_duration"] = frames / fps
        return found

    def _seconds(self, record: JsonObject, name: str) -> float:
        cell, unit, where = record[name], self.units.get(name), record.where
        is_code = TIME_CODE.fullmatch(cell) is not None
        if not is_code and (":" in cell or not (unit == "frames" or (unit is None and self.counts_frames))):
            return self.reader.seconds(cell, name, where) / (1000 if unit == "ms" else 1)
        if not (fps := self.fps or self._number(record, "fps")):
            kind = "a time code with frames" if is_code else "a frame's number"
            raise UserError(f"{where}: the {name} {cell} is {kind}. Give the frame rate, as in data.fps=25.")
        if (frames := time_code_frames(cell, fps) if is_code else self.reader.seconds(cell, name, where)) is None:
            raise UserError(f"{where}: the {name} {cell} names a frame that a second does not have at {fps:g} fps.")
        return frames / fps


def _check_notation(path: Path, records: list[JsonObject]) -> None:
    """Among clock times, 1.30 may be meant as 1:30."""
    cells = [(record, record[key]) for record in records for key in MOMENT_TIMES if key in record]
    if 2 * sum(clock_seconds(cell) is not None for _, cell in cells) <= len(cells):
        return
    odd = [(record, cell) for record, cell in cells if _MINUTES_WITH_A_DOT.fullmatch(cell) and cell.strip("0.,")]
    if odd:
        places = first_few((f"{record.where.removeprefix(f'{path}, ')} has {cell}" for record, cell in odd), 6)
        raise UserError(
            f"{path}: most times are clock times such as 1:50, but {places}. Those could be seconds, or minutes "
            "and seconds. Write them as clock times too."
        )


def _durations(rows: list[_Row], path: Path, reading: TableReading) -> list[float]:
    """Return the duration of each row's video."""
    own_lengths = _are_lengths_of_moments([row.times for row in rows])
    written = [row.times.get("video_duration", None if own_lengths else row.times.get("duration")) for row in rows]
    by_video = {row.video: length for row, length in reversed(list(zip(rows, written))) if length}
    durations, disputed = [], {}
    for row, length in zip(rows, written):
        length = by_video.get(row.video) if length is None else length
        recorded = reading.recorded_length(row.video) if reading.lengths != "labels" or not length else None
        if length and recorded and abs(length - recorded) > max(1, 0.02 * recorded):
            disputed[row.video] = length, recorded
        if not (duration := recorded or length) or duration < 0:
            raise UserError(
                f"{row.record.where}: the length of video {row.video} is not given, and such a layout is not read. "
                f'Add a column "duration", or make the features with `extract`, which records it. {DOCS}'
            )
        durations.append(duration)
    said = first_few((f"{video} ({ours:,.6g} s, not {theirs:,.6g})" for video, (theirs, ours) in disputed.items()), 3)
    far = [video for video, (length, recorded) in disputed.items() if not 1 / 1.5 < length / recorded < 1.5]
    if len(far) > len(by_video) / 2 and any(row.times.get("end", 0) > 1.5 * own for row, own in zip(rows, durations)):
        raise UserError(
            f"{path} gives its videos far other lengths than their features record: {said}. "
            "If it counts frames, set data.fps."
        )
    if disputed and reading.lengths is None:
        raise UserError(
            f"{path} gives {len(disputed):,} video(s) another length than their features record: {said}. "
            "Say which is right: data.lengths=recorded or data.lengths=labels."
        )
    reading.settled.update(["data.lengths=recorded"] if disputed else [])
    return durations


def _are_lengths_of_moments(times: list[dict[str, float]]) -> bool:
    """Annotation tools export the end less the start, perhaps rounded, which says nothing of the video."""
    rows = [row for row in times if "start" in row and "duration" in row]
    slack = 0.999 if all(row["duration"].is_integer() for row in rows) else 0.1
    return any(row["start"] > slack for row in rows) and all(
        abs(row["end"] - row["start"] - row["duration"]) <= slack for row in rows
    )


def _joined(first: Query, more: Query) -> Query:
    if (first.video, first.sentence, first.split) != (more.video, more.sentence, more.split):
        raise UserError(f"{more.where}: qid {more.qid} is another query's too ({first.where}).")
    if first.absent != more.absent:
        raise UserError(f"{more.where}: qid {more.qid} has a moment in one row and none in another ({first.where}).")
    return replace(first, windows=first.windows + more.windows)

"""JSON with an entry for each video: in seconds, or as TACoS has it, in frames."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import UserError
from .json_files import LENGTH_KEYS, JsonObject, number, span, unknown_layout
from .queries import DefaultIds, Query, video_key
from .sentences import MATRICES, checked_sentence, read_parse

SENTENCES = ("sentences", "queries")
TACOS_FPS = 29.4
TACOS_ID = re.compile(r"s\d\d-d\d\d(-cam-\d+)?")


def read_videos(content: dict[str, Any], path: Path, tacos: bool) -> Iterator[Query]:
    groups = _groups(content, path)
    for name, videos in groups.items():
        yield from _read_group(videos, name if len(groups) > 1 else None, path, tacos)


def _read_group(videos: dict[str, Any], split: str | None, path: Path, tacos: bool) -> Iterator[Query]:
    records = {video: JsonObject(entry, f"{path}, video {video}") for video, entry in videos.items()}
    lists = {video: _lists(record) for video, record in records.items()}
    units = _lengths_and_rates(records, lists, tacos)
    for video, own in lists.items():
        length, fps = units[video]
        for n, sentence in enumerate(own["sentences"]):
            where = f"{records[video].where}, sentence {n + 1}"
            is_absent = "timestamps" in own and own["timestamps"][n] == []
            windows = [span(own["timestamps"][n], where)] if "timestamps" in own and not is_absent else []
            yield Query(
                qid=f"{video_key(video.strip())}-{n}",
                video=video.strip(),
                sentence=checked_sentence(sentence, where),
                duration=length / fps,
                windows=tuple((start / fps, end / fps) for start, end in windows),
                glance=number(own["glance"][n], "a glance", where) / fps if "glance" in own else None,
                parse=read_parse(own["tokens"][n], own[MATRICES][n], where) if "tokens" in own else None,
                where=where,
                split=_split_of(records[video], split),
                absent=is_absent,
                fields=_fields(records[video], n, len(own["sentences"])),
            )


def _fields(record: JsonObject, place: int, count: int) -> dict[str, Any]:
    """The video's, and the sentence's own: its part of each list that has a value for every sentence."""
    lists = {key: value for key, value in record.fields.items() if isinstance(value, list) and len(value) == count}
    own = {key: values[place] for key, values in lists.items()}
    if isinstance(entry := own.pop("annotations", None), dict):
        own |= entry
    return record.plain_fields() | JsonObject(own, record.where).plain_fields()


def read_rows(rows: list[list[Any]], path: Path) -> Iterator[Query]:
    """A list of [video, duration, [start, end], sentence]."""
    ids = DefaultIds()
    for n, row in enumerate(rows, 1):
        if len(row) != 4:
            raise unknown_layout(path, [f"lists of {len(row)} values"])
        record = JsonObject(dict(zip(("video", "duration", "window", "sentence"), row)), f"{path}, entry {n}")
        video, where = record.identifier("video"), record.where
        qid, sentence = ids.next(video), checked_sentence(record["sentence"], where)
        yield Query(qid, video, sentence, record.duration(), (span(record["window"], where),), where=where)


def _is_video(entry: Any) -> bool:
    return isinstance(entry, dict) and any(key.strip().lower() in (*SENTENCES, "annotations") for key in entry)


def _groups(content: dict[str, Any], path: Path) -> dict[str, dict[str, Any]]:
    """The videos may lie one level down, under "database" or under their split's name."""
    if not content or any(map(_is_video, content.values())):
        return {"": content}
    groups = [
        name for name, group in content.items() if isinstance(group, dict) and any(map(_is_video, group.values()))
    ]
    if not groups:
        first = next(iter(content.values()))
        raise unknown_layout(path, first if isinstance(first, dict) else content)
    return {name: content[name] for name in groups}


def _split_of(record: JsonObject, group: str | None) -> str | None:
    name = str(record["subset"]) if "subset" in record and "sentences" not in record else group
    return name.strip().lower() if name else None


def _has_segments(record: JsonObject) -> bool:
    return "annotations" in record and not any(key in record for key in SENTENCES)


def _lists(record: JsonObject) -> dict[str, list[Any]]:
    """Under each key, a value for each sentence."""
    for ours, theirs in zip(("sentences", "timestamps"), (SENTENCES[1], "spans")):
        if theirs in record:
            record.fields.setdefault(ours, record[theirs])
    if _has_segments(record):
        entries = [JsonObject(entry, record.where) for entry in record.items_of("annotations")]
        return {"sentences": [entry["sentence"] for entry in entries], "timestamps": [e["segment"] for e in entries]}
    lists = {key: record.items_of(key) for key in ("timestamps", "glance") if key in record}
    if "syntactic_dependencies" in record:
        parses = JsonObject(record["syntactic_dependencies"], record.where)
        lists |= {key: parses.items_of(key) for key in ("tokens", MATRICES)}
    sentences = record.items_of("sentences")
    for key, values in lists.items():
        if len(values) != len(sentences):
            raise UserError(f'{record.where}: {len(sentences)} sentences, but {len(values)} in "{key}".')
    return lists | {"sentences": sentences}


def _lengths_and_rates(
    records: dict[str, JsonObject], lists: dict[str, dict[str, list[Any]]], tacos: bool
) -> dict[str, tuple[float, float]]:
    """Each video's length in the unit of its times, and how many of those make a second.

    The unit belongs to the file, so most videos decide it, and one faulty entry does not.
    """
    if all(map(_has_segments, records.values())):
        return {video: (_seconds(record), 1.0) for video, record in records.items()}
    tacos = tacos or all(TACOS_ID.fullmatch(video_key(video.strip())) for video in records)
    framed = {video: r for video, r in records.items() if "num_frames" in r and ("fps" in r or tacos)}
    in_frames = {
        v: (r.positive("num_frames"), r.positive("fps") if "fps" in r else TACOS_FPS) for v, r in framed.items()
    }
    if sum(_counts_seconds(framed[video], lists[video], *in_frames[video]) for video in framed) > len(framed) / 2:
        in_frames = {}
    lengths = {video: record.duration() for video, record in records.items() if video not in in_frames}
    # The larger TACoS counts frames and does not say so. Its copies in seconds have fractional durations.
    unsaid = tacos and not framed.keys() & lengths.keys() and all(length.is_integer() for length in lengths.values())
    return in_frames | {video: (length, TACOS_FPS if unsaid else 1.0) for video, length in lengths.items()}


def _seconds(record: JsonObject) -> float:
    if "num_frames" in record and "fps" in record and not any(key in record for key in LENGTH_KEYS):
        return record.positive("num_frames") / record.positive("fps")
    return record.duration()


def _counts_seconds(record: JsonObject, lists: dict[str, list[Any]], frames: float, fps: float) -> bool:
    """Whether an entry that gives its length in frames gives it in seconds too, and has all its times within those."""
    if "duration" not in record or fps < 3:
        return False
    duration = number(record["duration"], '"duration"', record.where)
    times = [span(window, record.where)[1] for window in lists.get("timestamps", []) if window != []]
    times += [number(glance, "a glance", record.where) for glance in lists.get("glance", [])]
    return abs(duration * fps - frames) < 0.1 * frames and all(time <= 1.5 * duration for time in times)

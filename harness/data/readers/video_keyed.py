"""JSON with an entry for each video: in seconds, or as TACoS has it, in frames."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...errors import UserError
from ..queries import Query, video_key
from .records import Record, number, span
from .sentences import MATRICES, checked_sentence, read_parse

TACOS_FPS = 29.4
TACOS_ID = re.compile(r"s\d\d-d\d\d(-cam-\d+)?")


def read_videos(content: dict[str, Any], path: Path, tacos: bool) -> Iterator[Query]:
    for video, entry in content.items():
        record = Record(entry, f"{path}, video {video}")
        length, fps = _length_and_rate(record, tacos or bool(TACOS_ID.fullmatch(video_key(video))))
        lists = {key: record.items_of(key) for key in ("timestamps", "glance") if key in record}
        if not lists:
            raise UserError(f'{record.where}: "timestamps" is missing.')
        if "syntactic_dependencies" in record:
            parses = Record(record["syntactic_dependencies"], record.where)
            lists |= {key: parses.items_of(key) for key in ("tokens", MATRICES)}
        sentences = record.items_of("sentences")
        for key, values in lists.items():
            if len(values) != len(sentences):
                raise UserError(f'{record.where}: {len(sentences)} sentences, but {len(values)} in "{key}".')
        for n, sentence in enumerate(sentences):
            where = f"{record.where}, sentence {n + 1}"
            windows = [span(lists["timestamps"][n], where)] if "timestamps" in lists else []
            yield Query(
                qid=f"{video_key(video.strip())}-{n}",
                video=video.strip(),
                sentence=checked_sentence(sentence, where),
                duration=length / fps,
                windows=tuple((start / fps, end / fps) for start, end in windows),
                glance=number(lists["glance"][n], "a glance", where) / fps if "glance" in lists else None,
                parse=read_parse(lists["tokens"][n], lists[MATRICES][n], where) if "tokens" in lists else None,
                where=where,
            )


def _length_and_rate(record: Record, tacos: bool) -> tuple[float, float]:
    """The video's length in the unit of its times, and how many of those make a second."""
    if "num_frames" in record and ("fps" in record or tacos):
        return record.positive("num_frames"), record.positive("fps") if "fps" in record else TACOS_FPS
    # The larger TACoS counts frames and does not say so. Its copies in seconds have fractional durations.
    length = record.positive("duration")
    return length, TACOS_FPS if tacos and length.is_integer() else 1.0

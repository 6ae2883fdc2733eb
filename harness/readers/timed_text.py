"""Captions and subtitles: JSON Lines, SRT and WebVTT."""

import gzip
import html
import re
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..errors import UserError
from ..files import read_text
from .json_files import JsonObject, as_records, decode_values, number
from .queries import MAX_ANNOTATION_BYTES, video_key
from .tables import clock_seconds

SUBTITLES, LISTS = (".srt", ".vtt"), (".jsonl", ".jsonl.gz")
_TIMING = re.compile(r"(\S+)\s*-->\s*(\S+).*")
_MARKUP = re.compile(r"</?[a-zA-Z\d][^<>]*>|\{\\[^{}]*\}")
_LANGUAGE = re.compile(r"\.[a-z]{2}(-[A-Za-z]{2,4})?$")  # As in talk.en-US.vtt.


class Cue(NamedTuple):
    start: float
    end: float
    text: str


@dataclass
class TimedText:
    cues: list[Cue] = field(default_factory=list)
    duration: float | None = None  # The video's, if the file gives it. Subtitles may end long before.


def read_timed_text(path: Path) -> dict[str, TimedText]:
    """By video."""
    if path.suffix.lower() in SUBTITLES:
        found = {video_key(_LANGUAGE.sub("", path.stem)): TimedText(_subtitles(path))}
    else:
        found = {}
        for record in as_records(decode_values(_text(path), path), path):
            video = record.identifier("vid") if "vid" in record else path.name[: path.name.lower().rindex(".jsonl")]
            own = found.setdefault(video_key(video), TimedText())
            own.cues.append(_cue(record))
            own.duration = record.duration() if "duration" in record else own.duration
    for own in found.values():
        own.cues = sorted(cue for cue in own.cues if cue.text and cue.end > cue.start)
    if not any(own.cues for own in found.values()):
        raise UserError(f"{path} has no text with a start and an end.")
    return found


def _text(path: Path) -> str:
    if path.suffix.lower() != ".gz":
        return read_text(path, MAX_ANNOTATION_BYTES)
    try:
        with gzip.open(path, "rt", encoding="utf-8-sig") as file:
            text = file.read(MAX_ANNOTATION_BYTES + 1)
    except (OSError, EOFError, UnicodeDecodeError, zlib.error) as error:
        raise UserError(f"{path} cannot be read as UTF-8 text in gzip ({error}).") from None
    if len(text) > MAX_ANNOTATION_BYTES:
        raise UserError(f"{path} unpacks to more than the limit of {MAX_ANNOTATION_BYTES / 2**20:g} MiB.")
    return text


def _cue(record: JsonObject) -> Cue:
    if not isinstance(text := record["text"], str):
        raise UserError(f'{record.where}: "text" must be text, not {text!r:.60}.')
    start, end = (number(record[key], f'"{key}"', record.where) for key in ("start", "end"))
    return _checked(Cue(start, end, " ".join(text.split())), record.where)


def _checked(cue: Cue, where: str) -> Cue:
    if cue.end < cue.start:
        raise UserError(f"{where}: it ends at {cue.end:g} s, before its start at {cue.start:g} s.")
    return cue


def _subtitles(path: Path) -> list[Cue]:
    """A cue's text is the lines after its timing, up to the next cue or note."""
    lines = [line.strip() for line in read_text(path, MAX_ANNOTATION_BYTES).split("\n")]
    timings = [place for place, line in enumerate(lines) if "-->" in line and line[:1].isdigit()]
    cues = []
    for place, following in zip(timings, [*timings[1:], len(lines)]):
        where, found = f"{path}, line {place + 1}", _TIMING.fullmatch(lines[place])
        start, end = map(clock_seconds, found.groups()) if found else (None, None)
        if start is None or end is None:
            raise UserError(f'{where}: expected a timing such as "00:01:02,500 --> 00:01:04,000".')
        text = _spoken(lines[place + 1 : following], before_a_cue=following < len(lines))
        cues.append(_checked(Cue(start, end, " ".join(html.unescape(_MARKUP.sub("", text)).split())), where))
    return cues


def _spoken(lines: list[str], before_a_cue: bool) -> str:
    blocks = re.split(r"\n{2,}", "\n".join(lines))
    kept = [line for block in blocks if not re.match(r"\n?NOTE\b", block) for line in block.split("\n") if line]
    if before_a_cue and kept:
        is_name = len(lines) > 1 and lines[-1] and not lines[-2]
        if is_name or (kept[-1].isdigit() and len(kept) > 1):  # It is the next cue's name or number.
            kept.pop()
    return " ".join(kept)

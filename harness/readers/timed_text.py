"""Captions as JSON Lines, and subtitles, which FFmpeg reads."""

import html
import io
import re
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ..errors import UserError
from ..files import read_text
from .json_files import JsonObject, decode_values, number, numbered_lines
from .queries import MAX_ANNOTATION_BYTES, video_key
from .tables import clock_seconds

FORMATS = {".srt": "srt", ".vtt": "webvtt", ".ass": "ass", ".ssa": "ass"}
SUBTITLES, LISTS = tuple(FORMATS), (".jsonl", ".jsonl.gz")
BACK_SECONDS, LATE_SECONDS = 10, 3600
_TIMING = re.compile(r"\s*(-?)(\S+?)\s*-->\s*(-?)(\S+).*")
_THREE_LETTERS = (
    "ara|ben|bul|cat|ces|chi|cze|dan|deu|dut|ell|eng|fas|fin|fra|fre|ger|gre|heb|hin|hrv|hun|ind|ita|jpn|kor|nld|nob|nor|"
    "pol|por|ron|rum|rus|slk|slv|spa|srp|swe|tam|tha|tur|ukr|und|urd|vie|zho"
)
# As in talk.en-US.vtt or talk.eng.sdh.srt.
_TAGS = re.compile(
    rf"(\.([a-z]{{2}}|{_THREE_LETTERS})([-_][A-Za-z0-9]{{2,4}}){{0,2}})?(\.(?i:sdh|cc|hi|forced|default))*$"
)


class Cue(NamedTuple):
    start: float
    end: float
    text: str


@dataclass
class TimedText:
    cues: list[Cue] = field(default_factory=list)
    duration: float | None = None  # The video's, if the file gives it. Subtitles may end long before.


def read_timed_text(path: Path, notes: list[str] | None = None) -> dict[str, TimedText]:
    """Return each video's text. `notes` gets a message for each cue that is left out, and for times that look wrong."""
    notes = [] if notes is None else notes
    if path.suffix.lower() in SUBTITLES:
        found = {video_key(_TAGS.sub("", path.stem, count=1)): TimedText(_each_line_once(_subtitles(path, notes)))}
    else:
        found = _captions(path, notes)
    for own in found.values():
        own.cues = sorted(cue for cue in own.cues if cue.text and cue.end > cue.start)
    if not any(own.cues for own in found.values()):
        raise UserError(" ".join([f"{path} has no text with a start and an end.", *notes[-1:]]))
    if late := [own.cues[0].start for own in found.values() if own.cues and own.cues[0].start >= LATE_SECONDS]:
        notes.append(f"{path}: its first text comes after {late[0]:,.0f} s. Do its times count from the video's start?")
    return found


def _captions(path: Path, notes: list[str]) -> dict[str, TimedText]:
    found: dict[str, TimedText] = {}
    text = read_text(path, MAX_ANNOTATION_BYTES)
    if is_list := text.lstrip().startswith("["):
        parts = [(entry, f"{path}, entry {n}") for n, entry in enumerate(decode_values(text, path)[0][0], 1)]
    else:
        parts = [(line, f"{path}, line {n}") for n, line in numbered_lines(text)]
    for part, where in parts:
        try:
            record = JsonObject(part if is_list else decode_values(part, Path(where))[0][0], where)
            video = record.identifier("vid") if "vid" in record else path.name[: path.name.lower().rindex(".jsonl")]
            cue, duration = _cue(record), record.duration() if "duration" in record else None
        except UserError as error:
            notes.append(f"{error} It is left out.")
            continue
        own = found.setdefault(video_key(video), TimedText())
        own.cues.append(cue)
        own.duration = duration or own.duration
    return found


def _cue(record: JsonObject) -> Cue:
    if not isinstance(text := record["text"], str):
        raise UserError(f'{record.where}: "text" must be text, not {text!r:.60}.')
    start, end = (number(record[key], f'"{key}"', record.where) for key in ("start", "end"))
    if end < start:
        raise UserError(f"{record.where}: it ends at {end:g} s, before its start at {start:g} s.")
    return Cue(start, end, " ".join(text.split()))


def _subtitles(path: Path, notes: list[str]) -> list[Cue]:
    """Each with its lines apart."""
    import av

    kind, cues = FORMATS[path.suffix.lower()], []
    with path.open("rb") as file:
        encoding = "utf-16" if file.read(2) in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    text = read_text(path, MAX_ANNOTATION_BYTES, encoding)
    text = text if kind == "ass" else _with_plain_timings(text, kind, path, notes)
    try:
        with av.open(io.BytesIO(text.encode()), "r", kind) as container:
            for packet in container.demux():
                if packet.pts is not None and packet.duration and packet.time_base:
                    said = "\n".join(getattr(part, "dialogue", b"").decode() for part in packet.decode())
                    start, end = (float(time * packet.time_base) for time in (packet.pts, packet.pts + packet.duration))
                    cues.append(Cue(start, end, html.unescape(said)))
    except av.FFmpegError as error:
        raise UserError(f"{path} cannot be read as subtitles ({error.strerror}).") from None
    return cues


def _with_plain_timings(text: str, kind: str, path: Path, notes: list[str]) -> str:
    """FFmpeg takes an odd timing for text, drops a minus, and ends a WebVTT file at a block that has no timing."""
    lines, mark, last = text.split("\n"), "," if kind == "srt" else ".", 0.0
    for place, line in enumerate(lines):
        if "-->" not in line:
            continue
        found, where = _TIMING.fullmatch(line), f"{path}, line {place + 1}"
        start, end = (clock_seconds(found[2]), clock_seconds(found[4])) if found else (None, None)
        if found and start is not None and end is not None:
            start, end = 0.0 if found[1] else start, 0.0 if found[3] else end
        if start is None or end is None or end < start:
            notes.append(
                f"{where}: {line.strip()[:60]!r} is no timing like 0:01:02,5 --> 0:01:04,0, so its text is left out."
            )
            start = end = last
        if start < last - BACK_SECONDS:
            notes.append(f"{where}: the time goes back from {last:,.0f} s to {start:,.0f} s. Were two files joined?")
        stamps = (f"{int(time // 3600):02}:{int(time // 60 % 60):02}:{time % 60:06.3f}" for time in (start, end))
        lines[place], last = " --> ".join(stamps).replace(".", mark), start
        if kind == "webvtt" and place > 1 and lines[place - 2].strip():  # No blank line parts it from the last cue.
            lines[place] = "\n" + lines[place]
    if kind == "srt":
        return "\n".join(lines)
    blocks = [block.strip("\n") for block in re.split(r"\n\n+", "\n".join(lines))]
    for block in blocks:
        if block.strip() and "-->" not in block and not re.match(r"\W*(WEBVTT|NOTE|STYLE|REGION)", block):
            notes.append(f"{path}: {block[:60]!r} has no timing, and is left out.")
    return "\n\n".join(["WEBVTT", *(block for block in blocks if "-->" in block)])


def _each_line_once(cues: list[Cue]) -> list[Cue]:
    """In rolling captions, most cues begin with the lines that the one before ended with."""
    lines = [[" ".join(line.split()) for line in cue.text.split("\n") if line.strip()] for cue in cues]
    repeated = [0] * len(cues)
    for place, (before, now) in enumerate(pairwise(lines), 1):
        if cues[place].start <= cues[place - 1].end + 0.5:
            repeated[place] = next((count for count in range(len(now), 0, -1) if now[:count] == before[-count:]), 0)
    rolls = 2 * sum(map(bool, repeated)) >= len(cues) and any(0 < n < len(own) for n, own in zip(repeated, lines))
    return [cue._replace(text=" ".join(own[count * rolls :])) for cue, own, count in zip(cues, lines, repeated)]

"""Readers for the field's annotation formats."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UserError
from ..evaluation.protocols import CHUNK_SECONDS, CHUNKS
from ..files import read_text
from .queries import MAX_ANNOTATION_BYTES, MAX_CHARACTERS, MAX_WORDS, Parse, Query, video_key
from .records import Record, json_lines, load_json, number, numbered_lines, span

TACOS_FPS, TACOS_ID = 29.4, re.compile(r"s\d\d-d\d\d(-cam-\d+)?")
MATRICES = "depencendy_matrices"  # Spelled as in VLG-Net's release.


def read_annotations(path: Path, tacos: bool = False) -> tuple[list[Query], bool]:
    """A file's queries, and whether its windows are several annotators' (DiDeMo).

    `tacos` says that the file is TACoS's, even if its video ids are not of that form.
    """
    didemo = False
    if path.suffix.lower() == ".txt":
        queries = _charades(path)
    elif path.suffix.lower() == ".jsonl":
        queries = map(_moment_detr, json_lines(path))
    else:
        content = load_json(path)
        if isinstance(content, list):
            records = [Record(entry, f"{path}, entry {n}") for n, entry in enumerate(content, 1)]
            didemo = any("times" in record for record in records)
            queries = map(_didemo if didemo else _moment_detr, records)
        elif {"videos", "moments"} <= Record(content, str(path)).fields.keys():
            queries, didemo = _vlgnet_didemo(Record(content, str(path))), True
        else:
            queries = _video_keyed(content, path, tacos)
    if not (found := list(queries)):
        raise UserError(f"{path} holds no queries.")
    return found, didemo


def checked_sentence(value: Any, where: str) -> str:
    if not isinstance(value, str):
        raise UserError(f"{where}: a sentence must be text, not {value!r:.60}.")
    if len(value) > MAX_CHARACTERS or len(words := value.split()) > MAX_WORDS:
        raise UserError(f"{where}: a sentence may have {MAX_WORDS} words and {MAX_CHARACTERS} characters at most.")
    if not any(character.isalnum() for character in value):
        raise UserError(f"{where}: the sentence is empty.")
    return unicodedata.normalize("NFC", " ".join(words)).encode(errors="replace").decode()


def read_parse(tokens: Any, matrix: Any, where: str) -> Parse:
    """Tokens with their dependency matrix, in which a positive cell is an edge."""
    if not (isinstance(tokens, list) and 0 < len(tokens) <= MAX_WORDS and all(isinstance(t, str) for t in tokens)):
        raise UserError(f"{where}: a parse's tokens must be a list of 1 to {MAX_WORDS} words.")
    try:
        cells = np.array(matrix, dtype=float).reshape(len(tokens), len(tokens))
    except (TypeError, ValueError):
        raise UserError(f"{where}: the dependency matrix must be {len(tokens)} × {len(tokens)} numbers.") from None
    return Parse(tuple(token.lower() for token in tokens), tuple((j, k) for j, k in np.argwhere(cells > 0).tolist()))


def _own_parse(record: Record) -> Parse | None:
    if "syntactic_dependencies" not in record:
        return None
    parse = Record(record["syntactic_dependencies"], record.where)
    return read_parse(parse["tokens"], parse[MATRICES], record.where)


def _length_and_rate(record: Record, tacos: bool) -> tuple[float, float]:
    """The video's length in the unit of its times, and how many of those make a second."""
    if "num_frames" in record and ("fps" in record or tacos):
        return record.positive("num_frames"), record.positive("fps") if "fps" in record else TACOS_FPS
    # The larger TACoS counts frames and does not say so. Its copies in seconds have fractional durations.
    length = record.positive("duration")
    return length, TACOS_FPS if tacos and length.is_integer() else 1.0


def _video_keyed(content: dict[str, Any], path: Path, tacos: bool) -> Iterator[Query]:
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


def _moment_detr(record: Record) -> Query:
    where = record.where
    glance = number(record["glance"], "a glance", where) if "glance" in record else None
    windows = [] if glance is not None and "relevant_windows" not in record else record.items_of("relevant_windows")
    if glance is None and not windows:
        raise UserError(f'{where}: "relevant_windows" is empty.')
    return Query(
        qid=record.identifier("qid"),
        video=record.identifier("vid"),
        sentence=checked_sentence(record["query"], where),
        duration=record.positive("duration"),
        windows=tuple(span(window, where) for window in windows),
        glance=glance,
        parse=_own_parse(record),
        where=where,
    )


def _didemo_query(record: Record, qid: str, duration: float, windows: list[tuple[float, float]]) -> Query:
    if not windows:
        raise UserError(f'{record.where}: "times" is empty.')
    sentence, video = checked_sentence(record["description"], record.where), record.identifier("video")
    return Query(qid, video, sentence, duration, tuple(windows), None, _own_parse(record), record.where)


def _didemo(record: Record) -> Query:
    chunks = [span(times, record.where) for times in record.items_of("times")]
    if any(index not in range(CHUNKS) for pair in chunks for index in pair):
        raise UserError(f'{record.where}: "times" must be chunk numbers from 0 to {CHUNKS - 1}, not seconds.')
    windows = [(first * CHUNK_SECONDS, (last + 1) * CHUNK_SECONDS) for first, last in chunks]
    duration = record.positive("num_segments") * CHUNK_SECONDS
    return _didemo_query(record, record.identifier("annotation_id"), duration, windows)


def _vlgnet_didemo(content: Record) -> Iterator[Query]:
    videos = content["videos"]
    for n, entry in enumerate(content.items_of("moments")):
        record = Record(entry, f"{content.where}, moment {n + 1}")
        video = record.identifier("video")
        if not isinstance(videos, dict) or video not in videos:
            raise UserError(f'{record.where}: video {video} is not under "videos".')
        duration = Record(videos[video], f"{content.where}, video {video}").positive("duration")
        qid = record.identifier("annotation_id") if "annotation_id" in record else f"{video_key(video)}-{n}"
        yield _didemo_query(record, qid, duration, [span(t, record.where) for t in record.items_of("times")])


def _charades_durations(path: Path) -> dict[str, float]:
    """From Charades' CSV files, beside the annotations or one folder up."""
    tables = [table for folder in path.resolve().parents[:2] for table in sorted(folder.glob("[Cc]harades_v1_*.csv"))]
    if not tables:
        raise UserError(f"{path} has no durations: put Charades_v1_train.csv and Charades_v1_test.csv beside it.")
    durations = {}
    for table in tables:
        text = read_text(table, MAX_ANNOTATION_BYTES).lstrip()
        rows = csv.reader(io.StringIO(text), delimiter=max(",;\t", key=text.partition("\n")[0].count))
        try:
            header = [name.strip().lower() for name in next(rows, [])]
            if not {"id", "length"} <= set(header):
                raise UserError(f'{table}: the first line must name the columns "id" and "length".')
            for row in rows:
                if any(cell.strip() for cell in row) and row[0].strip().lower() != header[0]:
                    record = Record(dict(zip(header, row)), f"{table}, line {rows.line_num}")
                    durations[record.identifier("id")] = record.positive("length")
        except csv.Error as error:
            raise UserError(f"{table}, line {rows.line_num}: {error}.") from None
    return durations


def _charades(path: Path) -> Iterator[Query]:
    durations = _charades_durations(path)
    seen: dict[str, int] = {}
    for line_number, line in numbered_lines(path):
        where = f"{path}, line {line_number}"
        head, *rest = line.split("##", 2)
        video, *times = head.split() or [""]
        if not rest or len(times) not in ((2,) if len(rest) == 1 else (0, 2)):
            raise UserError(f'{where}: expected "ID start end##sentence" or "ID start end##glance##sentence".')
        if video not in durations:
            raise UserError(f"{where}: video {video} is in none of Charades' CSV files, which give its length.")
        seen[video] = seen.get(video, -1) + 1
        yield Query(
            qid=f"{video}-{seen[video]}",
            video=video,
            sentence=checked_sentence(rest[-1], where),
            duration=durations[video],
            windows=(span(times, where),) if times else (),
            glance=number(rest[0], "a glance", where) if len(rest) == 2 else None,
            where=where,
        )

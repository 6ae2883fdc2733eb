"""Any tool's answers, in the layouts that tools write them in, or under the keys that the user names."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from ..errors import UserError, first_few
from ..evaluation.metrics import Span
from .free_text import read_answer, seconds_of
from .json_files import ABSENT, DOCS, JsonObject, as_records, load_values, number, span

SHAPE = '{"qid": …, "pred_relevant_windows": [[start, end, score], …]} or {"qid": …, "answer": "text"}'

WINDOWS, SALIENCY, EXISTS_SCORE = "pred_relevant_windows", "pred_saliency_scores", "pred_exist_score"
# The keys that are taken for each role, unless --field names another.
USUAL_KEYS = {
    "answer": (WINDOWS, "predicted_times", "answer", "answers", "response", "prediction", "pred", "output"),
    "qid": ("qid", "query_id", "id"),
    "video": ("vid", "video", "video_id", "video_name"),
    "sentence": ("query", "sentence", "caption"),
    "place": (),  # A query's number among those of its video, from 0.
}
LIKE_AN_ANSWER = re.compile(r"pred|output|respon|answer|generat|completion")
LIKE_THE_TRUTH = re.compile(r"(^|_)(gt|truth|true|target|labels?|gold|reference|relevant)(_|$)")
JOINT = ">>>"  # lmms-eval and TimeLens key an answer by VIDEO>>>SENTENCE>>>SPAN.

Fields = Mapping[str, str]  # A key or a dotted path, by its role.


@dataclass(frozen=True)
class GivenAnswer:
    """One answer as its file has it, with all that the file says of whose it is."""

    answer: Any  # Text, or what JSON holds. It is ABSENT in a record that has only saliency.
    qid: str | None = None
    video: str | None = None
    sentence: str | None = None
    truth: Span | None = None  # It tells apart the queries of a video that have the same sentence.
    record: JsonObject | None = field(default=None, compare=False)
    key: str | None = None  # The record's key that the answer was found under.
    place: str | None = None


@dataclass(frozen=True)
class Predicted:
    qid: str
    windows: list[Span]
    scores: list[float]  # NaN where a window has none.
    saliency: list[float] | None = None
    exists: float | None = None
    unanswered: bool = False  # Its answer is missing, null or unreadable, which is not to say that there is no moment.
    replies: Sequence[Any] = ()  # What the system said, before it was read.


def read_entries(path: Path, fields: Fields) -> list[GivenAnswer]:
    records = as_records(load_values(path), path)
    if len(records) == 1 and isinstance(results := records[0].fields.get("results"), list):  # Ego4D's challenge.
        records = as_records([(results, 1)], path)
    entries = [entry for record in records for entry in _entries(record, fields, is_whole_file=len(records) == 1)]
    if not entries:
        raise UserError(f"{path} holds no answers.")
    if fields and all(entry.record is None for entry in entries):
        raise UserError(f"--field names the keys of records, and {path} has another layout. Leave it out.")
    return entries


def _entries(record: JsonObject, fields: Fields, is_whole_file: bool) -> Iterator[GivenAnswer]:
    joined = next((own for own in (record.written, *record.written.values()) if _has_joined_keys(own)), None)
    if joined and "answer" not in fields:
        yield from (_from_joined_key(key, answer, record.where) for key, answer in joined.items())
        return
    qid, video, sentence, place = (_name(record, role, fields) for role in ("qid", "video", "sentence", "place"))
    if "annotation_uid" in record and "query_idx" in record and "qid" not in fields:
        qid = ego4d_id(record.identifier("annotation_uid"), record.identifier("query_idx"))
    key = fields.get("answer") or _answer_key(record, sentence or "")
    if key or SALIENCY in record:
        answer = record.required_at(key) if key else ABSENT
        yield GivenAnswer(answer, qid, video and PureWindowsPath(video).name, sentence, None, record, key, place)
    elif is_whole_file and (qid, video, sentence) == (None, None, None):
        yield from _from_mapping(record)
    else:
        raise _other_layout(record)


def _name(record: JsonObject, role: str, fields: Fields) -> str | None:
    if role in fields:
        return JsonObject({fields[role]: record.required_at(fields[role])}, record.where).identifier(
            fields[role].lower()
        )
    return next((record.identifier(key) for key in USUAL_KEYS[role] if key in record), None)


def _answer_key(record: JsonObject, sentence: str) -> str | None:
    """Return the usual key that it has. Any other key that may hold the answer must say the same."""
    given = {key.strip().lower(): value for key, value in record.written.items()}
    if not (usual := [key for key in USUAL_KEYS["answer"] if key in given]):
        return None
    alike = [key for key in given if LIKE_AN_ANSWER.search(key) and not LIKE_THE_TRUTH.search(key)]
    others = [key for key in dict.fromkeys([*usual, *alike]) if key not in (usual[0], SALIENCY) and "score" not in key]
    for other in others:
        ours, theirs = (read_answer(given[key], sentence, in_seconds=False).spans for key in (usual[0], other))
        if ours != theirs and (theirs or other in usual):
            raise two_answer_keys(record, usual[0], other)
    return usual[0]


def two_answer_keys(record: JsonObject, one: str, other: str) -> UserError:
    shown = " and ".join(f"{key} ({record.at(key)!r:.60})" for key in (one, other))
    return UserError(
        f"{record.where}: {shown} could each be the answer. "
        f"Name the model's with --field answer={one} or --field answer={other}."
    )


def ego4d_id(annotation: str, place: str | int) -> str:
    return f"{annotation}_{place}"


def _other_layout(record: JsonObject) -> UserError:
    return UserError(
        f"{record.where}: this layout is not read. It has {first_few(record.written, 8) or 'no keys'}, and each "
        f"query's answer must be like {SHAPE}. Or name its keys, as in --field answer=KEY. {DOCS}"
    )


def _has_joined_keys(value: Any) -> bool:
    return isinstance(value, dict) and bool(value) and all(JOINT in key for key in value)


def _from_joined_key(key: str, answer: Any, where: str) -> GivenAnswer:
    video, sentence, *rest = key.split(JOINT)
    truth = read_answer(rest[-1]).spans if rest else []
    if isinstance(answer, dict):  # TimeLens keeps the text, and under "timestamps" what it read of that.
        own = JsonObject(answer, where).fields
        answer = next((own[name] for name in ("timestamps", *USUAL_KEYS["answer"]) if own.get(name)), answer)
    return GivenAnswer(answer, None, PureWindowsPath(video.strip()).name, sentence, truth[0] if truth else None)


def _from_mapping(record: JsonObject) -> list[GivenAnswer]:
    """{qid: answer}, or {video: {sentence: answer}}. A sentence is known by its spaces."""
    is_by_video = any(isinstance(own, dict) and any(" " in key for key in own) for own in record.written.values())
    entries = []
    for key, value in record.written.items():
        if is_by_video and isinstance(value, dict):
            entries += [GivenAnswer(answer, None, key.strip(), sentence) for sentence, answer in value.items()]
        elif is_by_video or _is_labels(value):
            raise _other_layout(record)
        else:
            entries.append(GivenAnswer(value, key.strip()))
    if all(isinstance(entry.answer, dict) and not read_answer(entry.answer, "", False).spans for entry in entries):
        raise _other_layout(record)
    return entries


def _is_labels(value: Any) -> bool:
    return isinstance(value, dict) and bool({"sentences", "sentence", "queries", "annotations"} & value.keys())


def as_predicted(entry: GivenAnswer, qid: str, spans: list[Span] | None) -> Predicted:
    """`spans` are what was read of its answer, unless that is in Moment-DETR's format. None is no answer."""
    fields, scores = entry.record.fields if entry.record else {}, [math.nan] * len(spans or [])
    if has_plain_windows(entry):
        assert entry.record
        spans = [_window(window, entry.record.where) for window in entry.record.items_of(WINDOWS)]
        scores = [_score(window[2]) if len(window) > 2 else math.nan for window in entry.answer]
    saliency, exists = fields.get(SALIENCY), fields.get(EXISTS_SCORE)
    return Predicted(
        qid=qid,
        windows=spans or [],
        scores=scores,
        saliency=[_score(value) for value in saliency] if isinstance(saliency, list) else None,
        exists=None if exists is None or not entry.record else number(exists, f'"{EXISTS_SCORE}"', entry.record.where),
        unanswered=spans is None,
    )


def has_plain_windows(entry: GivenAnswer) -> bool:
    """A program wrote those, so a fault in one is an error and not a miss."""
    return (entry.key or "").lower() == WINDOWS and entry.answer is not None


def _window(window: Any, where: str) -> Span:
    if isinstance(window, list):
        window = [time if (seconds := seconds_of(time)) is None else seconds for time in window]
    return span(window, where, extra=1)


def _score(value: object) -> float:
    """Recall needs no score, so one that is not a number is refused only where it is used."""
    try:
        return number(value, "a score", "")
    except UserError:
        return math.nan

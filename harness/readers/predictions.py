"""Any tool's answers, in the layouts that tools write them in."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from ..errors import UserError, first_few
from ..evaluation.metrics import Span
from .free_text import seconds_of, spans_in
from .json_files import DOCS, JsonObject, as_records, load_values, number, span

SHAPE = '{"qid": …, "pred_relevant_windows": [[start, end, score], …]} or {"qid": …, "answer": "text"}'

WINDOWS = "pred_relevant_windows"
ANSWER_KEYS = (WINDOWS, "predicted_times", "answer", "answers", "response", "prediction", "pred", "output")
ID_KEYS = ("qid", "query_id", "id")
VIDEO_KEYS = ("vid", "video", "video_id", "video_name")
SENTENCE_KEYS = ("query", "sentence", "caption")
JOINT = ">>>"  # lmms-eval and TimeLens key an answer by VIDEO>>>SENTENCE>>>SPAN.


@dataclass(frozen=True)
class GivenAnswer:
    """One answer as its file has it, with all that the file says of whose it is."""

    answer: Any  # Text, or what JSON holds.
    qid: str | None = None
    video: str | None = None
    sentence: str | None = None
    truth: Span | None = None  # It tells apart the queries of a video that have the same sentence.
    record: JsonObject | None = None


@dataclass(frozen=True)
class Predicted:
    qid: str
    windows: list[Span]
    scores: list[float]  # NaN where a window has none.
    saliency: list[float] | None = None
    video: str | None = None
    exists: float | None = None
    unanswered: bool = False  # Its answer is missing, null or unreadable, which is not to say that there is no moment.


def read_entries(path: Path) -> list[GivenAnswer]:
    values = load_values(path)
    records = as_records(values, path)
    if len(records) == 1 and isinstance(results := records[0].fields.get("results"), list):  # Ego4D's challenge.
        records = as_records([(results, 1)], path)
    if not (entries := [entry for record in records for entry in _entries(record, is_whole_file=len(records) == 1)]):
        raise UserError(f"{path} holds no answers.")
    return entries


def _entries(record: JsonObject, is_whole_file: bool) -> Iterator[GivenAnswer]:
    given = {key.strip().lower(): value for key, value in record.written.items()}
    joined = next((own for own in (record.written, *record.written.values()) if _has_joined_keys(own)), None)
    names = [next((key for key in keys if key in record), None) for keys in (ID_KEYS, VIDEO_KEYS, SENTENCE_KEYS)]
    qid, video, sentence = (record.identifier(key) if key else None for key in names)
    if "annotation_uid" in record and "query_idx" in record:
        qid = ego4d_id(record.identifier("annotation_uid"), record.identifier("query_idx"))
    if joined:
        yield from (_from_joined_key(key, answer, record.where) for key, answer in joined.items())
    elif (qid is not None or (video and sentence)) and (key := next((k for k in ANSWER_KEYS if k in given), None)):
        yield GivenAnswer(given[key], qid, video and PureWindowsPath(video).name, sentence, record=record)
    elif is_whole_file and not any(names) and not given.keys() & ANSWER_KEYS:
        yield from _from_mapping(record)
    else:
        raise _other_layout(record)


def ego4d_id(annotation: str, place: str | int) -> str:
    return f"{annotation}_{place}"


def _other_layout(record: JsonObject) -> UserError:
    return UserError(
        f"{record.where}: this layout is not read. It has {first_few(record.written) or 'no keys'}, and each query's "
        f"answer must be like {SHAPE}. {DOCS}"
    )


def _has_joined_keys(value: Any) -> bool:
    return isinstance(value, dict) and bool(value) and all(JOINT in key for key in value)


def _from_joined_key(key: str, answer: Any, where: str) -> GivenAnswer:
    video, sentence, *rest = key.split(JOINT)
    truth = spans_in(rest[-1]) if rest else None
    if isinstance(answer, dict):
        own = JsonObject(answer, where).fields
        answer = next((own[name] for name in ("timestamps", *ANSWER_KEYS) if own.get(name)), answer)
    return GivenAnswer(answer, None, PureWindowsPath(video.strip()).name, sentence, truth[0] if truth else None)


def _from_mapping(record: JsonObject) -> list[GivenAnswer]:
    """{qid: answer}, or {video: {sentence: answer}}. A sentence is known by its spaces."""
    is_by_video = any(isinstance(own, dict) and any(" " in key for key in own) for own in record.written.values())
    entries = []
    for key, value in record.written.items():
        if is_by_video and isinstance(value, dict):
            entries += [GivenAnswer(answer, None, key.strip(), sentence) for sentence, answer in value.items()]
        elif is_by_video or (isinstance(value, dict) and spans_in(value) is None) or _is_labels(value):
            raise _other_layout(record)
        else:
            entries.append(GivenAnswer(value, key.strip()))
    return entries


def _is_labels(value: Any) -> bool:
    return isinstance(value, dict) and bool({"sentences", "sentence", "queries", "annotations"} & value.keys())


def as_predicted(entry: GivenAnswer, qid: str, spans: list[Span] | None) -> Predicted:
    """`spans` are what was read of its answer, unless that is in Moment-DETR's format."""
    fields, scores = entry.record.fields if entry.record else {}, [math.nan] * len(spans or [])
    if has_plain_windows(entry):
        assert entry.record
        spans = [_window(window, entry.record.where) for window in entry.record.items_of(WINDOWS)]
        scores = [_score(window[2]) if len(window) > 2 else math.nan for window in entry.answer]
    saliency = fields.get("pred_saliency_scores")
    exists = fields.get("pred_exist_score")
    return Predicted(
        qid=qid,
        windows=spans or [],
        scores=scores,
        saliency=[_score(value) for value in saliency] if isinstance(saliency, list) else None,
        video=entry.video,
        exists=None if exists is None or not entry.record else number(exists, '"pred_exist_score"', entry.record.where),
        unanswered=spans is None,
    )


def has_plain_windows(entry: GivenAnswer) -> bool:
    """A program wrote those, so a fault in one is an error and not a miss."""
    return entry.record is not None and WINDOWS in entry.record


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

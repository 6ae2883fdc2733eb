"""A record for each query, as Moment-DETR and Lighthouse have them."""

from ..errors import UserError
from ..evaluation.average_precision import CLIP_SECONDS
from .json_files import JsonObject, number, span
from .queries import Grades, Query
from .sentences import checked_sentence, own_parse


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

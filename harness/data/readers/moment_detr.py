"""A record for each query, as Moment-DETR and Lighthouse have them."""

from ...errors import UserError
from ..queries import Query
from .records import Record, number, span
from .sentences import checked_sentence, own_parse


def read_query(record: Record) -> Query:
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
        parse=own_parse(record),
        where=where,
    )

"""Several annotators' moments for each query: in chunks as DiDeMo has them, or in seconds as VLG-Net does."""

from collections.abc import Iterator

from ...errors import UserError
from ...evaluation.protocols import CHUNK_SECONDS, CHUNKS
from ..queries import Query, video_key
from .records import Record, span
from .sentences import checked_sentence, own_parse


def read_query(record: Record) -> Query:
    chunks = [span(times, record.where) for times in record.items_of("times")]
    if any(index not in range(CHUNKS) for pair in chunks for index in pair):
        raise UserError(f'{record.where}: "times" must be chunk numbers from 0 to {CHUNKS - 1}, not seconds.')
    windows = [(first * CHUNK_SECONDS, (last + 1) * CHUNK_SECONDS) for first, last in chunks]
    duration = record.positive("num_segments") * CHUNK_SECONDS
    return _query(record, record.identifier("annotation_id"), duration, windows)


def read_vlgnet_release(content: Record) -> Iterator[Query]:
    videos = content["videos"]
    for n, entry in enumerate(content.items_of("moments")):
        record = Record(entry, f"{content.where}, moment {n + 1}")
        video = record.identifier("video")
        if not isinstance(videos, dict) or video not in videos:
            raise UserError(f'{record.where}: video {video} is not under "videos".')
        duration = Record(videos[video], f"{content.where}, video {video}").positive("duration")
        qid = record.identifier("annotation_id") if "annotation_id" in record else f"{video_key(video)}-{n}"
        yield _query(record, qid, duration, [span(t, record.where) for t in record.items_of("times")])


def _query(record: Record, qid: str, duration: float, windows: list[tuple[float, float]]) -> Query:
    if not windows:
        raise UserError(f'{record.where}: "times" is empty.')
    sentence, video = checked_sentence(record["description"], record.where), record.identifier("video")
    return Query(qid, video, sentence, duration, tuple(windows), None, own_parse(record), record.where)

"""DiDeMo: videos of up to six chunks of 5 s, and several annotators for each query."""

from collections.abc import Iterator
from dataclasses import replace

from ..errors import UserError
from ..evaluation.metrics import Span, pad_spans
from ..evaluation.protocols import CHUNK_SECONDS, CHUNKS, Protocol, consensus
from ..readers.json_files import JsonObject, span
from ..readers.queries import Query, video_key
from ..readers.sentences import checked_sentence, own_parse
from .base import PLAIN_FILES, TIGHT_OBJECTIVE, VLGNET_SOURCE, DatasetInfo, Format

WHOLE_SECONDS = CHUNKS * CHUNK_SECONDS


class DiDeMo(DatasetInfo):
    def on_timeline(self, queries: list[Query], protocol: Protocol) -> list[Query]:
        """The official protocol ranks the spans of all six chunks, however short the video."""
        return [replace(query, duration=WHOLE_SECONDS) for query in queries] if protocol.chunks else queries

    def is_padded(self, row_counts: set[int] | None) -> bool:
        """Features of one row per chunk are zero-padded to 30 s; others end with the video."""
        return row_counts == {CHUNKS}

    def stretch(self, duration: float, row_counts: set[int] | None, protocol: Protocol) -> float:
        timeline = WHOLE_SECONDS if protocol.chunks else duration
        spanned = WHOLE_SECONDS if self.is_padded(row_counts) else duration
        return timeline / spanned

    def window_to_learn(self, query: Query) -> Span:
        """The annotation that agrees best with the others."""
        start, end = consensus(pad_spans([query.windows]))[0]
        return float(start), float(end)


DIDEMO = DiDeMo(
    annotations={split: (f"{split}_data.json", *plain) for split, plain in PLAIN_FILES.items()},
    features={"vgg": ("didemo_5fps_vgg16_trimmed_original.hdf5", "average_fc7.h5", "vgg")},
    source=f"{VLGNET_SOURCE}, or github.com/LisaAnne/LocalizingMoments",
    objective=TIGHT_OBJECTIVE,
    protocols=("consensus", "official"),
    format=Format.CHUNKS,
    steady_rate=False,  # Its durations are rounded up to whole chunks.
)


def read_query(record: JsonObject) -> Query:
    chunks = [span(times, record.where) for times in record.items_of("times")]
    if any(index not in range(CHUNKS) for pair in chunks for index in pair):
        raise UserError(f'{record.where}: "times" must be chunk numbers from 0 to {CHUNKS - 1}, not seconds.')
    windows = [(first * CHUNK_SECONDS, (last + 1) * CHUNK_SECONDS) for first, last in chunks]
    duration = record.positive("num_segments") * CHUNK_SECONDS
    return _query(record, record.identifier("annotation_id"), duration, windows)


def read_vlgnet_release(content: JsonObject) -> Iterator[Query]:
    videos = content["videos"]
    for n, entry in enumerate(content.items_of("moments")):
        record = JsonObject(entry, f"{content.where}, moment {n + 1}")
        video = record.identifier("video")
        if not isinstance(videos, dict) or video not in videos:
            raise UserError(f'{record.where}: video {video} is not under "videos".')
        duration = JsonObject(videos[video], f"{content.where}, video {video}").positive("duration")
        qid = record.identifier("annotation_id") if "annotation_id" in record else f"{video_key(video)}-{n}"
        yield _query(record, qid, duration, [span(t, record.where) for t in record.items_of("times")])


def _query(record: JsonObject, qid: str, duration: float, windows: list[tuple[float, float]]) -> Query:
    if not windows:
        raise UserError(f'{record.where}: "times" is empty.')
    sentence, video = checked_sentence(record["description"], record.where), record.identifier("video")
    return Query(qid, video, sentence, duration, tuple(windows), None, own_parse(record), record.where)

"""DiDeMo: videos of up to six chunks of 5 s, and several annotators for each query."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import UserError
from ..evaluation.metrics import THRESHOLDS, TIE, PerQuery, Span, iou, pad_spans, recall_names
from ..evaluation.protocols import Protocol
from ..readers.json_files import JsonObject, as_records, json_values, span
from ..readers.queries import Query, video_key
from ..readers.query_lines import is_query
from ..readers.sentences import checked_sentence, own_parse
from ..records.data import VIDEOS
from .base import PLAIN_FILES, VLGNET_SOURCE, DemoVideo, Download
from .sources import (
    GLOVE,
    GTAD,
    Package,
    github,
    videos,
    vlgnet_release,
)

CHUNKS, CHUNK_SECONDS = 6, 5.0
WHOLE_SECONDS = CHUNKS * CHUNK_SECONDS
# The 21 spans of whole chunks, in seconds, by length and then by start.
CHUNK_SPANS = CHUNK_SECONDS * np.array(
    [(start, start + n) for n in range(1, CHUNKS + 1) for start in range(CHUNKS - n + 1)]
)


def consensus(truth: np.ndarray) -> np.ndarray:
    """(Q, 2): the annotation that agrees best with the others, by mean IoU; the first among equals."""
    agreement = iou(truth[:, :, None], truth[:, None]).sum(2)
    return truth[np.arange(len(truth)), agreement.round(9).argmax(1)]


def chunk_ranks(predicted: np.ndarray) -> np.ndarray:
    """(Q, 21): each chunk span's rank, from 1.

    A moment stands for the span that it overlaps best. Spans that no moment stands for come last.
    """
    overlap = iou(predicted[:, :, None], CHUNK_SPANS)
    named = (overlap.argmax(2)[..., None] == np.arange(len(CHUNK_SPANS))) & (overlap > 0)
    first = np.where(named.any(1), named.argmax(1), predicted.shape[1])
    ranks = first.argsort(1, kind="stable").argsort(1) + 1
    return np.where(named.any(1), ranks, len(CHUNK_SPANS))


def official(predicted: np.ndarray, truth: np.ndarray) -> PerQuery:
    """DiDeMo's own: the mean over the three annotators that suit the prediction best."""
    annotated = ~np.isnan(truth[..., 0])
    ranks = np.take_along_axis(chunk_ranks(predicted), iou(truth[:, :, None], CHUNK_SPANS).argmax(2), 1)
    rank = np.nanmean(np.sort(np.where(annotated, ranks, np.nan), 1)[:, :3], 1)
    overlap = iou(predicted[:, :1], CHUNK_SPANS)
    top = np.where(overlap.max(1, keepdims=True) > 0, CHUNK_SPANS[overlap.argmax(1)], np.nan)
    best = -np.nanmean(np.sort(np.where(annotated, -iou(top[:, None], truth), np.nan), 1)[:, :3], 1)
    return {"Rank1": 100.0 * (rank <= 1 + TIE), "Rank5": 100.0 * (rank <= 5 + TIE), "mIoU": 100.0 * best}


class Consensus(Protocol):
    """Recall against the one annotation that agrees best with the others."""

    metrics = tuple(recall_names((*THRESHOLDS, 1.0)))

    def judged_against(self, truth: np.ndarray) -> np.ndarray:
        return consensus(truth)[:, None]


class Official(Consensus):
    metrics = headline = ("Rank1", "Rank5", "mIoU")
    objective = ("Rank1", "mIoU")
    depth = len(CHUNK_SPANS)
    chunks = CHUNKS

    def own_measures(self, predicted: np.ndarray, truth: np.ndarray) -> PerQuery:
        return official(predicted, truth)


OFFICIAL = Official("official", clips_labels=False)  # All 21 spans exist, however short the video.


AUTHORS = "LisaAnne/LocalizingMoments/b6a555c8134581305d0ed4716fbc192860e0b88c"
LABELS = Package(
    "The labels",
    "BSD-2",
    [
        github(AUTHORS, "data/train_data.json", 9, "train_data.json", None),
        github(AUTHORS, "data/val_data.json", 1.1, "val_data.json", "b0364cc256553332feb19d46bcc4cd2b"),
        github(AUTHORS, "data/test_data.json", 1.1, "test_data.json", "1891c04ec48b3d364c739594b2b64138"),
    ],
)
VLGNET = vlgnet_release(
    "1-GIVOvr-zEKNe7yezYAxg37OJLdE7g4I", "didemo", 13_000, "didemo_5fps_vgg16_trimmed_original.hdf5"
)


class DiDeMo(Download):
    annotations = {split: (f"{split}_data.json", *plain) for split, plain in PLAIN_FILES.items()}
    features = {"vgg": ("didemo_5fps_vgg16_trimmed_original.hdf5", "average_fc7.h5", "vgg")}
    source = f"{VLGNET_SOURCE}, or github.com/LisaAnne/LocalizingMoments"
    downloads = {"vgg": [VLGNET, GLOVE, GTAD], VIDEOS: [LABELS, videos("didemo")]}
    protocols = (Consensus("consensus"), OFFICIAL)
    file_protocol = OFFICIAL
    rounds_lengths = CHUNK_SECONDS
    holds_parses = False
    demo_step = int(CHUNK_SECONDS)

    def read(self, path: Path) -> Iterator[Query] | None:
        values = json_values(path)
        content = values[0][0] if len(values) == 1 else None
        if isinstance(content, dict) and not is_query(whole := JsonObject(content, str(path))):
            if "videos" in whole and "moments" in whole:
                return _read_vlgnet_release(whole)
            if path.suffix.lower() != ".jsonl":
                return None
        if isinstance(content, list) and all(isinstance(row, list) for row in content):
            return None
        records = as_records(values, path)
        if any("times" in record and "relevant_windows" not in record for record in records):
            return map(_read_query, records)
        return None

    def on_timeline(self, queries: list[Query], chunks: int | None) -> list[Query]:
        """The official protocol ranks the spans of all six chunks, however short the video."""
        return [replace(query, duration=WHOLE_SECONDS) for query in queries] if chunks else queries

    def is_padded(self, row_counts: set[int] | None) -> bool:
        """Features of one row per chunk are zero-padded to 30 s; others end with the video."""
        return row_counts == {CHUNKS}

    def stretch(self, duration: float, row_counts: set[int] | None, chunks: int | None) -> float:
        timeline = WHOLE_SECONDS if chunks else duration
        spanned = WHOLE_SECONDS if self.is_padded(row_counts) else duration
        return timeline / spanned

    def window_to_learn(self, query: Query) -> Span:
        """The annotation that agrees best with the others."""
        start, end = consensus(pad_spans([query.windows]))[0]
        return float(start), float(end)

    def write_demo(self, path: Path, videos: list[DemoVideo]) -> None:
        entries = [
            {
                "annotation_id": f"{video.name}-{n}",
                "video": video.name,
                "description": sentence,
                "num_segments": video.seconds // self.demo_step,
                "times": [[start // self.demo_step, end // self.demo_step - 1]] * 4,
            }
            for video in videos
            for n, ((start, end), sentence) in enumerate(zip(video.moments, video.sentences))
        ]
        path.write_text(json.dumps(entries))


def _read_query(record: JsonObject) -> Query:
    chunks = [span(times, record.where) for times in record.items_of("times")]
    if any(index not in range(CHUNKS) for pair in chunks for index in pair):
        raise UserError(f'{record.where}: "times" must be chunk numbers from 0 to {CHUNKS - 1}, not seconds.')
    windows = [(first * CHUNK_SECONDS, (last + 1) * CHUNK_SECONDS) for first, last in chunks]
    duration = record.positive("num_segments") * CHUNK_SECONDS
    return _query(record, record.identifier("annotation_id"), duration, windows)


def _read_vlgnet_release(content: JsonObject) -> Iterator[Query]:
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

"""Building batches from the prepared cache, by indexing tables."""

import functools
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from momentbench.models.base import EDGES_PER_WORD, Batch, ExtraShape, VideoInput

from ..evaluation.metrics import pad_spans
from ..files import read_json
from .cache import Prepared
from .extras import SplitExtra, padded_extra
from .frames import crops, starts_around
from .labels import Labels
from .on_device import PADDING, Part, Vectors, as_tensors, room_on
from .ragged import Ragged
from .videos import StoredVideos, Videos
from .words import EDGES, SENTENCES, TOKENS, VECTORS, WORDS

MIDDLE = np.array([0.5])  # The time of the one frame of a model that reads no video.
MOST_PADDING = 0.15  # Of the videos of a batch with a static shape.
WORD_STEP = 8  # A static shape has a multiple of this many words. Finer steps would mean more graphs to record.
# A split's labels are worked out once if they take no more than this, and otherwise for each batch.
LABEL_BYTES = 2**25
TEXT_ROOM = 0.25  # What a table of word or sentence vectors may take on the device, as a share of the videos' room.


def build_batch(
    parts: dict[str, Part],
    device: torch.device,
    *,
    blind: bool,
    texts: Iterable[str],
    query_ids: Iterable[str],
    video_ids: Iterable[str],
    dataset: str,
) -> Batch:
    """The one place where batches are made, for training and for prediction. Parts are named as in `Batch.tensors`."""
    fields: dict[str, Any] = {"extras": {}, "extra_counts": {}}
    for key, tensor in as_tensors(parts, device).items():
        group, _, name = key.rpartition("/")
        (fields[group] if group else fields)[name] = tensor
    if blind:
        fields["video"].zero_()
    return Batch(texts=tuple(texts), query_ids=tuple(query_ids), video_ids=tuple(video_ids), dataset=dataset, **fields)


def no_video(videos: int) -> dict[str, Part]:
    """Return what a model that reads no video is given in its place."""
    return {"video": np.zeros((videos, 1, 1), np.float32), "frame_counts": np.ones(videos, np.int64)}


def no_words(queries: int) -> dict[str, Part]:
    """Return what a model that reads no text is given in its place."""
    return {"words": np.zeros((queries, 1, 1), np.float32), "word_counts": np.ones(queries, np.int64)}


def extra_parts(name: str, shape: ExtraShape, padded: np.ndarray, counts: np.ndarray, blind: bool) -> dict[str, Part]:
    if blind and shape.by != "query":
        padded, counts = np.zeros_like(padded), np.ones_like(counts)
    return {f"extras/{name}": padded, f"extra_counts/{name}": counts}


def padded_width(longest: int, mean_edges: float, static: bool = False) -> int:
    """Return how many words a batch has room for. Dense parses get more than their longest sentence needs."""
    width = max(longest, math.ceil(mean_edges / EDGES_PER_WORD))
    step = max(WORD_STEP, (1 << width.bit_length()) // 16) if static else 1  # Past 128 words, the steps grow.
    return math.ceil(width / step) * step


@functools.cache
def padded_video_count(count: int) -> int:
    """Return the roundest number of videos that wastes little."""
    multiples = (math.ceil(count / step) * step for step in (64, 32, 16, 8, 4, 2, 1))
    return next(padded for padded in multiples if padded <= (1 + MOST_PADDING) * count)


def _distinct(pieces: list[tuple[int, int]], static: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return a place in the list for each distinct piece, in sorted order, and each piece's number in that order.

    A static shape is filled up with repeats, which no query names.
    """
    place_of = dict(zip(pieces, range(len(pieces))))
    number_of = {piece: number for number, piece in enumerate(sorted(place_of))}
    places = [place_of[piece] for piece in number_of]
    count = min(padded_video_count(len(places)), len(pieces)) if static else len(places)
    return np.array((2 * places)[:count]), np.array([number_of[piece] for piece in pieces])


class Sentences:
    """The sentences of all of a data set's queries: their tokens, their edges, and the vectors of both."""

    def __init__(self, folder: Path, device: torch.device, room: float) -> None:
        self._folder, self._tokens, edges = folder, Ragged(folder / TOKENS), Ragged(folder / EDGES)
        # These two tables have a row for each token, end to end. Their last row is the one that PADDING indexes.
        self._token_ids = np.append(self._tokens.rows()[:, 0], PADDING).astype(np.int64)
        self._edge_bits = np.zeros((len(self._token_ids), math.ceil(self._tokens.lengths.max() / 8)), np.uint8)
        sources, targets = np.asarray(edges.rows()).T
        sources = sources + self._tokens.offsets[:-1].repeat(edges.lengths)
        np.bitwise_or.at(self._edge_bits, (sources, targets // 8), (128 >> targets % 8).astype(np.uint8))
        self._edge_counts = edges.lengths
        self._vectors = Vectors(Ragged(folder / VECTORS), device, room)
        self._whole = Vectors(Ragged(folder / SENTENCES), device, room) if (folder / SENTENCES).exists() else None

    def parts(self, rows: np.ndarray, parses: bool, static: bool) -> dict[str, Part]:
        counts = self._tokens.lengths[rows]
        mean_edges = sum(self._edge_counts[rows].tolist()) / len(rows) if parses else 0
        words = np.arange(padded_width(max(counts.tolist()), mean_edges, static))
        tokens = np.where(words < counts[:, None], self._tokens.offsets[rows, None] + words, PADDING)
        parts = {"words": self._vectors.take(self._token_ids[tokens]), "word_counts": counts}
        if self._whole:
            parts["sentence"] = self._whole.take(rows)
        if parses:
            parts["edges"] = np.unpackbits(self._edge_bits.take(tokens, 0), -1, len(words)).view(bool)
        return parts

    def tokens(self, row: int) -> list[str] | None:
        """Return a query's words as the model sees them, or None if it has precomputed features."""
        if not (self._folder / WORDS).exists():
            return None
        words = read_json(self._folder / WORDS)
        return [words[index] for index in self._tokens.item(row)[:, 0]]


# A reused worker keeps its last data open for the next trial.
@functools.lru_cache(maxsize=1)
def _videos(stored: StoredVideos, wanted: VideoInput, device: torch.device, gpu_share: float) -> Videos:
    return Videos(stored, wanted, device, room_on(device, gpu_share))


@functools.lru_cache(maxsize=1)
def _sentences(folder: Path, device: torch.device, gpu_share: float) -> Sentences:
    return Sentences(folder, device, TEXT_ROOM * room_on(device, gpu_share))


_table = functools.lru_cache(maxsize=3)(read_json)


def split_table(prepared: Prepared, split: str) -> dict[str, Any]:
    """Return a split's columns, each with a value for every query."""
    return _table(prepared.splits[split] / "queries.json")


class SplitData:
    """One split's queries, and batches of them."""

    def __init__(self, prepared: Prepared, split: str, device: torch.device, gpu_share: float = 1.0) -> None:
        self.prepared, self.device = prepared, device
        self.table = split_table(prepared, split)
        self.video_rows, self.text_rows = np.array(self.table["video_row"]), np.array(self.table["text_row"])
        self.labels, self.durations = Labels(self.table), np.array(self.table["duration"])
        self.videos = _videos(prepared.videos, prepared.video_input, device, gpu_share) if prepared.videos else None
        self.sentences = _sentences(prepared.text, device, gpu_share) if prepared.text else None
        self.folds = np.array(self.table["fold"]) if "fold" in self.table else None
        self.extras = {
            name: SplitExtra(folder, prepared.shape.extras[name], self.video_rows)
            for name, folder in prepared.extras.get(split, {}).items()
        }
        # The real frames of each query's video once it is resampled.
        self.frame_counts = self.videos.counts[self.video_rows] if self.videos else np.ones(len(self), np.int64)
        self._names = {column: np.array(self.table[column], object) for column in ("sentence", "qid", "video")}

    def __len__(self) -> int:
        return len(self.video_rows)

    @functools.cached_property
    def truth(self) -> np.ndarray:
        """(Q, windows, 2): an evaluation split's true moments in seconds, padded with NaN."""
        return pad_spans(self.table["windows"])

    def batch(
        self, queries: np.ndarray, labelled: bool, static: bool = False, starts: np.ndarray | None = None
    ) -> Batch:
        """`static` rounds the numbers of words and videos up, so that a compiled or replayed step meets few shapes.

        Of a video in pieces, each query sees the one that begins at its frame in `starts`, or else one with its label.
        """
        return self.begin_batch(queries, labelled, static, starts)()

    def begin_batch(
        self, queries: np.ndarray, labelled: bool, static: bool = False, starts: np.ndarray | None = None
    ) -> Callable[[], Batch]:
        """Do the host's part of `batch`, which touches no GPU, and return a function that does the rest."""
        prepared, rows = self.prepared, self.video_rows[queries]
        starts, counts = self._shown(queries, labelled, starts)
        width = int(counts.max()) if prepared.is_whole and not static else prepared.video_input.length
        shown, video_index = _distinct(list(zip(rows.tolist(), starts.tolist())), static)
        showing = queries[shown]  # One of the batch's queries for each distinct video or piece.
        seconds = (self.durations[showing] * counts[shown] / self.frame_counts[showing]).astype(np.float32)
        parts: dict[str, Part] = {"video_index": video_index, "durations": seconds}
        if self.videos and prepared.is_whole:
            parts["video"] = self.videos.stretches(rows[shown], starts[shown], counts[shown], width)
        elif self.videos:
            parts["video"] = self.videos.read(rows[shown], starts[shown])
        parts |= {"frame_counts": counts[shown]} if self.videos else no_video(len(shown))
        if self.sentences:
            parts |= self.sentences.parts(self.text_rows[queries], prepared.parses, static)
        else:
            parts |= no_words(len(queries))
        if labelled and self._label_tables:
            parts |= {name: table.take(queries, 0) for name, table in self._label_tables.items()}
        elif labelled:
            parts |= self._label_fields(queries, starts, counts, width)
        for name, extra in self.extras.items():
            if labelled or not extra.shape.training_only:
                own = slice(None) if extra.shape.is_per_query else shown
                entries = self._entries(extra, queries[own], starts[own], counts[own], width)
                parts |= extra_parts(name, extra.shape, *entries, prepared.blind)
        finish = functools.partial(
            build_batch,
            parts,
            self.device,
            blind=prepared.blind,
            texts=self._names["sentence"][queries],
            query_ids=self._names["qid"][queries],
            video_ids=self._names["video"][showing],
            dataset=prepared.dataset,
        )
        if self.device.type != "cpu":
            return finish
        batch = finish()
        return lambda: batch

    def _shown(self, queries: np.ndarray, labelled: bool, starts: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the first frame that each query is shown of its video, and how many."""
        wanted, frames = self.prepared.video_input, self.frame_counts[queries]
        if self.prepared.is_whole and labelled:
            return crops(self.labels.anchors(queries), frames, self.video_rows[queries], wanted)
        if starts is None and self.prepared.in_pieces:
            starts = starts_around(self.labels.anchors(queries), frames, wanted.length)
        starts = np.zeros(len(queries), np.int64) if starts is None else starts
        return starts, frames if self.prepared.is_whole else frames.clip(max=wanted.length)

    @functools.cached_property
    def _label_tables(self) -> dict[str, np.ndarray] | None:
        """All queries' labels as batches have them, unless they are too large or depend on which piece is shown."""
        if self.prepared.in_pieces or self.prepared.is_whole:
            return None

        def fields(queries: np.ndarray) -> dict[str, np.ndarray]:
            return self._label_fields(queries, *self._shown(queries, True, None), self.prepared.video_input.length)

        query_bytes = sum(field.nbytes for field in fields(np.arange(1)).values())
        return None if query_bytes * len(self) > LABEL_BYTES else fields(np.arange(len(self)))

    def _label_fields(
        self, queries: np.ndarray, starts: np.ndarray, counts: np.ndarray, width: int
    ) -> dict[str, np.ndarray]:
        spans = np.stack([starts, starts + counts], 1) / self.frame_counts[queries, None]
        fields = self.labels.fields(queries, spans, counts, width)
        return fields | ({"exists": self.labels.exists[queries]} if self.prepared.takes_absent else {})

    def _entries(
        self, extra: SplitExtra, queries: np.ndarray, starts: np.ndarray, counts: np.ndarray, width: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a batch's padded entries of one side input, and their lengths."""
        if not extra.shape.is_timed:
            return padded_extra(extra.of(queries), extra.shape, extra.longest, [])
        shown = zip(self.video_rows[queries], starts, counts)
        times = [self.videos.times(row, start, count) if self.videos else MIDDLE for row, start, count in shown]
        return padded_extra(extra.of(queries), extra.shape, width, times)

    def tokens(self, query: int) -> list[str] | None:
        return self.sentences.tokens(self.text_rows[query]) if self.sentences else None

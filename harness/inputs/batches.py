"""Building batches: from the prepared cache, or of one new sentence about one new video."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F

from momentbench.models.base import EDGES_PER_WORD, Batch, DataShape, ExtraShape, ModelConfig, TextInput

from ..benchmarks.catalog import built_in
from ..console import say
from ..errors import UserError, did_you_mean
from ..files import read_json
from ..readers.features import read_array
from ..readers.queries import MAX_WORDS, Query
from ..readers.sentences import checked_sentence
from .cache import Prepared
from .config import DataConfig, locate
from .encoders import encoder_for
from .extras import SplitExtra, padded_extra, single_entry
from .frames import frame_times, resample, starts_around, stretched
from .labels import Labels
from .language import chain, word_vectors
from .ragged import Ragged
from .snapshots import find_encoder
from .videos import Videos, to_device
from .words import EDGES, SENTENCES, TOKENS, VECTORS, WORDS, tokenise

MIDDLE = np.array([0.5])  # The time of the one frame of a model that reads no video.
MOST_PADDING = 0.15  # Of the videos of a batch with a static shape.


class Frames(NamedTuple):
    padded: torch.Tensor  # (V, T, D), on the device
    counts: np.ndarray  # (V,)


class Sentence(NamedTuple):
    vectors: np.ndarray  # (W, E)
    edges: np.ndarray | None  # (edges, 2) pairs of words, for a model that asks for parses
    whole: np.ndarray | None = None  # (S,), from a text encoder


class Names(NamedTuple):
    texts: list[str]
    queries: list[str]
    videos: list[str]
    dataset: str


class Entries(NamedTuple):
    """A batch's part of one extra."""

    shape: ExtraShape
    padded: np.ndarray
    counts: np.ndarray


def build_batch(
    frames: Frames | None,
    video_index: np.ndarray,
    sentences: list[Sentence] | None,
    device: torch.device,
    *,
    blind: bool,
    durations: np.ndarray,
    names: Names,
    extras: dict[str, Entries],
    labels: dict[str, np.ndarray] | None = None,
    static: bool = False,
) -> Batch:
    """The one place where batches are made, for training and for prediction alike.

    `frames` or `sentences` is None for a model that does not read them. `durations` are the videos' seconds, and
    `labels` are fields of the batch. `static` rounds the number of words up.
    """
    if frames is None:
        frames = Frames(torch.zeros(len(durations), 1, 1, device=device), np.ones(len(durations), np.int64))
    if sentences is None:
        sentences = [Sentence(np.zeros((1, 1), np.float32), None)] * len(video_index)
    arrays = {"frame_counts": frames.counts, "video_index": video_index, "durations": durations.astype(np.float32)}
    arrays |= _padded_words(sentences, static) | (labels or {})
    tensors: dict[str, Any] = {name: to_device(array, device) for name, array in arrays.items()}
    tensors["extras"], tensors["extra_counts"] = {}, {}
    for name, own in extras.items():
        is_hidden = blind and own.shape.by != "query"
        tensors["extras"][name] = to_device(np.zeros_like(own.padded) if is_hidden else own.padded, device)
        tensors["extra_counts"][name] = to_device(np.ones_like(own.counts) if is_hidden else own.counts, device)
    return Batch(
        video=frames.padded.zero_() if blind else frames.padded,
        texts=tuple(names.texts),
        query_ids=tuple(names.queries),
        video_ids=tuple(names.videos),
        dataset=names.dataset,
        **tensors,
    )


def _padded_words(sentences: list[Sentence], static: bool) -> dict[str, np.ndarray]:
    counts = np.array([len(sentence.vectors) for sentence in sentences])
    width, edges = counts.max(), sum(len(each.edges) for each in sentences if each.edges is not None)
    width = max(width, math.ceil(edges / EDGES_PER_WORD / len(sentences)))
    width = _round_up(width, 16) if static else width
    words = np.zeros((len(sentences), width, sentences[0].vectors.shape[1]), np.float32)
    for row, sentence in zip(words, sentences):
        row[: len(sentence.vectors)] = sentence.vectors
    arrays = {"words": words, "word_counts": counts}
    if sentences[0].whole is not None:
        arrays["sentence"] = np.array([sentence.whole for sentence in sentences])
    if sentences[0].edges is not None:
        arrays["edges"] = np.zeros((len(sentences), width, width), bool)
        for matrix, sentence in zip(arrays["edges"], sentences):
            assert sentence.edges is not None
            matrix[sentence.edges[:, 0], sentence.edges[:, 1]] = True
    return arrays


# A reused worker keeps its last data open for the next trial.
_videos = functools.lru_cache(maxsize=1)(Videos)
_ragged = functools.lru_cache(maxsize=6)(Ragged)
_table = functools.lru_cache(maxsize=3)(read_json)


class SplitData:
    """One split's queries, and batches of them."""

    def __init__(self, prepared: Prepared, split: str, device: torch.device, gpu_share: float = 1.0) -> None:
        self.prepared, self.device = prepared, device
        self.table: dict[str, Any] = _table(prepared.splits[split] / "queries.json")
        self.video_rows, self.text_rows = np.array(self.table["video_row"]), np.array(self.table["text_row"])
        self.labels, self.durations = Labels(self.table), np.array(self.table["duration"])
        videos, text = prepared.videos, prepared.text
        self.videos = _videos(videos, prepared.video_input, device, gpu_share) if videos else None
        self.text = [_ragged(text / name) for name in (TOKENS, EDGES, VECTORS)] if text else None
        self.whole_sentences = _ragged(text / SENTENCES) if text and prepared.encoder else None
        self.folds = np.array(self.table["fold"]) if "fold" in self.table else None
        self.extras = {
            name: SplitExtra(folder, prepared.shape.extras[name], self.video_rows)
            for name, folder in prepared.extras.get(split, {}).items()
        }

    def __len__(self) -> int:
        return len(self.video_rows)

    def batch(
        self, queries: np.ndarray, labelled: bool, static: bool = False, starts: np.ndarray | None = None
    ) -> Batch:
        """`static` rounds the numbers of words and videos up, so that a compiled or replayed step meets few shapes.

        Of a video in pieces, each query sees the one that begins at its frame in `starts`, or else one with its label.
        """
        whole, length = self.frame_counts(queries), self.prepared.video_input.length
        if starts is None and self.prepared.in_pieces:
            starts = starts_around(self.labels.anchors(queries), whole, length)
        starts = np.zeros(len(queries), np.int64) if starts is None else starts
        counts = whole.clip(max=length)
        spans = np.stack([starts, starts + counts], 1) / whole[:, None]
        # `shown` has one of the batch's queries for each distinct video or piece.
        _, shown, video_index = np.unique(
            self.video_rows[queries] * (starts.max() + 1) + starts, return_index=True, return_inverse=True
        )
        if static:
            shown = np.resize(shown, min(_padded_count(len(shown)), len(queries)))
        labels = self.labels.fields(queries, spans, counts, length) if labelled else {}
        if labelled and self.prepared.takes_absent:
            labels["exists"] = self.labels.exists[queries]
        return build_batch(
            self._frames(self.video_rows[queries[shown]], starts[shown], counts[shown]),
            video_index,
            self._sentences(self.text_rows[queries]),
            self.device,
            blind=self.prepared.blind,
            durations=(self.durations[queries] * counts / whole)[shown],
            names=Names(
                texts=[self.table["sentence"][query] for query in queries],
                queries=[self.table["qid"][query] for query in queries],
                videos=[self.table["video"][query] for query in queries[shown]],
                dataset=self.prepared.dataset,
            ),
            extras={
                name: self._entries(extra, queries, starts, shown)
                for name, extra in self.extras.items()
                if labelled or not extra.shape.training_only
            },
            labels=labels,
            static=static,
        )

    def _entries(self, extra: SplitExtra, queries: np.ndarray, starts: np.ndarray, shown: np.ndarray) -> Entries:
        if not extra.shape.is_per_query:
            queries, starts = queries[shown], starts[shown]
        length, times = extra.longest, []
        if extra.shape.is_timed:
            length, videos = self.prepared.video_input.length, self.videos
            rows = self.video_rows[queries]
            times = [videos.times(row, start) if videos else MIDDLE for row, start in zip(rows, starts)]
        return Entries(extra.shape, *padded_extra(extra.of(queries), extra.shape, length, times))

    def frame_counts(self, queries: np.ndarray) -> np.ndarray:
        """The real frames of each query's video, once it is resampled."""
        return self.videos.counts[self.video_rows[queries]] if self.videos else np.ones(len(queries), np.int64)

    def _frames(self, rows: np.ndarray, starts: np.ndarray, counts: np.ndarray) -> Frames | None:
        return Frames(self.videos.read(rows, starts), counts) if self.videos else None

    def tokens(self, query: int) -> list[str] | None:
        """The query's words as the model sees them; None for precomputed features."""
        if self.text is None or not (path := self.text[0].path.with_name(WORDS)).exists():
            return None
        words = read_json(path)
        return [words[index] for index in self.text[0].item(self.text_rows[query])[:, 0]]

    def _sentences(self, rows: np.ndarray) -> list[Sentence] | None:
        if self.text is None:
            return None
        tokens, edges, vectors = self.text
        table = np.asarray(vectors.rows())
        pairs = _items(edges, rows) if self.prepared.parses else [None] * len(rows)
        whole = np.asarray(self.whole_sentences.rows())[rows] if self.whole_sentences else [None] * len(rows)
        return [Sentence(table[ids[:, 0]], own, vector) for ids, own, vector in zip(_items(tokens, rows), pairs, whole)]


def _items(ragged: Ragged, rows: np.ndarray) -> list[np.ndarray]:
    whole = np.asarray(ragged.rows())
    return [whole[first:last] for first, last in zip(ragged.offsets[rows], ragged.offsets[rows + 1])]


def _padded_count(count: int) -> int:
    """The roundest number that wastes little."""
    multiples = (math.ceil(count / step) * step for step in (64, 32, 16, 8, 4, 2, 1))
    return next(padded for padded in multiples if padded <= (1 + MOST_PADDING) * count)


def _round_up(count: int, least: int) -> int:
    """To a power of two."""
    return max(least, 1 << (int(count) - 1).bit_length())


def check_duration(duration: float) -> None:
    if not (math.isfinite(duration) and duration > 0):
        raise UserError(f"The duration must be a positive number of seconds, not {duration}.")


@dataclass(frozen=True)
class SingleQuery:
    frames: np.ndarray | None  # Resampled, and not padded.
    length: int  # Of the model's input.
    duration: float  # The seconds that the frames span.
    sentence: Sentence | None
    text: str
    blind: bool
    times: np.ndarray = field(default_factory=MIDDLE.copy)  # Of the frames, as fractions.
    extras: dict[str, tuple[ExtraShape, np.ndarray]] = field(default_factory=dict)
    video_id: str = ""
    dataset: str = ""

    @property
    def frame_count(self) -> int:
        return 1 if self.frames is None else len(self.frames)

    def batch(self, starts: Sequence[int] | np.ndarray = (0,)) -> Batch:
        """On the CPU. A video in pieces has the query once for the piece at each of `starts`."""
        count, video = min(self.frame_count, self.length), None
        if self.frames is not None:
            real = torch.from_numpy(np.stack([self.frames[start : start + count] for start in starts]))
            video = Frames(F.pad(real, (0, 0, 0, self.length - count)), np.full(len(starts), count))
        times, extras = [self.times[start : start + count] for start in starts], {}
        for name, (shape, entry) in self.extras.items():
            length = self.length if shape.is_timed else max(1, len(entry))
            extras[name] = Entries(shape, *padded_extra([entry] * len(starts), shape, length, times))
        return build_batch(
            video,
            np.arange(len(starts)),
            None if self.sentence is None else [self.sentence] * len(starts),
            torch.device("cpu"),
            blind=self.blind,
            durations=np.full(len(starts), self.duration * count / self.frame_count),
            names=Names([self.text] * len(starts), [""] * len(starts), [self.video_id] * len(starts), self.dataset),
            extras=extras,
        )


def single_query(
    frames: np.ndarray,
    duration: float,
    sentence: str,
    model: ModelConfig,
    data: DataConfig,
    shape: DataShape,
    folder: Path,
    query_features: Path | str | None = None,
    *,
    extras: Mapping[str, np.ndarray] | None = None,
    video_id: str = "",
    dataset: str = "",
) -> SingleQuery:
    """`frames` is the video's (T, D) features as `checked_matrix` gives them, and `folder` the training data's."""
    check_duration(duration)
    if frames.shape[1] != shape.feature_size:
        raise UserError(
            f"These features have size {frames.shape[1]}, but the model was trained on {shape.feature_size}."
        )
    benchmark = built_in(data.name)
    query = Query("", "", checked_sentence(sentence, "The query"), duration, (), where="The query")
    (query,) = benchmark.on_timeline([query], shape.chunks)
    video, length, words, times = None, 1, None, MIDDLE
    if video_input := model.video_input():
        stretch = benchmark.stretch(duration, None if data.stride else {len(frames)}, shape.chunks)
        video, length = resample(frames, video_input, stretch), video_input.length
        times = frame_times(len(frames), stretched(len(frames), stretch), video_input)
    if text_input := model.text_input():
        words = _embedded(query, query_features, text_input, data, folder)
        if (size := words.vectors.shape[1]) != shape.word_size:
            raise UserError(f"The query's vectors have size {size}, but the model takes {shape.word_size}.")
    entries = _given_extras(extras or {}, shape)
    return SingleQuery(
        video, length, query.duration, words, query.sentence, data.blind, times, entries, video_id, dataset
    )


def _given_extras(given: Mapping[str, np.ndarray], shape: DataShape) -> dict[str, tuple[ExtraShape, np.ndarray]]:
    needed = {name: own for name, own in shape.extras.items() if not own.training_only}
    if missing := [name for name in needed if name not in given]:
        flags = " ".join(f"--extra {name}=FILE" for name in missing)
        raise UserError(f"This model ranks with side inputs. Pass {flags} (in Python, extras={{…}}).")
    if unknown := [name for name in given if name not in needed]:
        raise UserError(f"This model ranks with no extra {unknown[0]}. {did_you_mean(unknown[0], needed)}".strip())
    return {name: (own, single_entry(name, given[name], own)) for name, own in needed.items()}


def _embedded(
    query: Query, query_features: Path | str | None, kind: TextInput, data: DataConfig, folder: Path
) -> Sentence:
    whole = None
    if data.text_encoder:
        ((vectors, whole, _),) = encoder_for(find_encoder(data.text_encoder, folder)).embed([query.sentence])
        edges = chain(len(vectors))
    elif data.query_features:
        if query_features is None:
            raise UserError("This model was trained on precomputed query features. Pass --query-features FILE.")
        vectors = read_array(Path(query_features), "last_hidden_state", MAX_WORDS)
        edges = chain(len(vectors))
    else:
        (parse,) = tokenise([query], kind, folder, None)
        distinct = sorted(set(parse.tokens))
        table = word_vectors(distinct, locate("vectors", data.vectors, folder) if data.vectors else None)
        vectors, edges = table[[distinct.index(token) for token in parse.tokens]], parse.edges
        if not vectors.any():
            say("Warning: the model knows none of these words, so its answer does not depend on them.")
    return Sentence(vectors, np.array(edges, np.int64).reshape(-1, 2) if kind == "parses" else None, whole)

"""Perturbed copies of a split, which show whether a system uses the video and the words."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..files import digest
from ..readers.queries import Query
from .cuts import Cut, Piece
from .dataset import Dataset
from .features import Stream, as_used, row_counts, rows_at, survey

SHIFT = 1 / 3  # Of a video's own length.
SEED = 0  # Every row and every seed meets the same perturbations.


class NotPossible(Exception):
    """This data cannot be perturbed in this way. The message says why."""


def blank_video(dataset: Dataset, random: np.random.Generator) -> Dataset:
    return _with_cuts(dataset, {video: Cut([Piece(None, 0, length)]) for video, length in _lengths(dataset).items()})


def shuffled_video(dataset: Dataset, random: np.random.Generator) -> Dataset:
    """Each piece is a row of the features. Without features it is a second."""
    cuts = {}
    for video, length in _lengths(dataset).items():
        count = dataset.features.frames[video] or math.ceil(length)
        cuts[video] = Cut(
            [Piece(video, n * length / count, length / count) for n in random.permutation(count).tolist()]
        )
    return _with_cuts(dataset, cuts)


def shifted_video(dataset: Dataset, random: np.random.Generator) -> Dataset:
    if dataset.protocol.chunks or any(stretch != 1 for stretch in dataset.stretch.values()):
        raise NotPossible("its protocol fixes the videos' length")
    if any(extra.by.endswith("frame") and not extra.training_only for extra in dataset.config.extras.values()):
        raise NotPossible("the row has extras that run over time")
    lengths, strangers, cuts = _lengths(dataset), _Strangers(dataset, random), {}
    for video, length in lengths.items():
        other = strangers.video_for(video)
        whole, rest = divmod(SHIFT * length, lengths[other])
        before = [*[Piece(other, 0, lengths[other])] * int(whole), Piece(other, 0, rest)]
        cuts[video] = Cut([*before, Piece(video, 0, length)])

    def shifted(query: Query) -> Query:
        shift = SHIFT * query.duration
        windows = tuple((start + shift, end + shift) for start, end in query.windows)
        return replace(query, duration=query.duration + shift, windows=windows, glance=None, grades=())

    return _with_queries(_with_cuts(dataset, cuts), shifted)


def shuffled_words(dataset: Dataset, random: np.random.Generator) -> Dataset:
    if dataset.config.query_features:
        raise NotPossible("the row reads its sentences from files of features")

    def shuffled(query: Query) -> Query:
        words = query.sentence.split()
        orders = ([words[place] for place in random.permutation(len(words))] for _ in range(10))
        return replace(query, sentence=" ".join(next((own for own in orders if own != words), words)), parse=None)

    return _with_queries(dataset, shuffled)


def other_sentence(dataset: Dataset, random: np.random.Generator) -> Dataset:
    config, strangers = dataset.config, _Strangers(dataset, random)
    if config.query_features and any(extra.by.startswith("query") for extra in config.extras.values()):
        raise NotPossible("the row's sentences and its extras are both found by the queries' ids")

    def swapped(query: Query) -> Query:
        other = strangers.query_for(query.video)
        return replace(
            query, sentence=other.sentence, parse=other.parse, qid=other.qid if config.query_features else query.qid
        )

    return _with_queries(dataset, swapped)


PROBES = {
    probe.__name__: probe for probe in (blank_video, shuffled_video, shifted_video, shuffled_words, other_sentence)
}


def perturbed(dataset: Dataset, probe: str) -> Dataset:
    """`dataset` has only the split that is to be perturbed."""
    return PROBES[probe](dataset, np.random.default_rng(SEED))


class _Strangers:
    """Other videos and their queries. A sentence may be true of several videos, so those that share none come first."""

    def __init__(self, dataset: Dataset, random: np.random.Generator) -> None:
        self._random, self._queries = random, defaultdict(list)
        for query in dataset.queries:
            self._queries[query.video].append(query)
        self._videos = sorted(self._queries)
        self._sentences = {video: {query.sentence for query in own} for video, own in self._queries.items()}
        if len(self._videos) < 2:
            raise NotPossible("the split has only one video")

    def _others(self, video: str) -> list[str]:
        places = self._random.choice(len(self._videos), min(len(self._videos), 50), replace=False)
        return [self._videos[place] for place in places if self._videos[place] != video]

    def video_for(self, video: str) -> str:
        return min(self._others(video), key=lambda other: len(self._sentences[other] & self._sentences[video]))

    def query_for(self, video: str) -> Query:
        others = self._others(video)
        own_queries = (self._queries[other] for other in others)
        queries = (own[place] for own in own_queries for place in self._random.permutation(len(own)))
        unlike = (query for query in queries if query.sentence not in self._sentences[video])
        return next(itertools.chain(unlike, self._queries[others[0]]))


def _lengths(dataset: Dataset) -> dict[str, float]:
    return {query.video: query.duration for query in dataset.queries}


def _with_queries(dataset: Dataset, change: Callable[[Query], Query]) -> Dataset:
    return replace(dataset, splits={split: list(map(change, queries)) for split, queries in dataset.splits.items()})


def _with_cuts(dataset: Dataset, cuts: dict[str, Cut]) -> Dataset:
    streams: list[Stream] = [
        _CutStream(stream.path, stream.name, origin=stream.origin, source=dataset, whole=stream, cuts=cuts)
        for stream in dataset.streams
    ]
    durations = {video: cut.duration for video, cut in cuts.items()}
    surveys = [survey(stream, sorted(cuts), None) for stream in streams]
    features = as_used(streams, surveys, durations)
    if not streams:
        known = dataset.features.contents
        shown = {
            video: [known[video], *((name and known[name], *times) for name, *times in cut.pieces)]
            for video, cut in cuts.items()
        }
        features = replace(features, contents={video: digest(pieces) for video, pieces in shown.items()})
    return replace(dataset, cuts=cuts, durations=durations, streams=dict(zip(streams, surveys)), features=features)


@dataclass(frozen=True, kw_only=True)
class _CutStream(Stream):
    """A stream of the `source` data set, with each video's rows put together as its cut says."""

    source: Dataset = field(compare=False)
    whole: Stream
    cuts: Mapping[str, Cut] = field(compare=False)

    @contextmanager
    def open(self) -> Iterator["_CutStore"]:  # type: ignore[override]
        with self.whole.open() as store:
            yield _CutStore(self, store)


class _CutStore:
    def __init__(self, stream: _CutStream, store: Any) -> None:
        self._stream, self._store, self._lengths = stream, store, _lengths(stream.source)
        self.require, self.stamps = store.require, store.stamps

    def read(self, video: str) -> np.ndarray:
        cut, own = self._stream.cuts[video], self._lined_up(video)
        count = round(len(own) * cut.duration / self._lengths[video])
        sources = cut.sources((np.arange(count) + 0.5) * cut.duration / count)
        rows = {name: self._lined_up(name) for name in {name for name, _ in sources} if name}
        frames = np.zeros((count, own.shape[1]), own.dtype)
        for place, (name, time) in enumerate(sources):
            if name:
                frames[place] = rows[name][min(int(time / self._lengths[name] * len(rows[name])), len(rows[name]) - 1)]
        return frames

    def _lined_up(self, video: str) -> np.ndarray:
        """Return the rows that span the video."""
        source = self._stream.source
        stored = [found.frames[video] for found in source.streams.values()]
        counts = dict(zip(source.streams, row_counts(list(source.streams), stored, source.durations[video])))
        return rows_at(self._store.read(video), np.arange(counts[self._stream.whole]))

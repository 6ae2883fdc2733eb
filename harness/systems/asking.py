"""Putting a data set's queries to a system, side by side and through the cache."""

import functools
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from multiprocessing.pool import AsyncResult, ThreadPool
from typing import Any, Self

import numpy as np

from ..files import digest
from ..inputs.cache import Prepared, Preparer
from ..inputs.cuts import Cut, Piece
from ..inputs.features import reading_videos
from ..inputs.ragged import Ragged
from ..inputs.words import SENTENCES
from ..readers.queries import Query, video_key
from ..readers.video_sources import Item
from .contract import Answer, Question, System
from .footage import Footage
from .replies import Replies, Reply

OnAnswer = Callable[[int, int], None]  # It gets the number of answers so far, and that of all queries.


class Asker:
    """It gets a system's replies: from the cache, or by a request, which it counts."""

    def __init__(
        self,
        system: System,
        replies: Replies | None = None,
        identity: object = None,
        seed: int = 0,
        parallel: int | None = None,
    ) -> None:
        """`identity` tells this system from others that could get the same request: its code and its server."""
        self.system, self._replies, self._identity = system, replies, identity
        self.seed = None if system.config.is_deterministic() else seed
        self.at_once = parallel if parallel and system.at_once > 1 else system.at_once
        self.used: dict[str, int] = {}  # The tokens of each request that its answers rest on, cached or not.
        self._locks: dict[str, threading.Lock] = {}

    def once(self, video: object, request: Any, make: Callable[[], Reply]) -> Reply:
        assert self._replies is not None
        key = digest(self._identity, video, self.seed, request)
        with self._locks.setdefault(key, threading.Lock()):
            if (reply := self._replies.get(key)) is None:
                self._replies.put(key, reply := make())
        self.used[key] = reply.tokens
        return reply


class Interview:
    """The asking of some queries, video by video. Within its block they may be asked a few at a time."""

    def __init__(self, asker: Asker, preparer: Preparer, prepared: Prepared, queries: Sequence[Query]) -> None:
        self._asker, self._dataset, self._top = asker, preparer.dataset, prepared.scorer.depth
        self._vectors = Ragged(prepared.text / SENTENCES).rows() if prepared.text and prepared.encoder else None
        self._text_rows = {id(query): row for row, query in enumerate(preparer.queries)}
        self._unanswered, self._lock = Counter(query.video for query in queries), threading.Lock()
        cuts = {query.video: Cut([Piece(query.video, 0, query.duration)]) for query in queries}
        self._footage = Footage(self._dataset.video_files, cuts | self._dataset.cuts, asker.at_once)
        self._queries = queries
        self._begun: list[AsyncResult[Answer | None]] = []
        self._answers: list[Answer] = []
        self._faults: list[BaseException] = []

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self._stack.callback(self._footage.close)
        self._features = functools.lru_cache(2)(self._stack.enter_context(reading_videos(list(self._dataset.streams))))
        # Its threads are daemons, so Ctrl-C does not wait for a server.
        self._pool = self._stack.enter_context(ThreadPool(self._asker.at_once))
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """The requests that are under way are paid for, so they are awaited and cached, except after Ctrl-C."""
        with self._stack:
            for begun in self._begun if kind is None or not issubclass(kind, KeyboardInterrupt) else []:
                begun.wait()

    def answers(self, count: int, on_answer: OnAnswer | None) -> list[Answer]:
        """Return the answers to the first `count` queries. A few more are begun, so that the server never waits."""
        for query in self._queries[len(self._begun) : count + self._asker.at_once - 1]:
            self._begun.append(self._pool.apply_async(self._answer_unless_stopped, [query]))
        while len(self._answers) < count:
            if (answer := self._begun[len(self._answers)].get()) is None:
                raise self._faults[0]
            self._answers.append(answer)
            if on_answer:
                on_answer(len(self._answers), len(self._queries))
        return self._answers[:count]

    def _answer_unless_stopped(self, query: Query) -> Answer | None:
        try:
            return None if self._faults else self._answer(query)
        except (Exception, SystemExit) as error:
            self._faults.append(error)
            return None

    def _answer(self, query: Query) -> Answer:
        dataset, video = self._dataset, query.video
        with self._lock:
            features = self._features(video, dataset.durations[video]) if dataset.streams else None
        question = Question(
            id=query.qid,
            sentence=query.sentence,
            video=video_key(video),
            duration=query.duration,
            seed=self._asker.seed,
            top=self._top,
            features=features,
            features_duration=query.duration / dataset.stretch[video],
            sentence_vector=None if self._vectors is None else np.array(self._vectors[self._text_rows[id(query)]]),
            decode=functools.partial(self._footage.frames, video),
            once=functools.partial(self._asker.once, (dataset.features.contents[video], query.duration)),
        )
        answer = self._asker.system.respond(question)
        with self._lock:
            self._unanswered[video] -= 1
            if not self._unanswered[video]:
                self._footage.forget(video)
        return answer


def by_video(queries: Sequence[Query]) -> list[list[Query]]:
    """Return each video's queries. The videos' order is random, and the same for every trial."""
    groups = defaultdict(list)
    for query in queries:
        groups[query.video].append(query)
    return [groups[video] for video in sorted(groups, key=lambda video: digest("asked", video_key(video)))]


def ask(
    asker: Asker, preparer: Preparer, prepared: Prepared, queries: Sequence[Query], on_answer: OnAnswer | None = None
) -> list[Answer]:
    """Return the answers in the queries' order."""
    in_turn = [query for group in by_video(queries) for query in group]
    with Interview(asker, preparer, prepared, in_turn) as interview:
        answers = dict(zip(map(id, in_turn), interview.answers(len(in_turn), on_answer)))
    return [answers[id(query)] for query in queries]


def ask_one(asker: Asker, item: Item, duration: float, sentence: str, top: int) -> Answer:
    """Ask about a video file that belongs to no data set."""
    cuts = {item.video: Cut([Piece(item.video, 0, duration)])}
    with closing(Footage({item.video: item.path}, cuts, 0)) as footage:
        decode, once = (
            functools.partial(footage.frames, item.video),
            functools.partial(asker.once, (item.signature, duration)),
        )
        return asker.system.respond(
            Question("", sentence, item.video, duration, asker.seed, top, None, duration, None, decode, once)
        )

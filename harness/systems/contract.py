"""The contract of a system that is run and not trained."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic_core import to_jsonable_python

from momentbench.models.base import DataShape, ModelConfig, Supervision, TextInput

from ..evaluation.metrics import Span
from ..readers.free_text import Read, Verdict, read_answer
from .footage import Frame
from .replies import Reply

SHARES = 20  # The steps in which a trial answers the validation videos.
WHOLE_VIDEO = {"fraction": 1.0, "percent": 100.0}


@dataclass(frozen=True)
class Question:
    """One query, without its labels. Times are in seconds.

    Attributes:
        id: The query's id.
        sentence: What to find.
        video: The video's id.
        duration: The video's length.
        seed: The seed to draw from, or None if the system's config says that it is deterministic.
        features: The video's (T, D) features at their own rate, for a system that reads features.
        sentence_vector: The sentence's vector of unit length, under `data.text_encoder`.
    """

    id: str
    sentence: str
    video: str
    duration: float
    seed: int | None
    top: int  # How many moments are scored.
    features: np.ndarray | None
    features_duration: float  # The time that those rows span. It is nearly always `duration`.
    sentence_vector: np.ndarray | None
    decode: Callable[[int, int], list[Frame]] = field(repr=False)
    # Given all that a reply depends on beside the video and the seed, it finds the reply in the cache or has it made.
    once: Callable[[Any, Callable[[], Reply]], Reply] = field(repr=False)

    def frames(self, count: int, size: int) -> list[Frame]:
        """Return frames from the middles of `count` equal parts of the video, at most `size` pixels wide and high.

        Each has a `time`, an `image` of PIL's, and that image as `jpeg` bytes. A video is decoded once for its queries.
        """
        return self.decode(count, size)


class Answer(NamedTuple):
    read: Read  # In seconds.
    replies: Sequence[Reply] = ()
    scores: Sequence[float] = ()
    saliency: np.ndarray | None = None  # How well each equal part of the video shows the sentence, on any scale.
    kept_first: bool = False  # A second look gave no moment.


class SystemConfig(ModelConfig):
    """A system's settings: the `model` section of a spec. Subclass it to add your own.

    Attributes:
        unit: What the numbers in an answer are. Unset they are seconds, and answers that look otherwise stop a launch.
        pick: Which moment counts, in a text that could be read in several ways.
        unreadable: With "miss", answers that we are not sure of count as misses, however many they are.
    """

    decoding = ("pick", "unreadable")
    free: ClassVar[tuple[str, ...]] = (
        "unreadable",
    )  # These change no answer, so they may change when a sweep resumes.

    unit: Literal["seconds", "fraction", "percent"] | None = None
    pick: Literal["first", "last"] | None = None
    unreadable: Literal["refuse", "miss"] = "refuse"

    def video_input(self) -> None:
        return None

    def text_input(self) -> TextInput | None:
        return None

    def is_deterministic(self) -> bool:
        """Whether every seed gives the same answers. A row then has one run."""
        return True

    def most_requests(self) -> int:
        """Return the most requests that one query can cost."""
        return 1

    def is_sure_of_unit(self) -> bool:
        return self.unit is not None

    def moments_of(self, read: Read) -> list[Span]:
        """Return the moments that count, best first."""
        if read.verdict is Verdict.CONFLICT and self.pick:
            return read.spans[:1] if self.pick == "first" else read.spans[-1:]
        return read.spans if read.verdict is Verdict.READ else []

    def settled(self) -> list[str]:
        """Return the settings with which the user has settled doubts about the answers."""
        given = {"pick": self.pick, "unreadable": "miss" if self.unreadable == "miss" else None}
        return [f"model.{key}={value}" for key, value in given.items() if value]

    def destination(self) -> str | None:
        """Return the address to which it sends frames, if it does."""
        return None


class System:
    """Something that answers queries with no training: subclass it, and write `answer`.

    Attributes:
        Config: The class of its settings, of which `self.config` is one.
        reads: What it needs beside the labels: "videos", "features" or "nothing".
        at_once: How many threads may call `answer` at the same time.
    """

    Config: ClassVar[type[SystemConfig]] = SystemConfig
    reads: ClassVar[Literal["videos", "features", "nothing"]] = "videos"
    at_once: ClassVar[int] = 1
    # A spec describes a system as it does a model, which learns from no labels. Its epochs are the shares.
    supervisions: ClassVar[tuple[Supervision, ...]] = ("none",)
    train_defaults: ClassVar[dict[str, Any]] = {"epochs": SHARES}
    demo: ClassVar[dict[str, dict[str, Any]]] = {"train": train_defaults}

    def __init__(self, config: Any, shape: DataShape) -> None:
        """Keep it cheap, since it runs for every trial, even if all its answers are cached."""
        self.config, self.shape = config, shape

    def answer(self, question: Question) -> str | Sequence[Span] | None:
        """Return text, which is read as `score` reads it, or a list of (start, end) with the best first."""
        raise NotImplementedError

    def respond(self, question: Question) -> Answer:
        """Answer from the cache, or else call `answer`, and read the reply."""

        def reply() -> Reply:
            return Reply(content=to_jsonable_python(self.answer(question), fallback=lambda array: array.tolist()))

        settings = self.config.model_dump(mode="json", exclude={*self.config.decoding, *self.config.free})
        vector = None if question.sentence_vector is None else question.sentence_vector.tolist()
        given = question.once([settings, question.id, question.video, question.sentence, vector], reply)
        return Answer(self.read(given, question, 0.0, question.duration), [given])

    def read(self, reply: Reply, question: Question, start: float, length: float) -> Read:
        """Read a reply about the stretch of the video that has this start and length."""
        if reply.cut_off:
            return Read(Verdict.CUT_OFF)
        read = read_answer(reply.content, question.sentence, in_seconds=self.config.unit in (None, "seconds"))
        spans = [self.in_seconds(span, length) for span in read.spans if span != (-1, -1)]
        return Read(read.verdict, [(round(start + first, 9), round(start + last, 9)) for first, last in spans])

    def in_seconds(self, span: Span, length: float) -> Span:
        scale = length / WHOLE_VIDEO[self.config.unit] if self.config.unit in WHOLE_VIDEO else 1.0
        return span[0] * scale, span[1] * scale

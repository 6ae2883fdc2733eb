"""The contract of a system that is run and not trained."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from .base import DataShape, ModelConfig, Supervision, TextInput


@dataclass(frozen=True)
class Question:
    """One query, without its labels. Times are in seconds."""

    id: str
    sentence: str
    video: str  # The video's id.
    duration: float
    features: np.ndarray  # (T, D) at their own rate
    features_duration: float  # The time that those rows span. It is nearly always `duration`.
    sentence_vector: np.ndarray | None  # (S,) of unit length, under `data.text_encoder`


class Answer(NamedTuple):
    moments: Sequence[tuple[float, float]]  # Each start and end, best first.
    scores: Sequence[float]
    saliency: np.ndarray | None = None  # How well each equal part of the video shows the sentence, on any scale.


class SystemConfig(ModelConfig):
    """A system's settings: the `model` section of a spec."""

    def video_input(self) -> None:
        return None

    def text_input(self) -> TextInput | None:
        return None


class System:
    """Something that answers queries with no training: subclass it, and write `answer`."""

    Config: ClassVar[type[SystemConfig]] = SystemConfig
    # A spec describes a system as it does a model, which learns from no labels in a single step.
    supervisions: ClassVar[tuple[Supervision, ...]] = ("none",)
    train_defaults: ClassVar[dict[str, Any]] = {"epochs": 1}
    demo: ClassVar[dict[str, dict[str, Any]]] = {"train": {"epochs": 1}}

    def __init__(self, config: Any, shape: DataShape) -> None:
        """Raise ValueError if it cannot answer on data of this shape."""
        self.config, self.shape = config, shape

    def answer(self, question: Question, k: int) -> Answer:
        """Return up to `k` moments."""
        raise NotImplementedError

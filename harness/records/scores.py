"""The records of a trained model's run over one split."""

from dataclasses import dataclass
from typing import Any

from pydantic import Field

from ..files import digest
from ..settings import Settings
from .base import Part, Record


@dataclass(frozen=True)
class Scoring:
    """A split, and the decoding settings under which it is scored."""

    split: str
    decoding: Settings

    @property
    def stem(self) -> str:
        return f"{self.split}-{digest(self.decoding)[:8]}"


class Prediction(Part):
    """A line that `score` reads both as a prediction and as the truth. Times are in seconds."""

    qid: str
    vid: str
    query: str
    duration: float
    relevant_windows: list[list[float]]
    pred_relevant_windows: list[list[float]]  # Start, end and score, best first.
    # For each clip of two seconds, where the protocol and the model have it.
    pred_saliency_scores: list[float] | None = Field(None, exclude_if=lambda scores: scores is None)
    iou: float | None  # None where the labels are withheld.


class Explanation(Part):
    values: list[Any]  # By time, or by time and word.
    words: list[str] | None


class Sample(Prediction):
    explanation: Explanation | None


class Score(Record):
    """Each metric's mean, and its sum for each video, from which intervals are computed."""

    metrics: dict[str, float]
    sums: dict[str, list[float]]
    queries: list[int]  # For each video.
    subsets: dict[str, list[int]] = {}  # The same, for a metric that covers only some queries.
    samples: list[Sample] = []

    def counts(self, metric: str) -> list[int]:
        return self.subsets.get(metric, self.queries)

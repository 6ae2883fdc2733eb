"""The baseline that needs no training: where the frames are more like the sentence than is usual in that video."""

import heapq

import numpy as np
from pydantic import Field

from momentbench.models.base import DataShape, TextInput

from ..readers.free_text import Read, Verdict
from .contract import Answer, Question, System, SystemConfig

MARGIN = 0.3  # A frame counts for a span if its cosine is this many deviations above the video's mean.


class SimilarityConfig(SystemConfig):
    margin: float = Field(MARGIN, ge=0)

    def text_input(self) -> TextInput:
        return "words"

    def most_requests(self) -> int:
        return 0  # Its answers are quicker to work out than to look up.


class Similarity(System):
    Config = SimilarityConfig
    reads = "features"
    train_defaults = {"epochs": 1}
    demo = {"train": train_defaults}

    def __init__(self, config: SimilarityConfig, shape: DataShape) -> None:
        if shape.shared_from is None:
            raise ValueError("similarity needs a data.text_encoder in whose space the features lie")
        super().__init__(config, shape)

    def respond(self, question: Question) -> Answer:
        assert question.sentence_vector is not None and question.features is not None
        shared = question.features[:, self.shape.shared_from :][:, : len(question.sentence_vector)]
        likeness = cosines(shared, question.sentence_vector)
        spans, scores = likeliest_spans(likeness, question.top, self.config.margin)
        found = np.isfinite(scores)
        moments = (spans[found] * question.features_duration).clip(0, question.duration)
        return Answer(Read(Verdict.READ, list(map(tuple, moments.tolist()))), (), scores[found].tolist(), likeness)


def cosines(frames: np.ndarray, sentence: np.ndarray) -> np.ndarray:
    """Return the cosine of each of (T, S) frames with an (S,) sentence of unit length."""
    return (frames @ sentence).astype(float) / np.linalg.norm(frames, axis=1).clip(min=1e-12)


def likeliest_spans(likeness: np.ndarray, k: int, margin: float = MARGIN) -> tuple[np.ndarray, np.ndarray]:
    """(k, 2) spans as fractions, and their sums of standardised cosines less the margin. Empty places are NaN and -inf.

    The first has the largest sum of all, and each later one the largest of what is left.
    """
    spans, scores = np.full((k, 2), np.nan), np.full(k, -np.inf)
    if likeness.std() < 1e-6:
        spans[0], scores[0] = (0, 1), 0
        return spans, scores
    gains = (likeness - likeness.mean()) / likeness.std() - margin
    stretches = [_best_within(gains, 0, len(gains))]
    for place in range(k):
        if not stretches or (place and stretches[0][0] >= 0):
            break
        negated_sum, start, end, first, last = heapq.heappop(stretches)
        spans[place], scores[place] = (start / len(gains), end / len(gains)), -negated_sum
        for left, right in ((first, start), (end, last)):
            if left < right:
                heapq.heappush(stretches, _best_within(gains, left, right))
    return spans, scores


def _best_within(gains: np.ndarray, first: int, last: int) -> tuple[float, int, int, int, int]:
    """As an entry of a heap: the best span's negated sum, its start and end, and the stretch that it lies in."""
    sums = np.concatenate([[0], gains[first:last].cumsum()])
    end = 1 + int((sums[1:] - np.minimum.accumulate(sums[:-1])).argmax())
    start = int(sums[:end].argmin())
    return float(sums[start] - sums[end]), first + start, first + end, first, last

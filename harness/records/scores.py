"""The records of a trained model's run over one split."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from ..errors import DamagedRecord
from ..files import digest, read_json, write_text
from ..settings import Settings
from .base import Part, Record
from .rows import AnswerCounts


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
    pred_exist_score: float | None = Field(None, exclude_if=lambda score: score is None)
    unanswered: bool = Field(False, exclude_if=lambda flag: not flag)  # Its answer was missing or could not be read.
    replies: list[Any] = Field([], exclude_if=lambda replies: not replies)  # What a system said, before it was read.
    iou: float | None  # None where the labels are withheld, or say that there is no moment.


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
    further: dict[str, str | None] = {}  # As the data set's record has its `metrics`.
    unbounded: list[str] = []  # The metrics that need not lie from 0 to 100.
    samples: list[Sample] = []
    answers: AnswerCounts | None = None  # Of a system whose replies had to be read.
    facts: list[str] = []

    def counts(self, metric: str) -> list[int]:
        return self.subsets.get(metric, self.queries)


class ScoreFolder:
    """The scores and predictions of one seed of one model."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def score_path(self, scoring: Scoring) -> Path:
        return self.path / "scores" / f"{scoring.stem}.json"

    def predictions_path(self, scoring: Scoring) -> Path:
        return self.score_path(scoring).with_suffix(".jsonl")

    def has_score(self, scoring: Scoring) -> bool:
        return self.score_path(scoring).exists() and self.predictions_path(scoring).exists()

    def score(self, scoring: Scoring) -> Score:
        return Score.read(self.score_path(scoring))

    def sums(self, scoring: Scoring) -> Score:
        """Return the score without its sample queries, which are most of the file."""
        path = self.score_path(scoring)
        return Score.from_json(read_json(path) | {"samples": []}, path)

    def predictions(self, scoring: Scoring) -> list[Prediction]:
        return read_lines(self.predictions_path(scoring))

    def write_score(self, scoring: Scoring, score: Score, prediction_lines: str) -> None:
        write_text(self.predictions_path(scoring), prediction_lines)
        score.write(self.score_path(scoring))


def as_lines(predictions: list[Prediction]) -> str:
    return "".join(f"{line.model_dump_json()}\n" for line in predictions)


def as_submission(lines: list[Prediction], labelled: bool = False) -> str:
    """Moment-DETR's format. Its evaluator matches ids by value, so whole numbers stay numbers.

    Times are in whole milliseconds, since there the noise of float32 would turn an exact tie into a miss.
    """
    numbered = all(re.fullmatch(r"0|[1-9][0-9]{0,14}", line.qid) for line in lines)
    records = []
    for line in lines:
        windows = [[round(start, 3), round(end, 3), score] for start, end, score in line.pred_relevant_windows]
        record = line.model_dump(exclude={"qid"} if labelled else {"qid", "duration", "relevant_windows", "iou"})
        records.append({"qid": int(line.qid) if numbered else line.qid, **record, "pred_relevant_windows": windows})
    return "".join(f"{json.dumps(record)}\n" for record in records)


def read_lines(path: Path) -> list[Prediction]:
    try:
        return [Prediction.model_validate_json(line) for line in path.read_bytes().splitlines()]
    except ValueError:
        raise DamagedRecord(path) from None

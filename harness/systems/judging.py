"""From one run's answers to each query's metrics, and to the records that a row keeps of them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..evaluation.average_precision import grades_by_clip, highlights
from ..evaluation.existence import EXISTS, existence
from ..evaluation.metrics import PerQuery, means, pad_spans
from ..evaluation.protocols import Clip
from ..evaluation.scorer import Scorer
from ..readers.predictions import Predicted
from ..readers.queries import (
    Query,
    clipped,
    video_key,
)
from ..records.figures import score_of
from ..records.scores import Prediction, Score


@dataclass(frozen=True)
class Judged:
    """One seed's answers, and each one's metrics."""

    scorer: Scorer
    queries: list[Query]
    lines: list[Predicted]
    values: PerQuery
    clip: Clip = Clip.NONE

    @property
    def means(self) -> dict[str, float]:
        return {"queries": len(self.queries), **means(self.values)}

    def score(self, members: list[int]) -> Score:
        values = {name: own[members] for name, own in self.values.items() if name != EXISTS}
        values |= _existence([self.queries[place] for place in members], [self.lines[place] for place in members])
        return score_of(values, [video_key(self.queries[place].video) for place in members], self.scorer)


def query_values(scorer: Scorer, queries: list[Query], lines: list[Predicted], clip: Clip) -> PerQuery:
    protocol = scorer.protocol
    annotated = pad_spans([(query if clip is Clip.NONE else clipped(query)).windows for query in queries])
    durations = np.array([query.duration for query in queries])[:, None, None]

    def score(ranked: list[Predicted]) -> PerQuery:
        longest = max(len(line.windows) for line in ranked)
        predicted = pad_spans([line.windows for line in ranked], min(scorer.depth, longest))
        predicted = predicted.clip(0, durations) if clip is Clip.BOTH else predicted
        return scorer.score(predicted, annotated)

    values = score(lines)
    if protocol.ranked_by_score and any((np.diff(line.scores) > 0).any() for line in lines):
        resorted = score([by_score(line, protocol.depth) for line in lines])
        values |= {name: resorted[name] for name in protocol.ranked_by_score}
    if protocol.graded and has_highlights(queries, lines):
        grades = [grades_by_clip(query.grades, query.duration) for query in queries]
        has_scores = np.array([bool(line.saliency) for line in lines])
        found = highlights([np.array(line.saliency or []) for line in lines], grades)
        values |= {name: per_query * has_scores for name, per_query in found.items()}
    return values | _existence(queries, lines)


def _existence(queries: list[Query], lines: list[Predicted]) -> PerQuery:
    """Without a score of its own, an answer's best window's stands for it.

    An answer with no window is less sure than any other. No answer at all is as wrong as can be, and so ties with none.
    """
    beliefs = []
    for query, line in zip(queries, lines):
        if line.unanswered:
            beliefs.append(-np.inf if query.windows else np.inf)
        else:
            best = max(np.nan_to_num(line.scores), default=np.finfo(float).min)
            beliefs.append(best if line.exists is None else line.exists)
    return existence(np.array(beliefs), np.array([bool(query.windows) for query in queries]))


def by_score(line: Predicted, first: int | None = None) -> Predicted:
    places = np.argsort(-np.array(line.scores[:first]), kind="stable")
    return replace(line, windows=[line.windows[n] for n in places], scores=[line.scores[n] for n in places])


def has_highlights(queries: list[Query], lines: list[Predicted]) -> bool:
    return any(line.saliency is not None for line in lines) and all(query.grades for query in queries)


def scored_lines(scorer: Scorer, queries: list[Query], lines: list[Predicted]) -> tuple[Score, list[Prediction]]:
    """Return what a row stores of one seed's answers. A split whose labels are withheld gets no metrics."""
    values = query_values(scorer, queries, lines, Clip.NONE) if any(query.windows for query in queries) else {}
    overlaps = values.get("mIoU", np.zeros(len(queries)))
    predictions = [
        Prediction(
            qid=query.qid,
            vid=video_key(query.video),
            query=query.sentence,
            duration=query.duration,
            relevant_windows=[list(window) for window in query.windows],
            pred_relevant_windows=_with_scores(line)[: scorer.depth],
            pred_saliency_scores=line.saliency if "HL_mAP" in values or not values else None,
            pred_exist_score=line.exists,
            unanswered=line.unanswered,
            replies=list(line.replies),
            iou=float(overlap) / 100 if query.windows else None,
        )
        for query, line, overlap in zip(queries, lines, overlaps)
    ]
    return score_of(values, [line.vid for line in predictions], scorer), predictions


def _with_scores(line: Predicted) -> list[list[float]]:
    """Where scores are lacking, made-up ones keep the order."""
    scores = line.scores if all(map(math.isfinite, line.scores)) else [-place for place in range(len(line.windows))]
    return [[*window, score] for window, score in zip(line.windows, scores)]

"""From a system's answers to a score, with counts of those that could not be read, and the doubts that they raise."""

import math
from collections import Counter
from collections.abc import Sequence

from ..errors import UserError
from ..evaluation.average_precision import saliency_by_clip
from ..evaluation.scorer import Scorer
from ..readers.answers import MOST_DOUBTS, SHOWN, shortened
from ..readers.free_text import Verdict
from ..readers.prediction_doubts import one_answer_for_all, other_unit
from ..readers.predictions import Predicted
from ..readers.queries import Query
from ..records.rows import AnswerCounts
from ..records.scores import Prediction, Score
from .contract import Answer, SystemConfig
from .judging import scored_lines

PICKED, INVERTED = "picked", "inverted"


def marked(
    scorer: Scorer, queries: list[Query], answers: Sequence[Answer], config: SystemConfig, must_be_sure: bool = True
) -> tuple[Score, list[Prediction]]:
    """A search's trial need not be sure: what cannot be read is a miss there, and only a row's figure is reported."""
    lines, kinds = map(list, zip(*(as_line(answer, query, config, scorer) for answer, query in zip(answers, queries))))
    if must_be_sure and config.most_requests():
        _refuse_doubts(queries, answers, lines, kinds, config)
    score, predictions = scored_lines(scorer, queries, lines)
    if not config.most_requests():
        return score, predictions
    counts = Counter(kinds)
    counted = AnswerCounts(
        unreadable=sum(counts[verdict] for verdict in Verdict if verdict is not Verdict.READ),
        cut_off=counts[Verdict.CUT_OFF],
        picked=counts[PICKED],
        inverted=counts[INVERTED],
        first_kept=sum(answer.kept_first for answer in answers),
    )
    return score.model_copy(update={"answers": counted, "facts": one_answer_for_all(queries, lines)}), predictions


def as_line(answer: Answer, query: Query, config: SystemConfig, scorer: Scorer | None = None) -> tuple[Predicted, str]:
    """Return the answer as it is scored, and the kind under which it is counted."""
    spans, kind = config.moments_of(answer.read), str(answer.read.verdict)
    if spans and answer.read.verdict is Verdict.CONFLICT:
        kind = PICKED
    if spans and spans[0][0] > spans[0][1]:
        kind = INVERTED
    is_graded = scorer is not None and scorer.protocol.graded
    line = Predicted(
        query.qid,
        spans,
        list(answer.scores) or [math.nan] * len(spans),
        saliency_by_clip(answer.saliency, query.duration).tolist()
        if is_graded and answer.saliency is not None
        else None,
        unanswered=not spans and answer.read.verdict is not Verdict.READ,
        replies=[reply.content for reply in answer.replies],
    )
    return line, kind


def _refuse_doubts(
    queries: list[Query], answers: Sequence[Answer], lines: list[Predicted], kinds: list[str], config: SystemConfig
) -> None:
    unsure = [line for line, kind in zip(lines, kinds) if kind in (Verdict.CONFLICT, Verdict.UNREADABLE)]
    if config.unreadable == "refuse" and len(unsure) > MOST_DOUBTS * len(queries):
        examples = (f"  qid {line.qid}: {shortened(line.replies[0])}" for line in unsure[:SHOWN])
        way = (
            "To count them as misses, add model.unreadable=miss. Under a new --name, model.pick=first or last takes "
            "one of several moments, and model.unit says what the numbers are. The answers are cached."
        )
        heading = f"We are not sure of {len(unsure):,} of the {len(queries):,} answers."
        raise UserError("\n".join([heading, *examples, way]))
    if not config.is_sure_of_unit() and (doubt := other_unit(queries, lines)):
        raise UserError(f"{doubt} Set model.unit, under a new --name if this is a sweep. It may be seconds.")

"""Scoring any tool's predictions against an annotation file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

import numpy as np

from ..benchmarks.catalog import as_metrics, benchmark_of_file
from ..console import say
from ..errors import UserError, first_few
from ..evaluation.average_precision import CLIP_SECONDS, grades_by_clip, highlights
from ..evaluation.existence import EXISTS, existence
from ..evaluation.metrics import PerQuery, means, pad_spans
from ..evaluation.protocols import Clip, Missing, Protocol, RankBy, Ties, Unknown
from ..evaluation.scorer import Scorer
from ..plugins.plugin import Plugins
from ..readers.answers import Reading, answers_to, scale_named
from ..readers.prediction_doubts import out_of_order
from ..readers.predictions import Predicted, read_entries
from ..readers.queries import (
    Query,
    check_times,
    clipped,
    is_empty,
    is_labelled,
    of_split,
    overshoots,
    stray_moments,
    video_key,
)
from ..readers.spreadsheet import TableReading, checked_columns
from ..records.figures import score_of
from ..records.scores import Score
from ..splits import split_as_typed


@dataclass(frozen=True)
class Judged:
    """One seed's answers, and each one's metrics."""

    scorer: Scorer
    queries: list[Query]
    lines: list[Predicted]
    values: PerQuery

    @property
    def means(self) -> dict[str, float]:
        return {"queries": len(self.queries), **means(self.values)}

    def score(self, members: list[int]) -> Score:
        values = {name: own[members] for name, own in self.values.items() if name != EXISTS}
        values |= _existence([self.queries[place] for place in members], [self.lines[place] for place in members])
        return score_of(values, [video_key(self.queries[place].video) for place in members], self.scorer)


def score_files(
    truth: Path,
    predictions: Path,
    protocol: str | None = None,
    clip: Clip | None = None,
    ties: Ties | None = None,
    order: RankBy = RankBy.GIVEN,
    metrics: Sequence[str] = (),
    benchmark: str | None = None,
    reading: Reading | None = None,
    split: str | None = None,
    table: TableReading | None = None,
) -> Judged:
    """Without a benchmark or a protocol, the layout of the labels says which protocol is meant."""
    opened = benchmark_of_file(truth, benchmark, protocol, as_metrics(metrics))
    chosen = replace(opened.protocol, ties=ties or opened.protocol.ties)
    table = table or TableReading()
    scorer, queries = replace(opened.scorer, protocol=chosen), opened.read(truth, table)
    check_times(queries, truth)
    for note in (*table.notes, *stray_moments(queries)):
        say(f"Warning: {note}")
    queries = queries if split is None else of_split(queries, split_as_typed(split), truth)
    if unlabelled := next((query for query in queries if not is_labelled(query)), None) or _first_if_none(queries):
        raise UserError(f"{unlabelled.where} has no start and end, which scoring needs. Are its labels withheld?")
    lines, _ = answers_to(queries, read_entries(predictions), reading or Reading(), predictions, str(truth))
    if order is RankBy.GIVEN and (unsorted := out_of_order(lines)):
        say(f"Warning: in {len(unsorted):,} queries a later window has a higher score. --order score sorts them.")
    clip = clip or (Clip.LABELS if chosen.clips_labels else Clip.NONE)
    say(_conventions(chosen, queries, clip, Ties(chosen.ties), order))
    if absent := sum(query.absent for query in queries):
        say(f"{absent:,} queries have no moment. They count only for {EXISTS}.")
    return Judged(scorer, queries, lines, query_values(scorer, queries, lines, predictions, clip, order))


def _first_if_none(queries: list[Query]) -> Query | None:
    return None if any(query.windows for query in queries) else queries[0]


def table_of(columns: list[str] | None, fps: float | None) -> TableReading:
    """From the command line's NAME=HEADING."""
    try:
        named = checked_columns({name: heading for name, _, heading in (word.partition("=") for word in columns or [])})
    except ValueError as error:
        raise UserError(f"--column: {error}") from None
    if fps is not None and not 0 < fps < np.inf:
        raise UserError(f"--fps must be a positive number, not {fps}.")
    return TableReading(named, fps)


def reading_of(missing: Missing, unknown: Unknown, times: str, parser: str | None) -> Reading:
    return Reading(
        missing, unknown, scale_named(times), Plugins().find(parser, "--parser", "function") if parser else None
    )


def query_values(
    scorer: Scorer,
    queries: list[Query],
    lines: list[Predicted],
    path: Path | None,
    clip: Clip,
    order: RankBy,
) -> PerQuery:
    """`path` is the file that the lines were read from. Without one, nothing is said of them."""
    protocol = scorer.protocol
    if order is RankBy.SCORE:
        if unscored := [line.qid for line in lines if np.isnan(line.scores).any()]:
            raise UserError(
                f"--order score needs a score for every window, and qid {first_few(unscored, 3)} lacks one."
            )
        lines = [_by_score(line) for line in lines]
    annotated = pad_spans([(query if clip is Clip.NONE else clipped(query)).windows for query in queries])
    durations = np.array([query.duration for query in queries])[:, None, None]

    def score(ranked: list[Predicted]) -> PerQuery:
        longest = max(len(line.windows) for line in ranked)
        if protocol.takes_sets and longest > scorer.depth:
            raise UserError(f"{path} has an answer of {longest:,} intervals; the limit is {scorer.depth:,}.")
        predicted = pad_spans([line.windows for line in ranked], min(scorer.depth, longest))
        predicted = predicted.clip(0, durations) if clip is Clip.BOTH else predicted
        return scorer.score(predicted, annotated)

    values = score(lines)
    if protocol.ranked_by_score and out_of_order(lines):
        resorted = score([_by_score(line, protocol.depth) for line in lines])
        values |= {name: resorted[name] for name in protocol.ranked_by_score}
    if protocol.graded:
        values |= _highlights(queries, lines, path)
    return values | _existence(queries, lines)


def _existence(queries: list[Query], lines: list[Predicted]) -> PerQuery:
    """Without a score of its own, an answer's best window's stands for it. No answer at all is as wrong as can be."""
    beliefs = []
    for query, line in zip(queries, lines):
        if line.unanswered:
            beliefs.append(-np.inf if query.windows else np.inf)
        else:
            best = max(np.nan_to_num(line.scores), default=-np.inf)
            beliefs.append(best if line.exists is None else line.exists)
    return existence(np.array(beliefs), np.array([bool(query.windows) for query in queries]))


def _by_score(line: Predicted, first: int | None = None) -> Predicted:
    places = np.argsort(-np.array(line.scores[:first]), kind="stable")
    return replace(line, windows=[line.windows[n] for n in places], scores=[line.scores[n] for n in places])


def _highlights(queries: list[Query], lines: list[Predicted], path: Path | None) -> PerQuery:
    without = [line.qid for line in lines if line.saliency is None and not line.unanswered]
    has_none = all(line.saliency is None for line in lines)
    if has_none or not all(query.grades for query in queries):
        lacking = 'the predictions lack "pred_' if has_none else 'some labels lack "'
        if path:
            say(f'There are no highlight metrics, since {lacking}saliency_scores".')
        return {}
    if faulty := without or [line.qid for line in lines if np.isnan(line.saliency or []).any()]:
        raise UserError(
            f'{path}: "pred_saliency_scores" must be a list of numbers, and is not for qid {first_few(faulty)}.'
        )
    saliency = [np.array(line.saliency or []) for line in lines]
    grades = [grades_by_clip(query.grades, query.duration) for query in queries]
    odd = [line.qid for line, ours, theirs in zip(lines, saliency, grades) if abs(len(ours) - len(theirs)) > 1]
    if odd and path:
        say(
            f"Warning: {path}: {len(odd):,} queries do not have a saliency score for every {CLIP_SECONDS} s, "
            f"so theirs are cut or padded with zeros: qid {first_few(odd, 3)}."
        )
    answered = np.array([not line.unanswered for line in lines])
    return {name: values * answered for name, values in highlights(saliency, grades).items()}


def _conventions(protocol: Protocol, queries: list[Query], clip: Clip, ties: Ties, order: RankBy) -> str:
    over = [query for query in queries if overshoots(query)]
    emptied = sum(is_empty(clipped(query)) and not is_empty(query) for query in over)
    counts = f"{len(over):,} labels were clipped and {emptied:,} became empty" if over else "no label needed it"
    said: dict[StrEnum, str] = {
        Clip.NONE: "nothing is clipped to its video",
        Clip.LABELS: f"labels are clipped to their video, and predictions are not: {counts}",
        Clip.BOTH: f"labels and predictions are clipped to their video: {counts}",
        Ties.HIT: "an IoU of exactly the threshold is a hit",
        Ties.MISS: "an IoU of exactly the threshold is a miss",
        RankBy.GIVEN: "windows rank in the order given"
        + (", and by score for mAP" if protocol.ranked_by_score else ""),
        RankBy.SCORE: "windows rank by their scores",
    }
    chosen = {"--clip": clip, "--ties": ties, "--order": order}
    lines = [f"  {f'{option} {value}':<15}{said[value]}" for option, value in chosen.items()]
    return "\n".join([f"Scored by the {protocol.name} protocol, with", *lines])

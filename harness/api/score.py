"""Scoring any tool's predictions against an annotation file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

import numpy as np

from ..benchmarks.catalog import PROTOCOLS, as_metrics, name_as_typed, open_benchmark, read_annotations
from ..console import say
from ..errors import UserError, first_few
from ..evaluation.average_precision import CLIP_SECONDS, grades_by_clip, highlights
from ..evaluation.metrics import PerQuery, means, pad_spans
from ..evaluation.protocols import Clip, Protocol, RankBy, Ties
from ..evaluation.scorer import Scorer
from ..plugins.plugin import Plugins
from ..readers.predictions import Predicted, out_of_order, prediction_doubts, read_predictions
from ..readers.queries import Query, check_times, clipped, is_empty, overshoots, video_key
from ..records.figures import score_of
from ..records.scores import Score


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
        values = {name: own[members] for name, own in self.values.items()}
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
) -> Judged:
    """Without a benchmark or a protocol, the layout of the labels says which protocol is meant."""
    if benchmark:
        opened = open_benchmark(name_as_typed(benchmark), protocol, as_metrics(metrics))
        queries, scorer = opened.read(truth), opened.scorer
    elif protocol is not None and protocol.lower() not in PROTOCOLS:
        raise UserError(f"--protocol must be one of {', '.join(PROTOCOLS)}, not {protocol}.")
    else:
        asked = PROTOCOLS[protocol.lower()] if protocol else None
        queries, suggested = read_annotations(truth, graded=bool(asked and asked.graded))
        scorer = Scorer.of(asked or suggested, as_metrics(metrics), Plugins())
    chosen = replace(scorer.protocol, ties=ties or scorer.protocol.ties)
    check_times(queries, truth)
    if unlabelled := next((query for query in queries if not query.windows), None):
        raise UserError(f"{unlabelled.where} has no start and end, which scoring needs. Are its labels withheld?")
    lines = matched_by_qid(read_predictions(predictions), queries, predictions, str(truth))
    if order is RankBy.GIVEN and (unsorted := out_of_order(lines)):
        say(f"Warning: in {len(unsorted):,} queries a later window has a higher score. --order score sorts them.")
    clip = clip or (Clip.LABELS if chosen.clips_labels else Clip.NONE)
    say(_conventions(chosen, queries, clip, Ties(chosen.ties), order))
    scorer = replace(scorer, protocol=chosen)
    return Judged(scorer, queries, lines, query_values(scorer, queries, lines, predictions, clip, order))


def matched_by_qid(lines: list[Predicted], queries: list[Query], path: Path, truth: str) -> list[Predicted]:
    """The lines in the order of the queries. It warns of what looks wrong in them."""
    given, wanted = Counter(line.qid for line in lines), dict.fromkeys(query.qid for query in queries)
    faults = {
        "duplicate": [qid for qid, count in given.items() if count > 1],
        "unknown": [qid for qid in given if qid not in wanted],
        "missing": [qid for qid in wanted if qid not in given],
    }
    if found := [f"  {len(qids)} {fault} qid(s): {first_few(qids)}" for fault, qids in faults.items() if qids]:
        raise UserError("\n".join([f"{path} does not match {truth}:", *found]))
    by_qid = {line.qid: line for line in lines}
    ordered = [by_qid[qid] for qid in wanted]
    for doubt in prediction_doubts(queries, ordered):
        say(f"Warning: {path}: {doubt}")
    return ordered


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
        predicted = pad_spans([line.windows for line in ranked], scorer.depth)
        predicted = predicted.clip(0, durations) if clip is Clip.BOTH else predicted
        return scorer.score(predicted, annotated)

    values = score(lines)
    if protocol.ranked_by_score and out_of_order(lines):
        resorted = score([_by_score(line, protocol.depth) for line in lines])
        values |= {name: resorted[name] for name in protocol.ranked_by_score}
    if protocol.graded:
        values |= _highlights(queries, lines, path)
    return values


def _by_score(line: Predicted, first: int | None = None) -> Predicted:
    places = np.argsort(-np.array(line.scores[:first]), kind="stable")
    return replace(line, windows=[line.windows[n] for n in places], scores=[line.scores[n] for n in places])


def _highlights(queries: list[Query], lines: list[Predicted], path: Path | None) -> PerQuery:
    without = [line.qid for line in lines if line.saliency is None]
    if len(without) == len(lines) or not all(query.grades for query in queries):
        lacking = 'the predictions lack "pred_' if len(without) == len(lines) else 'some labels lack "'
        if path:
            say(f'There are no highlight metrics, since {lacking}saliency_scores".')
        return {}
    if faulty := without or [line.qid for line in lines if np.isnan(line.saliency or []).any()]:
        raise UserError(
            f'{path}: "pred_saliency_scores" must be a list of numbers, and is not for qid {first_few(faulty)}.'
        )
    saliency = [np.array(line.saliency) for line in lines]
    grades = [grades_by_clip(query.grades, query.duration) for query in queries]
    odd = [line.qid for line, ours, theirs in zip(lines, saliency, grades) if abs(len(ours) - len(theirs)) > 1]
    if odd and path:
        say(
            f"Warning: {path}: {len(odd):,} queries do not have a saliency score for every {CLIP_SECONDS} s, "
            f"so theirs are cut or padded with zeros: qid {first_few(odd, 3)}."
        )
    return highlights(saliency, grades)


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

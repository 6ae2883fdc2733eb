"""Scoring any tool's predictions against an annotation file."""

from dataclasses import replace
from enum import StrEnum
from typing import TYPE_CHECKING, Any

import numpy as np

from ..benchmarks.catalog import as_metrics, benchmark_of_file
from ..console import say
from ..errors import UserError, errors_prefixed, first_few
from ..evaluation.average_precision import CLIP_SECONDS, HIGHLIGHT_METRICS
from ..evaluation.existence import EXISTS
from ..evaluation.protocols import Clip, Protocol, RankBy, Ties, Unreadable
from ..options.answers import LabelOptions, ScoreOptions
from ..options.base import public
from ..readers.answers import MOST_DOUBTS, Reading, RunAnswers, answers_to
from ..readers.predictions import EXISTS_SCORE, SALIENCY, GivenAnswer, Predicted, read_entries
from ..readers.queries import (
    Query,
    check_times,
    clipped,
    is_empty,
    is_labelled,
    of_split,
    overshoots,
    stray_moments,
)
from ..readers.spreadsheet import TableReading, checked_columns
from ..reporting.misses import gains_of, misses_table
from ..reporting.tables import Table
from ..splits import split_as_typed
from ..systems.judging import Judged, by_score, has_highlights, query_values

if TYPE_CHECKING:
    from .breakdown import ScoredGroup


@public()
def score(options: ScoreOptions) -> dict[str, Any]:
    """Score any tool's predictions against a file of labels, and return the metrics. With `by`, they have `groups`.

    Example:
        >>> momentbench.score("test.json", "answers.jsonl", times="percent")["R1_IoU0.5"]
    """
    judged = score_files(options)
    groups = {name: group.as_json() for name, group in groups_of(judged, options.by).items()}
    return judged.means | ({"groups": groups} if options.by else {})


def groups_of(judged: Judged, by: str | None) -> dict[str, "ScoredGroup"]:
    if by is None:
        return {}
    from .breakdown import scored_groups  # It brings PyTorch.

    return scored_groups(judged, by)


def misses_of(judged: Judged) -> Table | None:
    """Answers that are sets, or that have only saliency, have no top moment."""
    if judged.scorer.protocol.takes_sets or "mIoU" not in judged.values:
        return None
    queries = map(clipped, judged.queries) if judged.clip is not Clip.NONE else judged.queries
    return misses_table({"": gains_of([(line.windows, query.windows) for line, query in zip(judged.lines, queries)])})


def score_files(options: ScoreOptions) -> Judged:
    """Score one run, whose answers may lie in several files. By default the labels' layout gives the protocol."""
    truth, predictions, split, clip = options.truth, options.predictions, options.split, options.clip
    reading, table = Reading.checked(options), table_of(options)
    opened = benchmark_of_file(truth, options.benchmark, options.protocol, as_metrics(options.metrics), table)
    chosen = replace(opened.protocol, ties=options.ties or opened.protocol.ties)
    scorer, queries = replace(opened.scorer, protocol=chosen), opened.read(truth, table)
    table.check_was_used()
    check_times(queries, truth)
    for note in stray_moments(queries):
        say(f"Note: {note}")
    queries = queries if split is None else of_split(queries, split_as_typed(split), truth)
    if unlabelled := next((query for query in queries if not is_labelled(query)), None) or _first_if_none(queries):
        raise UserError(
            f"{unlabelled.where} has no start and end, which scoring needs. Are its labels withheld? "
            "If they have another key, name it as in --column moment=KEY."
        )
    entries = [entry for path in predictions for entry in read_entries(path, reading.fields)]
    run = read_run(queries, entries, reading, " + ".join(map(str, predictions)), str(truth), chosen)
    clip = clip or (Clip.LABELS if chosen.clips_labels else Clip.NONE)
    values = query_values(scorer, queries, run.lines, clip)
    if not run.has_moments:
        return Judged(scorer, queries, run.lines, {name: values[name] for name in HIGHLIGHT_METRICS})
    say(_conventions(chosen, queries, clip, Ties(chosen.ties), reading.order or RankBy.GIVEN))
    if absent := sum(query.absent for query in queries):
        say(f"{absent:,} queries have no moment. They count only for {EXISTS}.")
    return Judged(scorer, queries, run.lines, values, clip)


def read_run(
    queries: list[Query], entries: list[GivenAnswer], reading: Reading, name: str, truth: str, protocol: Protocol
) -> RunAnswers:
    """Read one run's answers as the protocol will score them, and say what the user should know of them."""
    run = answers_to(queries, entries, reading, name, truth)
    lines, notes = run.lines, [*run.notes, *(f"{fact[0].upper()}{fact[1:]}." for fact in run.facts)]
    with errors_prefixed(name):
        if reading.order is RankBy.SCORE:
            if unscored := [line.qid for line in lines if np.isnan(line.scores).any()]:
                raise UserError(
                    f"--order score needs a score for every window, and qid {first_few(unscored, 3)} lacks one."
                )
            lines = [by_score(line) for line in lines]
        if protocol.takes_sets and (longest := max(len(line.windows) for line in lines)) > protocol.depth:
            raise UserError(f"it has an answer of {longest:,} intervals; the limit is {protocol.depth:,}.")
        if any(query.absent for query in queries):
            _check_beliefs(lines)
        if protocol.graded and has_highlights(queries, lines):
            lines, more = _with_checked_saliency(queries, lines, reading)
            notes += more
        elif not run.has_moments:
            raise UserError(
                "it has only saliency, which needs --protocol qvhighlights and labels with saliency_scores."
            )
        elif protocol.graded:
            lacking = 'some labels lack "' if any(line.saliency for line in lines) else 'the predictions lack "pred_'
            notes.append(f'There are no highlight metrics, since {lacking}saliency_scores".')
    for note in notes:
        say(f"Note: {name}: {note}")
    return replace(run, lines=lines)


def _first_if_none(queries: list[Query]) -> Query | None:
    return None if any(query.windows for query in queries) else queries[0]


def table_of(options: LabelOptions) -> TableReading:
    try:
        return TableReading(checked_columns(options.columns), options.fps, renumbers=True)
    except ValueError as error:
        raise UserError(f"--column: {error}") from None


def _check_beliefs(lines: list[Predicted]) -> None:
    """All the answers that have a window must say how sure they are on one scale."""
    with_windows = [line for line in lines if line.windows]
    if any(line.exists is not None for line in lines):
        key, lacking = f'"{EXISTS_SCORE}"', [line.qid for line in with_windows if line.exists is None]
    else:
        key, lacking = "a score for their windows", [line.qid for line in with_windows if np.isnan(line.scores).all()]
        lacking = lacking if len(lacking) < len(with_windows) else []
    if lacking:
        raise UserError(
            f"some answers have {key}, but not those to qid {first_few(lacking, 3)}, so {EXISTS} would compare two "
            "scales. Give it to all of them, or to none."
        )


def _with_checked_saliency(
    queries: list[Query], lines: list[Predicted], reading: Reading
) -> tuple[list[Predicted], list[str]]:
    """Return the lines and notes. A curve that does not have a score for each clip is not sure, and becomes a miss."""
    without = [line.qid for line in lines if line.saliency is None and not line.unanswered]
    if faulty := without or [line.qid for line in lines if np.isnan(line.saliency or []).any()]:
        raise UserError(f'"{SALIENCY}" must be a list of numbers, and is not for qid {first_few(faulty)}.')
    odd = {
        line.qid: f"qid {line.qid} has {len(line.saliency):,} for {query.duration:g} s"
        for query, line in zip(queries, lines)
        if line.saliency is not None and abs(len(line.saliency) - int(query.duration / CLIP_SECONDS)) > 1
    }
    said = (
        f"{len(odd):,} queries do not have a saliency score for every {CLIP_SECONDS} s: {first_few(odd.values(), 3)}."
    )
    if len(odd) > MOST_DOUBTS * len(queries) and reading.unreadable is Unreadable.REFUSE:
        raise UserError(f"{said} Give one for each clip, or pass --unreadable miss.")
    kept = [replace(line, saliency=[]) if line.qid in odd else line for line in lines]
    return kept, [f"{said} They count as misses in the highlight metrics."] if odd else []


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

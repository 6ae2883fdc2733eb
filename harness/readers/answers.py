"""A file's answers, matched with the labels' queries and read as seconds."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..console import say
from ..errors import UserError, first_few
from ..evaluation.metrics import Span
from ..evaluation.protocols import Missing, Unknown
from ..plugins.plugin import Plugin
from ..records.rows import AnswerCounts
from .free_text import spans_in
from .prediction_doubts import prediction_doubts
from .predictions import SHAPE, GivenAnswer, Predicted, as_predicted, has_plain_windows
from .queries import Query, any_spelling
from .sentences import letters_of

OWN_ID = "own_id"  # A field of a query: the id that its benchmark's authors know it by.
SCALES = {"seconds": None, "fraction": (0.0, 1.0), "percent": (0.0, 100.0)}
SHOWN = 3


@dataclass(frozen=True)
class Reading:
    missing: Missing = Missing.REFUSE
    unknown: Unknown = Unknown.REFUSE
    scale: Span | None = None  # The numbers that stand for a video's start and its end. None for seconds.
    parser: Plugin | None = None


def scale_named(text: str) -> Span | None:
    name = text.strip().lower()
    if known := [own for own in SCALES if name.rstrip("s").startswith(own.rstrip("s"))]:
        return SCALES[known[0]]
    if (found := re.fullmatch(r"(\d{1,9}) *(?:\.\.|-|to) *(\d{1,9})", name)) and int(found[1]) < int(found[2]):
        return float(found[1]), float(found[2])
    raise UserError(
        f"--times must be seconds, fraction, percent, or the numbers of a video's first and last frame, as in 1..32. "
        f"It is {text}."
    )


@dataclass(frozen=True)
class Matching:
    entries: list[GivenAnswer | None]  # For each query.
    duplicate: list[str]
    unknown: list[str]

    @property
    def misfits(self) -> int:
        return len(self.duplicate) + len(self.unknown) + self.entries.count(None)


def match(entries: list[GivenAnswer], queries: list[Query]) -> Matching:
    """By qid, by the ids of the benchmark's authors, or by video and sentence: whichever fits best."""
    ways = []
    if all(entry.qid is not None for entry in entries):
        ways.append(_by_id(entries, [query.qid for query in queries]))
        if all(OWN_ID in query.fields for query in queries):
            ways.append(_by_id(entries, [query.fields[OWN_ID] for query in queries]))
    if all(entry.video and entry.sentence for entry in entries) or not ways:
        ways.append(_by_sentence(entries, queries))
    return min(ways, key=lambda way: way.misfits + 2 * len(_of_other_sentences(way, queries)))


def _of_other_sentences(matching: Matching, queries: list[Query]) -> list[str]:
    pairs = [(entry, query) for entry, query in zip(matching.entries, queries) if entry and entry.sentence]
    return [query.qid for entry, query in pairs if letters_of(query.sentence) not in letters_of(entry.sentence or "")]


def _by_id(entries: list[GivenAnswer], ids: list[str]) -> Matching:
    given, wanted = Counter(str(entry.qid) for entry in entries), set(ids)
    by_id = {entry.qid: entry for entry in entries}
    duplicate = [qid for qid, count in given.items() if count > 1]
    return Matching([by_id.get(qid) for qid in ids], duplicate, [qid for qid in given if qid not in wanted])


def _by_sentence(entries: list[GivenAnswer], queries: list[Query]) -> Matching:
    """A question that the labels ask twice may have one answer for both, or one for each."""
    offered = defaultdict(list)
    for entry in entries:
        offered[any_spelling(entry.video or ""), letters_of(entry.sentence or "")].append(entry)
    chosen: list[GivenAnswer | None] = []
    used: set[int] = set()
    asked = [(any_spelling(query.video), letters_of(query.sentence)) for query in queries]
    for key, query in zip(asked, queries):
        ranked = sorted(offered.get(key, []), key=lambda entry: (*_distance(entry, query), id(entry) in used))
        chosen.append(ranked[0] if ranked else None)
        used.add(id(chosen[-1]))
    known = set(asked)
    left = [(key in known, entry) for key, own in offered.items() for entry in own if id(entry) not in used]
    names = [(is_known, entry.qid or f'"{entry.sentence}" in {entry.video}') for is_known, entry in left]
    return Matching(
        chosen, [name for is_known, name in names if is_known], [n for is_known, n in names if not is_known]
    )


def _distance(entry: GivenAnswer, query: Query) -> tuple[float, bool]:
    apart = [abs(start - entry.truth[0]) + abs(end - entry.truth[1]) for start, end in query.windows if entry.truth]
    return min(apart, default=0.0), (entry.sentence or "").strip() != query.sentence


def answers_to(
    queries: list[Query], entries: list[GivenAnswer], reading: Reading, path: Path, truth: str
) -> tuple[list[Predicted], AnswerCounts]:
    """One for each query, in their order. It warns of what looks wrong. `truth` names the labels."""
    matching = match(entries, queries)
    missing = [query.qid for query, entry in zip(queries, matching.entries) if entry is None]
    _refuse_misfits(matching, missing, reading, f"{path} does not match {truth}:")
    lines, unreadable, several = [], [], []
    for query, entry in zip(queries, matching.entries):
        if entry is None:
            lines.append(Predicted(query.qid, [], [], unanswered=True))
            continue
        line = as_predicted(
            entry, query.qid, None if has_plain_windows(entry) else _spans(entry, query, reading.parser)
        )
        lines.append(_in_seconds(line, query, reading.scale))
        unreadable += [_shown(query, entry)] if line.unanswered else []
        several += [_shown(query, entry)] if isinstance(entry.answer, str) and len(line.windows) > 1 else []
    doubts = prediction_doubts(queries, lines)
    if other := _of_other_sentences(matching, queries):
        doubts.append(f"{len(other):,} predictions have another sentence than their label: qid {first_few(other, 3)}.")
    if missing:
        doubts.append(f"{len(missing):,} queries have no answer, and count as misses: qid {first_few(missing, 3)}.")
    if matching.unknown:
        doubts.append(f"{len(matching.unknown):,} answers are to no query of the labels, and are left out.")
    if unreadable:
        heading = f"{len(unreadable):,} of {len(queries):,} answers could not be read, and count as misses."
        doubts.append("\n  ".join([f"{heading} --parser takes a reader of your own.", *unreadable[:SHOWN]]))
    if several:
        heading = f"{len(several):,} answers name several moments, which are taken in their order."
        doubts.append("\n  ".join([heading, *several[:SHOWN]]))
    for doubt in doubts:
        say(f"Warning: {path}: {doubt}")
    return lines, AnswerCounts(unreadable=len(unreadable), missing=len(missing), unknown=len(matching.unknown))


def _refuse_misfits(matching: Matching, missing: list[str], reading: Reading, heading: str) -> None:
    """No option allows a file that answers none of the queries."""
    is_foreign = not any(matching.entries)
    faults = {
        "duplicate": (matching.duplicate, ""),
        "unknown": (
            matching.unknown if is_foreign or reading.unknown is Unknown.REFUSE else [],
            "--unknown skip leaves them out.",
        ),
        "missing": (
            missing if is_foreign or reading.missing is Missing.REFUSE else [],
            "--missing miss counts them as misses.",
        ),
    }
    lines = [
        f"  {len(qids)} {fault} qid(s): {first_few(qids)}. {'' if is_foreign else way}".rstrip()
        for fault, (qids, way) in faults.items()
        if qids
    ]
    if lines:
        hint = [f"Each query's answer must be like {SHAPE}."] if is_foreign else []
        raise UserError("\n".join([heading, *lines, *hint]))


def _spans(entry: GivenAnswer, query: Query, parser: Plugin | None) -> list[Span] | None:
    if parser is None or not isinstance(entry.answer, str):
        return spans_in(entry.answer, query.sentence)
    with parser.loaded() as parse, parser.blamed():
        found: Any = parse(entry.answer)
        listed = None if found is None else np.asarray(found, float).tolist()
    if listed is not None and (spans := spans_in(listed)) is not None:
        return spans
    if listed is not None and not np.isnan(listed).any():
        raise UserError(
            f"--parser: {parser.name} gave {found!r:.60}. It must give [start, end], a list of those, or None."
        )
    return None


def _in_seconds(line: Predicted, query: Query, scale: Span | None) -> Predicted:
    if scale is None:
        return line
    seconds = (np.array(line.windows) - scale[0]) / (scale[1] - scale[0]) * query.duration
    return replace(line, windows=[(start, end) for start, end in seconds.round(9).tolist()])


def _shown(query: Query, entry: GivenAnswer) -> str:
    text = repr(entry.answer) if entry.answer is not None else "null"
    return f"qid {query.qid}: {text if len(text) <= 140 else f'{text[:60]} … {text[-77:]}'}"

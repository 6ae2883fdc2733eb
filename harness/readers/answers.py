"""A run's answers, matched with the labels' queries and read as seconds. What is not sure stops the command."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..errors import UserError, first_few
from ..evaluation.metrics import Span
from ..evaluation.protocols import Match, Missing, Pick, Unknown, Unreadable
from ..options.answers import ReadingOptions
from ..plugins.plugin import Plugin, Plugins
from ..records.rows import AnswerCounts
from .free_text import Read, Verdict, read_answer, reasoning_marks
from .json_files import ABSENT
from .matching import Matching, match
from .prediction_doubts import one_answer_for_all, other_unit
from .predictions import (
    LIKE_THE_TRUTH,
    SHAPE,
    USUAL_KEYS,
    GivenAnswer,
    Predicted,
    as_predicted,
    has_plain_windows,
    two_answer_keys,
)
from .queries import Query

SECONDS = "seconds"
SCALES = {SECONDS: None, "fraction": (0.0, 1.0), "percent": (0.0, 100.0)}
SHOWN = 3
MOST_DOUBTS = 0.01  # The share of the answers that may be counted as misses because we are not sure of them.
MOST_INVERTED = 0.1  # A model inverts a window now and then. More than this share are centres and widths, or the like.
NO_ANSWER = (-1.0, -1.0)  # Several tools write this window where they have no answer.


class Reading(ReadingOptions):
    """How to read a run's answers."""

    @classmethod
    def checked(cls, options: ReadingOptions) -> Self:
        """A wrong option is refused before any file is read."""
        fields = {role.lower(): key for role, key in options.fields.items()}
        if not (fields.keys() <= USUAL_KEYS.keys() and all(fields.values())):
            raise UserError(f"--field takes ROLE=KEY, where the role is one of {', '.join(USUAL_KEYS)}.")
        if options.parser and options.pick:
            raise UserError("--pick chooses among the moments that we read in a text, so it does not go with --parser.")
        reading = cls(**options.model_dump(include=set(cls.model_fields)) | {"fields": fields})
        _ = reading.scale, reading.users_parser
        return reading

    @cached_property
    def users_parser(self) -> Plugin | None:
        return Plugins().find(self.parser, "--parser", "function") if self.parser else None

    @property
    def scale(self) -> Span | None:
        """The numbers that stand for a video's start and its end, or None for seconds."""
        name = (self.times or SECONDS).strip().lower()
        if known := [own for own in SCALES if name.rstrip("s").startswith(own.rstrip("s"))]:
            return SCALES[known[0]]
        if (found := re.fullmatch(r"(\d{1,9}) *(?:\.\.|-|to) *(\d{1,9})", name)) and int(found[1]) < int(found[2]):
            return float(found[1]), float(found[2])
        raise UserError(
            "--times must be seconds, fraction, percent, or the numbers of a video's first and last frame, as in "
            f"1..32. It is {self.times}."
        )

    @property
    def settled(self) -> list[str]:
        """The options that decided what the answers mean, as the user gave them."""
        given = {"--times": self.times, "--match": self.match, "--pick": self.pick, "--order": self.order}
        given["--parser"] = self.parser
        given["--unreadable"] = self.unreadable if self.unreadable is Unreadable.MISS else None
        fields = [f"--field {role}={key}" for role, key in self.fields.items()]
        return fields + [f"{option} {value}" for option, value in given.items() if value]


@dataclass(frozen=True)
class RunAnswers:
    lines: list[Predicted]  # One for each query, in their order.
    counts: AnswerCounts
    facts: list[str]  # What bears on a comparison, and so stays with a row.
    notes: list[str]  # The counts in words, with examples.
    has_moments: bool  # False for a file that has only saliency.


def answers_to(queries: list[Query], entries: list[GivenAnswer], reading: Reading, run: str, truth: str) -> RunAnswers:
    """`run` names the answers' files, and `truth` the labels."""
    matching = match(entries, queries, reading.match)
    _refuse_misfits(matching, queries, reading, f"{run} does not match {truth}:")
    answered = [(query, entry) for query, entry in zip(queries, matching.entries) if entry]
    reads = dict(zip((query.qid for query, _ in answered), _read_all(answered, reading)))
    shown: dict[str, list[str]] = {kind: [] for kind in (*Verdict, "picked", "marked", "inverted", "missing")}
    lines = []
    for query, entry in zip(queries, matching.entries):
        line, kind = _line(query, entry, reads.get(query.qid), reading)
        lines.append(line)
        shown[kind].append(f"qid {query.qid}" + (f": {shortened(entry.answer)}" if entry else ""))
    _refuse_doubts(shown, len(queries), reading, run)
    _refuse_the_truth_as_answer(queries, matching, lines, reading)
    if reading.times is None and (doubt := other_unit(queries, lines)):
        way = "--times takes fraction, percent, or the first and last frame's number, as in 1..32."
        raise UserError(f"{run}: {doubt} {way} If they are seconds, pass --times seconds.")
    if reading.order is None and (rising := [line.qid for line in lines if (np.diff(line.scores) > 0).any()]):
        raise UserError(
            f"{run}: in {len(rising):,} queries a later window has a higher score, as in qid {first_few(rising, 3)}. "
            "Say which ranks them: --order given or --order score."
        )
    counts = AnswerCounts(
        unreadable=sum(len(shown[kind]) for kind in Verdict if kind is not Verdict.READ),
        missing=len(shown["missing"]),
        unknown=len(matching.unknown),
        cut_off=len(shown[Verdict.CUT_OFF]),
        **{kind: len(shown[kind]) for kind in ("picked", "marked", "inverted")},
    )
    has_moments = any(entry.answer is not ABSENT for _, entry in answered)
    notes = _notes(shown, len(matching.unknown), len(queries))
    if has_moments and (empty := [q.qid for q, line in zip(queries, lines) if q.windows and not line.windows]):
        notes.append(f"In all, {len(empty):,} queries have no window, and count as misses.")
    return RunAnswers(lines, counts, one_answer_for_all(queries, lines), notes, has_moments)


def _read_all(answered: list[tuple[Query, GivenAnswer]], reading: Reading) -> list[Read]:
    """If the prompt opened the reasoning, an answer that never closes it may have been cut off, and is not sure."""
    reads = [_read(entry, query, reading) for query, entry in answered]
    marks = [reasoning_marks(entry.answer) for _, entry in answered]
    if reading.parser is None and any("closes" in tags and "opens" not in tags for tags in marks):
        return [
            read if tags or not read.spans else Read(Verdict.CONFLICT, read.spans) for read, tags in zip(reads, marks)
        ]
    return reads


def _read(entry: GivenAnswer, query: Query, reading: Reading) -> Read:
    if has_plain_windows(entry) or entry.answer is ABSENT:
        return Read(Verdict.READ)
    if (parser := reading.users_parser) is None or not isinstance(entry.answer, str):
        return read_answer(entry.answer, query.sentence, in_seconds=reading.scale is None)
    with parser.loaded() as parse, parser.blamed():
        found: Any = parse(entry.answer)
        listed = None if found is None else np.asarray(found, float).tolist()
    if listed is None or np.isnan(listed).any():
        return Read(Verdict.NO_TIMES)
    if (read := read_answer(listed)).verdict is not Verdict.READ:
        raise UserError(
            f"--parser: {parser.name} gave {found!r:.60}. It must give [start, end], a list of those, or None."
        )
    return read


def _line(query: Query, entry: GivenAnswer | None, read: Read | None, reading: Reading) -> tuple[Predicted, str]:
    """Return the query's answer in seconds, and the kind under which it is counted."""
    if entry is None or read is None:
        return Predicted(query.qid, [], [], unanswered=True), "missing"
    spans, kind = read.spans if read.verdict is Verdict.READ else None, str(read.verdict)
    if read.verdict is Verdict.CONFLICT and reading.pick:
        spans, kind = [read.spans[0 if reading.pick is Pick.FIRST else -1]], "picked"
    line = as_predicted(entry, query.qid, spans)
    line = replace(line, replies=[entry.answer]) if isinstance(entry.answer, str) else line
    if NO_ANSWER in line.windows:
        real = [place for place, window in enumerate(line.windows) if window != NO_ANSWER]
        line = replace(line, windows=[line.windows[n] for n in real], scores=[line.scores[n] for n in real])
        kind = kind if real else "marked"
    if line.windows and line.windows[0][0] > line.windows[0][1]:
        kind = "inverted"
    if scale := reading.scale:
        seconds = (np.array(line.windows) - scale[0]) / (scale[1] - scale[0]) * query.duration
        line = replace(line, windows=[(start, end) for start, end in seconds.round(9).tolist()])
    return line, kind


def _refuse_misfits(matching: Matching, queries: list[Query], reading: Reading, heading: str) -> None:
    """No option allows a file that answers none of the queries."""
    if reading.match is Match.ORDER and matching.unknown:
        raise UserError(
            f"{heading} --match order needs {len(queries):,} answers, and it has {len(matching.unknown):,}."
        )
    if disagreeing := matching.disagreeing:
        way = "Leave out --match order" if reading.match else "Say which to go by: --match sentence or --match id"
        count = f"  {len(disagreeing):,} answer(s) say that they are to another query. {way}."
        raise UserError("\n".join([heading, count, *(f"    {line}" for line in disagreeing[:SHOWN])]))
    missing = [query.qid for query, entry in zip(queries, matching.entries) if entry is None]
    is_foreign = not any(matching.entries)
    faults = {
        "duplicate": (matching.duplicate, "Their answers differ."),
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
        hints = [
            f"Each query's answer must be like {SHAPE}.",
            "Name other keys with --field qid=KEY, video=KEY, sentence=KEY or place=KEY, or pass --match order.",
        ]
        raise UserError("\n".join([heading, *lines, *(hints if is_foreign else [])]))


def _refuse_doubts(shown: dict[str, list[str]], queries: int, reading: Reading, run: str) -> None:
    if reading.unreadable is Unreadable.MISS:
        return
    conflicts, unreadable = shown[Verdict.CONFLICT], shown[Verdict.UNREADABLE]
    if len(conflicts) + len(unreadable) > MOST_DOUBTS * queries:
        lines = [f"{run}: we are not sure of {len(conflicts) + len(unreadable):,} of the {queries:,} answers."]
        if conflicts:
            lines += [
                f"{len(conflicts):,} have other times beside a moment, may deny it, or may be reasoning that was cut "
                "off. --pick first or --pick last takes one moment of each.",
                *(f"  {line}" for line in conflicts[:SHOWN]),
            ]
        if unreadable:
            lines += [
                f"{len(unreadable):,} have times that we cannot read. If they are frames or percentages, pass --times.",
                *(f"  {line}" for line in unreadable[:SHOWN]),
            ]
        raise UserError(
            "\n".join([*lines, "--parser takes a reader of your own, and --unreadable miss counts them as misses."])
        )
    if len(inverted := shown["inverted"]) > max(1, MOST_INVERTED * queries):
        heading = f"{run}: {len(inverted):,} of the {queries:,} top windows end before they start."
        way = "A window is [start, end], not a centre and a width. --unreadable miss counts them as misses."
        raise UserError("\n".join([heading, *(f"  {line}" for line in inverted[:SHOWN]), way]))


def _refuse_the_truth_as_answer(
    queries: list[Query], matching: Matching, lines: list[Predicted], reading: Reading
) -> None:
    """Logs may keep the truth under "answer". So a perfect score there needs no other key to have other times."""
    judged = [each for each in zip(queries, matching.entries, lines) if each[0].windows and each[2].windows]
    exact = [
        entry for query, entry, line in judged if np.isclose(query.windows, line.windows[0], atol=0.51).all(1).any()
    ]
    if "answer" in reading.fields or len(exact) < 0.9 * len(judged):
        return
    rivals = Counter[str]()
    for entry in exact:
        if entry and entry.record and entry.key in ("answer", "answers"):
            ours = read_answer(entry.answer).spans
            for key, value in entry.record.fields.items():
                spans = read_answer(value).spans if not LIKE_THE_TRUTH.search(key) and value != entry.sentence else []
                rivals[key] += bool(spans) and spans[0] not in ours
                if rivals[key] > len(judged) / 10:
                    raise two_answer_keys(entry.record, entry.key, key)


def _notes(shown: dict[str, list[str]], unknown: int, queries: int) -> list[str]:
    words = {
        "missing": "queries have no answer, and count as misses",
        Verdict.NO_TIMES: "answers give no times, and count as misses",
        Verdict.CUT_OFF: "answers were cut off while the model reasoned, and count as misses",
        Verdict.CONFLICT: "answers could be read in several ways, and count as misses",
        Verdict.UNREADABLE: "answers could not be read, and count as misses",
        "picked": "answers could be read in several ways, and --pick chose",
        "marked": "answers are [-1, -1], a mark for having no answer, and have no window",
        "inverted": "answers have an inverted window on top, which ends before it starts and is a miss",
    }
    notes = [
        "\n  ".join([f"{len(shown[kind]):,} of {queries:,} {text}.", *shown[kind][:SHOWN]])
        for kind, text in words.items()
        if shown[kind]
    ]
    return notes + ([f"{unknown:,} answers are to no query of the labels, and are left out."] if unknown else [])


def shortened(answer: Any) -> str:
    text = repr(answer) if answer is not None else "null"
    return text if len(text) <= 140 else f"{text[:60]} … {text[-77:]}"

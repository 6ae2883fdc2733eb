"""The moments in a language model's answer."""

import json
import math
import re
from typing import Any

from ..evaluation.metrics import Span

MAX_CHARACTERS = 200_000  # Of a longer answer, only the end is read.
SECONDS = {"ms": 0.001, "milli": 0.001, "h": 3600.0, "m": 60.0, "s": 1.0}  # By how a unit begins.

_UNIT = r"(?:milliseconds?|ms|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s)(?![a-z])"
_NUMBER = r"(?:\d,\d{3}(?:\.\d+)?(?!\d)|\d{1,12}(?:\.\d+)?|\.\d+)"
_CLOCK = r"\d{1,3}:\d\d?(?::\d\d?)?(?:\.\d+|,\d{3}(?!\d))?"
_AMOUNT = rf"{_NUMBER}[ -]?{_UNIT}"
_LARGE = rf"{_NUMBER} ?(?:hours?|hrs?|h|minutes?|mins?|m)(?![a-z]),? ?(?:and )?"
_PLAIN = rf"{_NUMBER}(?:st|nd|rd|th)?(?: ?%| {_UNIT})?"
_TIME = rf"(?<![\w.])(?<!\d:)(?:{_CLOCK}(?: ?{_UNIT})?|(?:{_LARGE}){{0,2}}{_AMOUNT}|{_PLAIN})(?!\w|[.:]\d)"
_FILLER = r"(?:(?:the|about|around|approximately|roughly|frame|second|mark|t ?=) ?){0,3}"
_NOT_A_NUMBER = r"\D{0,80}?"
_PAIRS = [
    rf"\b(?:start|begin){_NOT_A_NUMBER}({_TIME}){_NOT_A_NUMBER}\b(?:end|stop|finish|until){_NOT_A_NUMBER}({_TIME})",
    rf"({_TIME}) ?{_FILLER}(?:to|until|till|through|-{{1,2}}>?|–|—|~|→) ?{_FILLER}({_TIME})",
    rf"\bbetween {_FILLER}({_TIME}) {_FILLER}and {_FILLER}({_TIME})",
    rf"[\[(] ?({_TIME}) ?[,;] ?({_TIME}) ?[\])]",
    rf"^({_TIME})(?:[,;] ?| | and )({_TIME})\.?$",
]
_PAIR = re.compile("|".join(_PAIRS), re.MULTILINE)
# The last match of each says where the answer proper begins or lies, the surest sign first.
_FRAMES = [r"<answer>(.*?)(?:</answer>|$)", r"\\boxed\{(.*?)\}+[\s$.]*$", r"```[a-z]*(.*?)```"]
_CONCLUSION = re.compile(r"\b(?:answer|therefore|thus|hence|in conclusion|in summary|so,? (?:the|it))\b")
_NOTHING = re.compile(
    r"^\W*(?:none|no|n/a)\W*$|\bno (?:such|relevant|matching)\b|\b(?:does|do|did)(?: not|n't) (?:occur|happen|appear)"
    r"|\bnever (?:occurs|happens|appears)|\bnot (?:present|shown|found) in\b"
)


def spans_in(answer: Any, sentence: str = "") -> list[Span] | None:
    """In their order. Empty if it says that there is none, and None if it cannot be read.

    `answer` is text, or what JSON holds. Numbers within the query's own `sentence` are no times.
    """
    if not isinstance(answer, str):
        return _in_values(answer)
    text = answer[-MAX_CHARACTERS:].lower().rpartition("</think>")[2]
    if "<think>" in text and "<answer>" not in text:  # It was cut off while it reasoned.
        return None
    if re.search(r"\d", quoted := sentence.lower().strip(" .?!")):
        text = text.replace(quoted, " ")
    for part in _likely_parts(text):
        if (found := _in_json(part)) is not None or (found := _in_prose(part)) is not None:
            return found
    return None


def _likely_parts(text: str) -> list[str]:
    """Where the final answer may stand, the likeliest place first."""
    framed = [found[-1] for pattern in _FRAMES if (found := re.findall(pattern, text, re.DOTALL))]
    if "<answer>" in text:
        return [*re.findall(_FRAMES[2], framed[0], re.DOTALL), framed[0]]
    conclusions = [text[found.end() :] for found in _CONCLUSION.finditer(text)][:-4:-1]
    # The items of a list belong together, even with blank lines between them.
    paragraphs = re.split(r"\n\s*\n(?!\s*(?:[-*•]|\d+[.)]) )", text)
    return [*framed, *conclusions, *reversed(paragraphs)]


def _in_json(text: str) -> list[Span] | None:
    try:
        value = json.loads(text.strip(" :.\n"))
    except (ValueError, RecursionError):
        return None
    return _in_values(value) if isinstance(value, list | dict) else None


def _in_values(value: Any, depth: int = 0) -> list[Span] | None:
    if isinstance(value, str):
        return _in_prose(value.lower())
    if not isinstance(value, list | dict) or depth > 8:
        return None
    if isinstance(value, dict):
        ends = [
            [own for key, own in value.items() if key.lower().startswith(words)]
            for words in (("start", "begin"), ("end", "stop"))
        ]
        if all(ends):
            return _pair(ends[0][0], ends[1][0])
        timed = [own for key, own in value.items() if re.search(r"time|span|segment|moment|window|answer", key.lower())]
        value = timed or [own for own in value.values() if isinstance(own, list | dict)] or [None]
    elif len(value) in (2, 3) and (found := _pair(*value[:2])):  # A third is its score.
        return found
    parts = [_in_values(own, depth + 1) for own in value]
    return None if parts and all(part is None for part in parts) else [span for part in parts for span in part or []]


def _pair(start: Any, end: Any) -> list[Span] | None:
    first, last = seconds_of(start), seconds_of(end)
    return None if first is None or last is None else [(first, last)]


def seconds_of(value: Any) -> float | None:
    """Of a number, or of one time as text."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value) if abs(value) < 1e300 and math.isfinite(value) else None
    if isinstance(value, str) and re.fullmatch(_TIME, text := value.strip().lower()):
        return _seconds(text)
    return None


def _in_prose(text: str) -> list[Span] | None:
    """Where some pairs have a unit or are clock times, bare numbers count something else."""
    text = re.sub(r"<(\d[\d.]*)>", r" \1 ", text)
    text = re.sub(r"\\text|\\[,;]|[*$\"'`{}\\]|</?[a-z_|]+>", " ", text)
    lines = "\n".join(" ".join(line.split()) for line in text.splitlines())
    pairs = [[time for time in found.groups() if time] for found in _PAIR.finditer(lines)]
    timed = [pair for pair in pairs if re.search(rf":|%|{_UNIT}", pair[1])]
    spans = []
    for start, end in timed or pairs:
        units = re.findall(_UNIT, end)
        shares_unit = len(units) == 1 and re.fullmatch(_NUMBER, start)  # As in "1 to 2 minutes".
        spans.append((_seconds(start + units[0] if shares_unit else start), _seconds(end)))
    if spans:
        return list(dict.fromkeys(spans))
    return [] if _NOTHING.search(lines) else None


def _seconds(time: str) -> float:
    if clock := re.match(_CLOCK, time):
        parts = reversed(clock[0].replace(",", ".").split(":"))
        return sum(float(part) * 60**place for place, part in enumerate(parts))
    total = 0.0
    for number, unit in re.findall(rf"({_NUMBER})(?:st|nd|rd|th)?[ -]?({_UNIT})?", time):
        factor = next((factor for start, factor in SECONDS.items() if unit.startswith(start)), 1.0)
        total += factor * float(number.replace(",", ""))
    return total

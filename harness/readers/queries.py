"""What every annotation format is read into, the limits on it, and the checks of its times."""

import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..errors import UserError, first_few
from ..evaluation.metrics import Span
from ..files import digest
from ..splits import TEST, TRAIN, VALIDATION

MAX_WORDS = 512
MAX_CHARACTERS = 8192
MAX_FRAMES = 1_000_000
MAX_ANNOTATION_BYTES = 2**30

VIDEO_SUFFIXES = (".avi", ".mp4", ".mkv", ".webm", ".mov", ".m4v", ".mpg", ".wmv", ".3gp", ".mts")
# Fingerprints rest on `video_key`, which therefore knows only those above.
VIDEO_FILES = (*VIDEO_SUFFIXES, ".mpeg", ".flv", ".ogv", ".ts", ".m2ts", ".mxf")
SPLIT_SPELLINGS = {"training": TRAIN, "validation": VALIDATION, "valid": VALIDATION, "dev": VALIDATION, "testing": TEST}

Grades = tuple[tuple[int, tuple[float, ...]], ...]  # Numbers of clips, each with its annotators' saliency grades.
Edges = tuple[tuple[int, int], ...]  # Pairs of places in a sentence.


@dataclass(frozen=True, slots=True)
class Parse:
    tokens: tuple[str, ...]
    edges: Edges


@dataclass(frozen=True, slots=True)
class Query:
    """A sentence about a video, as a benchmark's `read` gives it. Times are in seconds.

    Args:
        qid: Its id, which no other query of its file has.
        video: The video's id, as the features have it.
        sentence: What to find.
        duration: The video's length.
        windows: Each true moment's start and end. There are several when annotators differ or the moment recurs,
            and none if the query has only a glance, or if its labels are withheld.
        glance: One time within the moment.
        split: Its split, in a file that holds them all.
        fields: Whatever else the labels say of it, such as a category. `--by` groups by these.
        absent: True if the labels say that the video has no such moment.

    Example:
        >>> momentbench.Query("q1", "monday", "Fill the kettle", 620.0, [(12.5, 20.0)])
    """

    qid: str
    video: str
    sentence: str
    duration: float
    windows: tuple[Span, ...]
    glance: float | None = None
    parse: Parse | None = None
    where: str = ""  # The file and the place in it, for messages.
    grades: Grades = ()
    split: str | None = None
    fields: Mapping[str, Any] = field(default_factory=dict, compare=False)
    absent: bool = False


def video_key(video: str) -> str:
    """A video's id without the suffix that only one of annotations and features may have."""
    stem, dot, suffix = video.rpartition(".")
    return stem if dot and f".{suffix.lower()}" in VIDEO_SUFFIXES else video


class DefaultIds:
    """Names the queries of a file that gives no ids, by their video and their place among its queries."""

    def __init__(self) -> None:
        self.counts = Counter[str]()

    def next(self, video: str) -> str:
        place = self.counts[key := video_key(video)]
        self.counts[key] += 1
        return f"{key}-{place}"


def any_spelling(video: str) -> str:
    """Return one form for all ways to write a name: with or without a suffix, and with accents composed or not."""
    name = unicodedata.normalize("NFC", video.strip())
    stem, dot, suffix = name.rpartition(".")
    return stem if dot and f".{suffix.lower()}" in VIDEO_FILES else name


def split_named(query: Query) -> str | None:
    return SPLIT_SPELLINGS.get(query.split or "", query.split)


def of_split(queries: list[Query], split: str, path: Path) -> list[Query]:
    """From a file that may hold all splits."""
    names = dict.fromkeys(map(split_named, queries))
    if list(names) != [None] and split not in names:
        raise UserError(f"{path} has no split {split}, but {first_few(map(str, names))}. Pass --split.")
    return [query for query in queries if split_named(query) in (split, None)]


def in_fixed_order(queries: list[Query]) -> list[str]:
    """Their videos' keys, shuffled by those alone."""
    return sorted({video_key(query.video) for query in queries}, key=digest)


def check_times(queries: list[Query], path: Path) -> None:
    """Refuse repeated ids, a video of two lengths, and times plainly in another unit than durations."""
    if repeated := [qid for qid, count in Counter(query.qid for query in queries).items() if count > 1]:
        raise UserError(f"{path}: qid {first_few(repeated)} is used more than once.")
    durations: dict[str, float] = {}
    for query in queries:
        if abs(durations.setdefault(query.video, query.duration) - query.duration) > 0.01 * query.duration:
            raise UserError(f"{query.where}: video {query.video} is given two different durations.")
    queries = [query for query in queries if _latest(query) > 0]
    far = [query for query in queries if _latest(query) > 1.5 * query.duration]
    if len(far) > max(1, 0.1 * len(queries)) or 0 < len(far) == len(queries):
        raise UserError(
            f"{far[0].where}: it ends at {_latest(far[0]):g} in a video of {far[0].duration:g}, and {len(far)} of "
            f"{len(queries)} moments end that far out. Times and durations must be in one unit: seconds, or "
            'frames with "fps" and "num_frames".'
        )
    if len(queries) >= 10 and max(_latest(query) / query.duration for query in queries) < 0.05:
        raise UserError(
            f"{path}: every moment ends in the first 5% of its video. Times and durations must be in one unit; "
            "are the times fractions or minutes, or the durations frames?"
        )


def stray_moments(queries: list[Query]) -> list[str]:
    """A note on those that end far past their video. Where more than a few do, `check_times` refuses the file."""
    far = [
        f"{query.where} ({_latest(query):g} s of {query.duration:g})"
        for query in queries
        if _latest(query) > 1.5 * query.duration
    ]
    return [f"{len(far):,} moment(s) end far past their video, unlike the others: {first_few(far, 3)}."] if far else []


def _latest(query: Query) -> float:
    return max((end for _, end in query.windows), default=query.glance or 0.0)


def overshoots(query: Query) -> bool:
    return any(end > query.duration or start < 0 for start, end in query.windows)


def clipped(query: Query) -> Query:
    """The query with its times held within the video."""

    def clip(time: float) -> float:
        return min(max(time, 0.0), query.duration)

    if not overshoots(query) and (query.glance is None or clip(query.glance) == query.glance):
        return query
    windows = tuple((clip(start), clip(end)) for start, end in query.windows)
    return replace(query, windows=windows, glance=None if query.glance is None else clip(query.glance))


def is_labelled(query: Query) -> bool:
    """Whether an answer to it can be judged."""
    return bool(query.windows) or query.absent


def without_placeholders(queries: list[Query]) -> list[Query]:
    """If none has a real moment, then their labels are withheld, and what stands in their place means nothing."""
    if all(query.absent or is_empty(query) for query in queries):
        return [replace(query, windows=(), absent=False) for query in queries]
    return queries


def is_empty(query: Query) -> bool:
    """Whether it has boundaries, but none that start before they end."""
    return bool(query.windows) and all(start >= end for start, end in query.windows)

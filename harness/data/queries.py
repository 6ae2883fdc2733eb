"""What every annotation format is read into, and the limits on it."""

from dataclasses import dataclass

from ..evaluation.metrics import Span
from ..files import digest

MAX_WORDS = 512
MAX_CHARACTERS = 8192
MAX_FRAMES = 1_000_000
MAX_ANNOTATION_BYTES = 2**30

VIDEO_SUFFIXES = (".avi", ".mp4", ".mkv", ".webm", ".mov", ".m4v", ".mpg", ".wmv", ".3gp", ".mts")

Grades = tuple[tuple[int, tuple[float, ...]], ...]  # Numbers of clips, each with its annotators' saliency grades.
Edges = tuple[tuple[int, int], ...]  # Pairs of places in a sentence.


@dataclass(frozen=True, slots=True)
class Parse:
    tokens: tuple[str, ...]
    edges: Edges


@dataclass(frozen=True, slots=True)
class Query:
    """A sentence about a video. Times are in seconds."""

    qid: str
    video: str
    sentence: str
    duration: float
    windows: tuple[Span, ...]  # Several when annotators differ or it recurs; none if it has only a glance or no label.
    glance: float | None = None
    parse: Parse | None = None
    where: str = ""  # The file and the place in it, for messages.
    grades: Grades = ()
    split: str | None = None  # As a table's column names it.


def video_key(video: str) -> str:
    """A video's id without the suffix that only one of annotations and features may have."""
    stem, dot, suffix = video.rpartition(".")
    return stem if dot and f".{suffix.lower()}" in VIDEO_SUFFIXES else video


def in_fixed_order(queries: list[Query]) -> list[str]:
    """Their videos' keys, shuffled by those alone."""
    return sorted({video_key(query.video) for query in queries}, key=digest)

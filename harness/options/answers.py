"""The options of `score` and `import`, which read another tool's answers."""

from enum import StrEnum
from pathlib import Path

from ..evaluation.protocols import Clip, Match, Missing, Pick, RankBy, Ties, Unknown, Unreadable
from .base import Options, Pairs, Paths, WithCache, Words, argument, option
from .tables import ByGroup


class ReadingOptions(Options):
    """All that the user says of how to read answers. None is what they left unsaid."""

    missing: Missing = option(Missing.REFUSE, "Whether a query with no answer counts as a miss.")
    unknown: Unknown = option(Unknown.REFUSE, "Whether to skip answers to queries that the labels lack.")
    unreadable: Unreadable = option(Unreadable.REFUSE, "Whether answers that we are not sure of count as misses.")
    times: str | None = option(
        None, "The answers' unit: seconds (default), fraction, percent, or the first and last frame, as in 1..32."
    )
    fields: Pairs = option(
        {}, "The key or dotted path of the answer, qid, video, sentence or place.", "--field", metavar="ROLE=KEY"
    )
    match: Match | None = option(None, "What says which query an answer is to. Default: its id.")
    pick: Pick | None = option(None, "Which of a text's conflicting moments counts.")
    order: RankBy | None = option(None, "Rank windows as given (default), or by their scores.")
    parser: str | None = option(None, "Your own reader of an answer's text.", metavar="module:function")


class LabelOptions(Options):
    benchmark: str | None = option(None, "Read and score as this benchmark does: one of ours, or module:Class.")
    protocol: str | None = option(None, "Such as recall, qvhighlights or vue_tr. Default: by the labels' layout.")
    columns: Pairs = option(
        {},
        "The labels' heading or key for video, sentence, start, end, moment and so on.",
        "--column",
        metavar="NAME=HEADING",
    )
    fps: float | None = option(None, "The rate of the frame numbers or time codes in a table of labels.", gt=0)


class MoreMetrics(Options):
    metrics: Words = option([], "Further metrics, such as R10_IoU0.75, or NAME=module:function.", "--metric")


class ScoreOptions(LabelOptions, MoreMetrics, ByGroup, ReadingOptions):
    truth: Path = argument("TRUTH", "A file of labels, in any format that `check` reads.")
    predictions: Paths = argument(
        "PREDICTIONS",
        "JSON Lines of {qid, pred_relevant_windows} or {qid, answer}, or a tool's log. Parts are joined.",
    )
    clip: Clip | None = option(None, "What is clipped to the video. Default: as the protocol has it.")
    ties: Ties | None = option(None, "What an IoU of exactly the threshold is. Default: a hit.")
    split: str | None = option(None, "Only this split, of labels that hold several.")


class ImportedLabels(StrEnum):
    FULL = "full"
    RELAXED = "relaxed"
    GLANCE = "glance"
    WEAK = "weak"
    NONE = "none"


class ImportOptions(LabelOptions, ReadingOptions, WithCache):
    files: Paths = argument(
        "FILES", "Predictions as `score` reads them: a file for each seed and split, or the parts of one run."
    )
    name: str = option(..., "The row's name.")
    board: str | None = option(None, "Take the labels of this sweep or row.", metavar="NAME")
    labels: Path | None = option(None, "A file of labels, or a data set's folder.", "--labels", "--data")
    split: str | None = option(None, "Default: the split whose queries each file has; for a lone file of labels, test.")
    supervision: ImportedLabels = option(
        ImportedLabels.FULL, "The labels that the model learnt from. With none it needs no seeds."
    )
    settings: Pairs = option(
        {},
        "A setting with which the other tool ran, such as frames=32. The row keeps it.",
        "--setting",
        metavar="KEY=VALUE",
    )

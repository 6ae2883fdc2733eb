"""The table of why rows lose, which `compare`, `score` and the report show."""

from collections.abc import Mapping, Sequence

from ..evaluation.metrics import pad_spans
from ..evaluation.misses import NO_ANSWER, THRESHOLD, Gain, gains_by_kind
from ..records.scores import Prediction
from .rescoring import as_spans
from .tables import Table

Spans = Sequence[tuple[float, float]]


def gains_of(answers: Sequence[tuple[Spans, Spans]]) -> dict[str, Gain]:
    """Each answer is its ranked moments and the true ones. A query that has no true moment is left out."""
    predicted, truth = zip(*((moments[:1], true) for moments, true in answers if true))
    return gains_by_kind(pad_spans(predicted, 1)[:, 0], pad_spans(truth))


def gains_of_lines(lines: Sequence[Prediction]) -> dict[str, Gain]:
    return gains_of([(as_spans(line.pred_relevant_windows[:1]), as_spans(line.relevant_windows)) for line in lines])


def misses_table(gains: Mapping[str, dict[str, Gain]]) -> Table:
    """`gains` are by the rows' names. A lone row needs none."""
    kinds = [kind for kind in next(iter(gains.values())) if kind != NO_ANSWER]
    kinds += [NO_ANSWER] if any(own[NO_ANSWER].recall for own in gains.values()) else []
    lines = [
        [name, *(f"{own[kind].recall:.1f} ({own[kind].mean_iou:.1f})" for kind in kinds)] for name, own in gains.items()
    ]
    note = (
        f"The share of all queries whose top moment misses an IoU of {THRESHOLD} in each way. Mending that kind would "
        f"add as many points to R1_IoU{THRESHOLD}, and those in brackets to mIoU."
    )
    return Table("Why it misses", ["", *kinds], lines, [note])

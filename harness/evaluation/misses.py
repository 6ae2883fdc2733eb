"""Why a top moment misses, and what mending each kind of miss would gain."""

from typing import NamedTuple

import numpy as np

from .metrics import TIE, iou

NO_ANSWER, WRONG_PLACE, TOO_LONG, TOO_SHORT, SHIFTED = "no answer", "wrong place", "too long", "too short", "shifted"
THRESHOLD = 0.5


class Gain(NamedTuple):
    """What the scores would gain, in points, if every miss of one kind became the true moment."""

    recall: float  # It is also the share of all queries that miss in this way.
    mean_iou: float


def gains_by_kind(top: np.ndarray, truth: np.ndarray) -> dict[str, Gain]:
    """Divide the misses among (Q, 2) top moments, against (Q, windows, 2) true ones. Both are padded with NaN.

    A miss is in the wrong place if it overlaps no true moment. Otherwise it is too long or too short if its length
    alone keeps it below the threshold, wherever it lies. What is left has a length that would do, and is shifted.
    """
    overlaps = iou(top[:, None], truth)
    best, nearest = overlaps.max(1), truth[np.arange(len(truth)), overlaps.argmax(1)]
    length, true_length = top[:, 1] - top[:, 0], nearest[:, 1] - nearest[:, 0]
    conditions = {
        NO_ANSWER: np.isnan(length),
        WRONG_PLACE: best <= 0,
        TOO_LONG: true_length < (THRESHOLD - TIE) * length,
        TOO_SHORT: length < (THRESHOLD - TIE) * true_length,
    }
    kinds = np.where(best >= THRESHOLD - TIE, "hit", np.select(list(conditions.values()), list(conditions), SHIFTED))
    return {
        kind: Gain(100 * float((kinds == kind).mean()), 100 * float(((kinds == kind) * (1 - best)).mean()))
        for kind in (WRONG_PLACE, TOO_LONG, TOO_SHORT, SHIFTED, NO_ANSWER)
    }

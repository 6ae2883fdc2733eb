"""Which of a table's many differences are more than chance, and how small a gain each could have shown."""

import math
from collections.abc import Sequence

import numpy as np

from .intervals import NO_VARIANCE, RISK, SEED_VARIANCE_WEIGHT, StudentInterval, student_quantile


def chance_of(found: StudentInterval, usual_seed_variance: float = 0.0) -> float:
    """Return the probability of a mean this far from zero, if the true one is zero.

    Among many differences, the three seeds of some agree by luck. So none counts as steadier than the usual one.
    """
    from scipy.special import stdtr

    variance = max(found.variance, found.video_variance + usual_seed_variance)
    if variance < NO_VARIANCE:
        return float(found.mean**2 < NO_VARIANCE)
    return 2 * float(stdtr(found.freedom, -abs(found.mean) / math.sqrt(variance)))


def beyond_chance(chances: Sequence[float]) -> list[bool]:
    """Holm's rule: however the differences depend on one another, it passes any false one with a risk of at most 5%."""
    passed = [False] * len(chances)
    for rank, place in enumerate(np.argsort(chances, kind="stable").tolist()):
        if chances[place] > RISK / (len(chances) - rank):
            break
        passed[place] = True
    return passed


def seeds_share(found: StudentInterval) -> float | None:
    """Return the share of a mean's variance that comes from the seeds, and not from the sample of videos."""
    return None if found.variance < NO_VARIANCE else 1 - found.video_variance / found.variance


def least_visible_gain(found: StudentInterval, comparisons: int, seeds: int, more_seeds: int | None = None) -> float:
    """Return the smallest difference that would have got a verdict, in a table of so many comparisons.

    With `more_seeds`, it is what that many seeds would bring it to, if they vary as these do.
    """
    count = more_seeds or seeds
    of_seeds, of_videos = (found.variance - found.video_variance) * seeds / count, found.video_variance
    if of_seeds + of_videos < NO_VARIANCE:
        return 0.0
    parts = [(SEED_VARIANCE_WEIGHT * of_seeds, max(count - 1, 1)), (of_videos, max(found.videos - 1, 1))]
    freedom = sum(part for part, _ in parts) ** 2 / sum(part**2 / degrees for part, degrees in parts)
    return student_quantile(freedom, RISK / comparisons) * math.sqrt(of_seeds + of_videos)

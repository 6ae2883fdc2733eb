"""95% intervals for a mean over seeds and videos.

Each takes (seeds, videos) sums of a metric over each video's queries, in percent, and the (videos,)
counts of those queries. A video with a count of 0 is left out. With no query the mean is NaN, and
with one seed and one video there is a mean but no interval.

Both kinds start from Student's interval, which is too short on one side when hits are rare and
gather in a few videos: a sample that lacks those videos has a low mean, and a low variance too.
"""

import math
from typing import NamedTuple

import numpy as np

# A variance from three seeds is often far too small, and Satterthwaite's formula then trusts it: plain,
# its intervals cover as little as 92%. So in the degrees of freedom alone, the seeds' part is tripled.
SEED_VARIANCE_WEIGHT = 3
RISK = 0.05  # That an interval misses the true value.
NO_VARIANCE = 1e-18
RULE_OF_THREE = 3  # What n trials never show has a rate below 3 / n, with 95% confidence.

# These were set by simulation, for the least width at which rare hits in unlike videos are covered.
SHIFT_PER_SKEW = 0.7
LARGEST_SHIFT = 0.8  # Of the half-width.
ROW_UNSEEN_VIDEOS = 1.25
DIFFERENCE_UNSEEN_VIDEOS = 1.0
TIE_UNSEEN_VIDEOS = 0.5
FEW_VIDEOS = 6  # Room for unseen videos shrinks by a factor of e for each this many that carry the result.


class Interval(NamedTuple):
    mean: float
    low: float | None
    high: float | None


class StudentInterval(NamedTuple):
    """A mean, and Student's interval around it."""

    mean: float
    variance: float  # Of the mean: between seeds and between videos, since a video's queries are not independent.
    video_variance: float
    half_width: float | None
    videos: int
    queries: float
    freedom: float = 1.0  # The degrees of freedom of the variance.


def row_interval(sums: np.ndarray, counts: np.ndarray) -> Interval:
    """For a percentage, such as a hit rate or mIoU. Its ends lie within 0 and 100."""
    found = student_interval(sums, counts)
    if found.half_width is None:
        return Interval(found.mean, None, None)
    # Above 50 it is the misses that are rare, and all is mirrored.
    rare = min(found.mean, 100 - found.mean)
    toward_bound, toward_middle = _reaches(max(rare, 0.0), found, found.half_width)
    below, above = (toward_bound, toward_middle) if found.mean <= 50 else (toward_middle, toward_bound)
    return Interval(found.mean, max(found.mean - below, 0.0), min(found.mean + above, 100.0))


def _reaches(rate: float, found: StudentInterval, half_width: float) -> tuple[float, float]:
    """How far the interval of a rate of 50 or less reaches towards 0, and towards 100."""
    unseen = 100 * ROW_UNSEEN_VIDEOS / found.videos
    if rate**2 < NO_VARIANCE:
        return rate, max(unseen, 100 * RULE_OF_THREE / found.queries)
    variance, video_variance = found.variance, found.video_variance
    if variance < NO_VARIANCE:  # Videos that all agree do so by chance, so take the queries as independent.
        variance = video_variance = rate * (100 - rate) / found.queries
        half_width = student_quantile(max(found.queries - 1, 1)) * math.sqrt(variance)
    # The skewness of a binomial mean that has this variance. Wilson's interval moves with it too.
    skew = (100 - 2 * rate) * math.sqrt(variance) / (rate * (100 - rate))
    shift = half_width * min(SHIFT_PER_SKEW * skew, LARGEST_SHIFT)
    room = unseen * math.exp(-_carriers(rate, video_variance) / FEW_VIDEOS) * (1 - rate / 50)
    return half_width - shift, half_width + shift + room


def _carriers(mean: float, video_variance: float) -> float:
    """How many videos carry a mean: k, if k of many videos share it equally."""
    return mean**2 / max(video_variance, NO_VARIANCE)


def difference_interval(sums: np.ndarray, counts: np.ndarray, less: np.ndarray | None = None) -> Interval:
    """For a paired difference, from one row's sums less the other's. Its ends lie within -100 and 100.

    If the two rows have different seeds, give the first row's sums as they are, and the other's as `less`.
    """
    found = student_interval(sums, counts, less)
    gaps = np.abs(_mean_sums(sums, less))
    if found.half_width is None:
        return Interval(found.mean, None, None)
    below = above = found.half_width
    if found.variance < NO_VARIANCE:  # Two rows with no hits tie in every video, and may yet differ.
        below = above = 100 * max(TIE_UNSEEN_VIDEOS / found.videos, RULE_OF_THREE / found.queries)
    elif gaps.any():
        # A gain that a few videos carry may be far larger. Only the end away from zero moves, so a
        # verdict stays Student's; and it hardly moves where gains and losses cancel.
        differing_videos = float(gaps.sum() ** 2 / (gaps**2).sum())
        carriers = max(differing_videos, _carriers(found.mean, found.video_variance))
        one_sidedness = float(abs(found.mean) * found.queries / gaps.sum())
        room = 100 * DIFFERENCE_UNSEEN_VIDEOS / found.videos * math.exp(-carriers / FEW_VIDEOS) * one_sidedness**3
        below, above = (below, above + room) if found.mean > 0 else (below + room, above)
    return Interval(found.mean, max(found.mean - below, -100.0), min(found.mean + above, 100.0))


def plain_interval(sums: np.ndarray, counts: np.ndarray, less: np.ndarray | None = None) -> Interval:
    """Student's, for a value or a difference of which no bounds are known."""
    found = student_interval(sums, counts, less)
    if found.half_width is None:
        return Interval(found.mean, None, None)
    return Interval(found.mean, found.mean - found.half_width, found.mean + found.half_width)


def _mean_sums(sums: np.ndarray, less: np.ndarray | None) -> np.ndarray:
    return sums.mean(0) if less is None else sums.mean(0) - less.mean(0)


def student_interval(sums: np.ndarray, counts: np.ndarray, less: np.ndarray | None = None) -> StudentInterval:
    videos, queries = int(np.count_nonzero(counts)), float(counts.sum())
    if not videos:
        return StudentInterval(math.nan, 0.0, 0.0, None, 0, 0.0)
    mean = seed_variance = video_variance = 0.0
    parts = []  # Each variance as it weighs in the degrees of freedom, and its own degrees of freedom.
    for side in [sums] if less is None else [sums, -less]:
        per_seed, seeds = side.sum(1) / queries, len(side)
        mean += float(per_seed.mean())
        if seeds > 1:
            own_variance = float(per_seed.var(ddof=1)) / seeds
            seed_variance += own_variance
            parts.append((SEED_VARIANCE_WEIGHT * own_variance, seeds - 1))
    if videos > 1:
        # Each video's residual is inflated by its share of the queries (the HC3 jackknife), because
        # plain residuals understate the variance when a few long videos hold most queries.
        residuals = (_mean_sums(sums, less) - mean * counts) / (queries - counts)
        video_variance = float((residuals**2).sum()) * (videos - 1) / videos
        parts.append((video_variance, videos - 1))
    variance, half_width, freedom = seed_variance + video_variance, 0.0, 1.0
    if variance >= NO_VARIANCE:
        freedom = sum(part for part, _ in parts) ** 2 / sum(part**2 / degrees for part, degrees in parts)
        half_width = student_quantile(freedom) * math.sqrt(variance)
    return StudentInterval(mean, variance, video_variance, half_width if parts else None, videos, queries, freedom)


def student_quantile(freedom: float, risk: float = RISK) -> float:
    from scipy.special import stdtrit  # It is slow to import, and a table of stored figures never gets here.

    return float(stdtrit(freedom, 1 - risk / 2))

"""95% intervals for a mean over seeds and videos."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

# A variance from three seeds is often far too small, and Satterthwaite's formula then trusts it: plain,
# its intervals cover as little as 92%. So in the degrees of freedom alone, the seeds' part counts thrice.
SEED_DOUBT = 3


class Interval(NamedTuple):
    mean: float
    low: float | None
    high: float | None


def interval(sums: np.ndarray, counts: np.ndarray) -> Interval:
    """From (seeds, videos) sums of a metric over each video's queries, and the (videos,) query counts.

    The variance has a between-seed part and a between-video part, since the queries of one video are
    not independent. For a paired difference, pass the difference of two such sums.
    """
    seeds, videos = sums.shape
    per_seed = sums.sum(1) / counts.sum()
    mean = float(per_seed.mean())
    parts = []  # (variance of the mean, its weight in the degrees of freedom, its own degrees of freedom)
    if seeds > 1:
        parts.append((per_seed.var(ddof=1) / seeds, SEED_DOUBT, seeds - 1))
    if videos > 1:
        # Each video's residual is inflated by its share of the queries (the HC3 jackknife), because
        # plain residuals understate the variance when a few long videos hold most queries.
        share = counts / counts.sum()
        residual = (sums.mean(0) - mean * counts) / counts.sum() / (1 - share)
        parts.append(((residual**2).sum() * (videos - 1) / videos, 1, videos - 1))
    if not parts:
        return Interval(mean, None, None)
    variance = sum(part for part, _, _ in parts)
    if variance < 1e-18:
        return Interval(mean, mean, mean)
    weighted = [(part * weight, degrees) for part, weight, degrees in parts]
    freedom = sum(part for part, _ in weighted) ** 2 / sum(part**2 / degrees for part, degrees in weighted)
    half = float(stdtrit(freedom, 0.975) * variance**0.5)
    return Interval(mean, mean - half, mean + half)

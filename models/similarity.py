"""The rule that needs no training: where the frames are more like the sentence than is usual in that video."""

import heapq

import numpy as np

MARGIN = 0.3  # A frame counts for a span if its cosine is this many deviations above the video's mean.


def cosines(frames: np.ndarray, sentence: np.ndarray) -> np.ndarray:
    """Of (T, S) frames with an (S,) sentence of unit length."""
    return (frames @ sentence).astype(float) / np.linalg.norm(frames, axis=1).clip(min=1e-12)


def likeliest_spans(likeness: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """(k, 2) spans as fractions, and their sums of standardised cosines less the margin. Empty places are NaN and -inf.

    The first has the largest sum of all, and each later one the largest of what is left.
    """
    spans, scores = np.full((k, 2), np.nan), np.full(k, -np.inf)
    if likeness.std() < 1e-6:
        spans[0], scores[0] = (0, 1), 0
        return spans, scores
    gains = (likeness - likeness.mean()) / likeness.std() - MARGIN
    stretches = [_best_within(gains, 0, len(gains))]
    for place in range(k):
        if not stretches or (place and stretches[0][0] >= 0):
            break
        negated_sum, start, end, first, last = heapq.heappop(stretches)
        spans[place], scores[place] = (start / len(gains), end / len(gains)), -negated_sum
        for left, right in ((first, start), (end, last)):
            if left < right:
                heapq.heappush(stretches, _best_within(gains, left, right))
    return spans, scores


def _best_within(gains: np.ndarray, first: int, last: int) -> tuple[float, int, int, int, int]:
    """As an entry of a heap: the best span's negated sum, its start and end, and the stretch that it lies in."""
    sums = np.concatenate([[0], gains[first:last].cumsum()])
    end = 1 + int((sums[1:] - np.minimum.accumulate(sums[:-1])).argmax())
    start = int(sums[:end].argmin())
    return float(sums[start] - sums[end]), first + start, first + end, first, last

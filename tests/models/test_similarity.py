"""The rule that needs no training."""

import numpy as np
import pytest

from momentbench.harness.systems.similarity import MARGIN, likeliest_spans


@pytest.mark.parametrize("seed", range(20))
def test_the_first_span_has_the_largest_sum_and_the_others_lie_apart(seed):
    likeness = np.random.default_rng(seed).normal(size=2 + 3 * seed)
    gains, count = (likeness - likeness.mean()) / likeness.std() - MARGIN, len(likeness)
    spans, scores = likeliest_spans(likeness, 5)
    assert scores[0] == pytest.approx(max(gains[a:b].sum() for a in range(count) for b in range(a + 1, count + 1)))
    found = (spans[scores > -np.inf] * count).round().astype(int)
    assert [gains[a:b].sum() for a, b in found] == pytest.approx(sorted(scores[: len(found)], reverse=True))
    assert (np.diff(np.sort(found, 0).flatten()) >= 0).all()


@pytest.mark.parametrize("count", [1, 7])
def test_a_video_that_never_changes_is_one_moment(count):
    spans, scores = likeliest_spans(np.full(count, 0.2), 2)
    assert spans[0].tolist() == [0, 1] and scores.tolist() == [0, -np.inf]

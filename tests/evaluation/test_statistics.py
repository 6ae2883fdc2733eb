import numpy as np
import pytest

from momentbench.harness.evaluation.statistics import interval

RUNS = 2000


def test_seeds_alone_give_the_t_interval():
    found = interval(np.array([[10.0, 10], [20, 20], [30, 30]]), np.array([1, 1]))
    assert found == pytest.approx((20, 20 - 4.302653 * 10 / 3**0.5, 20 + 4.302653 * 10 / 3**0.5))


def test_one_seed_gives_the_t_interval_over_videos():
    found = interval(np.array([[20.0, 40, 60]]), np.array([2, 2, 2]))
    assert found == pytest.approx((20, 20 - 4.302653 * 10 / 3**0.5, 20 + 4.302653 * 10 / 3**0.5))


def test_one_seed_and_one_video_give_none():
    assert interval(np.array([[5.0]]), np.array([2])) == (2.5, None, None)


def test_equal_runs_differ_by_exactly_nothing():
    assert interval(np.zeros((3, 9)), np.arange(1, 10)) == (0, 0, 0)


def hits(draw, rate, counts, videos, seed_spread):
    """Three seeds' sums. Seeds and videos each shift the chance of a hit, by 0 on average."""
    chance = rate + videos + draw.normal(0, seed_spread, (3, 1))
    return 100.0 * draw.binomial(counts, chance.clip(0, 1))


def share_covered(videos, queries, seed_spread, video_spread, gain):
    """Of a row's intervals, and of those of its paired difference from a cell that is `gain` worse."""
    draw, covered = np.random.default_rng(0), np.zeros(2)
    for _ in range(RUNS):
        counts = np.ceil(draw.lognormal(np.log(queries), 0.6, videos)).astype(int)
        shift = draw.normal(0, video_spread, videos)
        ours, theirs = (hits(draw, rate, counts, shift, seed_spread) for rate in (0.5, 0.5 - gain))
        for index, (sums, truth) in enumerate([(ours, 50), (ours - theirs, 100 * gain)]):
            _, low, high = interval(sums, counts)
            covered[index] += low <= truth <= high
    return covered / RUNS


@pytest.mark.parametrize(("videos", "queries"), [(15, 10), (25, 130), (1000, 3)])
@pytest.mark.parametrize(("seed_spread", "video_spread"), [(0, 0.1), (0.01, 0.1), (0.03, 0.1), (0.03, 0), (0.08, 0.05)])
@pytest.mark.parametrize("gain", [0, 0.05])
def test_three_seeds_cover_the_truth_and_identical_cells_are_not_called_different(
    videos, queries, seed_spread, video_spread, gain
):
    assert share_covered(videos, queries, seed_spread, video_spread, gain).min() >= 0.93

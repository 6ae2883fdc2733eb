"""Verdicts over a whole table, the effects' intervals, and the kinds of misses."""

import itertools

import numpy as np
import pytest

from momentbench.harness.evaluation.intervals import difference_interval, plain_interval, student_interval
from momentbench.harness.evaluation.misses import gains_by_kind
from momentbench.harness.evaluation.significance import beyond_chance, least_visible_gain, seeds_share
from momentbench.harness.records.rows import Figure
from momentbench.harness.reporting.verdicts import Difference, verdict_notes, verdicts


def simulated_cells(draw, rates, videos=30, seeds=3, seed_spread=0.02):
    """Return (cells, seeds, videos) sums and the videos' counts. Each cell's rate is its mean over all videos."""
    counts, cells = np.ceil(draw.lognormal(np.log(8), 0.6, videos)).astype(int), len(rates)
    spreads = [((1, 1, videos), 0.15), ((cells, 1, videos), 0.06), ((cells, seeds, 1), seed_spread * 3**0.5)]
    chances = np.reshape(rates, (-1, 1, 1)) + sum(draw.uniform(-reach, reach, shape) for shape, reach in spreads)
    return 100.0 * draw.binomial(counts, chances), counts


def difference(sums, counts):
    return Difference(
        Figure(**difference_interval(sums, counts)._asdict()), len(sums), student_interval(sums, counts), "R1"
    )


def test_holms_rule_on_paper():
    assert beyond_chance([0.03, 0.001, 0.016, 0.04]) == [False, True, True, False]


@pytest.mark.parametrize("seed_spread", [0.0, 0.05])
def test_a_table_of_idle_cells_seldom_has_any_verdict(seed_spread):
    draw, alone, together = np.random.default_rng(0), [], []
    for _ in range(200):
        (baseline, *others), counts = simulated_cells(draw, [0.4] * 31, seed_spread=seed_spread)
        differences = {place: difference(sums - baseline, counts) for place, sums in enumerate(others)}
        alone.append(any(own.alone != "includes zero" for own in differences.values()))
        together.append(bool({"better", "worse"} & set(verdicts(differences).values())))
    assert np.mean(together) <= 0.05 < np.mean(alone)


@pytest.mark.parametrize("seed_spread", [0.0, 0.05])
def test_the_effects_intervals_cover(seed_spread):
    draw, covered = np.random.default_rng(1), []
    first, second, _ = np.array(list(itertools.product([0, 1], repeat=3))).T
    for _ in range(1000):
        sums, counts = simulated_cells(draw, 0.35 + 0.1 * first + 0.1 * first * second, seed_spread=seed_spread)
        main = difference_interval(np.tensordot((2 * first - 1) / 4, sums, 1), counts)
        both = plain_interval(np.tensordot((2 * first - 1) * (2 * second - 1) / 2, sums, 1), counts)
        covered.append([main.low <= 15 <= main.high, both.low <= 10 <= both.high])
    assert np.mean(covered, 0).min() >= 0.94


def test_the_smallest_visible_gain_is_the_intervals_reach_and_seeds_help_only_if_they_vary():
    counts = np.ones(4)
    by_seed, by_video = np.array([[-9.0], [0], [9]]) * counts, np.array([[-9.0, 9, -9, 9]] * 3)
    for sums, share, advice in ((by_seed, 1, "10 seeds would bring"), (by_video, 0, "More seeds would hardly help")):
        found = difference(sums, counts)
        assert seeds_share(found.student) == pytest.approx(share)
        assert least_visible_gain(found.student, 1, 3) == pytest.approx(found.figure.high)
        assert advice in verdict_notes({0: found}, verdicts({0: found}))[0]


def test_each_miss_has_one_kind_and_mending_all_gives_a_perfect_score():
    top = np.array([[10, 20], [30, 40], [0, 40], [12, 14], [15, 25], [np.nan, np.nan], [50, 60], [10, 30]])
    truth = np.array([[[10, 20], [np.nan, np.nan]]] * 6 + [[[10, 20], [50, 61]], [[10, 20], [np.nan, np.nan]]])
    gains = gains_by_kind(top, truth)
    assert {gain.recall for gain in gains.values()} == {12.5}
    lost = {"wrong place": 1, "too long": 0.75, "too short": 0.8, "shifted": 2 / 3, "no answer": 1}
    assert {kind: gain.mean_iou for kind, gain in gains.items()} == pytest.approx(
        {k: 12.5 * v for k, v in lost.items()}
    )

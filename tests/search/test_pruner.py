"""The default pruner learns how far early epochs can be trusted, and the default sampler when to keep the recipe."""

import numpy as np
import pytest
from search.searching import LR, RECIPE, finished, settings

from momentbench.harness.search.observed import Observed
from momentbench.harness.search.pruner import should_prune, without_hasty_verdicts
from momentbench.harness.search.study import Search

THIRTY = settings(LR, recipe=RECIPE | {"train.epochs": 30})


def trial(number, curve, epochs=30):
    return Observed(number, {"train.epochs": epochs}, curve=curve, state="complete" if len(curve) == epochs else "open")


def stopped_at(curve, others, number=5):
    epochs = range(1, len(curve))
    return next(
        (done for done in epochs if should_prune(trial(number, curve[:done], len(curve)), others, THIRTY)), None
    )


def test_where_an_early_lead_has_held_a_trial_behind_stops_at_the_first_rung():
    others = [trial(0, [40.0] * 30), trial(1, [30.0] * 30)]
    assert stopped_at([30.0] * 30, others) == 3
    assert stopped_at([30.0] * 30, others[:1], number=1) == 15
    assert stopped_at([41.0] * 30, others) is None


def test_after_a_comeback_a_trial_may_trail_by_as_much_but_not_for_ever():
    others = [trial(0, [30.0] * 30), trial(1, [15.0] * 4 + [36.0] * 26)]
    slow_start = [10.0] * 8 + [50.0] * 22
    assert stopped_at(slow_start, others) is None
    assert 8 < stopped_at([10.0] * 30, others) < 15


def test_a_trial_that_has_risen_and_levelled_off_is_not_taken_for_a_late_starter():
    others = [trial(0, [30.0] * 30), trial(1, [15.0] * 4 + [36.0] * 26)]
    levelled, rising = [15.0] + [22.0] * 29, [15.0 + 3 * epoch for epoch in range(30)]
    assert stopped_at(levelled, others) < stopped_at([15.0] * 30, others) and stopped_at(rising, others) is None


def test_while_the_best_has_yet_to_take_off_a_small_gap_means_nothing():
    others = [trial(0, [6.0] * 8 + [40.0] * 22), trial(1, [5.0] * 8 + [35.0] * 22)]
    assert stopped_at([3.0] * 8 + [45.0] * 22, others) is None and stopped_at([3.0] * 30, others) == 9


def test_a_longer_schedule_is_compared_at_the_same_share_of_its_epochs():
    def annealed(level, epochs):
        return [level * (1 + epoch / epochs) / 2 for epoch in range(1, epochs + 1)]

    others = [trial(0, annealed(50, 30)), trial(1, annealed(45, 10), 10)]
    assert stopped_at(annealed(52, 60), others) is None
    assert stopped_at(annealed(30, 60), others) == 6


@pytest.mark.parametrize(("gain", "least", "most"), [(0, 12, 20), (5, 0, 2)])
def test_the_recipe_wins_unless_a_trial_is_clearly_better(gain, least, most):
    kept = 0
    for seed in range(20):
        random, trials = np.random.default_rng(seed), []
        for number, rate in enumerate([1e-3, *10 ** random.uniform(-4, -1, 9)]):
            whole = finished(
                number, {"train.lr": float(rate)}, 30 + gain * (rate > 4e-3 or rate < 3e-4) + random.normal()
            )
            trials.append(
                Observed(number, whole.params, curve=list(whole.curve + random.normal(size=10)), state="complete")
            )
        kept += Search(settings(LR), trials).winner() == 0
    assert least <= kept <= most


def test_the_sampler_forgets_a_trial_that_was_pruned_for_a_gap_since_made_up():
    pruned = [Observed(number, {}, curve=[score] * 3, state="pruned") for number, score in ((2, 5.0), (3, -40.0))]
    trials = [trial(0, [30.0] * 30), trial(1, [15.0] * 4 + [36.0] * 26), *pruned]
    assert [each.number for each in without_hasty_verdicts(trials, THIRTY)] == [0, 1, 3]
    assert without_hasty_verdicts([trials[0], *pruned], THIRTY) == [trials[0], *pruned]

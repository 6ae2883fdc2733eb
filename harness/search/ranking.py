"""Which of a search's trials is best, once luck is allowed for."""

import math
from collections.abc import Sequence

import numpy as np

from .encoding import Encoding
from .observed import Observed, SearchSettings, is_feasible, typical_jitter
from .surrogates import ObjectiveModel

# The recipe wins unless the best estimate leads its own by CLEAR_LEAD deviations of that difference, or that trial's
# score leads the recipe's by PLAIN_LEAD deviations of an epoch's score.
CLEAR_LEAD, PLAIN_LEAD = 1.0, 4.0


def contenders(trials: Sequence[Observed], settings: SearchSettings) -> list[Observed]:
    """Return the search's own complete trials that keep to the constraints, without repeats."""
    complete = [trial for trial in trials if trial.state == "complete" and math.isfinite(trial.value)]
    first_seeds = [trial for trial in complete if trial.repeats is None and not trial.earlier]
    return [trial for trial in first_seeds if is_feasible(trial, settings.constraints)]


def estimates(settings: SearchSettings, trials: Sequence[Observed]) -> dict[int, float]:
    """Return each contender's worth by its number, with the winner first.

    Under our sampler the worth is its model's estimate, in which repeats and similar trials discount a lucky score.
    Under any other sampler, and for a system that is not trained, it is the trial's own score.
    """
    entered = contenders(trials, settings)
    worths, keeps_recipe = [trial.value for trial in entered], False
    if settings.sampler == "curves" and settings.space and len(entered) > 1 and not entered[0].in_shares:
        encoding = Encoding(settings, trials)
        model = ObjectiveModel(settings, encoding, trials)
        inputs = encoding.inputs_of(entered)
        worths = model.unwarp(model.predict(inputs)[0]).tolist()
        if entered[0].number == 0:
            best = int(np.argmax(worths))
            gap = _mean_score(entered[best], trials) - _mean_score(entered[0], trials)
            is_near = gap < PLAIN_LEAD * typical_jitter(entered)
            keeps_recipe = is_near and model.lead(inputs[[best, 0]]) < CLEAR_LEAD
    ranked = sorted(zip(entered, worths), key=lambda pair: (-pair[1], pair[0].number))
    ranked.sort(key=lambda pair: not (keeps_recipe and pair[0].number == 0))
    return {trial.number: worth for trial, worth in ranked}


def _mean_score(trial: Observed, trials: Sequence[Observed]) -> float:
    complete = [other for other in trials if other.state == "complete" and not other.earlier]
    return float(np.mean([trial.value, *(other.value for other in complete if other.repeats == trial.number)]))

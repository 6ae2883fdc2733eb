"""Which trials may win, and what each is taken to be worth."""

import math
from collections.abc import Sequence

from .constraints import is_feasible
from .encoding import Encoding
from .objective_model import ObjectiveModel
from .observed import Observed, SearchSettings


def contenders(trials: Sequence[Observed], settings: SearchSettings) -> list[Observed]:
    """The complete trials that keep to the constraints, without repeats."""
    complete = [trial for trial in trials if trial.state == "complete" and math.isfinite(trial.value)]
    return [trial for trial in complete if trial.repeats is None and is_feasible(trial, settings.constraints)]


def estimates(settings: SearchSettings, trials: Sequence[Observed], earlier: Sequence[Observed]) -> dict[int, float]:
    """Each contender's worth, by its number and best first.

    Under `gp` that is the model's estimate, in which repeats and similar trials discount a lucky score.
    Under the other samplers it is the trial's own score.
    """
    entered = contenders(trials, settings)
    worths = [trial.value for trial in entered]
    if settings.sampler == "gp" and settings.space and len(entered) > 1:
        encoding = Encoding(settings, [*earlier, *trials])
        model = ObjectiveModel(settings, encoding, trials, earlier)
        worths = model.unwarp(model.predict(encoding.inputs_of(entered))[0]).tolist()
    ranked = sorted(zip(entered, worths), key=lambda pair: (-pair[1], pair[0].number))
    return {trial.number: worth for trial, worth in ranked}

"""A search's trials as an Optuna study with their real values, for Optuna's charts and tables."""

from collections.abc import Sequence
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from ..specs.space import Dimension
from .classic import STATES
from .constraints import excess
from .distributions import contains, distribution, is_number, label
from .observed import Observed, SearchSettings


def as_optuna(settings: SearchSettings, trials: Sequence[Observed]) -> optuna.Study:
    """Optuna numbers trials without gaps, so the sweep's own number is in each one's user_attrs."""
    params = [trial.params | settings.searched(trial.params) for trial in trials]
    shapes = {}
    for key in dict.fromkeys(key for values in params for key in values):
        shapes[key] = _covering(settings.space.get(key), [values[key] for values in params if key in values])

    study = optuna.create_study(study_name="sweep", direction="maximize")
    for trial, values in zip(trials, params):
        scored = trial.state in ("complete", "pruned") and len(trial.curve) > 0
        facts = {"number": trial.number, "seed": trial.seed, "repeats": trial.repeats, "seconds": trial.seconds}
        frozen = optuna.trial.create_trial(
            state=STATES[trial.state],
            value=trial.value if scored else None,
            params={key: label(value) for key, value in values.items()},
            distributions={key: shapes[key] for key in values},
            intermediate_values=dict(enumerate(trial.curve, start=1)),
            user_attrs={**trial.measures, **facts},
            constraints={name: excess(trial, name, bounds) for name, bounds in settings.constraints.items()},
        )
        study.add_trial(frozen)
    return study


def _covering(dimension: Dimension | None, values: list[Any]) -> BaseDistribution:
    """The key's distribution, widened to hold every value that a trial had."""
    if dimension and not dimension.above and all(contains(distribution(dimension), value) for value in values):
        return distribution(dimension)
    if dimension:
        values = [*dimension.extremes(), *values]
    if (dimension and dimension.choices) or not all(map(is_number, values)):
        return CategoricalDistribution(list(dict.fromkeys(map(label, values))))
    log = bool(dimension and dimension.log) and min(values) > 0
    if all(isinstance(value, int) for value in values):
        return IntDistribution(min(values), max(values), log=log)
    return FloatDistribution(min(values), max(values), log=log)

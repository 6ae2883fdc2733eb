"""Optuna's samplers and pruners, by their short names or as module:Class."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any

import optuna
from optuna.pruners import BasePruner
from optuna.samplers import BaseSampler

from ..errors import UserError
from ..plugins.plugin import imported
from .observed import SearchSettings, trial_seed

RANDOM_STARTS = 10
# Their seed fixes one sequence for the whole search. Any other sampler would propose one point again and again.
SEEDED_ONCE = (optuna.samplers.QMCSampler, optuna.samplers.GridSampler)


def optuna_sampler(settings: SearchSettings, number: int) -> BaseSampler:
    """A new one for each trial, so that a resumed search draws as an undisturbed one does."""
    if settings.sampler == "tpe":
        seed = trial_seed(settings.seed, number)
        return optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_STARTS, constant_liar=True)
    if ":" not in settings.sampler:
        return optuna.samplers.RandomSampler(trial_seed(settings.seed, number))
    return _built(settings.sampler, settings.sampler_arguments, "sampler", settings.seed, number)


def optuna_pruner(settings: SearchSettings) -> BasePruner:
    if settings.pruner == "halving":
        return optuna.pruners.SuccessiveHalvingPruner(settings.first_rung, settings.reduction)
    if settings.pruner == "hyperband":
        return optuna.pruners.HyperbandPruner(settings.first_rung, settings.epochs(), settings.reduction)
    if ":" not in settings.pruner:
        return optuna.pruners.NopPruner()
    return _built(settings.pruner, settings.pruner_arguments, "pruner", settings.seed, 0)


def _built(name: str, arguments: Mapping[str, Any], setting: str, seed: int, number: int) -> Any:
    """An argument such as {name: module:Class, …} is another of its kind, as a pruner that wraps one takes."""
    kind, base = imported(name, setting), BaseSampler if setting == "sampler" else BasePruner
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise UserError(f"{setting}: {name} is no subclass of Optuna's {base.__name__}.")
    given = dict(arguments)
    for key, value in arguments.items():
        if isinstance(value, dict) and ":" in str(value.get("name")):
            inner = {each: value[each] for each in value if each != "name"}
            given[key] = _built(value["name"], inner, setting, seed, number)
    try:
        if "seed" in inspect.signature(kind).parameters:
            own = seed if given.get("seed") is None else given["seed"]
            given["seed"] = own if issubclass(kind, SEEDED_ONCE) else trial_seed(own, number)
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            return kind(**given)
    except (TypeError, ValueError, ImportError) as error:
        raise UserError(f"{setting}: {name} cannot be made with these arguments: {error}") from None

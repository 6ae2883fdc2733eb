"""Making the sampler and the pruner that a spec names, by a short name or as module:Class."""

import inspect
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import optuna
from optuna.pruners import BasePruner
from optuna.samplers import BaseSampler

from ..errors import UserError
from ..plugins.plugin import imported
from .observed import SearchSettings, trial_seed
from .pruner import RungPruner
from .sampler import CurveSampler

SHORT_NAMES: dict[str, tuple[str, dict[str, Any]]] = {
    "tpe": ("optuna.samplers:TPESampler", {"n_startup_trials": 10, "constant_liar": True}),
    "random": ("optuna.samplers:RandomSampler", {}),
    "qmc": ("optuna.samplers:QMCSampler", {"scramble": True}),
}
# Their seed fixes one sequence for the whole search. Any other sampler would propose one point again and again.
SEEDED_ONCE = (optuna.samplers.QMCSampler, optuna.samplers.GridSampler)


def sampler_for(settings: SearchSettings, draw: Sequence[int]) -> BaseSampler:
    """Each draw gets a new sampler with its own seed, so that a resumed search draws as an undisturbed one does."""
    if settings.sampler == "curves":
        return CurveSampler.of_sweep(settings)
    name, arguments = SHORT_NAMES.get(settings.sampler, (settings.sampler, settings.sampler_arguments))
    return _built(name, arguments, "sampler", settings.seed, draw)


def pruner_for(settings: SearchSettings) -> BasePruner:
    if settings.pruner == "learning":
        return RungPruner.of_sweep(settings)
    if settings.pruner == "halving":
        return optuna.pruners.SuccessiveHalvingPruner(settings.first_rung, settings.reduction)
    if settings.pruner == "hyperband":
        return optuna.pruners.HyperbandPruner(settings.first_rung, settings.epochs(), settings.reduction)
    if settings.pruner == "none":
        return optuna.pruners.NopPruner()
    return _built(settings.pruner, settings.pruner_arguments, "pruner", settings.seed, [0])


def _built(name: str, arguments: Mapping[str, Any], setting: str, seed: int, draw: Sequence[int]) -> Any:
    """An argument such as {name: module:Class, …} is another of its kind, as a pruner that wraps one takes."""
    kind, base = imported(name, setting), BaseSampler if setting == "sampler" else BasePruner
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise UserError(f"{setting}: {name} is no subclass of Optuna's {base.__name__}.")
    given = dict(arguments)
    for key, value in arguments.items():
        if isinstance(value, dict) and ":" in str(value.get("name")):
            inner = {each: value[each] for each in value if each != "name"}
            given[key] = _built(value["name"], inner, setting, seed, draw)
    try:
        if "seed" in inspect.signature(kind).parameters:
            own = seed if given.get("seed") is None else given["seed"]
            given["seed"] = own if issubclass(kind, SEEDED_ONCE) else trial_seed(own, *draw)
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            return kind(**given)
    except (TypeError, ValueError, ImportError) as error:
        raise UserError(f"{setting}: {name} cannot be made with these arguments: {error}") from None

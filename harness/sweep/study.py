"""Optuna's view of a search, rebuilt in memory from the trials on record."""

import json
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from ..settings import Settings
from ..specs.space import LEAST_ROOM, Dimension
from ..specs.spec import Spec
from .trials import Trial

optuna.logging.set_verbosity(optuna.logging.ERROR)

RANDOM_STARTS = 10


def _label(choice: Any) -> Any:
    return json.dumps(choice) if isinstance(choice, list | dict) else choice


def distribution(dimension: Dimension) -> BaseDistribution:
    low, high, step = dimension.low, dimension.high, dimension.step
    if dimension.choices:
        return CategoricalDistribution([_label(choice) for choice in dimension.choices])
    if low is None or high is None:
        return FloatDistribution(LEAST_ROOM, 1.0)  # A share of the room above another key.
    if isinstance(low, int):
        return IntDistribution(low, int(high), log=dimension.log, step=int(step or 1))
    return FloatDistribution(low, high, log=dimension.log, step=step)


def make_pruner(spec: Spec) -> optuna.pruners.BasePruner:
    epochs, reduction = spec.train["epochs"], spec.pruner.reduction
    first = min(spec.pruner.min_epochs or max(1, round(epochs / 10)), epochs)
    if spec.pruner.name == "halving":
        return optuna.pruners.SuccessiveHalvingPruner(first, reduction)
    if spec.pruner.name == "hyperband":
        return optuna.pruners.HyperbandPruner(first, epochs, reduction)
    return optuna.pruners.NopPruner()


class Study:
    """Optuna's trial numbers are the sweep's. Trial 0 is the recipe."""

    def __init__(self, spec: Spec, trials: list[Trial]) -> None:
        self.spec, self.recipe = spec, spec.recipe()
        self.space = {key: distribution(dimension) for key, dimension in spec.search.items()}
        self.optuna = optuna.create_study(
            study_name="sweep", direction="maximize", sampler=optuna.samplers.RandomSampler(0), pruner=make_pruner(spec)
        )
        self._open: dict[int, tuple[optuna.Trial, list[float]]] = {}
        self._quasi_random: list[Settings] = []
        self._qmc_study = optuna.create_study()
        for trial in trials:
            self._replay(trial.params)
            self.follow(trial)

    def _replay(self, params: Settings) -> None:
        sampled = self._as_sampled(params)
        self._begin(sampled, sampled)

    def _begin(self, fixed: Settings, keys: Iterable[str] = ()) -> optuna.Trial:
        if fixed:
            self.optuna.enqueue_trial(fixed)
        asked = self.optuna.ask({key: self.space[key] for key in keys})
        self._open[asked.number] = asked, []
        return asked

    def ask(self, number: int) -> Settings:
        """The next trial's parameters, which depend only on the seed, its number and the trials so far."""
        if number == 0:
            params = {key: self.recipe[key] for key, d in self.spec.search.items() if d.applies(self.recipe)}
            self._replay(params)
            return params
        seed = int(np.random.SeedSequence([self.spec.seed, number]).generate_state(1)[0])
        if self.spec.sampler == "tpe":
            self.optuna.sampler = optuna.samplers.TPESampler(
                seed=seed, n_startup_trials=RANDOM_STARTS, constant_liar=True
            )
        else:
            self.optuna.sampler = optuna.samplers.RandomSampler(seed)
        asked = self._begin(self._qmc_point(number) if self.spec.sampler == "qmc" else {})
        params = {}
        for key, dimension in self.spec.search.items():
            if dimension.applies(values := self.recipe | params):
                params[key] = self._suggest(asked, key, dimension, values)
        return params

    def _qmc_point(self, number: int) -> Settings:
        # The sampler counts its draws in a study, so one of its own makes the nth trial the nth point.
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            sampler = optuna.samplers.QMCSampler(scramble=True, seed=self.spec.seed)
        while len(self._quasi_random) < number:
            blank = optuna.trial.create_trial(state=TrialState.RUNNING)
            self._quasi_random.append(sampler.sample_relative(self._qmc_study, blank, self.space))
        return self._quasi_random[number - 1]

    def _suggest(self, asked: optuna.Trial, key: str, dimension: Dimension, values: Settings) -> Any:
        shape = self.space[key]
        if isinstance(shape, CategoricalDistribution):
            return (dimension.choices or [])[shape.choices.index(asked.suggest_categorical(key, shape.choices))]
        if isinstance(shape, IntDistribution):
            return asked.suggest_int(key, shape.low, shape.high, step=shape.step, log=shape.log)
        assert isinstance(shape, FloatDistribution)
        value = asked.suggest_float(key, shape.low, shape.high, step=shape.step, log=shape.log)
        if dimension.above and dimension.high is not None:
            floor = values[dimension.above]
            return min(floor + value * (dimension.high - floor), dimension.high)
        return value

    def _as_sampled(self, params: Settings) -> Settings:
        """Parameters as Optuna drew them, without those of a recipe that lie outside the space."""
        values, sampled = self.recipe | params, {}
        for key, value in params.items():
            dimension, shape = self.spec.search[key], self.space[key]
            if dimension.above:
                room = dimension.high - values[dimension.above]
                value = round((value - values[dimension.above]) / room, 12) if room else 1.0
            if isinstance(shape, CategoricalDistribution):
                inside = (value := _label(value)) in shape.choices
            else:
                assert isinstance(shape, IntDistribution | FloatDistribution)
                steps = (value - shape.low) / shape.step if shape.step and value is not None else 0
                inside = value is not None and shape.low <= value <= shape.high and abs(steps - round(steps)) < 1e-8
            if inside:
                sampled[key] = value
        return sampled

    def follow(self, trial: Trial) -> bool:
        """Tell Optuna what is new in a trial's record, and say whether it would now prune the trial."""
        asked, reported = self._open[trial.number]
        prune = False
        for epoch in trial.history[len(reported) :]:
            # A trial is worth its best epoch, so that is what the pruner compares.
            reported.append(max([epoch["val/objective"], *reported[-1:]]))
            asked.report(reported[-1], epoch["epoch"])
            prune = asked.should_prune()
        if trial.outcome:
            del self._open[trial.number]
            state = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED}.get(trial.outcome["state"])
            self.optuna.tell(asked, trial.value if trial.complete else None, state or TrialState.FAIL)
        return prune and trial.number != 0

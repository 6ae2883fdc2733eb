"""Optuna's own samplers and pruners, over a study that is rebuilt in memory from the trials.

Stored sweeps resume through this, so what it proposes and prunes must never change.
"""

import warnings
from collections.abc import Iterable
from typing import Any

import optuna
from optuna.distributions import CategoricalDistribution, IntDistribution
from optuna.trial import TrialState

from ..settings import Settings
from .encoding import contains, distribution, is_number, label, share_of_room
from .observed import Observed, SearchSettings, TrialStage, trial_seed

RANDOM_STARTS = 10

STATES: dict[TrialStage, TrialState] = {
    "open": TrialState.RUNNING,
    "complete": TrialState.COMPLETE,
    "pruned": TrialState.PRUNED,
    "failed": TrialState.FAIL,
}


def optuna_pruner(settings: SearchSettings) -> optuna.pruners.BasePruner:
    if settings.pruner == "halving":
        return optuna.pruners.SuccessiveHalvingPruner(settings.first_rung, settings.reduction)
    if settings.pruner == "hyperband":
        return optuna.pruners.HyperbandPruner(settings.first_rung, settings.epochs(), settings.reduction)
    return optuna.pruners.NopPruner()


class ClassicSearch:
    """The samplers `tpe`, `random` and `qmc`, and the pruners `halving` and `hyperband`."""

    def __init__(self, settings: SearchSettings, trials: Iterable[Observed], earlier: Iterable[Observed]) -> None:
        self.settings = settings
        self.space = {key: distribution(dimension) for key, dimension in settings.space.items()}
        # Hyperband draws a trial's bracket from the study's name.
        self.study = optuna.create_study(
            study_name="sweep",
            direction="maximize",
            sampler=optuna.samplers.RandomSampler(0),
            pruner=optuna_pruner(settings),
        )
        self._open: dict[int, optuna.Trial] = {}  # By the sweep's number, which need not be Optuna's.
        self._reported: dict[int, int] = {}
        self._quasi_random: list[Settings] = []
        self._qmc_study = optuna.create_study()
        for trial in earlier:
            self.add(trial)
            self.follow(trial, competes=False)
        for trial in trials:
            self.add(trial)
            self.follow(trial)

    def add(self, trial: Observed) -> None:
        """Begin a trial whose parameters were chosen elsewhere."""
        drawn = self._as_drawn(trial.params)
        self._begin(trial.number, drawn, drawn)

    def ask(self, number: int) -> Settings:
        """Begin a trial, and draw its parameters."""
        seed = trial_seed(self.settings.seed, number)
        if self.settings.sampler == "tpe":
            self.study.sampler = optuna.samplers.TPESampler(
                seed=seed, n_startup_trials=RANDOM_STARTS, constant_liar=True
            )
        else:
            self.study.sampler = optuna.samplers.RandomSampler(seed)
        asked = self._begin(number, self._qmc_point(number) if self.settings.sampler == "qmc" else {})
        params: Settings = {}
        for key, dimension in self.settings.space.items():
            values = self.settings.recipe | params
            if dimension.applies(values):
                params[key] = self._suggest(asked, key, values)
        return params

    def follow(self, trial: Observed, competes: bool = True) -> bool:
        """Tell Optuna what is new in a trial, and say whether it would now prune the trial.

        Asking is what enters a trial at a rung, so one that does not compete informs only the sampler.
        """
        if trial.number not in self._open:
            return False
        asked, prune = self._open[trial.number], False
        for index in range(self._reported[trial.number], len(trial.curve)):
            asked.report(trial.best_so_far[index], index + 1)
            prune = competes and asked.should_prune()
            self._reported[trial.number] = index + 1
        if trial.state != "open":
            del self._open[trial.number]
            self.study.tell(asked, trial.value if trial.state == "complete" else None, STATES[trial.state])
        return prune

    def _begin(self, number: int, fixed: Settings, keys: Iterable[str] = ()) -> optuna.Trial:
        if fixed:
            self.study.enqueue_trial(fixed)
        self._open[number] = self.study.ask({key: self.space[key] for key in keys})
        self._reported[number] = 0
        return self._open[number]

    def _qmc_point(self, number: int) -> Settings:
        # The sampler counts its draws in a study, so one of its own makes the nth trial the nth point.
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            sampler = optuna.samplers.QMCSampler(scramble=True, seed=self.settings.seed)
        while len(self._quasi_random) < number:
            blank = optuna.trial.create_trial(state=TrialState.RUNNING)
            self._quasi_random.append(sampler.sample_relative(self._qmc_study, blank, dict(self.space)))
        return self._quasi_random[number - 1]

    def _suggest(self, asked: optuna.Trial, key: str, values: Settings) -> Any:
        dimension, shape = self.settings.space[key], self.space[key]
        if isinstance(shape, CategoricalDistribution):
            return (dimension.choices or [])[shape.choices.index(asked.suggest_categorical(key, shape.choices))]
        if isinstance(shape, IntDistribution):
            return asked.suggest_int(key, shape.low, shape.high, step=shape.step, log=shape.log)
        value = asked.suggest_float(key, shape.low, shape.high, step=shape.step, log=shape.log)
        if dimension.above and dimension.high is not None:
            floor = values[dimension.above]
            return min(floor + value * (dimension.high - floor), dimension.high)
        return value

    def _as_drawn(self, params: Settings) -> Settings:
        """Parameters as Optuna would have drawn them, without those that lie outside today's space."""
        values, drawn = self.settings.recipe | params, {}
        for key, value in self.settings.searched(params).items():
            dimension = self.settings.space[key]
            if dimension.above and dimension.high is not None and is_number(value):
                value = share_of_room(value, values[dimension.above], dimension.high)
            if contains(self.space[key], value):
                drawn[key] = label(value)
        return drawn

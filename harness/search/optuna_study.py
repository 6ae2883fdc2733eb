"""The Optuna study through which every trial is drawn and pruned. It is rebuilt in memory from the trials.

Stored sweeps resume through this, so what a named sampler proposes and a named pruner prunes must never change.
"""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.pruners import BasePruner
from optuna.samplers import BaseSampler, RandomSampler
from optuna.trial import FrozenTrial, TrialState

from ..settings import Settings
from .encoding import contains, distribution, is_number, label, share_of_room
from .observed import Observed, Proposal, SearchSettings, TrialStage

NUMBER = "number"  # A user attribute of each trial: its number in the sweep.

STATES: dict[TrialStage, TrialState] = {
    "open": TrialState.RUNNING,
    "complete": TrialState.COMPLETE,
    "pruned": TrialState.PRUNED,
    "failed": TrialState.FAIL,
}


class OptunaStudy:
    def __init__(
        self, settings: SearchSettings, pruner: BasePruner, trials: Iterable[Observed], earlier: Iterable[Observed]
    ) -> None:
        self.settings = settings
        self.space = {key: distribution(dimension) for key, dimension in settings.space.items()}
        self.storage = optuna.storages.InMemoryStorage()
        # Hyperband draws a trial's bracket from the study's name. Each proposal brings its own sampler.
        self.study = optuna.create_study(
            storage=self.storage, study_name="sweep", direction="maximize", sampler=RandomSampler(0), pruner=pruner
        )
        self._id = self.storage.get_study_id_from_name("sweep")
        self._open: dict[int, optuna.Trial] = {}  # By the sweep's number, which need not be Optuna's.
        self._reported: dict[int, int] = {}
        self._quasi_random: list[Settings] = []
        self._qmc_study = optuna.create_study()
        for trial in earlier:
            self.add(trial)
            self.follow(trial, asks=False)
        for trial in trials:
            self.add(trial)
            self.follow(trial, asks=not isinstance(pruner, SweepPruner))

    def add(self, trial: Observed) -> None:
        """Begin a trial whose parameters were chosen elsewhere, or before."""
        drawn = as_drawn(self.settings, trial.params)
        begun = self._begin(trial.number, drawn, drawn)
        for key, value in trial.notes.get("trial", {}).items():
            self.storage.set_trial_system_attr(self._trial_id(begun), key, value)
        for key, value in trial.notes.get("study", {}).items():
            self.storage.set_study_system_attr(self._id, key, value)

    def ask(self, number: int, sampler: BaseSampler) -> Proposal:
        """Begin a trial, and draw its parameters."""
        before = dict(self.storage.get_study_system_attrs(self._id))
        self.study.sampler = sampler
        try:
            asked = self._begin(number, self._qmc_point(number) if self.settings.sampler == "qmc" else {})
            params: Settings = {}
            for key, dimension in self.settings.space.items():
                values = self.settings.recipe | params
                if dimension.applies(values):
                    params[key] = self._suggest(asked, key, values)
        finally:
            self.study.sampler = RandomSampler(0)
        if ":" not in self.settings.sampler:
            return Proposal(params)
        of_study = self.storage.get_study_system_attrs(self._id)
        notes = {
            "trial": dict(self.storage.get_trial_system_attrs(self._trial_id(asked))),
            "study": {key: value for key, value in of_study.items() if before.get(key) != value},
        }
        return Proposal(params, notes={owner: noted for owner, noted in notes.items() if noted})

    def follow(self, trial: Observed, asks: bool = True) -> bool:
        """Tell Optuna what is new in a trial, and say whether it would now prune the trial.

        For Optuna's pruners, asking is what enters a trial at a rung. Without it, a trial informs only the sampler.
        """
        if trial.number not in self._open:
            return False
        asked, prune = self._open[trial.number], False
        is_ours = isinstance(self.study.pruner, SweepPruner)
        for index in range(self._reported[trial.number], len(trial.curve)):
            asked.report(trial.best_so_far[index], index + 1)
            prune = asks and not is_ours and asked.should_prune()
            self._reported[trial.number] = index + 1
        if trial.state != "open":
            del self._open[trial.number]
            self.study.tell(asked, trial.value if trial.state == "complete" else None, STATES[trial.state])
            return False
        return asked.should_prune() if asks and is_ours else prune

    def _begin(self, number: int, fixed: Settings, keys: Iterable[str] = ()) -> optuna.Trial:
        if fixed:
            self.study.enqueue_trial(fixed)
        self._open[number] = self.study.ask({key: self.space[key] for key in keys})
        self._open[number].set_user_attr(NUMBER, number)
        self._reported[number] = 0
        return self._open[number]

    def _trial_id(self, trial: optuna.Trial) -> int:
        return self.storage.get_trial_id_from_study_id_trial_number(self._id, trial.number)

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


def as_drawn(settings: SearchSettings, params: Settings) -> Settings:
    """Parameters as Optuna would have drawn them, without those that lie outside today's space."""
    values, drawn = settings.recipe | params, {}
    for key, value in settings.searched(params).items():
        dimension = settings.space[key]
        if dimension.above and dimension.high is not None and is_number(value):
            value = share_of_room(value, values[dimension.above], dimension.high)
        if contains(distribution(dimension), value):
            drawn[key] = label(value)
    return drawn


class SweepSampler(BaseSampler):
    """Ours, for one trial. It reads the sweep's own records, which hold seconds and measures that Optuna's lack."""

    def __init__(self, settings: SearchSettings, propose: Callable[[], Proposal]) -> None:
        self.settings, self.propose = settings, propose

    def before_trial(self, study: optuna.Study, trial: FrozenTrial) -> None:
        self.proposal = self.propose()

    def infer_relative_search_space(self, study: optuna.Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return {key: distribution(dimension) for key, dimension in self.settings.space.items()}

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        return as_drawn(self.settings, self.proposal.params)

    def sample_independent(
        self, study: optuna.Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        """A repeat may have a value outside today's range, which Optuna cannot hold. It gets a stand-in."""
        return RandomSampler(0).sample_independent(study, trial, param_name, param_distribution)


class SweepPruner(BasePruner):
    """Ours, likewise. `decide` gets the trial's number in the sweep."""

    def __init__(self, decide: Callable[[int], bool]) -> None:
        self.decide = decide

    def prune(self, study: optuna.Study, trial: FrozenTrial) -> bool:
        return self.decide(trial.user_attrs[NUMBER])

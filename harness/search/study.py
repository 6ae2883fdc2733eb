"""A sweep's Optuna study, through which every trial is drawn and pruned.

It lives in memory, and each launch builds it again from the trials in the sweep's folder.
"""

import functools
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution, IntDistribution
from optuna.samplers import BaseSampler
from optuna.study import StudyDirection
from optuna.trial import TrialState
from threadpoolctl import ThreadpoolController

from ..settings import Settings
from .catalog import pruner_for, sampler_for
from .encoding import Encoding, as_drawn, distribution
from .observed import Observed, SearchSettings, excess, second_score, trial_seed
from .optuna_trials import RECORD, STATES, observed_trials
from .pruner import RungPruner
from .ranking import estimates

NAME = "sweep"  # Hyperband draws a trial's bracket from the study's name.
DIRECTIONS = {"min": StudyDirection.MINIMIZE, "max": StudyDirection.MAXIMIZE}
REDRAWS = 10  # How often a sampler may propose a known point before a random new one is taken.
RANDOM_DRAWS = 2000

optuna.logging.set_verbosity(optuna.logging.ERROR)


class AskAndTellStudy(optuna.Study):
    """Optuna lets a sampler end a study only within `optimize`, and prunes only where there is one objective."""

    is_stopped = False

    def stop(self) -> None:
        self.is_stopped = True

    @property
    def direction(self) -> StudyDirection:
        """Reports are of the first objective, and a sampler ranks pruned trials by them."""
        return self.directions[0]


class FirstObjective:
    """A study's storage as its pruner sees it, which is without any second objective."""

    def __init__(self, storage: optuna.storages.BaseStorage) -> None:
        self._storage = storage

    def __getattr__(self, name: str) -> Any:
        return getattr(self._storage, name)

    def get_study_directions(self, study_id: int) -> list[StudyDirection]:
        return self._storage.get_study_directions(study_id)[:1]


class Search:
    """Proposes a sweep's trials, says which to prune, and ranks them."""

    def __init__(self, settings: SearchSettings, trials: Iterable[Observed] = ()) -> None:
        """The trials so far may have been drawn from another space."""
        self.settings, second = settings, settings.second_objective
        self._space = {key: distribution(dimension) for key, dimension in settings.space.items()}
        self._storage = optuna.storages.InMemoryStorage()
        directions = [StudyDirection.MAXIMIZE, *([DIRECTIONS[second[1]]] if second else [])]
        self._study_id = self._storage.create_new_study(directions, NAME)
        self._pruner, sampler = pruner_for(settings), sampler_for(settings, [0])
        self.study = AskAndTellStudy(NAME, self._storage, sampler, None if second else self._pruner)
        self._pruners_study = optuna.Study(NAME, FirstObjective(self._storage), sampler, self._pruner)  # type: ignore[arg-type]
        self._open: dict[
            int, tuple[optuna.Trial, BaseSampler]
        ] = {}  # By the sweep's number, which need not be Optuna's.
        self._estimates: dict[int, float] | None = None
        for trial in trials:
            self.follow(trial)

    @property
    def trials(self) -> list[Observed]:
        return [trial for trial in observed_trials(self.study) if not trial.earlier]

    def ask(self, number: int) -> Observed | None:
        """Propose a trial, which is under way from now on. Return None if the sampler has said that it is done.

        The same settings and seed would give the very same training. So a point that comes again is drawn anew, and
        once the space has no new point left it `repeats` its first trial, for which it needs a seed of its own.
        """
        if number == 0:
            self.follow(recipe := Observed(0, self.settings.searched({})))
            return recipe
        trained = [(self.settings.recipe | trial.params, trial) for trial in self.trials if trial.repeats is None]

        def first_with(params: Settings) -> int | None:
            wanted = self.settings.recipe | params
            return next((trial.number for values, trial in trained if values == wanted), None)

        for redraw in range(REDRAWS + len(self._open)):
            if self.study.is_stopped:
                return None
            trial = self._draw(number, redraw)
            repeats = first_with(trial.params)
            if repeats is None or self.settings.sampler == "curves":  # Ours repeats a point only on purpose.
                self.follow(trial := replace(trial, repeats=repeats))
                return trial
            asked, _ = self._open.pop(number)
            asked.set_user_attr(RECORD, None)
            self.study.tell(asked, state=TrialState.FAIL)  # A grid ticks the point off, and other samplers ignore it.
        if self.study.is_stopped:
            return None
        untried = next((params for params in self._random_points(number) if first_with(params) is None), None)
        self.follow(trial := Observed(number, untried) if untried else Observed(number, trial.params, repeats=repeats))
        return trial

    def follow(self, trial: Observed) -> bool:
        """Tell Optuna what is new in a trial, and say whether to prune it. A trial that is not under way begins."""
        if trial.number not in self._open:
            self._begin(trial)
        asked, sampler = self._open[trial.number]
        asked.set_user_attr(RECORD, trial)
        self._estimates = None
        prune = self._report(asked, trial)
        if trial.state != "open":
            del self._open[trial.number]
            self._tell(asked, sampler, trial)
        return prune and trial.may_be_pruned

    def estimates(self) -> dict[int, float]:
        """Return the worth of each complete trial that keeps to the constraints, by its number and best first."""
        if self._estimates is None:
            with _on_one_thread():
                self._estimates = estimates(self.settings, observed_trials(self.study))
        return self._estimates

    def winner(self) -> int | None:
        return next(iter(self.estimates()), None)

    def _draw(self, number: int, redraw: int) -> Observed:
        before = dict(self._storage.get_study_system_attrs(self._study_id))
        self.study.sampler = sampler_for(self.settings, [number, redraw] if redraw else [number])
        asked = self.study.ask()
        asked.set_user_attr(RECORD, Observed(number, {}))
        self._open[number] = asked, self.study.sampler
        params: Settings = {}
        with _on_one_thread():
            for key, dimension in self.settings.space.items():
                values = self.settings.recipe | params
                if dimension.applies(values):
                    params[key] = self._suggest(asked, key, values)
        of_study = self._storage.get_study_system_attrs(self._study_id)
        notes = {
            "trial": dict(self._storage.get_trial_system_attrs(self._id_of(asked))),
            "study": {key: value for key, value in of_study.items() if before.get(key) != value},
        }
        return Observed(number, params, notes={owner: noted for owner, noted in notes.items() if noted})

    def _suggest(self, asked: optuna.Trial, key: str, values: Settings) -> Any:
        dimension, shape = self.settings.space[key], self._space[key]
        if isinstance(shape, CategoricalDistribution):
            return (dimension.choices or [])[shape.choices.index(asked.suggest_categorical(key, shape.choices))]
        if isinstance(shape, IntDistribution):
            return asked.suggest_int(key, shape.low, shape.high, step=shape.step, log=shape.log)
        value = asked.suggest_float(key, shape.low, shape.high, step=shape.step, log=shape.log)
        if dimension.above and dimension.high is not None:
            floor = values[dimension.above]
            return min(floor + value * (dimension.high - floor), dimension.high)
        return value

    def _random_points(self, number: int) -> Iterable[Settings]:
        random = np.random.default_rng(trial_seed(self.settings.seed, number))
        columns = Encoding(self.settings, []).draw(random.random((RANDOM_DRAWS, len(self._space))))
        for row in range(RANDOM_DRAWS):
            yield self.settings.searched({key: columns[key][row] for key in self._space})

    def _begin(self, trial: Observed) -> None:
        """Enter a trial whose parameters were chosen by the user, or in an earlier launch."""
        drawn = as_drawn(self.settings, trial.params)
        self.study.sampler = sampler_for(self.settings, [trial.number])
        self.study.enqueue_trial(drawn)
        asked = self.study.ask({key: self._space[key] for key in drawn})
        self._open[trial.number] = asked, self.study.sampler
        for key, value in trial.notes.get("trial", {}).items():
            self._storage.set_trial_system_attr(self._id_of(asked), key, value)
        for key, value in trial.notes.get("study", {}).items():
            self._storage.set_study_system_attr(self._study_id, key, value)

    def _report(self, asked: optuna.Trial, trial: Observed) -> bool:
        """Report each new epoch's best score so far, and return the pruner's last answer."""
        trial_id, prune = self._id_of(asked), False
        reported = len(self._storage.get_trial(trial_id).intermediate_values)
        # Optuna's pruners enter a trial at a rung when they are asked about it. Ours keeps nothing between questions.
        asks_each_epoch = not isinstance(self._pruner, RungPruner) and not trial.earlier
        for epoch, best in enumerate(trial.best_so_far[reported:], reported + 1):
            self._storage.set_trial_intermediate_value(trial_id, epoch, best)
            if asks_each_epoch or (trial.state == "open" and epoch == len(trial.curve)):
                prune = self._pruner.prune(self._pruners_study, self._storage.get_trial(trial_id))
        return prune

    def _tell(self, asked: optuna.Trial, sampler: BaseSampler, trial: Observed) -> None:
        for measure, bounds in self.settings.constraints.items():
            if measure in trial.measures:
                asked.set_constraint(measure, excess(trial, measure, bounds))
        values = [trial.value]
        if second := self.settings.second_objective:
            values.append(second_score(trial, second) * (1 if second[1] == "max" else -1))
        was_stopped, self.study.sampler = self.study.is_stopped, sampler
        self.study.tell(asked, values if trial.state == "complete" else None, STATES[trial.state])
        if asked.params.keys() != self.settings.searched(trial.params).keys():
            self.study.is_stopped = was_stopped  # A trial outside the space says nothing on whether that is used up.

    def _id_of(self, trial: optuna.Trial) -> int:
        return self._storage.get_trial_id_from_study_id_trial_number(self._study_id, trial.number)


@functools.cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _on_one_thread() -> AbstractContextManager[object]:
    """A sum's rounding depends on how many threads share it, and a search on every last digit."""
    return _thread_pools().limit(limits=1)

"""Our sampler, as Optuna takes it."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from ..specs.space import Dimension
from .encoding import as_drawn, contains, distribution
from .observed import EPOCHS, SearchSettings, trial_seed
from .optuna_trials import begun_trials, observed, observed_trials
from .proposer import Proposer
from .ranking import estimates


class CurveSampler(optuna.samplers.BaseSampler):
    """A Gaussian process sampler that learns from learning curves, those of pruned and running trials too.

    It reads each `trial.report` as one epoch's score, and steers by `trial.set_constraint` and away from failures.

    Args:
        recipe: Good values to start from, by parameter name. The first trial takes those that lie in their range,
            and half of the next few stay near them.
        seed: With a trial's number and the trials before it, it decides that trial's parameters.

    Example:
        >>> sampler = CurveSampler(recipe={"lr": 1e-3}, seed=0)
        >>> study = optuna.create_study(direction="maximize", sampler=sampler, pruner=RungPruner(epochs=30))
        >>> study.optimize(objective, n_trials=40)
        >>> sampler.winner(study).params
    """

    def __init__(self, recipe: Mapping[str, Any] | None = None, seed: int = 0) -> None:
        self.recipe, self.seed = dict(recipe or {}), seed
        self._declared: SearchSettings | None = None

    @classmethod
    def of_sweep(cls, settings: SearchSettings) -> Self:
        """A sweep declares its space and its limits. In any other study they are read from the trials so far."""
        sampler = cls(seed=settings.seed)
        sampler._declared = settings
        return sampler

    def infer_relative_search_space(self, study: optuna.Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        if self._declared:
            return {key: distribution(dimension) for key, dimension in self._declared.space.items()}
        self._raise_error_if_multi_objective(study)
        return _distributions(begun_trials(study, without=trial))

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        settings, number = self._settings(study, trial), observed(trial, study.directions[0]).number
        return as_drawn(settings, Proposer(settings, observed_trials(study, without=trial), number).propose())

    def sample_independent(
        self, study: optuna.Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        """Draw a parameter that no trial has had yet, or whose range has changed."""
        assert isinstance(param_distribution, CategoricalDistribution | FloatDistribution | IntDistribution)
        if trial.number == 0 and param_name in self.recipe and contains(param_distribution, self.recipe[param_name]):
            return self.recipe[param_name]
        seed = (trial_seed(self.seed, trial.number) + len(trial.params)) % 2**32
        return optuna.samplers.RandomSampler(seed).sample_independent(study, trial, param_name, param_distribution)

    def winner(self, study: optuna.Study) -> FrozenTrial | None:
        """Return the feasible trial that is best once noise is allowed for. `study.best_trial` is the luckiest."""
        ranked = estimates(self._settings(study, None), observed_trials(study))
        return study.trials[next(iter(ranked))] if ranked else None

    def _settings(self, study: optuna.Study, current: FrozenTrial | None) -> SearchSettings:
        if self._declared:
            return self._declared
        trials = begun_trials(study, without=current)
        shapes = _distributions(trials)
        space = {name: _dimension(shape, _condition(name, shapes, trials)) for name, shape in shapes.items()}
        first = trials[0].params if trials else {}
        epochs = max([1, *(len(trial.intermediate_values) for trial in trials)])
        recipe = {**dict.fromkeys(shapes), EPOCHS: epochs, **first, **self.recipe}
        limits = {name: (None, 0.0) for trial in trials for name in trial.constraints}
        # Whatever the pruner, no curve that it cut short is too short to learn from.
        stops = [len(trial.intermediate_values) for trial in trials if trial.state == TrialState.PRUNED]
        return SearchSettings(space, recipe, self.seed, min_epochs=min(stops, default=None), constraints=limits)


def _distributions(trials: Sequence[FrozenTrial]) -> dict[str, BaseDistribution]:
    """Every parameter that a trial has had, in the order of first use and with its latest range."""
    latest = {name: shape for trial in trials for name, shape in trial.distributions.items()}
    return {name: shape for name, shape in latest.items() if not shape.single()}


def _dimension(shape: BaseDistribution, when: dict[str, Any]) -> Dimension:
    if isinstance(shape, CategoricalDistribution):
        return Dimension(choices=list(shape.choices), when=when)
    assert isinstance(shape, FloatDistribution | IntDistribution)
    return Dimension(low=shape.low, high=shape.high, log=shape.log, step=None if shape.log else shape.step, when=when)


def _condition(name: str, shapes: Mapping[str, BaseDistribution], trials: Sequence[FrozenTrial]) -> dict[str, Any]:
    """The earlier choice whose value has so far decided whether a trial has this parameter, if there is one."""
    ended = [trial for trial in trials if trial.state in (TrialState.COMPLETE, TrialState.PRUNED)]
    without = [trial for trial in ended if name not in trial.params]
    if not without:
        return {}
    for other in list(shapes)[: list(shapes).index(name)]:
        if isinstance(shapes[other], CategoricalDistribution | IntDistribution):
            present = list(dict.fromkeys(trial.params.get(other) for trial in trials if name in trial.params))
            if not any(trial.params.get(other) in present for trial in without):
                return {other: present}
    return {}

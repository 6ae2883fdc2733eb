"""The default sampler and pruner for a plain Optuna study. They run the code that a sweep runs."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from ..specs.space import Dimension
from .encoding import contains
from .observed import EPOCHS, Observed, SearchSettings, trial_seed
from .optuna_study import STATES
from .pruner import should_prune
from .sampler import Proposer, estimates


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

    def infer_relative_search_space(self, study: optuna.Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        self._raise_error_if_multi_objective(study)
        return _distributions(_others(study, trial))

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        others = _others(study, trial)
        observed = [_observed(other, study.direction) for other in others]
        return Proposer(self._settings(others, search_space), observed, [], trial.number).propose().params

    def sample_independent(
        self, study: optuna.Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        """A parameter that no trial has had yet, or whose range has changed."""
        assert isinstance(param_distribution, CategoricalDistribution | FloatDistribution | IntDistribution)
        if trial.number == 0 and param_name in self.recipe and contains(param_distribution, self.recipe[param_name]):
            return self.recipe[param_name]
        seed = (trial_seed(self.seed, trial.number) + len(trial.params)) % 2**32
        return optuna.samplers.RandomSampler(seed).sample_independent(study, trial, param_name, param_distribution)

    def winner(self, study: optuna.Study) -> FrozenTrial | None:
        """The complete, feasible trial that is best once noise is allowed for. `study.best_trial` is the luckiest."""
        trials = {trial.number: trial for trial in _others(study, None)}
        settings = self._settings(list(trials.values()), _distributions(list(trials.values())))
        ranked = estimates(settings, [_observed(trial, study.direction) for trial in trials.values()], [])
        return trials[next(iter(ranked))] if ranked else None

    def _settings(self, trials: Sequence[FrozenTrial], shapes: Mapping[str, BaseDistribution]) -> SearchSettings:
        space = {name: _dimension(shape, _condition(name, shapes, trials)) for name, shape in shapes.items()}
        first = trials[0].params if trials else {}
        epochs = max([1, *(len(trial.intermediate_values) for trial in trials)])
        recipe = {**dict.fromkeys(shapes), EPOCHS: epochs, **first, **self.recipe}
        limits = {name: (None, 0.0) for trial in trials for name in trial.constraints}
        # Whatever the pruner, no curve that it cut short is too short to learn from.
        stops = [len(trial.intermediate_values) for trial in trials if trial.state == TrialState.PRUNED]
        return SearchSettings(space, recipe, self.seed, min_epochs=min(stops, default=None), constraints=limits)


class RungPruner(optuna.pruners.BasePruner):
    """Successive halving that spares a trial which trails by no more than the noise. It never prunes trial 0.

    It reads each `trial.report` as one epoch's score, and compares trials by their best epoch so far.

    Args:
        epochs: How many times a full training reports.
        min_epochs: The first rung. A tenth of the epochs when None.
        reduction: One trial in this many passes a rung, and each rung is this many times as late as the last.

    Example:
        >>> study = optuna.create_study(direction="maximize", pruner=RungPruner(epochs=30, min_epochs=6))
    """

    def __init__(self, epochs: int, min_epochs: int | None = None, reduction: int = 3) -> None:
        if epochs < 1 or (min_epochs is not None and min_epochs < 1) or reduction < 2:
            raise ValueError("epochs and min_epochs must be at least 1, and reduction at least 2.")
        self.settings = SearchSettings({}, {EPOCHS: epochs}, min_epochs=min_epochs, reduction=reduction)

    def prune(self, study: optuna.Study, trial: FrozenTrial) -> bool:
        observed = _observed(trial, study.direction)
        feasible = [other for other in _others(study, trial) if max(other.constraints.values(), default=0) <= 0]
        rivals = [_observed(other, study.direction) for other in feasible]
        return observed.may_be_pruned and should_prune(observed, rivals, self.settings)


def _others(study: optuna.Study, trial: FrozenTrial | None) -> list[FrozenTrial]:
    begun = study.get_trials(deepcopy=False, states=tuple(STATES.values()))
    return [other for other in begun if trial is None or other.number != trial.number]


def _observed(trial: FrozenTrial, direction: StudyDirection) -> Observed:
    sign = 1 if direction == StudyDirection.MAXIMIZE else -1
    curve = [sign * value for _, value in sorted(trial.intermediate_values.items())]
    if trial.state == TrialState.COMPLETE and trial.value is not None:
        # The trial is worth what the objective returned, which need not be its best report.
        final = sign * trial.value
        curve = [*(min(value, final) for value in curve[:-1]), final]
    state = next(name for name, known in STATES.items() if known == trial.state)
    if state == "complete" and not math.isfinite(curve[-1]):
        state = "failed"
    enqueued = "fixed_params" in trial.system_attrs
    return Observed(
        trial.number, trial.params, curve=curve, state=state, measures=trial.constraints, protected=enqueued
    )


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

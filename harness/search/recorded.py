"""A spec and the trials on record, in the terms of a `Study`."""

from ..records.earlier import EarlierTrial
from ..records.training import Origin, State
from ..records.trials import Trial
from ..specs.spec import Spec
from . import observed
from .observed import Observed, SearchSettings

_STATES: dict[State, observed.State] = {State.COMPLETE: "complete", State.PRUNED: "pruned", State.FAILED: "failed"}


def search_settings(spec: Spec) -> SearchSettings:
    second, limit = spec.second_objective, spec.spending_limit
    return SearchSettings(
        space=spec.search,
        recipe=spec.recipe(),
        seed=spec.seed,
        sampler=spec.sampler,
        pruner=spec.pruner.name,
        min_epochs=spec.pruner.min_epochs,
        reduction=spec.pruner.reduction,
        constraints={name: (bounds.low, bounds.high) for name, bounds in spec.constraints.items()},
        second_objective=(second.measure, second.direction or "max") if second else None,
        timed=limit.in_hours if limit else spec.trial_budget is None,
    )


def observe(trial: Trial) -> Observed:
    return Observed(
        number=trial.number,
        params=trial.params,
        seed=trial.seed,
        curve=[epoch.objective for epoch in trial.history],
        state=_STATES[trial.outcome.state] if trial.outcome else "open",
        seconds=trial.seconds,
        repeats=trial.record.repeats,
        measures=trial.measures,
        protected=trial.record.origin is Origin.ENQUEUED,
    )


def observe_earlier(trial: EarlierTrial) -> Observed:
    return Observed(state=_STATES[trial.state], **trial.model_dump(exclude={"state"}))

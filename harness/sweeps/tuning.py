"""One search within a sweep's folder: a sweep has one, and a tuned grid has one for each cell."""

from collections.abc import Sequence
from dataclasses import replace

from ..records.data import DataInfo
from ..records.sweep import EarlierTrial
from ..records.trials import Origin, State, Trial
from ..search.observed import Observed, SearchSettings, TrialStage
from ..settings import Settings
from ..specs.layers import long_form
from ..specs.space import Sampler
from ..specs.spec import Spec
from .budget import BudgetLeft, budget_left
from .requests import trial_requests

_STAGES: dict[State, TrialStage] = {State.COMPLETE: "complete", State.PRUNED: "pruned", State.FAILED: "failed"}


class Tuning:
    """The search knows a trial by its place in `trials`, which in a sweep is the trial's number."""

    def __init__(
        self,
        spec: Spec,
        data: DataInfo,
        trials: Sequence[Trial],
        earlier: Sequence[EarlierTrial] = (),
        cell: str | None = None,
        fixed: Settings | None = None,
    ) -> None:
        """A cell's `spec` has the cell as its recipe. `fixed` are its settings, which all its trials carry."""
        from ..search.study import Search  # It brings SciPy, which a single run need not wait for.

        self.spec, self.cell, self.fixed, self.trials = spec, cell, fixed or {}, list(trials)
        self._places = {trial.number: place for place, trial in enumerate(trials)}
        self._trial_requests = trial_requests(spec, data)
        informing = [observe_earlier(trial, not spec.is_trained({})) for trial in earlier]
        self.search = Search(search_settings(spec), [*informing, *map(self._observed, trials)])
        self._with_weights = [trial for trial in trials if trial.complete]
        self._sampler_is_done = False

    @property
    def left(self) -> BudgetLeft:
        return budget_left(self.spec, self.trials, self._trial_requests)

    @property
    def wants_trials(self) -> bool:
        return not self._sampler_is_done and self.left.share > 0

    @property
    def open_trials(self) -> list[Trial]:
        return [trial for trial in self.trials if not trial.outcome]

    def propose(self) -> Observed | None:
        """Return None if nothing is left to try. Another seed is nothing new to a deterministic system."""
        proposal = self.search.ask(len(self.trials))
        if proposal and proposal.repeats is not None and self.spec.is_deterministic(proposal.params):
            proposal = None
        self._sampler_is_done = proposal is None
        return proposal

    def add(self, trial: Trial) -> None:
        self._places[trial.number] = len(self.trials)
        self.trials.append(trial)

    def follow(self, trial: Trial) -> bool:
        """Take note of a trial's new epochs or its end, and say whether to prune it."""
        prune = self.search.follow(self._observed(trial))
        if trial.complete:
            self._with_weights = sorted([*self._with_weights, trial], key=lambda kept: (-kept.value, kept.number))
            while len(self._with_weights) > self.spec.keep:
                if (beaten := self._with_weights.pop()) is not self.trials[0]:
                    beaten.weights.unlink(missing_ok=True)
        return prune

    def winner(self) -> Trial | None:
        place = self.search.winner()
        return None if place is None else self.trials[place]

    def _observed(self, trial: Trial) -> Observed:
        params = {key: value for key, value in trial.params.items() if key not in self.fixed}
        repeats = None if trial.record.repeats is None else self._places[trial.record.repeats]
        return replace(observe(trial), number=self._places[trial.number], params=params, repeats=repeats)


def search_settings(spec: Spec) -> SearchSettings:
    second, limit = spec.second_objective, spec.spending_limit
    sampler = Sampler.model_validate(long_form("sampler", spec.sampler))
    return SearchSettings(
        space=spec.search,
        recipe=spec.recipe(),
        seed=spec.seed,
        sampler=sampler.name,
        sampler_arguments=sampler.arguments,
        pruner_arguments=spec.pruner.arguments,
        pruner=spec.pruner.name,
        min_epochs=spec.pruner.min_epochs,
        reduction=spec.pruner.reduction,
        constraints={name: (bounds.low, bounds.high) for name, bounds in spec.constraints.items()},
        second_objective=(second.measure, second.direction or "max") if second else None,
        budget_unit="trials" if spec.trial_budget else "epochs" if limit and limit.unit != "hours" else "seconds",
    )


def observe(trial: Trial) -> Observed:
    """A failure that was its worker's or its node's says nothing against its settings."""
    state = _STAGES[trial.outcome.state] if trial.outcome else "open"
    return Observed(
        number=trial.number,
        params=trial.params,
        curve=[epoch.objective for epoch in trial.history],
        state="pruned" if trial.outcome and trial.outcome.own_fault is False else state,
        seconds=trial.seconds,
        repeats=trial.record.repeats,
        measures=trial.measures,
        protected=trial.record.origin is Origin.ENQUEUED,
        notes=trial.record.notes,
        in_shares=trial.in_shares,
    )


def observe_earlier(trial: EarlierTrial, in_shares: bool) -> Observed:
    return Observed(
        state=_STAGES[trial.state], earlier=True, in_shares=in_shares, **trial.model_dump(exclude={"state", "seed"})
    )

"""A search's decisions, worked out from its settings and its trials alone."""

from collections.abc import Sequence
from dataclasses import replace

import optuna

from .observed import Observed, Proposal, SearchSettings, front
from .optuna_samplers import ClassicSearch
from .pruner import should_prune
from .sampler import Proposer, estimates

__all__ = ["Observed", "Proposal", "SearchSettings", "Study"]

optuna.logging.set_verbosity(optuna.logging.ERROR)


class Study:
    """Proposes trials, says which to prune, and ranks them.

    Args:
        settings: What to search, and how.
        trials: The sweep's trials so far, which may have been drawn from another space.
        earlier: Another sweep's trials. They inform the sampler, but never win, repeat or get a trial pruned.

    Example:
        >>> study = Study(settings, [])
        >>> recipe = study.ask(0, left=10)
        >>> study.follow(Observed(0, recipe.params, curve=[12.0, 15.5], state="complete"))
        False
        >>> study.winner()
        0
    """

    def __init__(self, settings: SearchSettings, trials: Sequence[Observed], earlier: Sequence[Observed] = ()) -> None:
        self.settings = settings
        # No one will finish what another sweep left open.
        self._earlier = [replace(trial, state="pruned") if trial.state == "open" else trial for trial in earlier]
        self._trials = {trial.number: trial for trial in trials}
        self._estimates: dict[int, float] | None = None
        self._classic = self._rebuild_classic()

    @property
    def trials(self) -> list[Observed]:
        return [self._trials[number] for number in sorted(self._trials)]

    def ask(self, number: int, left: float | None = None, *, trials_left: int | None = None) -> Proposal:
        """Propose trial `number`, which counts as under way from now on. Trial 0 is the recipe.

        Args:
            number: With the seed, it decides the proposal's random draws.
            left: The budget that remains, in full trainings, if known.
            trials_left: In its place, how many trials remain, this one included.
        """
        if self._trials.pop(number, None):
            self._classic = self._rebuild_classic()
        if number == 0 or not self.settings.space:
            proposal = Proposal(self.settings.searched({}))
        elif self._classic and self.settings.sampler != "gp":
            proposal = Proposal(self._classic.ask(number))
            self._record(Observed(number, proposal.params))
            return proposal
        else:
            proposal = Proposer(self.settings, self.trials, self._earlier, number).propose(left, trials_left)
        self.add(Observed(number, proposal.params, repeats=proposal.repeats))
        return proposal

    def add(self, trial: Observed) -> None:
        """Take in a trial that `ask` did not propose, such as a point that the user enqueued."""
        replaces = trial.number in self._trials
        self._record(trial)
        if replaces:
            self._classic = self._rebuild_classic()
        elif self._classic:
            self._classic.add(trial)
            self._classic.follow(trial)

    def follow(self, trial: Observed) -> bool:
        """Take note of a trial's new epochs or its end, and say whether to prune it."""
        before = self._trials.get(trial.number)
        if before is None or (before.state != "open" and trial.state == "open"):
            self.add(trial)
        self._record(trial)
        prune = self._classic.follow(trial) if self._classic else False
        if not trial.may_be_pruned:
            return False
        if self.settings.pruner == "rungs":
            others = [other for other in self._trials.values() if other.number != trial.number]
            return should_prune(trial, others, self.settings)
        return prune

    def estimates(self) -> dict[int, float]:
        """The objective by which each trial of `ranking` is ranked. Under `gp` it allows for noise."""
        if self._estimates is None:
            self._estimates = estimates(self.settings, self.trials, self._earlier)
        return dict(self._estimates)

    def ranking(self) -> list[int]:
        """The complete trials that keep to the constraints, best first and without repeats."""
        return list(self.estimates())

    def winner(self) -> int | None:
        return next(iter(self.ranking()), None)

    def front(self) -> list[int]:
        """The ranked trials that no other beats on both objectives. With one objective, that is the winner."""
        if self.settings.second_objective is None:
            return self.ranking()[:1]
        ranked = [self._trials[number] for number in self.ranking()]
        return front(ranked, self.estimates(), self.settings.second_objective)

    def _record(self, trial: Observed) -> None:
        self._trials[trial.number] = trial
        self._estimates = None

    def _rebuild_classic(self) -> ClassicSearch | None:
        if self.settings.sampler == "gp" and self.settings.pruner in ("rungs", "none"):
            return None
        return ClassicSearch(self.settings, self.trials, self._earlier)

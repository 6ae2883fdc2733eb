"""How much of a search's budget is left."""

from dataclasses import dataclass

from ..records.trials import Trial, requests_of
from ..specs.spec import Spec


@dataclass(frozen=True)
class BudgetLeft:
    """Under each of the spec's limits; None where it has no such limit."""

    trials: int | None
    trainings: float | None  # Under `budget` and `hours`, in full trainings of the recipe.
    share: float  # Of the limit that is nearest to being reached.


def budget_left(spec: Spec, trials: list[Trial], trial_requests: int = 0) -> BudgetLeft:
    """A trial that fails at once counts as an epoch, a second or a request, so that every budget comes to an end.

    Requests cost money, so that budget is spent once it has no room for the `trial_requests` of one more full trial.
    """
    epochs = sum(max(len(trial.history), 1) for trial in trials)
    trainings_spent = epochs / spec.train["epochs"]
    used = []  # The share of each limit but that on trials.
    if limit := spec.spending_limit:
        seconds = sum(trial.seconds if trial.history else 1.0 for trial in trials)
        spent = {"trainings": trainings_spent, "hours": seconds / 3600}.get(limit.unit)
        if spent is None:
            spent = len(requests_of(trials)) + sum(trial.failed for trial in trials) + trial_requests - 1
        used.append(spent / limit.amount)
    if spec.hours is not None:
        used.append(searching_seconds(trials) / 3600 / spec.hours)
    most_used = max(used, default=0.0)
    trainings = trainings_spent * max(1 / most_used - 1, 0.0) if most_used else None
    if spec.trial_budget is None:
        return BudgetLeft(None, trainings, max(1 - most_used, 0.0))
    trials_left = max(spec.trial_budget - len(trials), 0)
    return BudgetLeft(trials_left, trainings, max(min(1 - most_used, trials_left / spec.trial_budget), 0.0))


def searching_seconds(trials: list[Trial]) -> float:
    """The wall time during which any of the trials was training, over all launches."""
    total, covered = 0.0, 0.0
    for start, end in sorted((e.time - e.seconds, e.time) for trial in trials for e in trial.history):
        total += max(0.0, end - max(start, covered))
        covered = max(covered, end)
    return total

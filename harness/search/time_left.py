"""An estimate of how long a launch has yet to run."""

from ..records.names import RETRAINS, SEARCH
from ..records.trials import Trial
from .budget import budget_left
from .plans import Plan
from .search_plan import SearchPlan


def seconds_left(plan: Plan) -> float | None:
    """The epochs still to train, at the pace of this launch so far. None until it has trained any."""
    trials = [*plan.trials[SEARCH], *plan.trials[RETRAINS]]
    started = plan.folder.launch(plan.launch).time
    recent = [epoch for trial in trials for epoch in trial.history if epoch.time > started]
    if not recent:
        return None
    elapsed = max(epoch.time for epoch in recent) - min(epoch.time - epoch.seconds for epoch in recent)
    under_way = sum(_expected_epochs(plan, trial) - len(trial.history) for trial in trials if not trial.outcome)
    to_start = _search_epochs(plan) + _retraining_epochs(plan) if isinstance(plan, SearchPlan) else 0.0
    return (max(under_way, 0) + to_start) * elapsed / len(recent)


def _expected_epochs(plan: Plan, trial: Trial) -> int:
    return (plan.spec.recipe(plan.spec.model_of(trial.params)) | trial.params)["train.epochs"]


def _search_epochs(plan: SearchPlan) -> float:
    """Of the trials that are yet to be drawn, which are taken to last as long as those so far."""
    left, full = budget_left(plan.spec, plan.searched), plan.spec.train["epochs"]
    lengths = [len(trial.history) for trial in plan.searched if trial.outcome] or [full]
    limits = []
    if left.trials is not None:
        limits.append(left.trials * sum(lengths) / len(lengths))
    if left.trainings is not None:
        limits.append(left.trainings * full)
    return min(limits, default=0.0)


def _retraining_epochs(plan: SearchPlan) -> float:
    """Of the recipe's and a winner's retrainings, as far as they are not on record yet."""
    known = [trial.params for trial in plan.trials[RETRAINS]]
    rows = 0 if {} in known else 1
    if not all(trial.outcome for trial in plan.searched) or budget_left(plan.spec, plan.searched).share > 0:
        rows += 1
    return rows * plan.spec.seeds * plan.spec.train["epochs"]

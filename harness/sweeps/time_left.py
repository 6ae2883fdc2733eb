"""How long a running sweep will still take."""

import statistics
from collections import defaultdict

from ..files import digest
from ..records.folder import RETRAINS, SEARCH
from ..records.trials import Epoch, Trial
from ..settings import Settings
from .plans import Plan
from .search_plans import TuningPlan
from .tuning import Tuning

USUAL_SHARE, GUESSED_TRIALS = 0.5, 3  # Of its epochs that a trial runs under a pruner, and how much that guess weighs.


def seconds_left(plan: Plan) -> float | None:
    """The epochs still to train, each as long as those with the same settings. None until this launch has any."""
    trials = [*plan.trials[SEARCH], *plan.trials[RETRAINS]]
    started = plan.folder.launch(plan.launch).time
    recent = [epoch for trial in trials for epoch in trial.history if epoch.time > started]
    if not recent:
        return None
    usual_seconds, workers = _pace(trials, recent, started)
    timed: dict[str, list[float]] = defaultdict(list)
    for trial in trials:
        key = digest(plan.spec.over_recipe(trial.params))
        timed[key] += [epoch.seconds for epoch in trial.history if epoch.time > started]

    def training_seconds(params: Settings, epochs_done: int = 0) -> float:
        settings = plan.spec.over_recipe(params)
        epoch_seconds = statistics.median_low(timed[digest(settings)] or [usual_seconds])
        return max(settings["train.epochs"] - epochs_done, 0) * epoch_seconds

    work = sum(training_seconds(trial.params, len(trial.history)) for trial in trials if not trial.outcome)
    if isinstance(plan, TuningPlan):
        work += sum(map(_search_epochs, plan.tunings.values())) * usual_seconds
        work += plan.spec.seeds * sum(map(training_seconds, _rows_to_retrain(plan)))
    return work / workers


def _pace(trials: list[Trial], recent: list[Epoch], started: float) -> tuple[float, float]:
    """The seconds of a usual epoch, and how many run at once. At first, workers warm up and not all have reported."""
    seconds = [epoch.seconds for epoch in recent]
    workers = max(1, sum(bool(trial.attempts) and not trial.outcome for trial in trials))
    if sum(trial.outcome is not None and trial.outcome.time > started for trial in trials) < 2 * workers:
        return statistics.median_low(seconds), workers
    on_the_clock = max(epoch.time for epoch in recent) - min(epoch.time - epoch.seconds for epoch in recent)
    return statistics.mean(seconds), sum(seconds) / on_the_clock


def _search_epochs(tuning: Tuning) -> float:
    """Estimate the epochs of the trials yet to be drawn, which are taken to last as long as those so far."""
    left, full = tuning.left, tuning.spec.train["epochs"]
    guess = [full * (1 if tuning.spec.pruner.name == "none" else USUAL_SHARE)] * GUESSED_TRIALS
    lengths = [len(trial.history) for trial in tuning.trials[1:] if trial.outcome] + guess
    limits = []
    if left.trials is not None:
        limits.append(left.trials * sum(lengths) / len(lengths))
    if left.trainings is not None:
        limits.append(left.trainings * full)
    return min(limits, default=0.0)


def _rows_to_retrain(plan: TuningPlan) -> list[Settings]:
    """Return the rows whose retrainings are not on record yet. In each search, the best so far is taken to win."""
    known = [trial.params for trial in plan.trials[RETRAINS]]
    rows: list[Settings] = [{}] if plan.reports_recipe and {} not in known else []
    for tuning in plan.tunings.values():
        if tuning.open_trials or tuning.wants_trials:
            rows.append(max(tuning.trials, key=lambda trial: trial.value).params)
    return rows

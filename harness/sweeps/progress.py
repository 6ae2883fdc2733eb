"""What a running sweep shows: a line for each trial that ends, a live view of those that run, and the time left."""

import statistics
import time
from itertools import islice
from typing import Self

from rich.console import Group
from rich.live import Live
from rich.text import Text

from ..console import console, duration, say
from ..records.folder import RETRAINS, SEARCH, write_estimate
from ..records.trials import Epoch, State, Trial
from ..settings import short_settings
from .plans import Plan, SearchPlan, SinglePlan, budget_left

LINE_SECONDS = 30  # Between progress lines where there is no terminal to redraw.
USUAL_SHARE, GUESSED_TRIALS = 0.5, 3  # Of its epochs that a trial runs under a pruner, and how much that guess weighs.
ESTIMATE_SECONDS = 2


class LiveView:
    def __init__(self, plan: Plan, prefix: str = "") -> None:
        """`prefix` tells this sweep's lines from those of others that run beside it."""
        self.plan, self.prefix, self.searched = plan, prefix, plan.trials[SEARCH]
        self._live = Live(
            Group(), console=console(), transient=True, auto_refresh=False, redirect_stdout=False, redirect_stderr=False
        )
        self._started = self._logged = time.monotonic()
        self._stepped = False
        self._left: float | None = None
        self._estimated = 0.0

    def __enter__(self) -> Self:
        if console().is_terminal:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def clear(self) -> None:
        self._live.update(Group(), refresh=console().is_terminal)

    def say(self, message: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._started), 60)
        say(f"[{minutes // 60}:{minutes % 60:02}:{seconds:02}] {self.prefix}{message}")
        self._logged = time.monotonic()

    def step(self, step: int, steps: int) -> None:
        first, self._stepped = not self._stepped, True
        self._show([f"step {step} of {steps}"], 0 if first else 10)

    def epoch(self, trial: Trial, active: dict[str, Trial]) -> None:
        if isinstance(self.plan, SinglePlan):
            left = self._seconds_left()
            self.say(self._running(trial) + (f", about {duration(left)} left" if left else ""))
        else:
            self.update(active)

    def update(self, active: dict[str, Trial]) -> None:
        left = self._seconds_left()
        if not console().is_terminal and time.monotonic() - self._logged <= LINE_SECONDS:
            return
        ended = sum(trial.outcome is not None for trial in self.searched)
        total = self.plan.spec.trial_budget if isinstance(self.plan, SearchPlan) else len(self.searched)
        head = f"{ended} of {max(total, len(self.searched))} trials done" if total else f"{ended} trials done"
        if complete := [trial.value for trial in self.searched if trial.complete]:
            head += f", best objective {max(complete):.2f}"
        if left is not None:
            head += f", about {duration(left)} left"
        self._show([head, *map(self._running, islice(active.values(), 16))], LINE_SECONDS)

    def _seconds_left(self) -> float | None:
        """Worked out only now and then, since it reads every trial."""
        if time.monotonic() - self._estimated > ESTIMATE_SECONDS:
            self._left, self._estimated = seconds_left(self.plan), time.monotonic()
            if self._left is not None:
                write_estimate(self.plan.folder, self.plan.launch, self._left)
        return self._left

    def ended(self, trial: Trial, active: dict[str, Trial]) -> None:
        line = f"{trial.label} {trial.state(None)}"
        if trial.failed:
            line += f": {trial.cause}"
        elif trial.best:
            line += f": objective {trial.value:.2f} at epoch {trial.best.epoch} of {len(trial.history)}"
        if trial.group == SEARCH and trial.params and not self.plan.spec.is_grid:
            line += f"  ({short_settings(trial.params)})"
        if (left := self._seconds_left()) is not None and left >= LINE_SECONDS and not console().is_terminal:
            line += f"  [about {duration(left)} left]"
        self.say(line)
        self.update(active)

    def _running(self, trial: Trial) -> str:
        if trial.outcome:
            return f"{trial.label}: scoring"
        if not trial.history:
            return f"{trial.label}: {'starting' if trial.state(self.plan.launch) is State.RUNNING else 'queued'}"
        last = trial.history[-1]
        figures = f"loss {last.figures['train/loss']:.4g}, objective {last.objective:.2f}"
        return f"{trial.label}: epoch {last.epoch}, {figures}"

    def _show(self, lines: list[str], every: float) -> None:
        if console().is_terminal:
            self._live.update(Text(self.prefix + "\n  ".join(lines), no_wrap=True, overflow="ellipsis"), refresh=True)
        elif time.monotonic() - self._logged > every:
            self.say("; ".join(lines[:4]))


def seconds_left(plan: Plan) -> float | None:
    """The epochs still to train, at the pace of this launch so far. None until it has trained any."""
    trials = [*plan.trials[SEARCH], *plan.trials[RETRAINS]]
    started = plan.folder.launch(plan.launch).time
    recent = [epoch for trial in trials for epoch in trial.history if epoch.time > started]
    if not recent:
        return None
    under_way = sum(_expected_epochs(plan, trial) - len(trial.history) for trial in trials if not trial.outcome)
    to_start = _search_epochs(plan) + _retraining_epochs(plan) if isinstance(plan, SearchPlan) else 0.0
    return (max(under_way, 0) + to_start) * _pace(trials, recent, started)


def _pace(trials: list[Trial], recent: list[Epoch], started: float) -> float:
    """Seconds on the clock for each epoch. At first, workers are still warming up and not all have reported."""
    workers = max(1, sum(bool(trial.attempts) and not trial.outcome for trial in trials))
    if sum(trial.outcome is not None and trial.outcome.time > started for trial in trials) < 2 * workers:
        return statistics.median_low(epoch.seconds for epoch in recent) / workers
    return (max(epoch.time for epoch in recent) - min(epoch.time - epoch.seconds for epoch in recent)) / len(recent)


def _expected_epochs(plan: Plan, trial: Trial) -> int:
    return (plan.spec.recipe(plan.spec.model_of(trial.params)) | trial.params)["train.epochs"]


def _search_epochs(plan: SearchPlan) -> float:
    """Of the trials that are yet to be drawn, which are taken to last as long as those so far."""
    left, full = budget_left(plan.spec, plan.searched), plan.spec.train["epochs"]
    guess = [full * (1 if plan.spec.pruner.name == "none" else USUAL_SHARE)] * GUESSED_TRIALS
    lengths = [len(trial.history) for trial in plan.searched[1:] if trial.outcome] + guess
    limits = []
    if left.trials is not None:
        limits.append(left.trials * sum(lengths) / len(lengths))
    if left.trainings is not None:
        limits.append(left.trainings * full)
    return min(limits, default=0.0)


def _retraining_epochs(plan: SearchPlan) -> float:
    """Of the recipe's and a winner's retrainings, as far as they are not on record yet."""
    known = [trial.params for trial in plan.trials[RETRAINS]]
    rows = 1 if plan.reports_recipe and {} not in known else 0
    if not all(trial.outcome for trial in plan.searched) or budget_left(plan.spec, plan.searched).share > 0:
        rows += 1
    return rows * plan.spec.seeds * plan.spec.train["epochs"]

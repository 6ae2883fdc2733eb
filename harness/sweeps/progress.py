"""What a running sweep shows: a line for each trial that ends, a live view of those that run, and the time left."""

import time
from collections import Counter
from itertools import islice
from typing import Self

from rich.console import Group
from rich.live import Live
from rich.text import Text

from ..console import console, duration, say
from ..records.folder import SEARCH, write_estimate
from ..records.trials import State, Trial
from ..settings import short_settings
from .plans import Plan, SinglePlan
from .search_plans import TuningPlan
from .time_left import seconds_left

LINE_SECONDS = 30  # Between progress lines where there is no terminal to redraw.
ESTIMATE_SECONDS = 2
MANY_TRIALS, FIRST_ENDS = 60, 5  # A larger grid gives a line only to the first few trials that end, and that fail.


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
        self._ends: Counter[bool] = Counter()  # By whether they failed.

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

    def query(self, done: int, queries: int) -> None:
        self._show([f"query {done:,} of {queries:,}"], self._line_seconds())

    def epoch(self, trial: Trial, active: dict[str, Trial]) -> None:
        if isinstance(self.plan, SinglePlan) and not trial.in_shares:
            left = self._seconds_left()
            self.say(self._running(trial) + (f", about {duration(left)} left" if left else ""))
        else:
            self.update(active)

    def update(self, active: dict[str, Trial]) -> None:
        left = self._seconds_left()
        if not console().is_terminal and time.monotonic() - self._logged <= self._line_seconds():
            return
        ended = sum(trial.outcome is not None for trial in self.searched)
        total = len(self.searched)
        if isinstance(self.plan, TuningPlan):
            total = sum(tuning.spec.trial_budget or 0 for tuning in self.plan.tunings.values())
        head = f"{ended} of {max(total, len(self.searched))} trials done" if total else f"{ended} trials done"
        if complete := [trial.value for trial in self.searched if trial.complete]:
            head += f", best objective {max(complete):.2f}"
        if left is not None:
            head += f", about {duration(left)} left"
        self._show([head, *map(self._running, islice(active.values(), 16))], LINE_SECONDS)

    def _line_seconds(self) -> float:
        """Lines come more seldom as a launch goes on, so that the log of a long one stays short."""
        return max(LINE_SECONDS, (time.monotonic() - self._started) / 4)

    def _seconds_left(self) -> float | None:
        """Worked out only now and then, since it reads every trial."""
        if time.monotonic() - self._estimated > ESTIMATE_SECONDS:
            self._left, self._estimated = seconds_left(self.plan), time.monotonic()
            if self._left is not None:
                write_estimate(self.plan.folder, self.plan.launch, self._left)
        return self._left

    def ended(self, trial: Trial, active: dict[str, Trial]) -> None:
        self._ends[trial.failed] += 1
        if self.plan.spec.is_grid and self._ends[trial.failed] > FIRST_ENDS and len(self.searched) > MANY_TRIALS:
            return self.update(active)
        line = f"{trial.label} {trial.state(None)}"
        if trial.failed:
            line += f": {trial.cause}"
        elif trial.in_shares and trial.best:
            line += f": objective {trial.value:.2f}" + (
                "" if trial.complete else f" after {len(trial.history)} share(s)"
            )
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
        loss = "" if trial.in_shares else f"loss {last.figures['train/loss']:.4g}, "
        return f"{trial.label}: {trial.step_name} {last.epoch}, {loss}objective {last.objective:.2f}"

    def _show(self, lines: list[str], every: float) -> None:
        if console().is_terminal:
            self._live.update(Text(self.prefix + "\n  ".join(lines), no_wrap=True, overflow="ellipsis"), refresh=True)
        elif time.monotonic() - self._logged > every:
            self.say("; ".join(lines[:4]))

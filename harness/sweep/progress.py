"""What a running sweep shows: a line for each trial that ends, over a live view of those that run."""

import time
from typing import Self

from rich.live import Live
from rich.text import Text

from ..console import console, say
from ..settings import short_settings
from ..specs.spec import Spec
from .folder import SEARCH
from .trials import Trial

LOG_SECONDS = 30  # Between progress lines where there is no terminal to redraw.


class Progress:
    def __init__(self, spec: Spec, searched: list[Trial], every_epoch: bool) -> None:
        self.spec, self.searched, self.every_epoch = spec, searched, every_epoch
        self._live = Live(
            console=console, transient=True, auto_refresh=False, redirect_stdout=False, redirect_stderr=False
        )
        self._started = self._logged = time.monotonic()
        self._stepped = False

    def __enter__(self) -> Self:
        if console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def say(self, message: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._started), 60)
        say(f"[{minutes // 60}:{minutes % 60:02}:{seconds:02}] {message}")
        self._logged = time.monotonic()

    def step(self, step: int, steps: int) -> None:
        first, self._stepped = not self._stepped, True
        self._show([f"step {step} of {steps}"], 0 if first else 10)

    def epoch(self, trial: Trial, active: dict[str, Trial]) -> None:
        if self.every_epoch:
            self.say(self._running(trial))
        else:
            self.update(active)

    def update(self, active: dict[str, Trial]) -> None:
        ended = sum(trial.outcome is not None for trial in self.searched)
        total = len(self.searched) if self.spec.is_grid or self.every_epoch else self.spec.trial_budget
        head = f"{ended} of {max(total, ended)} trials done" if total else f"{ended} trials done"
        if complete := [trial.value for trial in self.searched if trial.complete]:
            head += f", best objective {max(complete):.2f}"
        self._show([head, *(self._running(trial) for trial, _ in zip(active.values(), range(16)))], LOG_SECONDS)

    def ended(self, trial: Trial, active: dict[str, Trial]) -> None:
        line = f"{trial.label} {trial.state(None)}"
        if trial.failed:
            line += f": {trial.cause}"
        elif trial.best:
            line += f": objective {trial.value:.2f} at epoch {trial.best['epoch']} of {len(trial.history)}"
        if trial.group == SEARCH and trial.params and not self.spec.is_grid:
            line += f"  ({short_settings(trial.params)})"
        self.say(line)
        self.update(active)

    def _running(self, trial: Trial) -> str:
        if trial.outcome:
            return f"{trial.label}: scoring"
        if not trial.history:
            return f"{trial.label}: {'starting' if (trial.attempts[-1] / 'started.json').exists() else 'queued'}"
        last = trial.history[-1]
        figures = f"loss {last['train/loss']:.4g}, objective {last['val/objective']:.2f}"
        return f"{trial.label}: epoch {last['epoch']}, {figures}"

    def _show(self, lines: list[str], every: float) -> None:
        if console.is_terminal:
            self._live.update(Text("\n  ".join(lines), no_wrap=True, overflow="ellipsis"), refresh=True)
        elif time.monotonic() - self._logged > every:
            self.say("; ".join(lines[:4]))

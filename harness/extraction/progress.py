"""How far `extract` has come: a bar on a terminal, and in a log a line now and then."""

import time
from collections import Counter
from typing import Self

from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

from ..console import LOG_SECONDS, console, duration, say


class Extracting:
    def __init__(self, total: int, stride: float) -> None:
        self.total, self.stride, self.done = total, stride, 0
        self._rows: Counter[str] = Counter()
        self._said = time.monotonic()
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        self._bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
        self._task = self._bar.add_task("Extracting", total=total)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def added(self, video: str, rows: int) -> None:
        self._rows[video] += rows
        place = f"{duration(self._rows[video] * self.stride)} of {video}"
        self._bar.update(self._task, description=escape(place))
        if not console.is_terminal and time.monotonic() - self._said > LOG_SECONDS:
            say(f"Extracting: {self.done:,} of {self.total:,} videos, and {place}")
            self._said = time.monotonic()

    def ended(self) -> None:
        self.done += 1
        self._bar.advance(self._task)

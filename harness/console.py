"""Messages and progress go to standard error, which leaves standard output to the data."""

import functools
import sys
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.console import Console

LOG_SECONDS = 5

Item = TypeVar("Item")


@functools.cache
def console() -> "Console":
    """Imported late, so that training needs no Rich."""
    from rich.console import Console

    return Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    console().print(message)


def duration(seconds: float) -> str:
    if seconds >= 5400:
        return f"{seconds / 3600:.1f} h"
    if seconds >= 90:
        return f"{seconds / 60:.0f} min"
    return f"{seconds:.0f} s"


def progress(items: Sequence[Item], doing: str) -> Iterator[Item]:
    """Iterate under a bar on a terminal; in a log, say so now and then."""
    if console().is_terminal:
        from rich.progress import MofNCompleteColumn, Progress

        with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console(), transient=True) as bar:
            yield from bar.track(items, description=doing)
        return
    said = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - said > LOG_SECONDS or (done == 0 and len(items) >= 1000):
            say(f"{doing}: {done:,} of {len(items):,}")
            said = time.monotonic()
        yield item


def program() -> str:
    """Return the words with which the user runs us."""
    return f"python {sys.argv[0]}" if sys.argv[0].endswith("launch.py") else "momentbench"

"""The failures that end a command with a message instead of a traceback."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class UserError(Exception):
    """A mistake that the user can mend. The message names the file, key or video, and the fix."""


class DamagedRecord(UserError):
    """One of our own files is missing, or is not what we wrote."""

    def __init__(self, path: object) -> None:
        super().__init__(f"{path} is missing or damaged. Restore it from a copy of the results folder.")


class SweepStopped(Exception):
    """A sweep ended early. Its folder is whole, and the same command resumes it."""


class SweepFailed(Exception):
    """A sweep has no result, because its trials failed."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known word, or else lists them."""
    spelling = {name.lower(): name for name in sorted(known)}
    if close := difflib.get_close_matches(word.lower(), spelling, n=1):
        return f"Did you mean {spelling[close[0]]}?"
    return f"Choose from: {', '.join(spelling.values())}." if spelling else ""


def first_few(names: Iterable[str], most: int = 5) -> str:
    """The first few names, and a count of the rest."""
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


@contextmanager
def errors_prefixed(place: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{place}: {error}") from None

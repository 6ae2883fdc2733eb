"""Keeping all that a worker prints, from Python or not, in its attempt's log."""

import faulthandler
import os
import sys
from contextlib import suppress
from pathlib import Path

from ..files import digest
from .relay import Driver, node_cache


def print_to(path: Path) -> None:
    """From now on, and straight to the file, so that it has the last words of a process that crashes."""
    flush()
    with path.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    faulthandler.enable(2)


def flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):  # A full disk shows, with a better message, when the next record is written.
            stream.flush()


def spool_of(relay: str, log: Path) -> Path:
    """Where output waits on a node that cannot see the log."""
    folder = node_cache() / "output"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / digest(relay, log)


def send_spool(relay: str, log: Path, last: bool) -> None:
    """Move what waits to the log. The worker does so after every report, and the driver has it done if it dies."""
    spool = spool_of(relay, log)
    with suppress(FileNotFoundError):
        if spool.stat().st_size:
            with spool.open("r+b") as file:
                Driver(relay).append(log, file)
                file.truncate(0)
        if last:
            spool.unlink()

"""Bringing MLflow up to the folder: once for `ui`, or again and again beside a running driver."""

import importlib
import select
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock
from mlflow.exceptions import MlflowException

from ...console import say
from ...errors import UserError
from ...records.folder import SweepFolder
from ...records.names import LAUNCHES
from ...records.results import skipped_if_damaged
from .address import database_path
from .board_runs import sync_boards
from .removal import remove_gone_sweeps
from .store import Store, writing_lock
from .sweep_runs import SweepRuns

PAUSE_SECONDS = 3


@contextmanager
def _sole_writer(folder: SweepFolder) -> Iterator[None]:
    """A killed driver's writer may still be making its last pass."""
    with FileLock(folder.path / ".mlflow.lock"):
        yield


def sync_results(results: Path, uri: str) -> dict[str, str]:
    """Every sweep that has no writer of its own just now, and the leaderboard. Returns links to their tables."""
    try:
        with writing_lock(results):
            store = Store(uri, results)
            remove_gone_sweeps(store, results)
        for folder in SweepFolder.all(results):
            if folder.live_launch() is None:
                with skipped_if_damaged(folder), _sole_writer(folder), writing_lock(results):
                    SweepRuns(store, folder).sync(None, artifacts=True)
        with writing_lock(results):
            sync_boards(store, results)
        return store.tables()
    except (MlflowException, sqlite3.DatabaseError) as error:
        database = database_path(uri)
        fix = f"If {database} is damaged, delete it: it will be rebuilt." if database else "Is its server running?"
        raise UserError(f"MLflow could not be updated ({_brief(error)}). {fix}") from None


def _brief(error: Exception) -> str:
    return " ".join(str(error).split())[:160]


def follow(folders: list[SweepFolder], uri: str) -> None:
    """Until standard input closes. The driver writes to it first, unless it was interrupted."""
    results = folders[0].path.parent
    launches = [max(folder.series(LAUNCHES)) for folder in folders]
    sweeps: list[SweepRuns] = []
    pause, warned = 0.0, False
    with ExitStack() as locks:
        for folder in folders:
            locks.enter_context(_sole_writer(folder))
        while True:
            last = bool(select.select([sys.stdin], [], [], pause)[0])
            finished = last and bool(sys.stdin.read())
            started = time.monotonic()
            try:
                with writing_lock(results):
                    # The last pass reads MLflow afresh, and so finds runs that were deleted meanwhile.
                    if last or not sweeps:
                        store = Store(uri, results)
                        remove_gone_sweeps(store, results)
                        sweeps = [SweepRuns(store, folder) for folder in folders]
                    for runs, launch in zip(sweeps, launches):
                        runs.sync(None if last else launch, artifacts=finished)
                    if finished:
                        sync_boards(store, results)
            except Exception as error:
                if last or not warned:
                    then = "`ui` will bring it up to date" if last else "Training goes on, and it will catch up"
                    say(f"MLflow could not be updated ({_brief(error)}). {then}.")
                sweeps, warned = [], True
            if last:
                return
            importlib.import_module("..report.page", __package__)  # Now, while the driver is not waiting for it.
            pause = max(PAUSE_SECONDS, min(time.monotonic() - started, 30))

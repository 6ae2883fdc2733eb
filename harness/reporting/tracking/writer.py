"""Bringing MLflow up to the folder: once for `ui`, or again and again beside a running driver."""

import importlib
import select
import sqlite3
import sys
import time
from pathlib import Path

from mlflow.entities import Run
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from ...console import say
from ...errors import UserError
from ...records.folder import LAUNCHES, SweepFolder
from ...records.results import skipped_if_damaged
from .board_runs import ROWS, clear_empty_boards, row_owner, sync_boards
from .processes import database_path
from .store import REMOVED, SYNCED, VIEWS, MlflowStore, is_active, writing_lock
from .trial_runs import SweepRuns

PAUSE_SECONDS = 3


def sync_results(results: Path, uri: str) -> dict[str, str]:
    """Every sweep that has no writer of its own just now, and the leaderboard. Returns links to their tables."""
    try:
        with writing_lock(results):
            store = MlflowStore(uri, results)
            remove_gone_sweeps(store, results)
        for folder in SweepFolder.all(results):
            if folder.live_launch() is None:
                with skipped_if_damaged(folder), folder.mirror_lock(), writing_lock(results):
                    SweepRuns(store, folder).sync(None, artifacts=True)
        with writing_lock(results):
            sync_boards(store, results)
        return store.tables()
    except (MlflowException, SQLAlchemyError, sqlite3.DatabaseError) as error:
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
    while True:
        last = bool(select.select([sys.stdin], [], [], pause)[0])
        finished = last and bool(sys.stdin.read())
        started = time.monotonic()
        try:
            with writing_lock(results):
                # The last pass reads MLflow afresh, and so finds runs that were deleted meanwhile.
                if last or not sweeps:
                    store = MlflowStore(uri, results)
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


def remove_gone_sweeps(store: MlflowStore, results: Path) -> None:
    present: set[str] = set()
    unreadable = set()
    for folder in SweepFolder.all(results):
        try:
            present.update(store.keys_of(folder))
        except (UserError, PermissionError):
            unreadable.add(folder.name)
    experiments = [experiment.experiment_id for experiment in store.our_experiments()]
    gone: dict[str, Run] = {}
    for experiment in experiments:
        for sweep_id, run in store.runs_where(experiment, "tags.kind LIKE '%'").items():
            is_missing = sweep_id not in present and run.info.run_name not in unreadable
            if is_missing and store.owns(run) and run.data.tags.get(SYNCED) != REMOVED:
                gone[sweep_id] = run
    if not gone:
        return
    for experiment in experiments:
        for key, row in store.runs(experiment, ROWS).items():
            if is_active(row) and row_owner(key) in gone:
                store.client.delete_run(row.info.run_id)
    clear_empty_boards(store)
    for sweep_id, run in gone.items():
        for trial in filter(is_active, store.runs(run.info.experiment_id, f"{sweep_id}/").values()):
            store.client.delete_run(trial.info.run_id)
        if VIEWS + sweep_id in store.client.get_experiment(run.info.experiment_id).tags:
            store.client.delete_experiment_tag(run.info.experiment_id, VIEWS + sweep_id)
        store.remove(run)  # It goes last, so that a pass which was cut short is finished by the next.

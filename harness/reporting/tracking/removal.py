"""Deleting the runs of sweeps whose folders are gone. Those of other results folders stay."""

from pathlib import Path

from mlflow.entities import Run

from ...errors import UserError
from ...records.folder import SweepFolder
from .board_runs import ROWS, SHARED, row_owner
from .store import NOTE, Store, is_active


def remove_gone_sweeps(store: Store, results: Path) -> None:
    present, unreadable = set(), set()
    for folder in SweepFolder.all(results):
        try:
            present.add(folder.manifest.id)
        except (UserError, PermissionError):
            unreadable.add(folder.name)
    experiments = [experiment.experiment_id for experiment in store.our_experiments()]
    gone: dict[str, Run] = {}
    for experiment in experiments:
        for sweep_id, run in store.runs_where(experiment, "tags.kind LIKE '%'").items():
            if store.owns(run) and sweep_id not in present and run.info.run_name not in unreadable:
                gone[sweep_id] = run
    if gone:
        for experiment in experiments:
            _remove_rows(store, experiment, set(gone))
    for sweep_id, run in gone.items():
        if is_active(run):  # It goes last, so that a pass which was cut short is finished by the next.
            for trial in filter(is_active, store.runs(run.info.experiment_id, f"{sweep_id}/").values()):
                store.client.delete_run(trial.info.run_id)
            store.client.delete_run(run.info.run_id)


def _remove_rows(store: Store, experiment: str, gone: set[str]) -> None:
    """The rules and the published rows go with a board's last sweep."""
    rows = {key: run for key, run in store.runs(experiment, ROWS).items() if is_active(run)}
    owners = {row_owner(key) for key in rows}
    if owners.isdisjoint(gone):
        return
    if owners <= {*gone, SHARED}:
        gone = owners
        store.client.set_experiment_tag(experiment, NOTE, "This board has no rows.")
    for key, run in rows.items():
        if row_owner(key) in gone:
            store.client.delete_run(run.info.run_id)

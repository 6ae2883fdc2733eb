"""The leaderboard in MLflow: an experiment for each board, with a run for each row."""

import time
from collections import Counter
from pathlib import Path

from mlflow.entities import Run

from ...files import digest
from ...records.folder import SweepFolder
from ..boards import Board, boards
from ..leaderboard import board_table, varying_columns
from ..rows import Listed, Ours, Published
from ..tables import markdown_text
from .store import NOTE, Store, run_link
from .sweep_runs import SYNCED, sweep_experiment

PARAMS = (
    *("model", "supervision", "blind", "features", "trials", "seeds", "epochs", "failed", "times_tested"),
    *("parameters", "code", "mixed_code", "training_labels", "words", "lineage"),
)
SHARED = "shared"  # Owns the rows that belong to no sweep: the rules and the published ones.


def sync_boards(store: Store, results: Path) -> None:
    ours = [board for board in boards(results) if board.ours]
    names = Counter(_name(board) for board in ours)
    current = set()
    for board in ours:
        name = _name(board) + (f" ({board.protocol}, {board.setting})" if names[_name(board)] > 1 else "")
        columns = [f"metrics.{split}/{metric}" for split in board.splits for metric in board.metrics]
        columns += [f"params.{key}" for key in ("model", "supervision", "trials", "seeds")] + ["tags.published"]
        table = board_table(board)
        columns += [f"params.{header.replace(' ', '_')}" for header in varying_columns(board.ours) if header != "data"]
        notes = [f"{table.title}.", "The 95% intervals' ends are the metrics under _low and _high.", *table.notes[1:]]
        note = " ".join(notes)
        experiment = store.experiment(name, markdown_text(note)[:4000], columns, ranked=True)
        known = store.runs(experiment, "row/")
        for listed in board.rows:
            key = _key(board, listed)
            current.add((experiment, key))
            if key not in known or known[key].info.lifecycle_stage != "active" or SYNCED not in known[key].data.tags:
                _log_row(store, known, experiment, key, board, listed)
    _delete_replaced(store, ours, current)


def _name(board: Board) -> str:
    return f"{board.dataset}: leaderboard" + (
        "" if board.tested else f", {board.described.removesuffix(' split')} only"
    )


def _key(board: Board, listed: Listed) -> str:
    """A row is keyed by its content: parameters cannot change, so a changed row is a new run."""
    content = {key: value for key, value in board.flat(listed).items() if not key.startswith("board_")}
    if isinstance(listed, Ours) and not listed.is_rule:
        return f"row/{listed.result.manifest.id}/{digest(content)}"
    return f"row/{SHARED}/{digest(content)}"


def _delete_replaced(store: Store, ours: list[Board], current: set[tuple[str, str]]) -> None:
    """Earlier states of our sweeps' rows, on whichever board they stood. Other results folders' rows stay."""
    owners = {listed.result.manifest.id for board in ours for listed in board.ours}
    for experiment in store.our_experiments():
        runs = store.runs(experiment.experiment_id, "row/")
        active = {key: run for key, run in runs.items() if run.info.lifecycle_stage == "active"}
        removable = owners | {SHARED} if all(key.split("/")[1] in (*owners, SHARED) for key in active) else owners
        if any(key.split("/")[1] in owners for key in active):
            for key, run in active.items():
                if key.split("/")[1] in removable and (experiment.experiment_id, key) not in current:
                    store.client.delete_run(run.info.run_id)


def _link(store: Store, folder: SweepFolder) -> dict[str, str]:
    experiment, key = sweep_experiment(store, folder), folder.manifest.id
    run = store.run(store.runs(experiment, key, exact=True), experiment, key, folder.name, folder.manifest.time, {})
    if run.info.run_name != folder.name:  # As when `train` has set it aside.
        store.client.update_run(run.info.run_id, name=folder.name)
    link = f"[Open its sweep, with the trials and the report]({run_link(experiment, run.info.run_id)})"
    return {"sweep": folder.name, "sweep_run_id": run.info.run_id, NOTE: link}


def _log_row(store: Store, known: dict[str, Run], experiment: str, key: str, board: Board, listed: Listed) -> None:
    published = isinstance(listed, Published)
    run = store.run(known, experiment, key, f"{listed.name} (published)" if published else listed.name, time.time(), {})
    flat = board.flat(listed)
    store.log_params(run, {name: flat[name] for name in PARAMS if flat.get(name) not in (None, "")})
    metrics: dict[str, float] = {}
    for split in board.splits:
        for metric, value in listed.row.figures[split].items():
            ends = {"": value.mean, "_low": value.low, "_high": value.high}
            metrics |= {f"{split}{suffix}/{metric}": end for suffix, end in ends.items() if end is not None}
    tags = {"published": str(published).lower(), SYNCED: "yes"}
    if isinstance(listed, Published):
        tags |= {"source": listed.source, NOTE: f"Published, not run here. {listed.source}; {listed.differs}."}
    elif isinstance(listed, Ours):
        metrics["device_hours"] = listed.cost.device_seconds / 3600
        tags |= {} if listed.is_rule else _link(store, listed.result.folder)
    store.client.set_terminated(run.info.run_id)
    store.log(run.info.run_id, [(0, run.info.start_time / 1000, metrics)], tags)

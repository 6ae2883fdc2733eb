"""The leaderboard in MLflow: an experiment for each board, with a run for each row."""

import itertools
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from mlflow.entities import Dataset, DatasetInput, Run

from ...files import digest
from ...records.results import read_results
from ...records.rows import Figure, RowRole
from ..boards import DECIMALS, Board, boards
from ..leaderboard import board_table
from ..rows import BoardRow, OurRow, PublishedRow
from ..tables import figure, markdown_text, preformatted
from ..traits import training_cells, varying_columns
from .store import NOTE, SYNCED, MlflowStore, is_active, run_link
from .sweep_runs import SweepRun, sortable

PARAMS = (
    *("model", "supervision", "blind", "features", "trials", "seeds", "epochs", "failed", "times_tested"),
    *("parameters", "code", "mixed_code", "training_labels", "words", "lineage"),
    *("extras", "further_data", "starting_weights"),
)
ROWS = "row/"  # A row's key is row/OWNER/CONTENT.
SHARED = "shared"  # Owns the rows that belong to no sweep: the rules and the published ones.
DATA = "data.fingerprint"
DESCRIBED_ROWS = 10  # A longer board has only its first rows in its description.
NO_ROWS = "This board has no rows."
KEEPING = "To keep its columns after a reload, press *Override saved view* there."


def row_owner(key: str) -> str:
    return key.split("/")[1]


def sync_boards(store: MlflowStore, results: Path) -> None:
    ours = [board for board in boards(results) if board.ours]
    names = Counter(_name(board) for board in ours)
    sweeps = {result.name: SweepRun(store, result.folder) for result in read_results(results)}  # With rows or not.
    owners, current = {sweep.id for sweep in sweeps.values()}, set()
    for board in ours:
        name = _name(board)
        if names[name] > 1 or _is_taken(store, name, board, owners):
            name += f" ({board.protocol}, labels {board.fingerprint[:6]})"
        table = board_table(board)
        top = replace(table, rows=table.rows[:DESCRIBED_ROWS], notes=[] if table.rows[DESCRIBED_ROWS:] else table.notes)
        note = f"{KEEPING}\n\n{preformatted(top)}"
        order = f"metrics.{board.split}/{board.metrics[0]}"
        experiment = store.experiment(name, note, _columns(board), order)
        current |= {(experiment, key) for key in _sync_rows(store, experiment, board, sweeps)}
    _delete_replaced(store, owners, current)
    clear_empty_boards(store)


def _name(board: Board) -> str:
    if board.tested:
        return f"{board.dataset}: leaderboard"
    return f"{board.dataset}: leaderboard, {board.described.removesuffix(' split')} only"


def _is_taken(store: MlflowStore, name: str, board: Board, owners: set[str]) -> bool:
    """Whether another results folder ranks other data under this name."""
    if (experiment := store.client.get_experiment_by_name(name)) is None:
        return False
    ours = {None, board.fingerprint, *(listed.data.benchmark for listed in board.ours)}
    return any(
        is_active(run) and row_owner(key) not in (*owners, SHARED) and run.data.tags.get(DATA) not in ours
        for key, run in store.runs(experiment.experiment_id, ROWS).items()
    )


def _columns(board: Board) -> dict[str, int]:
    """Figures are shown as text, since MLflow neither rounds a metric nor gives it an interval.

    Only percentages can be made to sort as text. Any other figure is shown as a number.
    """
    columns = {"params.supervision": 105}
    for split, metric in itertools.product(board.splits, board.metrics):
        is_unbounded = any(value.unbounded for value in _column(board, split, metric))
        columns[f"metrics.{split}/{metric}" if is_unbounded else f"params.{split} {metric}"] = 140
    varying = [header.replace(" ", "_") for header in varying_columns(board.ours) if header != "data"]
    return columns | {f"params.{key}": 100 for key in ("model", "trials", "seeds", *varying)}


def _column(board: Board, split: str, metric: str) -> list[Figure]:
    return [value for listed in board.rows if (value := listed.row.figures.get(split, {}).get(metric))]


def _sync_rows(store: MlflowStore, experiment: str, board: Board, sweeps: dict[str, SweepRun]) -> list[str]:
    """Return the rows' keys. A row is keyed by its content: parameters cannot change, so a changed row is a new run.

    MLflow puts the newer of two tied runs first. So tied rows are logged together, with start times in their order.
    """
    known, keys, now = store.runs(experiment, ROWS), [], time.time()
    ties: dict[float | None, list[str]] = defaultdict(list)
    for listed in board.rows:
        ties[_ranked_by(board, listed)].append(listed.name)
    training = dict(zip(map(id, board.ours), training_cells(board.ours)))
    for place, listed in enumerate(board.rows):
        params, tags = _params(board, listed, training.get(id(listed))), _tags(board, listed, sweeps)
        flat = {key: value for key, value in board.flat(listed).items() if not key.startswith("board_")}
        owner = sweeps[listed.result.name].id if isinstance(listed, OurRow) and not listed.row.is_shared else SHARED
        keys.append(key := f"{ROWS}{owner}/{digest(flat, params, tags, ties[_ranked_by(board, listed)])}")
        if key not in known or not is_active(known[key]) or SYNCED not in known[key].data.tags:
            run = store.run(known, experiment, key, _run_name(listed), now - place / 100, {})
            _log_row(store, run, board, listed, params, tags)
    return keys


def _ranked_by(board: Board, listed: BoardRow) -> float | None:
    value = listed.row.figures[board.split].get(board.metrics[0])
    return round(value.mean, DECIMALS) if value else None


def _run_name(listed: BoardRow) -> str:
    if listed.row.role in (RowRole.PUBLISHED, RowRole.IMPORTED):
        return f"{listed.name} ({listed.row.role})"
    return listed.name


def _params(board: Board, listed: BoardRow, training: str | None) -> dict[str, Any]:
    flat, row = board.flat(listed), listed.row
    params = {name: flat[name] for name in PARAMS if flat.get(name) not in (None, "")}
    for split, metric in itertools.product(board.splits, board.metrics):
        if value := row.figures[split].get(metric):
            params[f"{split} {metric}"] = sortable(value, max(other.mean for other in _column(board, split, metric)))
    if "training_labels" in params:  # In JSON it is a hash.
        params["training_labels"] = training
    if isinstance(listed, OurRow) and row.runs:
        params |= listed.result.launch.cells.get(row.cell, {}) | listed.result.launch.settings_of(row.settings)
    if row.trial is not None:
        params["trial"] = row.trial
    return params


def _tags(board: Board, listed: BoardRow, sweeps: dict[str, SweepRun]) -> dict[str, str]:
    tags = {"published": str(isinstance(listed, PublishedRow)).lower(), DATA: board.fingerprint}
    if isinstance(listed, PublishedRow):
        note = markdown_text(f"Published, not run here. {listed.source}; {listed.differs}.")
        return tags | {"source": listed.source, NOTE: note}
    if isinstance(listed, OurRow) and not listed.row.is_shared:
        sweep = sweeps[listed.result.name]
        link = f"[Open its sweep, with the trials and the report]({run_link(sweep.experiment, sweep.run_id)})"
        tags |= {"sweep": listed.result.name, "sweep_run_id": sweep.run_id, NOTE: link}
    return tags


def _log_row(
    store: MlflowStore, run: Run, board: Board, listed: BoardRow, params: dict[str, Any], tags: dict[str, str]
) -> None:
    store.log_params(run, params)
    metrics: dict[str, float] = {}
    for split in board.splits:
        for metric, value in listed.row.figures[split].items():
            ends = {"": value.mean, "_low": value.low, "_high": value.high}
            metrics |= {
                f"{split}{suffix}/{metric}": round(end, DECIMALS) for suffix, end in ends.items() if end is not None
            }
    if isinstance(listed, OurRow) and not listed.is_imported:
        metrics["device_hours"] = listed.cost.device_seconds / 3600
    # After Back or a reload, MLflow shows its default columns. Of those, "Dataset" can hold the figure that ranks.
    headline = f"{board.metrics[0]} {figure(listed.row.figures[board.split].get(board.metrics[0]))}"
    shown = Dataset(headline, listed.row.supervision, "momentbench", "{}")
    store.client.log_inputs(run.info.run_id, [DatasetInput(shown, [])])
    store.client.set_terminated(run.info.run_id)
    store.log(run.info.run_id, [(0, run.info.start_time / 1000, metrics)], tags | {SYNCED: "yes"})


def _delete_replaced(store: MlflowStore, owners: set[str], current: set[tuple[str, str]]) -> None:
    """Earlier states of our sweeps' rows, on whichever board they stood. Other results folders' rows stay."""
    for experiment in store.our_experiments():
        rows = {key: run for key, run in store.runs(experiment.experiment_id, ROWS).items() if is_active(run)}
        present = {row_owner(key) for key in rows}
        if present.isdisjoint(owners):
            continue
        removable = owners | {SHARED} if present <= {*owners, SHARED} else owners
        for key, run in rows.items():
            if row_owner(key) in removable and (experiment.experiment_id, key) not in current:
                store.client.delete_run(run.info.run_id)


def clear_empty_boards(store: MlflowStore) -> None:
    """The rules, the published rows and the description go with a board's last sweep."""
    for experiment in store.our_experiments():
        rows = store.runs(experiment.experiment_id, ROWS)
        active = {key: run for key, run in rows.items() if is_active(run)}
        if rows and all(row_owner(key) == SHARED for key in active):
            for run in active.values():
                store.client.delete_run(run.info.run_id)
            if experiment.tags.get(NOTE) != NO_ROWS:
                store.client.set_experiment_tag(experiment.experiment_id, NOTE, NO_ROWS)

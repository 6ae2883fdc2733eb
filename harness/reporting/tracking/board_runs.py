"""The leaderboard in MLflow: an experiment for each board, with a run for each row."""

import time
from collections import Counter
from pathlib import Path

from ...files import digest
from ...sweep.folder import SweepFolder
from ...sweep.trials import Record
from ..leaderboard import Board, board_table, boards, flat
from ..tables import markdown_text
from .store import NOTE, Store, run_link
from .sweep_runs import SYNCED, sweep_experiment

PARAMS = (
    "model",
    "supervision",
    "blind",
    "features",
    "trials",
    "seeds",
    "epochs",
    "failed",
    "times_tested",
    "parameters",
)


def sync_boards(store: Store, results: Path) -> None:
    ours = [board for board in boards(results) if not all(row["published"] for row in board.rows)]
    names = Counter((board.dataset, board.split) for board in ours)
    sweeps = {folder.name: folder for folder in SweepFolder.all(results)}
    for board in ours:
        name = f"{board.dataset}: leaderboard" + (", validation only" if board.split == "val" else "")
        name += f" ({board.protocol}, {board.setting})" if names[board.dataset, board.split] > 1 else ""
        table = board_table(board)
        columns = [f"metrics.{board.split}/{metric}" for metric in board.metrics]
        columns += [f"params.{key}" for key in ("model", "supervision", "trials", "seeds")] + ["tags.published"]
        note = markdown_text(f"{table.title}. The 95% intervals' ends are the metrics under _low and _high.")
        experiment = store.experiment(name, note, columns, ranked=True)
        known, current = store.runs(experiment, "row/"), set()
        for row in board.rows:
            # A row is keyed by its content: parameters cannot change, so a changed row is a new run.
            owner = sweeps[row["sweep"]].manifest["id"] if "sweep" in row and row["role"] != "prior" else "shared"
            current.add(key := f"row/{owner}/{digest(flat(board, row))}")
            if key not in known or known[key].info.lifecycle_stage != "active" or SYNCED not in known[key].data.tags:
                link = _link(store, sweeps[row["sweep"]]) if owner != "shared" else {}
                _log_row(store, known, experiment, key, board, row, link)
        owners = {folder.manifest["id"] for folder in sweeps.values()}
        for key, run in known.items():
            if key not in current and key.split("/")[1] in owners and run.info.lifecycle_stage == "active":
                store.client.delete_run(run.info.run_id)


def _link(store: Store, folder: SweepFolder) -> dict[str, str]:
    experiment, key = sweep_experiment(store, folder), folder.manifest["id"]
    run = store.run(store.runs(experiment, key, exact=True), experiment, key, folder.name, folder.manifest["time"], {})
    link = f"[Open its sweep, with the trials and the report]({run_link(experiment, run.info.run_id)})"
    return {"sweep": folder.name, "sweep_run_id": run.info.run_id, NOTE: link}


def _log_row(
    store: Store, known: dict, experiment: str, key: str, board: Board, row: Record, tags: dict[str, str]
) -> None:
    name = row["name"] + (" (published)" if row["published"] else "")
    run = store.run(known, experiment, key, name, time.time(), {})
    store.log_params(run, {name: row[name] for name in PARAMS if row.get(name) is not None})
    metrics: dict[str, float] = {}
    for metric, value in row[board.split].items():
        ends = {f"{board.split}_{end}/{metric}": value[end] for end in ("low", "high") if value[end] is not None}
        metrics |= {f"{board.split}/{metric}": value["mean"], **ends}
    if row["published"]:
        tags = {"source": row["source"], NOTE: f"Published, not run here. {row['source']}; {row['differs']}."}
    else:
        metrics["device_hours"] = row["device_seconds"] / 3600
    store.client.set_terminated(run.info.run_id)
    tags = tags | {"published": str(row["published"]).lower(), SYNCED: "yes"}
    store.log(run.info.run_id, [(0, run.info.start_time / 1000, metrics)], tags)

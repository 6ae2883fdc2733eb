"""Where a sweep's trials stand."""

from ..settings import short_settings
from ..sweep.folder import RETRAINS, SEARCH, SweepFolder
from ..sweep.trials import Record
from .tables import MISSING, Table, duration


def sweep_status(folder: SweepFolder) -> Record:
    live = folder.live_launch()
    status: Record = {"name": folder.name, "kind": folder.manifest["kind"], "state": folder.state(live)}
    for group in (SEARCH, RETRAINS):
        status[group] = [
            {
                "number": trial.number,
                "state": trial.state(live),
                "params": trial.params,
                "history": trial.history,
                "label": trial.label,
                "seed": trial.seed,
                "objective": trial.value if trial.best else None,
                "seconds": trial.seconds,
                "cause": trial.cause,
            }
            for trial in folder.trials(group)
        ]
    return status


def status_table(status: Record) -> Table:
    trials = status[SEARCH] + status[RETRAINS]
    lines = [
        [
            trial["label"],
            trial["state"],
            MISSING if trial["objective"] is None else f"{trial['objective']:.2f}",
            str(len(trial["history"])),
            duration(trial["seconds"]),
            short_settings(trial["params"]),
        ]
        for trial in trials
    ]
    notes = [f"{trial['label']} failed: {trial['cause']}" for trial in trials if trial["state"] == "failed"]
    notes += ["Run the sweep's command again to resume it."] if status["state"] == "interrupted" else []
    header = ["trial", "state", "objective", "epochs", "time", "settings"]
    return Table(f"{status['name']}: {status['state']}", header, lines, notes, text_columns=len(header))

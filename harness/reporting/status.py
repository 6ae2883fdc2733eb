"""Where a sweep's trials stand."""

from ..console import duration
from ..records.estimate import estimated_seconds
from ..records.folder import SweepFolder
from ..records.names import RETRAINS, SEARCH
from ..records.rows import SweepState
from ..records.trials import Trial
from ..settings import short_settings
from .rows import Json
from .tables import MISSING, Table


def sweep_status(folder: SweepFolder) -> Json:
    live = folder.live_launch()
    status: Json = {"name": folder.name, "kind": folder.manifest.kind.value, "state": folder.state(live).value}
    status["seconds_left"] = estimated_seconds(folder, live)
    for group in (SEARCH, RETRAINS):
        status[group] = [_as_json(trial, live) for trial in folder.trials(group)]
    return status


def _as_json(trial: Trial, live_launch: int | None) -> Json:
    return {
        "number": trial.number,
        "state": trial.state(live_launch).value,
        "params": trial.params,
        "history": [epoch.flat() for epoch in trial.history],
        "label": trial.label,
        "seed": trial.seed,
        "objective": trial.value if trial.best else None,
        "seconds": trial.seconds,
        "cause": trial.cause,
        "repeats": trial.record.repeats,
    }


def status_table(folder: SweepFolder) -> Table:
    live = folder.live_launch()
    state, trials = folder.state(live), [*folder.trials(SEARCH), *folder.trials(RETRAINS)]
    lines = [
        [
            trial.label,
            trial.state(live).value,
            f"{trial.value:.2f}" if trial.best else MISSING,
            str(len(trial.history)),
            duration(trial.seconds),
            short_settings(trial.params),
        ]
        for trial in trials
    ]
    notes = [f"{trial.label} failed: {trial.cause}" for trial in trials if trial.failed]
    if notes:
        notes.append("`logs` shows their tracebacks, and --retry-failed runs them again.")
    if state is SweepState.INTERRUPTED:
        notes.append("Run the sweep's command again to resume it.")
    elif state is SweepState.FINISHED and not all(trial.outcome for trial in trials):
        notes.append("The folders of the pending trials are gone. Run the sweep's command again to train them anew.")
    if (left := estimated_seconds(folder, live)) is not None:
        notes.append(f"About {duration(left)} left.")
    header = ["trial", "state", "objective", "epochs", "time", "settings"]
    return Table(f"{folder.name}: {state}", header, lines, notes, text_columns=len(header))

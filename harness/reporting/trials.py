"""A sweep's trials: where they stand, what they printed, and a copy as flat records or as an Optuna study."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..console import duration
from ..errors import UserError
from ..records.folder import RETRAINS, SEARCH, SweepFolder, estimated_seconds
from ..records.rows import RowRole, SweepState
from ..records.trials import LOG, Outcome, Start, State, Trial, WorkerLoss
from ..settings import Settings, short_settings
from .rows import Json
from .tables import MISSING, Table

if TYPE_CHECKING:
    import optuna


def sweep_status(folder: SweepFolder) -> Json:
    live = folder.live_launch()
    status: Json = {"name": folder.name, "kind": folder.manifest.kind.value, "state": folder.state(live).value}
    status["seconds_left"] = estimated_seconds(folder, live)
    status["seconds_spent"] = folder.time_spent()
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


def log_lines(folder: SweepFolder, wanted: str | None = None) -> Iterator[str]:
    """Yield the output of one trial, or of all that have any. `wanted` is a number, or one such as retrains/2."""
    trials = [*folder.trials(SEARCH), *folder.trials(RETRAINS)] if wanted is None else [_find(folder, wanted)]
    for trial in trials:
        for number, attempt in enumerate(trial.attempts, 1):
            lines = _lines_of(attempt)
            if (first := next(lines, None)) is None:
                continue
            start = Start.read_if_there(attempt / "started.json")
            where = f", on {start.host}" if start else ""
            yield f"== {trial.group}/{trial.number}, {trial.label}: attempt {number}{where} =="
            yield first
            yield from lines


def _find(folder: SweepFolder, wanted: str) -> Trial:
    group, _, number = wanted.strip().lower().rpartition("/")
    known = group in ("", SEARCH, RETRAINS) and number.isdecimal()
    trial = folder.trial(f"{group or SEARCH}/{int(number):04}") if known else None
    if trial is None:
        raise UserError(f"{folder.name} has no trial {wanted}. Give its number, or {RETRAINS}/NUMBER for a retraining.")
    return trial


def _lines_of(attempt: Path) -> Iterator[str]:
    if (attempt / LOG).exists():
        with (attempt / LOG).open(encoding="utf-8", errors="replace") as file:
            yield from (line.rstrip("\n") for line in file)
    if loss := WorkerLoss.read_if_there(attempt / "lost.json"):
        yield from (loss.details or "").splitlines()
        yield f"Stopped: {loss.cause}"
    outcome = Outcome.read_if_there(attempt / "outcome.json")
    if outcome and outcome.state is State.FAILED:
        yield from (outcome.traceback or "").splitlines()
        yield f"Failed: {outcome.cause}"


def trial_values(folder: SweepFolder, trials: list[Trial]) -> list[Settings]:
    """Each trial's values. One that ran before a key was searched had the recipe's."""
    launch, found = folder.last_launch(), []
    keys = dict.fromkeys([*launch.space, *(key for trial in trials for key in trial.params)])
    for trial in trials:
        values = launch.recipe | launch.settings_of(trial.params)
        unconditional = [key for key in keys if key in values and not launch.space.get(key, {}).get("when")]
        chosen = {key: values[key] for key in unconditional} | trial.params
        found.append({key: json.dumps(v) if isinstance(v, list | dict) else v for key, v in chosen.items()})
    return found


def trial_records(folder: SweepFolder) -> list[Json]:
    """One for each of a search's or a grid's trials, with its best epoch's figures on validation."""
    trials, live, standings = folder.trials(), folder.live_launch(), folder.stored_standings()
    winners = [row.trial for row in (standings.rows if standings else []) if row.role is not RowRole.RECIPE]
    return [
        {
            "number": trial.number,
            "label": trial.label,
            "state": trial.state(live).value,
            "seed": trial.seed,
            "repeats": trial.record.repeats,
            "winner": trial.number in winners,
            "on_front": standings is not None and trial.number in standings.front,
            "epochs": len(trial.history),
            "best_epoch": trial.best.epoch if trial.best else None,
            "seconds": trial.seconds,
            "code": code.label if (code := folder.code_of(trial)) else None,
            "cause": trial.cause,
            **values,
            "objective": None,
            **trial.measures,
        }
        for trial, values in zip(trials, trial_values(folder, trials))
    ]


def optuna_study(folder: SweepFolder, pruned_as_complete: bool = False) -> "optuna.Study":
    """A copy in memory, with the settings' real values. Optuna's charts draw complete trials only."""
    import optuna
    from optuna.trial import TrialState

    states = {State.COMPLETE: TrialState.COMPLETE, State.FAILED: TrialState.FAIL}
    states[State.PRUNED] = TrialState.COMPLETE if pruned_as_complete else TrialState.PRUNED
    trials, space = folder.trials(), folder.last_launch().space
    params = trial_values(folder, trials)
    keys = dict.fromkeys(key for values in params for key in values)
    shapes = {key: _distribution(space.get(key, {}), [each[key] for each in params if key in each]) for key in keys}
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(study_name=folder.name, direction="maximize")
    for trial, values in zip(trials, params):
        facts = {"number": trial.number, "label": trial.label, "seed": trial.seed, "repeats": trial.record.repeats}
        frozen = optuna.trial.create_trial(
            state=states[trial.outcome.state] if trial.outcome else TrialState.RUNNING,
            value=trial.value if trial.outcome and not trial.failed else None,
            params=values,
            distributions={key: shapes[key] for key in values},
            intermediate_values={epoch.epoch: epoch.objective for epoch in trial.history},
            user_attrs=trial.measures | facts,
        )
        study.add_trial(frozen)
    if (standings := folder.stored_standings()) and standings.rows and standings.rows[0].trial is not None:
        study.set_user_attr("winner", standings.rows[0].trial)
    return study


def _distribution(dimension: Json, values: list[Any]) -> "optuna.distributions.BaseDistribution":
    """The key's range or choices, widened to hold every value that a trial had."""
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    if dimension.get("high") is None or not all(type(value) in (int, float) for value in values):
        listed = [json.dumps(v) if isinstance(v, list | dict) else v for v in dimension.get("choices") or []]
        return CategoricalDistribution(list(dict.fromkeys([*listed, *values])))
    values = [*values, *(dimension[end] for end in ("low", "high") if dimension[end] is not None)]
    log = dimension["log"] and min(values) > 0
    if all(isinstance(value, int) for value in values):
        return IntDistribution(min(values), max(values), log=log)
    return FloatDistribution(min(values), max(values), log=log)

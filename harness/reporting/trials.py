"""A sweep's trials to take away: as flat records, or as an Optuna study."""

import json
from typing import TYPE_CHECKING, Any

from ..records.folder import SweepFolder
from ..records.training import State
from ..records.trials import Trial
from ..settings import Settings
from .rows import Json

if TYPE_CHECKING:
    import optuna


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
    winner = standings.rows[0].trial if standings and standings.rows else None
    return [
        {
            "number": trial.number,
            "label": trial.label,
            "state": trial.state(live).value,
            "seed": trial.seed,
            "repeats": trial.record.repeats,
            "winner": trial.number == winner,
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

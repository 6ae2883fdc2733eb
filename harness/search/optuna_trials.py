"""Reading the trials of an Optuna study, whether it is a sweep's or a user's own."""

import math

import optuna
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from .observed import Observed, TrialStage

# A sweep knows more of a trial than Optuna has fields for: its seconds, its measures, and settings outside today's
# ranges. It keeps that in this user attribute, which is None for a draw that was never trained.
RECORD = "momentbench"
STATES: dict[TrialStage, TrialState] = {
    "open": TrialState.RUNNING,
    "complete": TrialState.COMPLETE,
    "pruned": TrialState.PRUNED,
    "failed": TrialState.FAIL,
}


def begun_trials(study: optuna.Study, without: FrozenTrial | None = None) -> list[FrozenTrial]:
    trials = study.get_trials(deepcopy=False, states=tuple(STATES.values()))
    return [trial for trial in trials if without is None or trial.number != without.number]


def observed_trials(study: optuna.Study, without: FrozenTrial | None = None) -> list[Observed]:
    """Return the trials in the order of their numbers. Of a trial that was trained again, the last attempt counts."""
    direction = study.directions[0]
    trained = [trial for trial in begun_trials(study, without) if trial.user_attrs.get(RECORD, True)]
    trials = [observed(trial, direction) for trial in trained]
    latest = {trial.number: trial for trial in trials if not trial.earlier}
    return [trial for trial in trials if trial.earlier] + [latest[number] for number in sorted(latest)]


def observed(trial: FrozenTrial, direction: StudyDirection) -> Observed:
    """In a user's own study, each report counts as an epoch and each constraint as a measure."""
    if record := trial.user_attrs.get(RECORD):
        return record
    sign = 1 if direction == StudyDirection.MAXIMIZE else -1
    curve = [sign * value for _, value in sorted(trial.intermediate_values.items())]
    if trial.state == TrialState.COMPLETE and trial.value is not None:
        # The trial is worth what the objective returned, which need not be its best report.
        final = sign * trial.value
        curve = [*(min(value, final) for value in curve[:-1]), final]
    state = next(name for name, known in STATES.items() if known == trial.state)
    if state == "complete" and not math.isfinite(curve[-1]):
        state = "failed"
    enqueued = "fixed_params" in trial.system_attrs
    return Observed(trial.number, trial.params, curve, state, measures=trial.constraints, protected=enqueued)

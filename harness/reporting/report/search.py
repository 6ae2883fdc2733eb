"""Charts of a search's settings: their importance, a slice for each, and the front."""

import warnings
from typing import Any

import optuna

from ...records.folder import SweepFolder
from ...records.trials import Trial
from ...settings import value_text
from ..charts.model import BLUE, GREY, Axis, Chart, Mark, Panel, Series
from ..rows import Json
from ..trials import optuna_study, trial_values
from .kinds import TrialKinds
from .section import Section

SLICES_PER_ROW = 4


def front(trials: list[Trial], kinds: TrialKinds, on_front: list[int], measure: str, objective: Axis) -> Section:
    measured = [trial for trial in trials if trial.complete and measure in trial.measures]
    best = sorted((trial.measures[measure], trial.value) for trial in measured if trial.number in on_front)
    line = Series("front", Mark.LINE, [x for x, _ in best], [y for _, y in best], GREY, thin=True)
    points = kinds.points(measured, {trial.number: trial.measures[measure] for trial in measured})
    caption = "The complete trials, on validation. No other trial beats one of the front on both."
    return Section("The front", caption, [Chart("front", [Panel(Axis(measure), objective, [line, *points])])])


def parameters(folder: SweepFolder, trials: list[Trial], kinds: TrialKinds, objective: Axis) -> list[Section]:
    ended = [trial for trial in trials if trial.outcome and not trial.failed]
    values = dict(zip((trial.number for trial in ended), trial_values(folder, ended)))
    panels = []
    for key, dimension in folder.last_launch().space.items():
        if across := {number: own[key] for number, own in values.items() if key in own}:
            panels.append(_slice(key, dimension, ended, across, kinds, objective))
    if len({trial.value for trial in ended}) < 2 or not panels:
        return [Section("Parameters", "Importance and slices need two ended trials with different results.")]
    basis = f"From {len(ended)} trials on validation. A pruned one counts with the best that it had reached."
    slices = Chart("slices", panels, min(len(panels), SLICES_PER_ROW), shares_y=True)
    return [*_importance(folder, basis), Section("Slices", basis, [slices])]


def _slice(
    key: str, dimension: Json, trials: list[Trial], across: dict[int, Any], kinds: TrialKinds, objective: Axis
) -> Panel:
    if dimension["choices"]:
        axis = Axis(key, categories=_choices(dimension["choices"], list(across.values())))
    else:
        axis = Axis(key, log=dimension["log"], whole=isinstance(dimension["high"], int))
    return Panel(axis, objective, kinds.points(trials, across), height=240)


def _choices(listed: list[Any], tried: list[Any]) -> list[str]:
    """The recipe's value, or one from before the list was changed, need not be listed."""
    values = [*listed, *tried]
    if all(isinstance(value, int | float) for value in values):
        values.sort()
    return list(dict.fromkeys(map(value_text, values)))


def _importance(folder: SweepFolder, basis: str) -> list[Section]:
    with warnings.catch_warnings(action="ignore"):  # That trials are few. The caption gives their number.
        shares = optuna.importance.get_param_importances(optuna_study(folder, pruned_as_complete=True))
    if not shares:
        return []
    ends = [(0.0, float(share)) for share in shares.values()]
    bars = Series("importance", Mark.SPANS, [share for _, share in ends], list(shares), BLUE, ends)
    across = Axis("share of the importance\non validation")
    panel = Panel(across, Axis(categories=list(shares)), [bars], height=30 + 28 * len(shares))
    return [
        Section("Parameter importance", f"Optuna's estimate. {basis}", [Chart("importance", [panel], legend=False)])
    ]

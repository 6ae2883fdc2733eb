"""Charts of trials: the search's progress, learning curves, losses, the settings' effects and the front."""

import itertools
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import optuna

from ...records.folder import SweepFolder
from ...records.rows import Row
from ...records.trials import LOSS_TERM, State, Trial, measure_title
from ...settings import short_settings, value_text
from ...splits import TRAIN
from ..charts.chart import BLUE, GREEN, GREY, ORANGE, PALE_BLUE, RED, Axis, Chart, Mark, Panel, Series, Symbol, palette
from ..rows import Json
from ..trials import optuna_study, trial_values
from .accuracy import Section, row_name

WINNER, RECIPE, BOTH, UNFINISHED = "winner", "recipe", "winner = recipe", "unfinished"

MOST_CURVES = 200
EPOCH_AXIS = Axis("epoch", whole=True)

SLICES_PER_ROW = 4


class Look(NamedTuple):
    colour: str
    symbol: Symbol
    stands_out: bool = False


LOOKS = {  # In the order of drawing.
    State.PRUNED.value: Look(GREY, Symbol.CROSS),
    State.FAILED.value: Look(RED, Symbol.CROSS),
    UNFINISHED: Look(GREEN, Symbol.DOT),
    State.COMPLETE.value: Look(PALE_BLUE, Symbol.DOT),
    RECIPE: Look(ORANGE, Symbol.DIAMOND, stands_out=True),
    WINNER: Look(BLUE, Symbol.STAR, stands_out=True),
    BOTH: Look(BLUE, Symbol.STAR, stands_out=True),
}


@dataclass(frozen=True)
class TrialKinds:
    winner: int | None  # None while the search has not ended.

    def of(self, trial: Trial) -> str:
        if trial.number == self.winner:
            return BOTH if trial.number == 0 else WINNER
        if trial.number == 0:
            return RECIPE
        return trial.outcome.state.value if trial.outcome else UNFINISHED

    def grouped(self, trials: list[Trial]) -> dict[str, list[Trial]]:
        groups = {kind: [trial for trial in trials if self.of(trial) == kind] for kind in LOOKS}
        return {kind: own for kind, own in groups.items() if own}

    def points(self, trials: list[Trial], across: dict[int, object]) -> list[Series]:
        """The trials' objectives, against these values by their numbers."""
        series = []
        for kind, own in self.grouped([trial for trial in trials if trial.number in across]).items():
            x, y, look = [across[trial.number] for trial in own], [trial.value for trial in own], LOOKS[kind]
            notes = [trial_note(trial) for trial in own]
            series.append(Series(kind, Mark.POINTS, x, y, look.colour, notes=notes, symbol=look.symbol))
        return series


def trial_note(trial: Trial) -> str:
    return f"{trial.label}: {short_settings(trial.params)}".removesuffix(": ")


def best_so_far(trials: list[Trial], kinds: TrialKinds, objective: Axis) -> Section:
    epochs = sorted((epoch for trial in trials for epoch in trial.history), key=lambda epoch: epoch.time)
    minutes = list(itertools.accumulate(epoch.seconds / 60 for epoch in epochs))
    best = list(itertools.accumulate((epoch.objective for epoch in epochs), max))
    steps = [n for n in range(len(best)) if n in (0, len(best) - 1) or best[n] > best[n - 1]]
    series = [Series("best so far", Mark.STEPS, [minutes[n] for n in steps], [best[n] for n in steps], GREY)]
    if trials[0].complete:
        ends = [minutes[0], minutes[-1]]
        series.append(Series(RECIPE, Mark.LINE, ends, [trials[0].value] * 2, ORANGE, dotted=True))
    caption = "The best validation objective of any epoch, against the time that all trials had used."
    for trial in trials:
        if trial.number == kinds.winner and trial.best:
            look, reached = LOOKS[WINNER], minutes[epochs.index(trial.best)]
            series.append(Series(WINNER, Mark.POINTS, [reached], [trial.value], look.colour, symbol=look.symbol))
            if trial.value < best[-1]:
                caption += " The winner need not have the best single score, which may be luck or break a constraint."
    return Section("Best so far", caption, [Chart("best-so-far", [Panel(Axis("device minutes"), objective, series)])])


def search_curves(trials: list[Trial], kinds: TrialKinds, objective: Axis) -> Section:
    series = []
    for kind, own in kinds.grouped(_most_telling(trials, kinds.winner)).items():
        series += [_curve(trial, kind, LOOKS[kind].colour, thin=not LOOKS[kind].stands_out) for trial in own]
    return _curves_section(series, objective, _count_note(trials))


def cell_curves(trials: list[Trial], rows: list[Row], colours: dict[str, str], objective: Axis) -> Section:
    """Cells that differ only in decoding share their trials, and so a line under all their names."""
    series, shared = [], []
    for trial in _most_telling(trials, None):
        names = [row_name(row) for row in rows if trial.id in row.runs] or [cell_of(trial)]
        series.append(_curve(trial, " = ".join(names), colours[names[0]], thin=True))
        if len(names) > 1 and ", ".join(names) not in shared:
            shared.append(", ".join(names))
    notes = [f"These cells share one training, since only their decoding differs: {names}." for names in shared]
    if decoded := [row_name(row) for row in rows if row.decoding]:
        notes.append(f"Training is scored with the recipe's decoding, so the table differs for {', '.join(decoded)}.")
    return _curves_section(series, objective, " ".join([_count_note(trials), *notes]))


def cell_of(trial: Trial) -> str:
    return trial.label.rpartition(" seed ")[0]


def _most_telling(trials: list[Trial], winner: int | None) -> list[Trial]:
    """The best, with the winner and the recipe in any case. They keep their order."""
    ranked = sorted(trials, key=lambda trial: (trial.number not in (0, winner), -trial.value))
    return sorted(ranked[:MOST_CURVES], key=lambda trial: trial.number)


def _count_note(trials: list[Trial]) -> str:
    return f"The best {MOST_CURVES} are drawn." if len(trials) > MOST_CURVES else ""


def _curve(trial: Trial, name: str, colour: str, thin: bool) -> Series:
    epochs, values = [epoch.epoch for epoch in trial.history], [epoch.objective for epoch in trial.history]
    return Series(name, Mark.LINE, epochs, values, colour, notes=[trial_note(trial)] * len(epochs), thin=thin)


def _curves_section(series: list[Series], objective: Axis, note: str) -> Section:
    chart = Chart("learning-curves", [Panel(EPOCH_AXIS, objective, series)])
    return Section("Learning curves", f"One line for each trial, on validation. {note}", [chart])


def losses(trial: Trial) -> list[Section]:
    """Only for a model that names its losses."""
    prefix = f"{TRAIN}/{LOSS_TERM}"
    colours = palette(key for epoch in trial.history for key in epoch.figures if key.startswith(prefix))
    if not colours:
        return []

    def curve(key: str, name: str, colour: str) -> Series:
        own = [epoch for epoch in trial.history if key in epoch.figures]
        epochs, values = [epoch.epoch for epoch in own], [epoch.figures[key] for epoch in own]
        return Series(name, Mark.LINE, epochs, values, colour, dotted=key not in colours)

    series = [curve(f"{TRAIN}/loss", "their sum", GREY)]
    series += [curve(key, key.removeprefix(prefix), colour) for key, colour in colours.items()]
    caption = f"The terms of the loss on the training split, as means over each epoch's steps, in {trial.label}."
    return [Section("Losses", caption, [Chart("losses", [Panel(EPOCH_AXIS, Axis("loss, training split"), series)])])]


def front(trials: list[Trial], kinds: TrialKinds, on_front: list[int], measure: str, objective: Axis) -> Section:
    measured = [trial for trial in trials if trial.complete and measure in trial.measures]
    best = sorted((trial.measures[measure], trial.value) for trial in measured if trial.number in on_front)
    line = Series("front", Mark.LINE, [x for x, _ in best], [y for _, y in best], GREY, thin=True)
    points = kinds.points(measured, {trial.number: trial.measures[measure] for trial in measured})
    caption = "The complete trials, on validation. No other trial beats one of the front on both."
    return Section(
        "The front", caption, [Chart("front", [Panel(Axis(measure_title(measure)), objective, [line, *points])])]
    )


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

"""Charts of training: the search's progress, learning curves and losses."""

import itertools

from ...records.rows import Row
from ...records.training import LOSS_TERM
from ...records.trials import Trial
from ...splits import TRAIN
from ..charts.model import GREY, ORANGE, Axis, Chart, Mark, Panel, Series, palette
from .accuracy import row_name
from .kinds import LOOKS, RECIPE, WINNER, TrialKinds, trial_note
from .section import Section

MOST_CURVES = 200
EPOCHS = Axis("epoch", whole=True)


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
    chart = Chart("learning-curves", [Panel(EPOCHS, objective, series)])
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
    return [Section("Losses", caption, [Chart("losses", [Panel(EPOCHS, Axis("loss, training split"), series)])])]

"""Charts of trials: the search's progress, learning curves, losses, the settings' effects and the front."""

import itertools
import warnings
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import altair as alt
import numpy as np
import optuna

from ...errors import first_few
from ...records.folder import SweepFolder
from ...records.rows import Row
from ...records.trials import LOSS_TERM, State, Trial, measure_title
from ...settings import short_settings, value_text
from ...splits import TRAIN
from ..charts import BLUE, GREEN, GREY, ORANGE, PALE_BLUE, RED, Chart, by_series, label_of, palette, plot, rows_axis
from ..rows import Json
from ..trials import optuna_study, trial_values
from .accuracy import Section, row_name

WINNER, RECIPE, BOTH, UNFINISHED, OVER_A_LIMIT = "winner", "recipe", "winner = recipe", "unfinished", "breaks a limit"
MOST_CURVES = 200
SLICES_PER_ROW = 4
FEWEST_TRIALS, TRIALS_PER_KEY = 20, 3  # With fewer, the order of the settings' importance is mostly chance.
RESAMPLES = 20


class Look(NamedTuple):
    colour: str
    shape: str = "circle"
    size: int = 50


LOOKS = {  # In the order of drawing.
    State.PRUNED.value: Look(GREY, "cross"),
    State.FAILED.value: Look(RED, "cross"),
    OVER_A_LIMIT: Look(RED, "triangle-down"),
    UNFINISHED: Look(GREEN),
    State.COMPLETE.value: Look(PALE_BLUE),
    RECIPE: Look(ORANGE, "diamond", 150),
    WINNER: Look(BLUE, "square", 110),
    BOTH: Look(BLUE, "diamond", 150),
}


@dataclass(frozen=True)
class TrialCharts:
    """Draws a search's trials, each in the look of its kind."""

    winner: int | None  # It is None while the search has not ended.
    constraints: dict[str, Json]
    objective: str  # The title of its axis.

    def kind_of(self, trial: Trial) -> str:
        if trial.number == self.winner:
            return BOTH if trial.number == 0 else WINNER
        if trial.complete and trial.broken_limits(self.constraints):
            return OVER_A_LIMIT
        if trial.number == 0:
            return RECIPE
        return trial.outcome.state.value if trial.outcome else UNFINISHED

    def in_drawing_order(self, trials: list[Trial]) -> list[Trial]:
        return sorted(trials, key=lambda trial: list(LOOKS).index(self.kind_of(trial)))

    def scatter(self, across: dict[Trial, Any], x: alt.X, kinds: list[str], panel: str, **size: Any) -> Any:
        """Draw the trials' objectives against these values. The legend has the `kinds`."""
        points = [
            {"panel": panel, "series": self.kind_of(trial), "x": across[trial], "y": trial.value, "note": _note(trial)}
            for trial in self.in_drawing_order(list(across))
        ]
        colours, shapes, sizes = zip(*(LOOKS[kind] for kind in kinds))
        return (
            plot(points, **size)
            .mark_point(filled=True, opacity=1)
            .encode(
                x,
                _objective_axis(self.objective),
                by_series(dict(zip(kinds, colours))),
                alt.Shape("series:N", scale=alt.Scale(domain=kinds, range=shapes)),
                alt.Size("series:O", scale=alt.Scale(type="ordinal", domain=kinds, range=sizes)),
                tooltip=["note:N", "y:Q"],
            )
        )

    def kinds_among(self, trials: list[Trial]) -> list[str]:
        return list(dict.fromkeys(map(self.kind_of, self.in_drawing_order(trials))))


def _note(trial: Trial) -> str:
    return f"{trial.label}: {short_settings(trial.params)}".removesuffix(": ")


def _objective_axis(title: str) -> alt.Y:
    return alt.Y("y:Q", title=title, scale=alt.Scale(zero=False, padding=10))


def _epoch_axis() -> alt.X:
    return alt.X(
        "x:Q", title="epoch", axis=alt.Axis(tickMinStep=1, format="d"), scale=alt.Scale(zero=False, nice=False)
    )


def best_so_far(trials: list[Trial], charts: TrialCharts) -> Section:
    epochs = sorted((epoch for trial in trials for epoch in trial.history), key=lambda epoch: epoch.time)
    minutes = list(itertools.accumulate(epoch.seconds / 60 for epoch in epochs))
    best = list(itertools.accumulate((epoch.objective for epoch in epochs), max))
    steps = [n for n in range(len(best)) if n in (0, len(best) - 1) or best[n] > best[n - 1]]
    lines = [{"series": "best so far", "x": minutes[n], "y": best[n]} for n in steps]
    if trials[0].complete:
        lines += [{"series": RECIPE, "x": end, "y": trials[0].value} for end in (minutes[0], minutes[-1])]
    winner = [
        {"series": WINNER, "x": minutes[epochs.index(trial.best)], "y": trial.value}
        for trial in trials
        if trial.number == charts.winner and trial.best
    ]
    colours = {"best so far": GREY, RECIPE: ORANGE} | ({WINNER: BLUE} if winner else {})
    axes = alt.X("x:Q", title="device minutes"), _objective_axis(charts.objective), by_series(colours)
    drawing = plot(lines).mark_line(interpolate="step-after") + plot(winner).mark_square(size=110, opacity=1)
    caption = "The best validation objective of any epoch, against the time that all trials had used."
    return Section("Best so far", caption, [Chart("best-so-far", drawing.encode(*axes))])


def search_curves(trials: list[Trial], charts: TrialCharts) -> Section:
    shown = charts.in_drawing_order(_most_telling(trials, charts.winner))
    colours = {kind: LOOKS[kind].colour for kind in charts.kinds_among(shown)}
    return _curves({trial: charts.kind_of(trial) for trial in shown}, colours, charts.objective, _count_note(trials))


def cell_curves(trials: list[Trial], rows: list[Row], colours: dict[str, str], objective: str) -> Section:
    """Cells that differ only in decoding share their trials, and so have one line."""
    of_trial = defaultdict(list)
    for row in rows:
        for run in row.runs:
            of_trial[run].append(row_name(row))
    cells = {trial: of_trial[trial.id] or [trial.cell] for trial in _most_telling(trials, None)}
    shared = dict.fromkeys(", ".join(names) for names in cells.values() if names[1:])
    notes = [f"These cells share one training, since only their decoding differs: {names}." for names in shared]
    if decoded := [row_name(row) for row in rows if row.decoding]:
        notes.append(f"Training is scored with the recipe's decoding, so the table differs for {first_few(decoded)}.")
    labels = {trial: label_of(names) for trial, names in cells.items()}
    by_label = {labels[trial]: colours[names[0]] for trial, names in cells.items()}
    return _curves(labels, by_label, objective, " ".join([_count_note(trials), *notes[-4:]]))


def _most_telling(trials: list[Trial], winner: int | None) -> list[Trial]:
    """Return the best trials in their own order, with the winner and the recipe in any case."""
    ranked = sorted(trials, key=lambda trial: (trial.number not in (0, winner), -trial.value))
    return sorted(ranked[:MOST_CURVES], key=lambda trial: trial.number)


def _count_note(trials: list[Trial]) -> str:
    return f"The best {MOST_CURVES} are drawn." if len(trials) > MOST_CURVES else ""


def _curves(series: dict[Trial, str], colours: dict[str, str], objective: str, note: str) -> Section:
    points = [
        {"series": name, "x": epoch.epoch, "y": epoch.objective, "note": _note(trial)}
        for trial, name in series.items()
        for epoch in trial.history
    ]
    stands_out = alt.FieldOneOfPredicate(field="series", oneOf=[WINNER, RECIPE, BOTH])
    drawing = (
        plot(points)
        .mark_line(point=len(points) < 2 * len(series))  # A line needs two epochs.
        .encode(
            _epoch_axis(),
            _objective_axis(objective),
            by_series(colours),
            detail="note:N",
            strokeWidth=alt.condition(stands_out, alt.value(3), alt.value(1.2)),
            tooltip=["note:N", "y:Q"],
        )
    )
    caption = f"One line for each trial, on validation. {note}"
    return Section("Learning curves", caption, [Chart("learning-curves", drawing)])


def losses(trial: Trial) -> list[Section]:
    """There is such a chart only for a model that names the terms of its loss."""
    prefix = f"{TRAIN}/{LOSS_TERM}"
    names = {
        key: key.removeprefix(prefix) for epoch in trial.history for key in epoch.figures if key.startswith(prefix)
    }
    if not names:
        return []
    points = [
        {"series": name, "x": epoch.epoch, "y": epoch.figures[key]}
        for key, name in ({f"{TRAIN}/loss": "their sum"} | names).items()
        for epoch in trial.history
        if key in epoch.figures
    ]
    colour = by_series({"their sum": GREY} | palette(names.values()))
    drawing = plot(points).mark_line().encode(_epoch_axis(), alt.Y("y:Q", title="loss, training split"), colour)
    caption = f"The terms of the loss on the training split, as means over each epoch's steps, in {trial.label}."
    return [Section("Losses", caption, [Chart("losses", drawing)])]


def front(trials: list[Trial], charts: TrialCharts, on_front: list[int], measure: str) -> Section:
    """As in the front's table, a trial that only repeats another is left out."""
    first_seeds = [trial for trial in trials if trial.complete and trial.record.repeats is None]
    across = {trial: trial.measures[measure] for trial in first_seeds if measure in trial.measures}
    x = alt.X("x:Q", title=measure_title(measure), scale=alt.Scale(zero=False, padding=15))
    best = plot([{"series": "front", "x": across[t], "y": t.value} for t in across if t.number in on_front])
    best = best.encode(x="x:Q", y="y:Q")
    marks = best.mark_line(color=GREY, strokeWidth=1) + best.mark_point(color="black", size=380, strokeWidth=1.2)
    drawing = marks + charts.scatter(across, x, charts.kinds_among(list(across)), "front")
    caption = (
        "The complete trials, on validation. Those in a ring are the front: no trial that may win beats them on both."
    )
    return Section("The front", caption, [Chart("front", drawing)])


def parameters(folder: SweepFolder, trials: list[Trial], charts: TrialCharts) -> list[Section]:
    ended = [trial for trial in trials if trial.outcome and not trial.failed]
    if len({trial.value for trial in ended}) < 2:
        return [Section("Parameters", "Importance and slices need two ended trials with different results.")]
    values, space = dict(zip(ended, trial_values(folder, ended))), folder.last_launch().space
    panels, off_axis = [], []
    for key, dimension in space.items():
        across = {trial: own[key] for trial, own in values.items() if key in own}
        if dimension["choices"]:
            names = _choices(dimension["choices"], list(across.values()))
            x = alt.X("x:N", title=key, scale=alt.Scale(domain=names), axis=alt.Axis(labelAngle=0, labelOverlap=False))
            shown: dict[Trial, Any] = {trial: value_text(value) for trial, value in across.items()}
        else:
            shown = {t: v for t, v in across.items() if isinstance(v, int | float) and (v > 0 or not dimension["log"])}
            x = _numeric_axis(key, sorted(set(shown.values())), dimension["log"])
            off_axis += [
                f"{key}={value_text(across[trial])} of {trial.label}" for trial in across if trial not in shown
            ]
        if shown:
            panels.append(charts.scatter(shown, x, charts.kinds_among(ended), key, width=200, height=200))
    basis = f"From {len(ended)} trials on validation. A pruned one counts with the best that it had reached."
    left_out = f" An axis has no place for {first_few(off_axis)}." if off_axis else ""
    slices = Chart("slices", alt.concat(*panels, columns=SLICES_PER_ROW).resolve_scale(y="shared"))
    return [_importance(folder, len(ended), len(space), basis), Section("Slices", basis + left_out, [slices])]


def _numeric_axis(key: str, values: list[float], is_log: bool) -> alt.X:
    """A few whole numbers get a tick each, since Vega would put halves between them."""
    scale = alt.Scale(type="log", nice=False, padding=12) if is_log else alt.Scale(zero=False, nice=False, padding=12)
    are_few = len(values) <= 5 and all(isinstance(value, int) for value in values)
    axis = alt.Axis(format=".6~g", tickCount=4, labelOverlap=True, values=values if are_few else alt.Undefined)
    return alt.X("x:Q", title=key, scale=scale, axis=axis)


def _choices(listed: list[Any], tried: list[Any]) -> list[str]:
    """The recipe's value, or one from before the list was changed, need not be listed."""
    values = [*listed, *tried]
    if all(isinstance(value, int | float) for value in values):
        values.sort()
    return list(dict.fromkeys(map(value_text, values)))


def _importance(folder: SweepFolder, count: int, keys: int, basis: str) -> Section:
    title, needed = "Parameter importance", max(FEWEST_TRIALS, TRIALS_PER_KEY * keys)
    if count < needed:
        return Section(title, f"It takes {needed} ended trials to tell which settings matter, and there are {count}.")
    trials = optuna_study(folder, pruned_as_complete=True).get_trials(states=[optuna.trial.TrialState.COMPLETE])
    shares, random = _shares_of_importance(trials), np.random.default_rng(0)
    resampled = [
        _shares_of_importance([trials[n] for n in random.integers(count, size=count)]) for _ in range(RESAMPLES)
    ]
    points = []
    for key, share in shares.items():
        low, high = np.percentile([each.get(key, 0.0) for each in resampled], [10, 90]).tolist()
        points.append({"series": key, "x": float(share), "low": low, "high": high})
    base = plot(points).encode(rows_axis(shares))
    bars = base.mark_bar(color=PALE_BLUE).encode(alt.X("x:Q", title="share of the importance, on validation"))
    drawing = bars + base.mark_rule(color=BLUE).encode(x="low:Q", x2="high:Q")
    caption = f"Optuna's estimate. A line spans 80% of what resamples of the trials give. {basis}"
    return Section(title, caption, [Chart("importance", drawing)])


def _shares_of_importance(trials: list[optuna.trial.FrozenTrial]) -> dict[str, float]:
    study = optuna.create_study(direction="maximize")
    study.add_trials(trials)
    with warnings.catch_warnings(action="ignore"):
        return optuna.importance.get_param_importances(study)

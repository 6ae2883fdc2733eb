"""Charts of the trials: progress, learning curves, and Optuna's view of the parameters."""

import itertools
import warnings

import optuna
import plotly.graph_objects as go
from optuna.trial import TrialState
from plotly.colors import qualitative

from ...records.folder import SweepFolder
from ...records.training import LOSS_TERM
from ...records.trials import Trial
from ...settings import short_settings
from ...splits import TRAIN
from ..trials import optuna_study
from .charts import BLUE, GREEN, GREY, ORANGE, RED, Section, label, styled

MOST_CURVES = 200
SLICES_PER_ROW = 4


def best_so_far(trials: list[Trial]) -> Section:
    epochs = sorted((epoch for trial in trials for epoch in trial.history), key=lambda epoch: epoch.time)
    minutes = list(itertools.accumulate(epoch.seconds / 60 for epoch in epochs))
    best = list(itertools.accumulate((epoch.objective for epoch in epochs), max))
    steps = [n for n in range(len(best)) if n in (0, len(best) - 1) or best[n] > best[n - 1]]
    figure = go.Figure(
        go.Scatter(x=[minutes[n] for n in steps], y=[best[n] for n in steps], line={"shape": "hv", "color": BLUE})
    )
    if trials[0].complete:
        figure.add_hline(trials[0].value, line={"dash": "dot", "color": ORANGE}, annotation_text="recipe")
    caption = "The best validation objective of any epoch, against the time that all trials had used."
    return Section("Best so far", caption, [styled(figure, "device minutes", "validation objective")])


def learning_curves(trials: list[Trial], search: bool) -> Section:
    shown = sorted(trials, key=lambda trial: -trial.value)[:MOST_CURVES]
    figure, named = go.Figure(), set()
    for trial in reversed(shown):
        if search:
            group = "recipe" if trial.number == 0 else "best" if trial is shown[0] else trial.state(None).value
            group = group.replace("pending", "unfinished")
            colour = {"recipe": ORANGE, "best": BLUE, "complete": "#93c5fd", "pruned": GREY, "failed": RED}.get(
                group, GREEN
            )
        else:
            group = trial.label.rpartition(" seed ")[0]
            cells = list(dict.fromkeys(other.label.rpartition(" seed ")[0] for other in trials))
            colour = qualitative.D3[cells.index(group) % len(qualitative.D3)]
        figure.add_scatter(
            x=[epoch.epoch for epoch in trial.history],
            y=[epoch.objective for epoch in trial.history],
            mode="lines" if len(trial.history) > 1 else "markers",
            line={"color": colour, "width": 3 if group in ("recipe", "best") else 1.3},
            name=label(group),
            legendgroup=group,
            showlegend=group not in named,
            hovertext=label(f"{trial.label}: {short_settings(trial.params)}"),
        )
        named.add(group)
    caption = "One line per trial." + (f" The best {MOST_CURVES} are drawn." if len(trials) > MOST_CURVES else "")
    return Section("Learning curves", caption, [styled(figure, "epoch", "validation objective")])


def losses(trial: Trial) -> list[Section]:
    """Only for a model that names its losses."""
    prefix, figure = f"{TRAIN}/{LOSS_TERM}", go.Figure()
    keys = dict.fromkeys(key for epoch in trial.history for key in epoch.figures if key.startswith(prefix))
    if not keys:
        return []
    epochs = [epoch.epoch for epoch in trial.history]
    total = [epoch.figures[f"{TRAIN}/loss"] for epoch in trial.history]
    figure.add_scatter(x=epochs, y=total, name="their sum", line={"color": GREY, "dash": "dot"})
    for key in keys:
        values = [epoch.figures.get(key) for epoch in trial.history]
        figure.add_scatter(x=epochs, y=values, name=label(key.removeprefix(prefix)))
    caption = f"The terms of the loss on the training split, in the best trial: {trial.label}."
    return [Section("Losses", caption, [styled(figure, "epoch", "mean over the epoch's steps")])]


def front(trials: list[Trial], on_front: list[int], measure: str) -> Section:
    figure, measured = go.Figure(), [trial for trial in trials if trial.complete and measure in trial.measures]
    others = [trial for trial in measured if trial.number not in on_front]
    best = sorted((trial for trial in measured if trial.number in on_front), key=lambda trial: trial.measures[measure])
    for name, group, colour, mode in (
        ("other trials", others, GREY, "markers"),
        ("front", best, BLUE, "lines+markers"),
    ):
        figure.add_scatter(
            x=[trial.measures[measure] for trial in group],
            y=[trial.value for trial in group],
            mode=mode,
            marker={"color": colour, "size": 9},
            name=name,
            hovertext=[label(f"{trial.label}: {short_settings(trial.params)}") for trial in group],
        )
    caption = "The complete trials, on validation. No other trial beats one of the front on both."
    return Section("The front", caption, [styled(figure, label(measure), "validation objective")])


def parameters(folder: SweepFolder) -> list[Section]:
    study = optuna_study(folder, pruned_as_complete=True)
    ended = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
    keys = [key for key in folder.last_launch().space if any(key in trial.params for trial in ended)]
    if len({trial.value for trial in ended}) < 2 or not keys:
        return [Section("Parameters", "Importance and slices need two ended trials with different results.", [])]
    basis = f"From {len(ended)} trials; a pruned one counts with the best that it had reached."
    with warnings.catch_warnings(action="ignore"):  # That trials are few; the caption gives their number.
        importance = optuna.visualization.plot_param_importances(study).update_layout(title=None, showlegend=False)
    slices = [_slices(study, keys[first : first + SLICES_PER_ROW]) for first in range(0, len(keys), SLICES_PER_ROW)]
    return [
        Section(
            "Parameter importance", f"Optuna's estimate. {basis}", [styled(importance, height=120 + 28 * len(keys))]
        ),
        Section("Slices", basis, slices),
    ]


def _slices(study: optuna.Study, keys: list[str]) -> go.Figure:
    figure = optuna.visualization.plot_slice(study, keys, target_name="objective")
    figure.update_traces(marker={"color": BLUE, "showscale": False, "size": 7})
    return styled(figure.update_layout(title=None, width=None), height=280)

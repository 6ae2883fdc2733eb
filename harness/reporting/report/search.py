"""Charts of the trials: progress, learning curves, and Optuna's view of the parameters."""

import itertools
import warnings

import optuna
import plotly.graph_objects as go
from optuna.trial import create_trial
from plotly.colors import qualitative

from ...settings import short_settings
from ...specs.spec import Spec
from ...sweep.study import Study
from ...sweep.trials import Trial
from .charts import BLUE, GREEN, GREY, ORANGE, RED, Section, label, styled

MOST_CURVES = 200
SLICES_PER_ROW = 4


def best_so_far(trials: list[Trial]) -> Section:
    epochs = sorted((epoch for trial in trials for epoch in trial.history), key=lambda epoch: epoch["time"])
    minutes = list(itertools.accumulate(epoch["seconds"] / 60 for epoch in epochs))
    best = list(itertools.accumulate((epoch["val/objective"] for epoch in epochs), max))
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
            group = "recipe" if trial.number == 0 else "best" if trial is shown[0] else trial.state(None)
            group = group.replace("pending", "unfinished")
            colour = {"recipe": ORANGE, "best": BLUE, "complete": "#93c5fd", "pruned": GREY, "failed": RED}.get(
                group, GREEN
            )
        else:
            group = trial.label.rpartition(" seed ")[0]
            cells = list(dict.fromkeys(other.label.rpartition(" seed ")[0] for other in trials))
            colour = qualitative.D3[cells.index(group) % len(qualitative.D3)]
        figure.add_scatter(
            x=[epoch["epoch"] for epoch in trial.history],
            y=[epoch["val/objective"] for epoch in trial.history],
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


def parameters(spec: Spec, trials: list[Trial]) -> list[Section]:
    # Optuna's charts draw complete trials only, which are few when most are pruned.
    study = optuna.create_study(direction="maximize")
    for ran, trial in zip(Study(spec, trials).optuna.trials, trials):
        if trial.outcome and not trial.failed:
            study.add_trial(create_trial(params=ran.params, distributions=ran.distributions, value=trial.value))
    ended = study.trials
    keys = [key for key in spec.search if any(key in trial.params for trial in ended)]
    if len({trial.value for trial in ended}) < 2 or not keys:
        return [Section("Parameters", "Importance and slices need two ended trials with different results.", [])]
    basis = f"From {len(ended)} trials; a pruned one counts with the best that it had reached."
    with warnings.catch_warnings(action="ignore"):  # That trials are few; the caption gives their number.
        importance = optuna.visualization.plot_param_importances(study).update_layout(title=None, showlegend=False)
    slices = [_slices(study, keys[first : first + SLICES_PER_ROW]) for first in range(0, len(keys), SLICES_PER_ROW)]
    shares = [f"{key} is shown as its share of the room above {d.above}." for key, d in spec.search.items() if d.above]
    return [
        Section(
            "Parameter importance", f"Optuna's estimate. {basis}", [styled(importance, height=120 + 28 * len(keys))]
        ),
        Section("Slices", " ".join([basis, *shares]), slices),
    ]


def _slices(study: optuna.Study, keys: list[str]) -> go.Figure:
    figure = optuna.visualization.plot_slice(study, keys, target_name="objective")
    figure.update_traces(marker={"color": BLUE, "showscale": False, "size": 7})
    return styled(figure.update_layout(title=None, width=None), height=280)

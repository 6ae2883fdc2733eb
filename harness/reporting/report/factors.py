"""Charts of a grid's factors: the score against a number, a heat map of two, and each cell's search."""

import itertools
from collections import defaultdict
from typing import Any

import altair as alt

from ...records.results import Result
from ...records.trials import Trial
from ...settings import Settings, value_text
from ..charts import Chart, by_series, palette, plot
from ..effects import GridScores
from .accuracy import Section

MOST_LINES = 6  # If the other factors make more, the line is their mean.
MOST_HEAT_MAPS = 3
FRACTION = "data.fraction"


def numeric_factors(result: Result) -> dict[str, list[float]]:
    factors = result.launch.factors.items()
    return {name: sorted(levels) for name, levels in factors if all(type(level) in (int, float) for level in levels)}


def factor_sections(result: Result, split: str, metrics: list[str]) -> list[Section]:
    if not (numeric := numeric_factors(result)):
        return []
    scores, described = (
        {metric: GridScores(result, split, metric) for metric in metrics},
        result.dataset.described([split]),
    )
    sections = []
    for factor in numeric:
        panels = [against_value(result, factor, grid, f"{metric}, {described}", 300) for metric, grid in scores.items()]
        name = "fractions" if factor == FRACTION else factor
        caption = f"Scores on the {described}, with 95% intervals. Other factors that have no line are averaged."
        sections.append(Section(f"Score against {factor}", caption, [Chart(f"{name}-{split}", alt.hconcat(*panels))]))
    for pair in list(itertools.combinations(numeric, 2))[:MOST_HEAT_MAPS]:
        drawing = heat_map(result, pair, scores[metrics[0]], f"{metrics[0]}, {described}", 48)
        caption = f"{metrics[0]} on the {described}, as a mean over any other factors."
        sections.append(Section(" and ".join(pair), caption, [Chart(f"{'-'.join(pair)}-{split}", drawing)]))
    return sections


def against_value(result: Result, factor: str, scores: GridScores, title: str, width: float) -> Any:
    """Draw the score against a factor's value, with a band for its interval."""
    others, levels = [name for name in result.launch.factors if name != factor], numeric_factors(result)[factor]
    names = {cell: _named({name: own[name] for name in others}) for cell, own in result.launch.cells.items()}
    has_lines = 1 < len(set(names.values())) <= MOST_LINES
    cells: dict[tuple[str, float], list[str]] = defaultdict(list)
    for cell, own in result.launch.cells.items():
        cells[names[cell] if has_lines else "mean", own[factor]].append(cell)
    unit, heading = (100, "training videos (%)") if factor == FRACTION else (1, factor)
    points = [
        {"y_axis": title, "series": series, "x": unit * level, "y": found.mean, "low": found.low, "high": found.high}
        for (series, level), own in cells.items()
        if (found := scores.mean_score(own))
    ]
    is_log = levels[0] > 0 and levels[-1] >= 8 * levels[0]
    scale = alt.Scale(type="log", nice=False, padding=8) if is_log else alt.Scale(zero=False, nice=False, padding=8)
    axis = alt.Axis(values=[unit * level for level in levels], format=".6~g", labelOverlap=True)
    colour = by_series(palette(series for series, _ in cells), legend=has_lines)
    base = plot(points, width=width, height=0.7 * width).encode(
        alt.X("x:Q", title=heading, scale=scale, axis=axis), colour
    )
    means = base.mark_line(point=True).encode(alt.Y("y:Q", title=title, scale=alt.Scale(zero=False)))
    return base.mark_area(opacity=0.12).encode(y="low:Q", y2="high:Q") + means


def _named(levels: Settings) -> str:
    return " ".join(f"{name.partition('.')[2] or name}={value_text(level)}" for name, level in levels.items())


def heat_map(result: Result, pair: tuple[str, ...], scores: GridScores, title: str, step: float) -> Any:
    cells: dict[tuple[float, ...], list[str]] = defaultdict(list)
    for cell, levels in result.launch.cells.items():
        cells[tuple(levels[factor] for factor in pair)].append(cell)
    means = {place: found.mean for place, own in cells.items() if (found := scores.mean_score(own))}
    middle = (min(means.values(), default=0) + max(means.values(), default=0)) / 2
    base = plot([{"x": x, "y": y, "value": mean} for (x, y), mean in means.items()], title)
    base = base.encode(
        alt.X("x:O", title=pair[0], axis=alt.Axis(labelAngle=0)), alt.Y("y:O", title=pair[1], sort="descending")
    ).properties(width=alt.Step(step), height=alt.Step(0.6 * step))
    ink = alt.condition(alt.FieldGTPredicate(field="value", gt=middle), alt.value("white"), alt.value("black"))
    squares = base.mark_rect().encode(alt.Color("value:Q", scale=alt.Scale(scheme="blues"), legend=None))
    return squares + base.mark_text().encode(text=alt.Text("value:Q", format=".1f"), color=ink)


def budget_curves(trials: list[Trial], colours: dict[str, str], objective: str) -> Section:
    """Draw, for each cell of a tuned grid, its best score so far against the epochs that its search has spent."""
    points: list[dict[str, Any]] = []
    for cell in dict.fromkeys(trial.cell for trial in trials):
        epochs = sorted(
            (epoch for trial in trials if trial.cell == cell for epoch in trial.history), key=lambda epoch: epoch.time
        )
        best = list(itertools.accumulate((epoch.objective for epoch in epochs), max))
        steps = [n for n in range(len(best)) if n in (0, len(best) - 1) or best[n] > best[n - 1]]
        points += [{"series": cell, "x": n + 1, "y": best[n]} for n in steps]
    drawing = (
        plot(points)
        .mark_line(interpolate="step-after")
        .encode(
            alt.X("x:Q", title="epochs of the cell's search"),
            alt.Y("y:Q", title=objective, scale=alt.Scale(zero=False)),
            by_series({point["series"]: colours[point["series"]] for point in points}),
        )
    )
    caption = "Each cell's best score on validation so far. A gap that closes as the budget grows was only tuning."
    return Section("Best score against budget", caption, [Chart("budgets", drawing)])

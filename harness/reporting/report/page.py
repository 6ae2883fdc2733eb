"""The report's page."""

import json
from dataclasses import replace
from pathlib import Path

import jinja2
from plotly.offline import get_plotlyjs

from ...records.folder import SweepFolder
from ...records.results import Result, read_result
from ...records.rows import Row, RowRole
from ...records.scores import Scoring
from ...records.sweep import Launch
from ...settings import plain
from ..status import status_table
from ..summary import front_table, grid_metrics, reported_splits, summary_table
from ..tables import Table
from . import accuracy, search
from .charts import Section
from .timelines import timelines

MOST_ROWS = 12  # Drawn in one chart.


def report_html(folder: SweepFolder) -> str:
    result, launch, trials = read_result(folder), folder.last_launch(), folder.trials()
    rows = [row for row in result.rows if row.runs]
    tables = [summary_table(result)] if rows else []
    if rows and rows[0].role is RowRole.WINNER:
        tables.append(_settings_table(result.launch, rows[0]))
    sections = []
    if started := [trial for trial in trials if trial.history]:
        sections += [] if launch.is_grid else [search.best_so_far(trials)]
        sections.append(search.learning_curves(started, not launch.is_grid))
        sections += search.losses(max(started, key=lambda trial: trial.value))
        sections += search.parameters(folder) if launch.space else []
    if result.standings and (front := front_table(result)):
        tables.append(front)
        sections.append(search.front(trials, result.standings.front, front.header[-1]))
    splits = reported_splits(result) if rows else []
    for split in splits:
        own = _row_sections(result, rows, split)
        sections += own if len(splits) == 1 else [replace(each, title=f"{each.title}: {split}") for each in own]
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    return templates.get_template("page.html").render(
        name=folder.name,
        state=folder.state(folder.live_launch()),
        dataset=folder.manifest.dataset.title,
        model=launch.model,
        objective=launch.objective,
        tables=tables,
        sections=[(section, [json.loads(figure.to_json()) for figure in section.figures]) for section in sections],
        trials=status_table(folder),
        launch=launch,
        plotly=get_plotlyjs(),
    )


def _settings_table(launch: Launch, winner: Row) -> Table:
    recipe, keys = launch.recipe, [*launch.space, *launch.spec["decode"]]
    lines = [[key, plain(winner.settings.get(key, recipe[key]), 4), plain(recipe[key], 4)] for key in keys]
    return Table("The winner against the recipe", ["setting", "winner", "recipe"], lines)


def _row_sections(result: Result, rows: list[Row], split: str) -> list[Section]:
    sections = []
    if any(split in row.difference for row in rows):
        sections.append(accuracy.differences(rows, split, grid_metrics(result), result.launch.baseline or "the recipe"))
    predictions = {}
    for row in rows[:MOST_ROWS]:
        scoring, runs = Scoring(split, row.decoding), result.runs(row)
        if len(runs) < row.seeds or not all(trial.has_score(scoring) for trial in runs):
            gone = "Some of the rows' trials have been deleted. Run the sweep's command again to train them anew."
            return [*sections, Section("Predictions", gone, [])]
        predictions[row.cell or row.role.value] = [line for trial in runs for line in trial.predictions(scoring)]
    best = result.runs(rows[0])[0]
    samples = best.score(Scoring(split, rows[0].decoding)).samples
    sections += [accuracy.recall_curve(predictions), accuracy.by_length(predictions)]
    return [*sections, timelines(samples, f"{best.label}, on the {split} split")]

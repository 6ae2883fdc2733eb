"""The report's page."""

import json
from pathlib import Path

import jinja2
from plotly.offline import get_plotlyjs

from ...settings import plain
from ...specs.spec import Spec
from ...sweep.folder import SweepFolder
from ...sweep.trials import Record, Scoring, Trial
from ..leaderboard import dataset_title
from ..status import status_table, sweep_status
from ..summary import grid_metrics, reported_split, summary_table
from ..tables import Table
from . import accuracy, search
from .charts import Section
from .timelines import timelines

MOST_ROWS = 12  # Drawn in one chart.


def report_html(folder: SweepFolder) -> str:
    launch, status = folder.last_launch(), sweep_status(folder)
    spec, trials = Spec.model_validate(launch["spec"]), folder.trials()
    rows = [row for row in folder.rows() if row["role"] != "prior" and row["seeds"]]
    tables = [summary_table(folder)] if rows else []
    if rows and rows[0]["role"] == "winner":
        tables.append(_settings_table(spec, rows[0]))
    sections = []
    if started := [trial for trial in trials if trial.history]:
        sections += [] if spec.is_grid else [search.best_so_far(trials)]
        sections.append(search.learning_curves(started, not spec.is_grid))
        sections += search.parameters(spec, trials) if spec.search else []
    sections += _row_sections(folder, spec, rows) if rows else []
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    return templates.get_template("page.html").render(
        name=folder.name,
        state=status["state"],
        dataset=dataset_title(folder.manifest["dataset"]),
        model=spec.model["name"],
        objective=spec.objective,
        tables=tables,
        sections=[(section, [json.loads(figure.to_json()) for figure in section.figures]) for section in sections],
        trials=status_table(status),
        launch=launch,
        plotly=get_plotlyjs(),
    )


def _settings_table(spec: Spec, winner: Record) -> Table:
    recipe = spec.recipe()
    lines = [
        [key, plain(winner["settings"].get(key, recipe[key]), 4), plain(recipe[key], 4)]
        for key in (*spec.search, *spec.decode)
    ]
    return Table("The winner against the recipe", ["setting", "winner", "recipe"], lines)


def _row_sections(folder: SweepFolder, spec: Spec, rows: list[Record]) -> list[Section]:
    split, predictions = reported_split(rows), {}
    for row in rows[:MOST_ROWS]:
        paths = [Trial(folder.path / run).score_path(Scoring(split, row["decoding"])) for run in row["runs"]]
        lines = [line for path in paths for line in path.with_suffix(".jsonl").read_text().splitlines()]
        predictions[row["suffix"][1:] or row["role"]] = [json.loads(line) for line in lines]
    sections = [accuracy.recall_curve(predictions), accuracy.by_length(predictions)]
    if any(split in row["difference"] for row in rows):
        sections.insert(0, accuracy.differences(rows, split, grid_metrics(folder), spec.baseline or "the recipe"))
    best = Trial(folder.path / rows[0]["runs"][0])
    samples = best.score(Scoring(split, rows[0]["decoding"]))["samples"]
    return [*sections, timelines(samples, f"{best.label}, on the {split} split")]

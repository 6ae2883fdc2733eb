"""The report's page, which charts it has, and those charts as files."""

import base64
import functools
from dataclasses import replace
from pathlib import Path

import jinja2
import vl_convert

from ...files import write_text
from ...records.folder import SweepFolder
from ...records.results import Result, read_result
from ...records.rows import Row, RowRole
from ...records.scores import Prediction, Scoring
from ...records.sweep import Launch
from ...records.trials import Trial
from ...settings import value_text
from ..charts import COLOURS, Chart, palette
from ..summary import front_table, grid_metrics, reported_splits, summary_table
from ..tables import Table, csv_text
from ..times import time_table
from ..trials import status_table
from . import accuracy, training
from .accuracy import OnSplit, Section, row_name, timelines
from .training import TrialCharts

MOST_ROWS = len(COLOURS)  # Drawn in one chart.


def report_html(folder: SweepFolder, interactive: bool = True) -> str:
    """Interactive charts bring 0.9 MB of Vega's script with them. Otherwise they are pictures."""
    result, launch = read_result(folder), folder.last_launch()
    sections = [
        (each, {chart.name: chart.spec if interactive else _picture(chart) for chart in each.charts})
        for each in report_sections(result)
    ]
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    return templates.get_template("page.html").render(
        name=folder.name,
        state=folder.state(folder.live_launch()),
        dataset=folder.manifest.dataset.title,
        model=launch.model,
        objective=launch.objective,
        tables=_tables(result),
        sections=sections,
        trials=status_table(folder),
        times=time_table(folder),
        launch=launch,
        script=_vega_script() if interactive else None,
    )


_vega_script = functools.cache(vl_convert.javascript_bundle)


def _picture(chart: Chart) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(chart.rendered('svg')).decode()}"


def write_charts(folder: SweepFolder, output: Path) -> list[Path]:
    """Write each chart as a PDF, and its data as CSV."""
    written = []
    for section in report_sections(read_result(folder)):
        for chart in section.charts:
            written += [output / f"{chart.name}.pdf", output / f"{chart.name}.csv"]
            chart.write(written[-2])
            write_text(written[-1], csv_text(chart.records()))
    return written


def _tables(result: Result) -> list[Table]:
    if not result.rows:
        return []
    tables = [summary_table(result)]
    if result.rows[0].role is RowRole.WINNER:
        tables.append(_settings_table(result.launch, result.rows[0]))
    if front := front_table(result):
        tables.append(front)
    return tables


def _settings_table(launch: Launch, winner: Row) -> Table:
    recipe, keys = launch.recipe, [*launch.space, *launch.spec["decode"]]
    lines = [[key, value_text(winner.settings.get(key, recipe[key]), 4), value_text(recipe[key], 4)] for key in keys]
    return Table("The winner against the recipe", ["setting", "winner", "recipe"], lines)


def report_sections(result: Result) -> list[Section]:
    trials = result.folder.trials()
    rows = [row for row in result.rows if row.seeds and not row.is_shared]
    # A row has one colour throughout. The winner and the recipe come first, and so get the colours of their trials.
    colours = palette([*map(row_name, rows), *map(training.cell_of, trials)])
    sections = _trial_sections(result, trials, rows, colours)
    splits = reported_splits(result) if rows else []
    for split in splits:
        on = OnSplit(split, result.dataset.described([split]), colours)
        for section in _row_sections(result, rows, on):
            sections.append(section if len(splits) == 1 else replace(section, title=f"{section.title}: {split}"))
    return sections


def _trial_sections(result: Result, trials: list[Trial], rows: list[Row], colours: dict[str, str]) -> list[Section]:
    started, launch = [trial for trial in trials if trial.history], result.folder.last_launch()
    if not started:
        return []
    data = result.dataset
    objective = f"objective, {data.described([data.select_split])}"
    best = max(started, key=lambda trial: trial.value)
    if launch.is_grid:
        return [training.cell_curves(started, rows, colours, objective), *training.losses(best)]
    charts = TrialCharts(rows[0].trial if rows else None, launch.spec.get("constraints", {}), objective)
    winner = next((trial for trial in started if trial.number == charts.winner), best)
    sections = [training.best_so_far(trials, charts), training.search_curves(started, charts), *training.losses(winner)]
    if launch.space:
        sections += training.parameters(result.folder, trials, charts)
    if result.standings and result.standings.front:
        measure = result.launch.spec["second_objective"]["measure"]
        sections.append(training.front(trials, charts, result.standings.front, measure))
    return sections


def _row_sections(result: Result, rows: list[Row], on: OnSplit) -> list[Section]:
    sections = []
    if curve := accuracy.learning_curve(rows, on, grid_metrics(result), result.launch.recipe):
        sections.append(curve)
    if any(on.split in row.difference for row in rows):
        sections.append(accuracy.differences(rows, on, grid_metrics(result), result.launch.baseline or "the recipe"))
    predictions: dict[str, list[Prediction]] = {}
    for row in rows[:MOST_ROWS]:
        scoring, folders = Scoring(on.split, row.decoding), result.score_folders(row)
        if len(folders) < row.seeds or not all(folder.has_score(scoring) for folder in folders):
            gone = "Some of the rows' trials have been deleted. Run the sweep's command again to train them anew."
            return [*sections, Section("Predictions", gone)]
        lines = [line for folder in folders for line in folder.predictions(scoring)]
        predictions[row_name(row)] = [line for line in lines if line.relevant_windows]
    note = f"The first {MOST_ROWS} of {len(rows)} rows are drawn." if len(rows) > MOST_ROWS else ""
    overlaps = {name: accuracy.overlaps_of(lines) for name, lines in predictions.items()}
    sections += [accuracy.recall_curve(overlaps, on, note), accuracy.by_length(predictions, on, note)]
    for best in result.runs(rows[0])[:1]:
        if samples := best.score(Scoring(on.split, rows[0].decoding)).samples:
            sections.append(timelines(samples, best.label, on))
    return sections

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
from ..misses import gains_of_lines, misses_table
from ..summary import MOST_CELLS, grid_metrics, reported_splits, result_tables, shown_rows
from ..tables import MISSING, Table, csv_text
from ..times import time_table
from ..trials import status_table
from . import accuracy, factors, training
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
    first, *others = result_tables(result, most_cells=MOST_CELLS)
    tuned = [row for row in _drawn_rows(result) if row.trial is not None and row.role is not RowRole.RECIPE]
    tables = [first, *([_settings_table(result.launch, tuned)] if tuned else []), *others]
    split = reported_splits(result)[0]
    if predictions := _predictions(result, _drawn_rows(result), split):
        tables.append(misses_table({name: gains_of_lines(lines) for name, lines in predictions.items()}))
    return tables


def _drawn_rows(result: Result) -> list[Row]:
    """A chart has room for only so many rows, so of a large grid it shows the best and the worst."""
    return (
        [row for row in shown_rows(result, result.launch.objective[0], MOST_ROWS) if row.seeds] if result.rows else []
    )


def _predictions(result: Result, rows: list[Row], split: str) -> dict[str, list[Prediction]]:
    """Return each row's answers, of all seeds, to the queries that have a moment. If any are gone, return none."""
    predictions = {}
    for row in rows:
        scoring, folders = Scoring(split, row.decoding), result.score_folders(row)
        if len(folders) < row.seeds or not all(folder.has_score(scoring) for folder in folders):
            return {}
        lines = [line for folder in folders for line in folder.predictions(scoring)]
        predictions[row_name(row)] = [line for line in lines if line.relevant_windows]
    return predictions


def _settings_table(launch: Launch, winners: list[Row]) -> Table:
    recipe, keys = launch.recipe, [*launch.space, *launch.spec["decode"]]
    values = [launch.settings_of(row.settings) for row in winners]
    lines = [[key, *(value_text(own.get(key, MISSING), 4) for own in (*values, recipe))] for key in keys]
    title = "Each cell's winner against the recipe" if launch.is_grid else "The winner against the recipe"
    return Table(title, ["setting", *map(row_name, winners), "recipe"], lines)


def report_sections(result: Result) -> list[Section]:
    trials = result.folder.trials()
    rows = _drawn_rows(result)
    # A row has one colour throughout. The winner and the recipe come first, and so get the colours of their trials.
    colours = palette([*map(row_name, rows), *(trial.cell for trial in trials)])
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
    if launch.spec.get("tune"):
        return [factors.budget_curves(started, colours, objective)]
    if launch.is_grid:
        drawn = {run for row in rows for run in row.runs}
        started = [trial for trial in started if trial.id in drawn] or started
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
    sections = factors.factor_sections(result, on.split, grid_metrics(result))
    if any(on.split in row.difference for row in rows):
        sections.append(accuracy.differences(rows, on, grid_metrics(result), result.launch.baseline or "the recipe"))
    if not (predictions := _predictions(result, rows, on.split)):
        gone = "Some of the rows' trials have been deleted. Run the sweep's command again to train them anew."
        return [*sections, Section("Predictions", gone)]
    count = sum(bool(row.runs) for row in result.rows)
    note = f"Of {count:,} rows, the best and the worst are drawn." if count > len(rows) else ""
    overlaps = {name: accuracy.overlaps_of(lines) for name, lines in predictions.items()}
    sections += [accuracy.recall_curve(overlaps, on, note), accuracy.by_length(predictions, on, note)]
    for best in result.runs(rows[0])[:1]:
        if samples := best.score(Scoring(on.split, rows[0].decoding)).samples:
            sections.append(timelines(samples, best.label, on))
    return sections

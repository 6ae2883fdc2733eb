"""The report's page, and its charts as files."""

import json
from pathlib import Path

import jinja2
from plotly.offline import get_plotlyjs

from ...files import write_text
from ...records.folder import SweepFolder
from ...records.results import Result, read_result
from ...records.rows import Row, RowRole
from ...records.sweep import Launch
from ...settings import value_text
from ..charts.web import plotly_figure
from ..status import status_table
from ..summary import front_table, summary_table
from ..tables import Table, csv_text
from .contents import report_sections


def report_html(folder: SweepFolder) -> str:
    result, launch = read_result(folder), folder.last_launch()
    sections = []
    for section in report_sections(result):
        sections.append((section, {chart.name: json.loads(plotly_figure(chart).to_json()) for chart in section.charts}))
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
        launch=launch,
        plotly=get_plotlyjs(),
    )


def write_charts(folder: SweepFolder, output: Path) -> list[Path]:
    """Each chart as a PDF, and its data as CSV."""
    from ..charts.pdf import write_pdf  # Matplotlib is slow to import, and the page does not need it.

    written = []
    for section in report_sections(read_result(folder)):
        for chart in section.charts:
            written += [output / f"{chart.name}.pdf", output / f"{chart.name}.csv"]
            write_pdf(chart, written[-2])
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

"""Which charts a sweep's report has."""

from dataclasses import replace

from ...records.results import Result
from ...records.rows import Row, RowRole
from ...records.scores import Prediction, Scoring
from ...records.trials import Trial
from ..charts.model import COLOURS, Axis, palette
from ..summary import grid_metrics, reported_splits
from . import accuracy, curves, search
from .accuracy import OnSplit, row_name
from .kinds import TrialKinds
from .section import Section
from .timelines import timelines

MOST_ROWS = len(COLOURS)  # Drawn in one chart.


def report_sections(result: Result) -> list[Section]:
    trials = result.folder.trials()
    rows = [row for row in result.rows if row.runs or row.role is RowRole.IMPORTED]
    # A row has one colour throughout. The winner and the recipe come first, and so get the colours of their trials.
    colours = palette([*map(row_name, rows), *map(curves.cell_of, trials)])
    sections = _trial_sections(result, trials, rows, colours)
    splits = reported_splits(result) if rows else []
    for split in splits:
        on = OnSplit(split, result.manifest.dataset.described([split]), colours)
        for section in _row_sections(result, rows, on):
            sections.append(section if len(splits) == 1 else replace(section, title=f"{section.title}: {split}"))
    return sections


def _trial_sections(result: Result, trials: list[Trial], rows: list[Row], colours: dict[str, str]) -> list[Section]:
    started, launch = [trial for trial in trials if trial.history], result.folder.last_launch()
    if not started:
        return []
    data = result.manifest.dataset
    objective = Axis(f"objective, {data.described([data.select_split])}")
    best = max(started, key=lambda trial: trial.value)
    if launch.is_grid:
        return [curves.cell_curves(started, rows, colours, objective), *curves.losses(best)]
    kinds = TrialKinds(rows[0].trial if rows else None)
    winner = next((trial for trial in started if trial.number == kinds.winner), best)
    sections = [curves.best_so_far(trials, kinds, objective), curves.search_curves(started, kinds, objective)]
    sections += curves.losses(winner)
    if launch.space:
        sections += search.parameters(result.folder, trials, kinds, objective)
    if result.standings and result.standings.front:
        measure = result.launch.spec["second_objective"]["measure"]
        sections.append(search.front(trials, kinds, result.standings.front, measure, objective))
    return sections


def _row_sections(result: Result, rows: list[Row], on: OnSplit) -> list[Section]:
    sections = []
    if any(on.split in row.difference for row in rows):
        sections.append(accuracy.differences(rows, on, grid_metrics(result), result.launch.baseline or "the recipe"))
    predictions: dict[str, list[Prediction]] = {}
    for row in rows[:MOST_ROWS]:
        scoring, folders = Scoring(on.split, row.decoding), result.score_folders(row)
        if len(folders) < row.seeds or not all(folder.has_score(scoring) for folder in folders):
            gone = "Some of the rows' trials have been deleted. Run the sweep's command again to train them anew."
            return [*sections, Section("Predictions", gone)]
        predictions[row_name(row)] = [line for folder in folders for line in folder.predictions(scoring)]
    note = f"The first {MOST_ROWS} of {len(rows)} rows are drawn." if len(rows) > MOST_ROWS else ""
    sections += [accuracy.recall_curve(predictions, on, note), accuracy.by_length(predictions, on, note)]
    if runs := result.runs(rows[0]):
        best = runs[0]
        sections.append(timelines(best.score(Scoring(on.split, rows[0].decoding)).samples, best.label, on))
    return sections

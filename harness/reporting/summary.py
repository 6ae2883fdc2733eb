"""One sweep's result as a table: winner against recipe, or a grid's cells against its baseline."""

import statistics
from dataclasses import replace
from pathlib import Path

from ..records.results import Result
from ..records.rows import FEWEST_SEEDS, Figure, Row, RowRole, seeds_for_a_verdict
from ..records.scores import Scoring
from ..records.sweep import Kind
from ..records.trials import Trial, measure_title
from ..settings import short_settings, value_text
from .boards import Board, shared_title
from .leaderboard import INTERVALS, board_table, row_notes
from .rescoring import with_recalls
from .rows import published_ablation, rows_of
from .tables import MISSING, Table, figure
from .traits import varying_columns


def reported_splits(result: Result) -> list[str]:
    """The report splits on which every row was scored, or else validation."""
    data, rows = result.dataset, [row for row in result.rows if row.seeds]
    return [split for split in data.report_splits if all(split in row.figures for row in rows)] or [data.select_split]


def withheld_predictions(result: Result) -> list[Path]:
    """For the splits that have no labels: the winner's or each cell's, by the seed that did best on validation."""
    paths = []
    for row in result.rows:
        if row.role is not RowRole.RECIPE and (runs := result.runs(row)):
            scorings = [Scoring(split, row.decoding) for split in result.dataset.withheld_splits]
            paths += [runs[0].predictions_path(scoring) for scoring in scorings if runs[0].has_score(scoring)]
    return paths


def verdict(result: Result, row: Row, split: str, metric: str) -> str:
    """Return what the row's paired difference from the baseline says."""
    difference = row.difference.get(split, {}).get(metric)
    if difference is None:
        return MISSING
    return verdict_on(difference, seeds_for_a_verdict([row, *filter(None, [result.baseline])]))


def verdict_on(difference: Figure, seeds: int) -> str:
    if seeds < FEWEST_SEEDS:
        return "too few seeds to tell"
    if difference.low is None or difference.high is None:
        return "too few videos to tell"
    if difference.low > 0:
        return "better"
    return "worse" if difference.high < 0 else "includes zero"


def summary_table(result: Result, metrics: list[str] | None = None) -> Table:
    table = _grid_table(result, metrics) if result.manifest.kind is Kind.GRID else _rows_table(result, metrics)
    return replace(table, notes=table.notes + (result.standings.notes if result.standings else []))


def _rows_table(result: Result, metrics: list[str] | None) -> Table:
    board = Board.of(result.dataset, reported_splits(result))
    board.rows = [with_recalls(listed, metrics or []) for listed in rows_of(result) if listed.row.seeds]
    board.metrics = metrics or board.usual_metrics
    table = board_table(board)
    if result.rows[0].role is RowRole.WINNER:
        return replace(table, notes=_search_notes(result, result.rows[0], board.splits) + table.notes)
    return table


def _search_notes(result: Result, winner: Row, splits: list[str]) -> list[str]:
    notes, launch = [], result.launch
    if not winner.settings:
        notes.append("The search found nothing better than the recipe.")
    elif winner.settings == winner.decoding:
        notes.append("The search found no better way to train than the recipe. The winner differs only in decoding.")
    for split in (split for split in splits if winner.settings and split in winner.difference):
        gains = (
            f"{metric} {figure(winner.difference[split][metric], signed=True)} "
            f"({verdict(result, winner, split, metric)})"
            for metric in launch.objective
        )
        where = f" on {split}" if len(splits) > 1 else ""
        notes.append(f"The winner less the recipe{where}, paired: {'; '.join(gains)}.")
    notes += _higher_score_note(result, winner)
    if constraints := launch.spec.get("constraints"):
        notes.append(_constraints_note(result.runs(winner), constraints))
    if result.standings and result.standings.edges:
        notes.append(_edge_note(result, winner, result.standings.edges))
    return notes


def _higher_score_note(result: Result, winner: Row) -> list[str]:
    """Say why the trial with the highest score on validation did not win, if it did not."""
    ended = result.standings.time if result.standings else 0
    trials = [trial for trial in result.folder.trials() if trial.outcome and trial.outcome.time <= ended]
    rivals = [trial for trial in trials if trial.complete and trial.record.repeats is None]
    chosen = next((trial for trial in rivals if trial.number == winner.trial), None)
    if chosen is None or round((highest := max(rivals, key=lambda trial: trial.value)).value - chosen.value, 2) <= 0:
        return []
    if broken := highest.broken_limits(result.launch.spec.get("constraints", {})):
        cause = f"it breaks the limit on {' and '.join(broken)}"
    elif chosen.number == 0:
        cause = "so small a lead over the recipe may be luck"
    else:
        cause = "the trials with settings like its own, or its other seeds, suggest that it was lucky"
    scores = f"{highest.value:.2f} on validation, and the winner, trial {chosen.number}, only {chosen.value:.2f}"
    return [f"Trial {highest.number} scored {scores}. But {cause}."]


def _constraints_note(runs: list[Trial], constraints: dict[str, dict[str, float | None]]) -> str:
    """The row is of the winner's retrainings, which need not measure what its trial did."""
    broken = []
    for name, ends in constraints.items():
        values = [trial.measures[name] for trial in runs if name in trial.measures]
        low, high = ends["low"], ends["high"]
        mean = statistics.mean(values) if values else None
        if mean is not None and low is not None and mean < low:
            broken.append(f"{measure_title(name)} is {_measured(mean)}, where at least {low:,.12g} was asked for")
        if mean is not None and high is not None and mean > high:
            broken.append(f"{measure_title(name)} is {_measured(mean)}, where at most {high:,.12g} was asked for")
    if broken:
        return f"As it was retrained for this row, the winner breaks a constraint: {'; '.join(broken)}."
    return f"The winner is the best of the trials that keep to the constraints on {', '.join(constraints)}."


def _edge_note(result: Result, winner: Row, keys: list[str]) -> str:
    values, places = result.launch.recipe | winner.settings, []
    for key in keys:
        dimension = result.launch.space[key]
        low = dimension["above"] or value_text(dimension["low"])
        places.append(f"{key} is {value_text(values[key], 3)}, of {low} to {value_text(dimension['high'])}")
    return (
        f"The winner lies on an edge of its range: {'; '.join(places)}. "
        "To look further, widen the range and run again with a larger budget. The trials so far are kept."
    )


def front_table(result: Result) -> Table | None:
    """With a second objective: the trials that no other beats on both."""
    if not result.standings or not result.standings.front:
        return None
    measure, trials = result.launch.spec["second_objective"]["measure"], result.folder.trials()
    lines = [
        [trial.label, short_settings(trial.params), f"{trial.value:.2f}", _measured(trial.measures.get(measure))]
        for trial in (trial for number in result.standings.front for trial in trials if trial.number == number)
    ]
    note = "Single trials on validation. `winner NAME --trial N` gives any of them as a spec."
    title = measure_title(measure)
    return Table(f"The front: objective against {title}", ["trial", "settings", "objective", title], lines, [note], 2)


def _measured(value: float | None) -> str:
    if value is None:
        return MISSING
    return f"{value:,}" if isinstance(value, int) else f"{value:.2f}"


def grid_metrics(result: Result) -> list[str]:
    """The objective's, and the paper's first if the grid stands beside one."""
    objective, (_, published) = result.launch.objective, published_ablation(result)
    theirs = [metric for figures in published.values() for metric in figures]
    return objective if set(theirs) & set(objective) else objective + theirs[:1]


def _grid_table(result: Result, metrics: list[str] | None) -> Table:
    data, baseline = result.dataset, result.launch.baseline
    listed = [with_recalls(listed, metrics or []) for listed in rows_of(result) if not listed.row.is_shared]
    cells, columns = [each.row for each in listed], varying_columns(listed)
    splits, (source, published) = reported_splits(result), published_ablation(result)
    metrics = metrics or grid_metrics(result)
    beside = [metric for metric in metrics if any(metric in figures for figures in published.values())]
    header = ["cell", *columns]
    shown = [(split, metric) for split in splits for metric in metrics]
    for split, metric in shown:
        header += [f"{split} {metric}" if len(splits) > 1 else metric, "Δ", "verdict"]
        if metric in beside:
            header.append("published")
    lines = []
    for index, row in enumerate(cells):
        line = [row.cell, *(column[index] for column in columns.values())]
        for split, metric in shown:
            difference = figure(row.difference.get(split, {}).get(metric), signed=True)
            said = "baseline" if row.cell == baseline else verdict(result, row, split, metric)
            line += [figure(row.figures.get(split, {}).get(metric)), difference, said if row.seeds else "failed"]
            if metric in beside:
                line.append(figure(published.get(row.cell, {}).get(metric)))
        lines.append([*line, str(row.seeds), f"{row.parameters:,}" if row.seeds else MISSING])
    notes = [f"{INTERVALS} Δ is the paired difference from {baseline}."]
    if seeds_for_a_verdict(cells) < FEWEST_SEEDS:
        notes.append(
            f"Fewer than {FEWEST_SEEDS} seeds are too few to tell cells apart. With one, intervals cover only videos."
        )
    if failed := [f"{row.cell} ({row.cost.failed})" for row in cells if row.cost.failed]:
        notes.append(f"Failed seeds, left out: {', '.join(failed)}.")
    if beside:
        notes.append(f"Published: {source}, on the test split.")
    title = f"{result.name} on {shared_title(listed)}, {data.described(splits)}"
    attached = frozenset(place for place, name in enumerate(header) if name in ("Δ", "verdict", "published"))
    notes += row_notes(listed, failed_seeds=False)
    return Table(title, [*header, "seeds", "parameters"], lines, notes, 1 + len(columns), attached=attached)

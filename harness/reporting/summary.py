"""One sweep's result as a table: winner against recipe, or a grid's cells against its baseline."""

import statistics
from collections import Counter
from dataclasses import replace
from pathlib import Path

from ..errors import first_few
from ..records.results import Result
from ..records.rows import FEWEST_SEEDS, Row, RowRole, seeds_for_a_verdict
from ..records.scores import Scoring
from ..records.sweep import Kind
from ..records.trials import Trial, measure_title
from ..settings import short_settings, value_text
from .boards import Board, shared_title
from .effects import effects_table
from .leaderboard import INTERVALS, board_table, row_notes
from .rescoring import with_recalls
from .rows import published_ablation, rows_of
from .tables import MISSING, Table, figure
from .traits import varying_columns
from .verdicts import (
    BETTER,
    SEED_HEADINGS,
    SEED_NOTE,
    WORSE,
    Difference,
    difference_from_baseline,
    seed_cells,
    verdict_notes,
    verdicts,
)

MOST_CELLS, WORST_CELLS = 14, 3  # That fit on a page beside the other tables.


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


def result_tables(result: Result, metrics: list[str] | None = None, most_cells: int | None = None) -> list[Table]:
    """Return all that sums a sweep up. A grid that has more than `most_cells` shows only its best and worst."""
    tables = [summary_table(result, metrics, most_cells), seeds_table(result, metrics, most_cells), front_table(result)]
    if len(result.launch.factors) > 1:
        tables.append(effects_table(result, reported_splits(result)[0], metrics or grid_metrics(result)))
    return [table for table in tables if table]


def seeds_table(result: Result, metrics: list[str] | None = None, most_cells: int | None = None) -> Table | None:
    """Show each seed's score in the first metric, since a mean hides a seed that has collapsed."""
    split, metric = reported_splits(result)[0], (metrics or result.launch.objective)[0]
    rows = [row for row in shown_rows(result, metric, most_cells) if row.seeds > 1]
    scores = {row.cell or result.name: list(result.scores(row, split).values()) for row in rows}
    if not (
        lines := [[name, *seed_cells(own, metric)] for name, own in scores.items() if own and metric in own[0].sums]
    ):
        return None
    return Table(f"{metric} by seed", ["", *SEED_HEADINGS], lines, [SEED_NOTE], text_columns=2)


def shown_rows(result: Result, metric: str, most: int | None) -> list[Row]:
    """Return a sweep's own rows. If they are too many, return the baseline, the best and the few worst."""
    rows, split = [row for row in result.rows if not row.is_shared], reported_splits(result)[0]
    if most is None or len(rows) <= most:
        return rows
    scored = [row for row in rows if metric in row.figures.get(split, {}) and row is not result.baseline]
    scored.sort(key=lambda row: -row.figures[split][metric].mean)
    kept = scored if len(scored) < most else [*scored[: most - 1 - WORST_CELLS], *scored[-WORST_CELLS:]]
    return [*filter(None, [result.baseline]), *kept]


def summary_table(result: Result, metrics: list[str] | None = None, most_cells: int | None = None) -> Table:
    table = (
        grid_table(result, metrics, most_cells) if result.manifest.kind is Kind.GRID else _rows_table(result, metrics)
    )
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
    differences = {
        (split, metric): difference
        for split in (splits if winner.settings else [])
        for metric in launch.objective
        if (difference := difference_from_baseline(result, winner, split, metric))
    }
    said = verdicts(differences)
    for split in dict.fromkeys(split for split, _ in differences):
        gains = (
            f"{metric} {figure(difference.figure, signed=True)} ({said[split, metric]})"
            for (own_split, metric), difference in differences.items()
            if own_split == split
        )
        where = f" on {split}" if len(splits) > 1 else ""
        notes.append(f"The winner less the recipe{where}, paired: {'; '.join(gains)}.")
    notes += verdict_notes(differences, said)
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


def cell_differences(result: Result, splits: list[str], metrics: list[str]) -> dict[tuple[str, str, str], Difference]:
    """Return the differences from the baseline, by cell, split and metric."""
    return {
        (row.cell, split, metric): difference
        for row in result.rows
        for split in splits
        for metric in metrics
        if (difference := difference_from_baseline(result, row, split, metric))
    }


def grid_table(result: Result, metrics: list[str] | None, most_cells: int | None) -> Table:
    data, baseline = result.dataset, result.launch.baseline
    splits, (source, published) = reported_splits(result), published_ablation(result)
    by_cell = {each.row.cell: each for each in rows_of(result) if not each.row.is_shared}
    chosen = shown_rows(result, (metrics or grid_metrics(result))[0], most_cells)
    listed = [with_recalls(by_cell[row.cell], metrics or []) for row in chosen]
    cells, columns, metrics = [each.row for each in listed], varying_columns(listed), metrics or grid_metrics(result)
    differences = cell_differences(result, splits, metrics)
    judged = verdicts(differences)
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
            said = "baseline" if row.cell == baseline else judged.get((row.cell, split, metric), MISSING)
            line += [figure(row.figures.get(split, {}).get(metric)), difference, said if row.seeds else "failed"]
            if metric in beside:
                line.append(figure(published.get(row.cell, {}).get(metric)))
        lines.append([*line, str(row.seeds), f"{row.parameters:,}" if row.seeds else MISSING])
    notes = [f"{INTERVALS} Δ is the paired difference from {baseline}."]
    if seeds_for_a_verdict(cells) < FEWEST_SEEDS:
        notes.append(
            f"Fewer than {FEWEST_SEEDS} seeds are too few to tell cells apart. With one, intervals cover only videos."
        )
    notes += verdict_notes(differences, judged)
    if len(cells) < len(by_cell):
        counts = Counter(judged.get((cell, splits[0], metrics[0])) for cell in by_cell)
        notes.append(
            f"These are the best and the worst of {len(by_cell):,} cells. In {metrics[0]}, {counts[BETTER]:,} are "
            f"better than the baseline and {counts[WORSE]:,} worse. `leaderboard --name` shows them all."
        )
    if failed := [f"{cell} ({len(each.row.failed_seeds)})" for cell, each in by_cell.items() if each.row.failed_seeds]:
        notes.append(f"Failed seeds, left out: {first_few(failed, most_cells or len(failed))}.")
    if result.launch.spec.get("tune"):
        trials = " to ".join(map(str, sorted({function(row.cost.trials for row in cells) for function in (min, max)})))
        notes.append(
            f"Each cell had a search of its own, of {trials} trials. Its winner was trained again for its row."
        )
    if beside:
        notes.append(f"Published: {source}, on the test split.")
    title = f"{result.name} on {shared_title(listed)}, {data.described(splits)}"
    attached = frozenset(place for place, name in enumerate(header) if name in ("Δ", "verdict", "published"))
    notes += row_notes(listed, failed_seeds=False)
    return Table(title, [*header, "seeds", "parameters"], lines, notes, 1 + len(columns), attached=attached)

"""One sweep's result as a table: winner against recipe, or a grid's cells against its baseline."""

from ..sweep.folder import SweepFolder
from ..sweep.trials import Record
from .leaderboard import INTERVALS, Board, board_table, data_notes, dataset_title, folder_rows, headline
from .published import published_ablation
from .tables import MISSING, Table, figure

FEWEST_SEEDS = 3


def reported_split(rows: list[Record]) -> str:
    return "test" if all(row["test"] for row in rows if row["seeds"]) else "val"


def verdict(row: Record, split: str, metric: str) -> str:
    """What the paired difference from the baseline says."""
    difference = row["difference"].get(split, {}).get(metric)
    if difference is None:
        return MISSING
    if row["paired_seeds"] < FEWEST_SEEDS or difference["low"] is None:
        return "too few seeds to tell"
    return "better" if difference["low"] > 0 else "worse" if difference["high"] < 0 else "includes zero"


def summary_table(folder: SweepFolder, metrics: list[str] | None = None) -> Table:
    if folder.manifest["kind"] == "grid":
        return _grid_table(folder, metrics)
    dataset, rows = folder.manifest["dataset"], folder_rows(folder)
    split, protocol = reported_split(rows), dataset["protocol"]
    shown = metrics or headline(dataset["name"], protocol)
    table = board_table(
        Board(dataset_title(dataset), dataset["name"], protocol, split, "", dataset["note"], shown, rows)
    )
    if rows and rows[0]["role"] == "winner" and not rows[0]["settings"]:
        table.notes.insert(0, "The search found nothing better than the recipe.")
    elif rows and split in rows[0]["difference"]:
        gains = (
            f"{metric} {figure(rows[0]['difference'][split][metric], signed=True)} ({verdict(rows[0], split, metric)})"
            for metric in folder.last_launch()["spec"]["objective"]
        )
        table.notes.insert(0, f"The winner less the recipe, paired: {'; '.join(gains)}.")
    return table


def grid_metrics(folder: SweepFolder) -> list[str]:
    """The objective's, and the paper's first if the grid stands beside one."""
    spec = folder.last_launch()["spec"]
    _, published = published_ablation(spec, folder.manifest["dataset"])
    theirs = [metric for figures in published.values() for metric in figures]
    return spec["objective"] if set(theirs) & set(spec["objective"]) else spec["objective"] + theirs[:1]


def _grid_table(folder: SweepFolder, metrics: list[str] | None) -> Table:
    dataset, spec = folder.manifest["dataset"], folder.last_launch()["spec"]
    cells = [row for row in folder.rows() if row["role"] == "cell"]
    split, (source, published) = reported_split(cells), published_ablation(spec, dataset)
    metrics = metrics or grid_metrics(folder)
    beside = [metric for metric in metrics if any(metric in figures for figures in published.values())]
    header = ["cell"]
    for metric in metrics:
        header += [metric, "Δ", "verdict", *(["published"] if metric in beside else [])]
    lines = []
    for row in cells:
        line = [cell := row["suffix"][1:]]
        for metric in metrics:
            difference = figure(row["difference"].get(split, {}).get(metric), signed=True)
            said = "baseline" if cell == spec["baseline"] else verdict(row, split, metric)
            line += [figure(row[split].get(metric)), difference, said if row["seeds"] else "failed"]
            line += [figure(published.get(cell, {}).get(metric))] if metric in beside else []
        lines.append([*line, str(row["seeds"]), f"{row['parameters']:,}" if row["seeds"] else MISSING])
    notes = [f"{INTERVALS} Δ is the paired difference from {spec['baseline']}."]
    if any(row["seeds"] < FEWEST_SEEDS for row in cells):
        notes.append(
            f"Fewer than {FEWEST_SEEDS} seeds are too few to tell cells apart. With one, intervals cover only videos."
        )
    if failed := [f"{row['suffix'][1:]} ({row['failed']})" for row in cells if row["failed"]]:
        notes.append(f"Failed seeds, left out: {', '.join(failed)}.")
    notes += [f"Published: {source}, on the test split."] if beside else []
    notes += data_notes(dataset["synthetic"], dataset["note"])
    title = f"{folder.name} on {dataset_title(dataset)}, {'test' if split == 'test' else 'validation'} split"
    return Table(title, [*header, "seeds", "parameters"], lines, notes)

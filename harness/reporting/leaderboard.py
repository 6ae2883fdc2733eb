"""A board as a table. Whatever differs between its rows gets a column or a note."""

from ..console import duration
from ..errors import first_few
from .boards import Board, Totals
from .rows import BoardRow, OurRow, PublishedRow
from .tables import MISSING, Table, figure

INTERVALS = "Means with 95% intervals over seeds and videos."
IMPORTED = "Another tool made the predictions, so their features, tuning and use of the test split are not known."
BUDGET = ["trials", "seeds", "epochs", "time", "failed", "tests"]


def board_table(board: Board) -> Table:
    ours = board.ours
    columns = varying_columns(ours)
    lines = []
    for index, listed in enumerate(ours):
        varying = [cells[index] for cells in columns.values()]
        lines.append(
            [marked_name(listed), listed.row.supervision, *varying, *_figures(board, listed), *_budget(listed)]
        )
    for other in board.rows:
        if isinstance(other, PublishedRow):
            text = [board.published_name(other), other.row.supervision] + [MISSING] * len(columns)
            lines.append(text + _figures(board, other) + [MISSING] * len(BUDGET))
    notes = [INTERVALS] if ours else []
    if any(listed.row.seeds == 1 for listed in ours):
        notes.append("With one seed, the interval is over videos alone.")
    if "training labels" in columns:
        notes.append("These rows were not all trained on the same labels: each has its labels' fingerprint.")
    notes += row_notes(ours)
    if board.totals:
        notes.append(_totals_note(board.totals))
    notes += [f"Published {number}: {source}." for number, source in enumerate(board.sources, 1)]
    metrics = [f"{split} {metric}" if board.beside else metric for split in board.splits for metric in board.metrics]
    header = ["name", "labels", *columns, *metrics, *BUDGET]
    return Table(board.title, header, lines, notes, text_columns=2 + len(columns))


def marked_name(listed: OurRow) -> str:
    if listed.is_imported:
        return f"{listed.name} (imported)"
    if listed.row.blind and not listed.is_rule:
        return f"{listed.name} (blind)"
    return listed.name


def _figures(board: Board, listed: BoardRow) -> list[str]:
    return [figure(listed.row.figures.get(split, {}).get(metric)) for split in board.splits for metric in board.metrics]


def _budget(listed: OurRow) -> list[str]:
    cost = listed.cost
    if listed.is_imported:
        return [MISSING, str(listed.row.seeds), MISSING, MISSING, MISSING, str(cost.tests)]
    counts = [cost.trials, listed.row.seeds, cost.epochs, duration(cost.device_seconds), cost.failed, cost.tests]
    return [str(count) for count in counts]


def _totals_note(totals: Totals) -> str:
    cost = totals.cost
    return (
        f"All {totals.sweeps} sweep(s) on this data together: {cost.trials:,} trials, {cost.epochs:,} epochs, "
        f"{duration(cost.device_seconds)}, and {cost.tests} configuration(s) tested."
    )


def varying_columns(rows: list[OurRow]) -> dict[str, list[str]]:
    """By header, a cell for each row; only for that in which the rows differ."""
    trained = [listed for listed in rows if not listed.is_rule and not listed.is_imported]
    columns = {}
    labels = {(listed.row.supervision, listed.training_labels) for listed in rows if listed.training_labels}
    if len(labels) > len({supervision for supervision, _ in labels}):
        columns["training labels"] = [(listed.training_labels or MISSING).removeprefix("split-")[:6] for listed in rows]
    code = {(listed.row.model, label) for listed in trained for label in listed.row.code}
    if len(code) > len({model for model, _ in code}) or any(listed.row.mixed_code for listed in trained):
        columns["code"] = [_code(listed) for listed in rows]
    if len({listed.row.words for listed in trained}) > 1:
        columns["words"] = [listed.row.words or MISSING for listed in rows]
    if len({listed.data.title for listed in trained}) > 1:
        columns["data"] = [listed.data.title for listed in rows]
    return columns


def _code(listed: OurRow) -> str:
    own = " + ".join(listed.row.code) or MISSING
    if len(listed.row.mixed_code) > 1:
        return f"{own} (mixed)"
    return f"{own} (earlier)" if listed.row.mixed_code else own


def row_notes(rows: list[OurRow]) -> list[str]:
    """What a reader must know before comparing these rows."""
    notes = []
    for listed in rows:
        counts = ", ".join(f"{count} trial(s) of code {label}" for label, count in listed.row.mixed_code.items())
        if len(listed.row.mixed_code) > 1:
            notes.append(f"{listed.name} mixes code: it rests on {counts}, counting its search and its baseline.")
        elif listed.row.mixed_code:
            notes.append(f"{listed.name} was trained before the model's source was changed: {counts}.")
    for sweep, lineage in {listed.result.name: listed.lineage for listed in rows if listed.lineage}.items():
        parents = ", ".join(f"{ancestor.sweep} ({_trials(ancestor.cost.trials)})" for ancestor in lineage)
        notes.append(f"{sweep} builds on {parents}, which its budget includes.")
    if imported := [listed.name for listed in rows if listed.is_imported]:
        notes.append(f"Imported: {first_few(imported)}. {IMPORTED}")
    for listed in rows:
        if listed.tests_elsewhere:
            notes.append(f"{listed.name} was also tested on other data, {listed.tests_elsewhere} time(s).")
    if old := [listed.name for listed in rows if listed.row.old_intervals]:
        notes.append(
            f"The intervals of {first_few(old)} are of an older method, too narrow at low scores, since the "
            "predictions to renew them are not stored. Run the sweep's command again to renew them."
        )
    if any(listed.data.synthetic for listed in rows):
        notes.append("Synthetic demo data: these figures say nothing about real videos.")
    return notes + [f"The data set has no validation split: {note}." for note in {r.data.note for r in rows} if note]


def _trials(count: int) -> str:
    return "1 trial" if count == 1 else f"{count} trials"

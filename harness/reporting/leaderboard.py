"""A board as a table. Whatever differs between its rows gets a column or a note."""

from collections import Counter, defaultdict
from dataclasses import replace

from ..console import duration
from ..errors import first_few
from ..settings import Settings, value_text
from .boards import Board, Totals
from .rows import BoardRow, OurRow, PublishedRow
from .tables import MISSING, Table, figure
from .traits import FEATURES, TRAINING, definition_notes, varying_columns

INTERVALS = "Means with 95% intervals over seeds and videos."
IMPORTED = "Another tool made the predictions, so their features, tuning and use of the test split are not known."
BUDGET = ["trials", "seeds", "epochs", "time", "failed", "tests"]
REQUESTS = ["requests", "tokens"]


def board_table(board: Board) -> Table:
    ours = board.ours
    namesakes = Counter(name for name, _ in {(listed.name, listed.full_name) for listed in ours})
    ours = [replace(listed, name=listed.full_name) if namesakes[listed.name] > 1 else listed for listed in ours]
    columns = varying_columns(ours)
    lines, spent = [], BUDGET + (REQUESTS if any(listed.cost.requests for listed in ours) else [])
    for index, listed in enumerate(ours):
        varying = [cells[index] for cells in columns.values()]
        lines.append(
            [
                marked_name(listed),
                listed.row.supervision,
                *varying,
                *_figures(board, listed),
                *_budget(listed)[: len(spent)],
            ]
        )
    for other in board.rows:
        if isinstance(other, PublishedRow):
            known = [other.features if header == FEATURES else MISSING for header in columns]
            text = [other.full_name, other.row.supervision, *known]
            lines.append(text + _figures(board, other) + [MISSING] * len(spent))
    notes = [INTERVALS] if ours else []
    if any(listed.row.seeds == 1 for listed in ours):
        notes.append("With one seed, the interval is over videos alone.")
    if TRAINING in columns:
        notes.append("These rows were not all trained on the same labels. Each has the number of its queries.")
    if any(" #" in cell for cells in columns.values() for cell in cells):
        notes.append("A # tells apart things of one description whose content differs.")
    notes += row_notes(ours)
    if board.totals:
        notes.append(_totals_note(board.totals))
    notes += [f"{', '.join(names)}: published in {source}." for source, names in board.sources.items()]
    metrics = [f"{split} {metric}" if board.beside else metric for split in board.splits for metric in board.metrics]
    header = ["name", "labels", *columns, *metrics, *spent]
    budget = frozenset(range(len(header) - len(spent) + 1, len(header)))
    return Table(board.title, header, lines, notes, text_columns=2 + len(columns), attached=budget)


def marked_name(listed: OurRow) -> str:
    if listed.is_imported:
        return f"{listed.name} (imported)"
    if listed.row.blind and not listed.row.is_shared:
        return f"{listed.name} (blind)"
    return listed.name


def _figures(board: Board, listed: BoardRow) -> list[str]:
    return [figure(listed.row.figures.get(split, {}).get(metric)) for split in board.splits for metric in board.metrics]


def _budget(listed: OurRow) -> list[str]:
    cost = listed.cost
    if listed.is_imported:
        return [MISSING, str(listed.row.seeds), MISSING, MISSING, MISSING, str(cost.tests), MISSING, MISSING]
    epochs = MISSING if listed.row.supervision == "none" else cost.epochs
    counts = [cost.trials, listed.row.seeds, epochs, duration(cost.device_seconds), cost.failed, cost.tests]
    return [*map(str, counts), *(f"{count:,}" if count else MISSING for count in (cost.requests, cost.tokens))]


def _totals_note(totals: Totals) -> str:
    cost = totals.cost
    return (
        f"All {totals.sweeps} sweep(s) on this data together: {cost.trials:,} trials, {cost.epochs:,} epochs, "
        f"{duration(cost.device_seconds)}, and {cost.tests} configuration(s) tested."
    )


def row_notes(rows: list[OurRow], failed_seeds: bool = True) -> list[str]:
    """What a reader must know before comparing these rows."""
    notes = definition_notes(rows)
    for listed in (listed for listed in rows if failed_seeds and listed.row.failed_seeds):
        failed, kept = listed.row.failed_seeds, listed.row.seeds
        notes.append(
            f"{len(failed)} of the {len(failed) + kept} seeds of {listed.name} failed ({', '.join(map(str, failed))}). "
            "They are left out of its figures, which may flatter it."
        )
    for listed in rows:
        counts = ", ".join(f"{count} trial(s) of code {label}" for label, count in listed.row.mixed_code.items())
        if len(listed.row.mixed_code) > 1:
            notes.append(f"{listed.name} mixes code: it rests on {counts}, counting its search and its baseline.")
        elif listed.row.mixed_code:
            notes.append(f"{listed.name} was trained before the model's source was changed: {counts}.")
    notes += _lineage_notes(rows)
    for heading in dict.fromkeys(heading for listed in rows for heading in listed.row.inputs):
        if heading not in varying_columns(rows):
            text = next(listed.row.inputs[heading].text for listed in rows if heading in listed.row.inputs)
            notes.append(f"{heading.capitalize()}: {text}.")
    notes += [
        f"{row.name} was run with {_given(row.row.settings)}." for row in rows if row.is_imported and row.row.settings
    ]
    if imported := [listed.name for listed in rows if listed.is_imported]:
        notes.append(f"Imported: {first_few(imported)}. {IMPORTED}")
    notes += reading_notes(rows)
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


def _given(settings: Settings) -> str:
    return ", ".join(f"{key}={value_text(value):.60}" for key, value in settings.items())


def reading_notes(rows: list[OurRow]) -> list[str]:
    """How each row's answers or data were read. With several seeds, a count is of all their files."""
    words = {
        "unreadable": "unreadable answer(s) count as misses",
        "cut_off": "of those were cut off",
        "missing": "missing answer(s) count as misses",
        "unknown": "answer(s) to unknown queries are left out",
        "picked": "answer(s) had several readings",
        "marked": "answer(s) are [-1, -1], a mark for having no answer",
        "inverted": "top window(s) end before they start",
        "first_kept": "second look(s) gave no moment, so the first counts",
    }
    notes = []
    for listed in rows:
        for split, seeds in listed.row.answers.items():
            counts = {kind: sum(getattr(seed, kind) for seed in seeds) for kind in words}
            if parts := [f"{count:,} {words[kind]}" for kind, count in counts.items() if count]:
                notes.append(f"{listed.name} on {split}: {'; '.join(parts)}.")
    names = defaultdict(list)
    for listed in rows:
        settled = [f"read with {' '.join(listed.row.settled)}"] if listed.row.settled else []
        for remark in (*settled, *listed.row.facts):
            names[remark].append(listed.name)
    return notes + [f"{first_few(own)}: {remark}." for remark, own in names.items()]


def _lineage_notes(rows: list[OurRow]) -> list[str]:
    """One for a whole sweep, unless its rows started from different weights."""
    notes = []
    for listed in (listed for listed in rows if listed.lineage):
        sweep, start = listed.result, listed.row.start_lineage
        names = [other.name for other in rows if other.result.name == sweep.name and other.lineage == listed.lineage]
        if not start or all(row.start_lineage == start for row in sweep.rows if row.runs):
            names = [sweep.name]
        parents = ", ".join(f"{ancestor.sweep} ({_trials(ancestor.cost.trials)})" for ancestor in listed.lineage)
        notes.append(
            f"{first_few(names)} {'each build' if names[1:] else 'builds'} on {parents}, which its budget includes."
        )
    return list(dict.fromkeys(notes))


def _trials(count: int) -> str:
    return "1 trial" if count == 1 else f"{count} trials"

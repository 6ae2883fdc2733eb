"""A paper's caption: what the figures are, over how many seeds, and what tuning they had."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from ...console import duration
from ...options.tables import Spread
from ...records.rows import ALSO_TRAINED, EXTRAS, STARTED, RowRole
from ...records.sweep import Launch
from ...records.trials import Origin
from ..leaderboard import IMPORTED, reading_notes
from ..rows import OurRow, PublishedRow
from ..traits import definition_notes
from .contents import PaperTable

SPREADS = {
    Spread.INTERVAL: ", with 95% intervals over seeds and videos",
    Spread.PM: ", ± the longer side of the 95% interval over seeds and videos",
    Spread.STD: ", ± the standard deviation over seeds",
    Spread.NONE: "",
}
PUBLISHED_MARK, IMPORTED_MARK = "†", "‡"


def line_name(table: PaperTable, line: str) -> str:
    """With a mark that the caption explains, if not all of its figures were measured here."""
    rows = table.rows_on(line)
    if any(isinstance(listed, PublishedRow) for listed in rows):
        line += PUBLISHED_MARK
    if any(isinstance(listed, OurRow) and listed.is_imported for listed in rows):
        line += IMPORTED_MARK
    return line


def caption(table: PaperTable, spread: Spread, best_in_bold: bool = True) -> str:
    swept = {
        line: [row for row in table.rows_on(line) if isinstance(row, OurRow) and not row.row.is_shared]
        for line in table.lines
    }
    swept = {line: rows for line, rows in swept.items() if rows}
    trained = {line: [row for row in rows if not row.is_imported] for line, rows in swept.items()}
    trained = {line: rows for line, rows in trained.items() if rows}
    splits = dict.fromkeys(column.group.data.described([column.split]) for column in table.columns)
    own = table.request.caption.strip()
    sentences = [own if own.endswith((".", "!", "?")) else f"{own}."] if own else []
    is_unbounded = any(cell.figure.unbounded for column in table.columns for cell in column.cells.values())
    unit = "Scores" if is_unbounded else "Percentages"
    sentences.append(f"{unit} on the {' and the '.join(splits)}: means over {_seeds(swept)}{SPREADS[spread]}.")
    if best_in_bold and any(cell.is_best for column in table.columns for cell in column.cells.values()):
        sentences.append("The highest mean in each column is bold.")
    if trained:
        sentences.append(_budget(trained))
    return " ".join([*sentences, *_cautions(table, swept)])


def _span(values: Iterable[float], written: Callable[[float], str] = "{:,}".format) -> str:
    ordered = sorted(values)
    low, high = written(ordered[0]), written(ordered[-1])
    return low if low == high else f"{low} to {high}"


def _counted(values: Iterable[int], noun: str) -> str:
    span = _span(values)
    return f"1 {noun}" if span == "1" else f"{span} {noun}s"


def _seeds(swept: dict[str, list[OurRow]]) -> str:
    counts = {line: _counted((listed.row.seeds for listed in rows), "seed") for line, rows in swept.items()}
    usual = max(counts.values(), key=list(counts.values()).count)
    others = [f"{line}: {count}" for line, count in counts.items() if count != usual]
    return f"{usual} ({'; '.join(others)})" if others else usual


def _budget(trained: dict[str, list[OurRow]]) -> str:
    rows = [listed for own in trained.values() for listed in own]
    limits = {_limit(listed) for listed in rows}
    if len(limits) == 1 and (limit := limits.pop()):
        spent = f"{_device_time(rows)} of device time" if limit.endswith("trials") else _spent(rows)
        return f"Each search ran on validation with a budget of {limit}, and took {spent}."
    if all(listed.cost.trials == 1 and not _chose_decoding(listed) for listed in rows):
        return f"No settings were searched. Each row took {_device_time(rows)} of device time."
    spent = "; ".join(f"{line}, {_spent(own)}" for line, own in trained.items())
    return f"Tuning ran on validation, and took: {spent}."


def _device_time(rows: list[OurRow]) -> str:
    return _span((listed.cost.device_seconds for listed in rows), duration)


def _spent(rows: list[OurRow]) -> str:
    return f"{_counted((listed.cost.trials for listed in rows), 'trial')} and {_device_time(rows)} of device time"


def _chose_decoding(listed: OurRow) -> bool:
    return listed.row.role is RowRole.WINNER and bool(listed.result.launch.spec["decode"])


def _limit(listed: OurRow) -> str | None:
    """The budget that its search had and used up. None where no one figure says what happened."""
    folder, launch = listed.result.folder, listed.result.launch
    if listed.row.role is not RowRole.WINNER or listed.lineage or not launch.space:
        return None
    limits = [_asked_limit(each) for each in folder.launches() if each.time <= launch.time]
    if (limit := limits[-1]) is None:
        return None
    amount, unit = limit
    if unit == "trials":
        return f"{listed.cost.trials} trials" if (listed.cost.trials, unit) in limits else None
    is_largest = all(other is not None and other[1] == unit and other[0] <= amount for other in limits)
    is_exceeded = any(trial.record.origin is Origin.ENQUEUED for trial in folder.trials())  # No budget refuses those.
    return f"{amount:g} {unit}" if is_largest and not is_exceeded else None


def _asked_limit(launch: Launch) -> tuple[float, str] | None:
    given = {key: launch.spec[key] for key in ("trials", "budget", "hours") if launch.spec.get(key)}
    if len(given) != 1:
        return None
    if budget := given.get("budget", "").strip().lower():
        return float(budget[:-1]), "device-hours" if budget.endswith("h") else "full trainings"
    ((unit, amount),) = given.items()
    return amount, unit


def _cautions(table: PaperTable, swept: dict[str, list[OurRow]]) -> list[str]:
    """Return all that the leaderboard would warn of. What holds on only some of the data sets names those."""
    checks: dict[str, Callable[[OurRow], object]] = {
        "Trained without the video": lambda listed: listed.row.blind,
        "Features made from captions": lambda listed: listed.row.reads_features and listed.data.uses_captions,
        "Uses side inputs": lambda listed: EXTRAS in listed.row.inputs,
        "Also trained on other data": lambda listed: ALSO_TRAINED in listed.row.inputs,
        "Started from other weights": lambda listed: STARTED in listed.row.inputs,
        "Trained on only some of the training queries": lambda listed: listed.row.training_queries,
        "Rests on more than one version of its code": lambda listed: listed.row.mixed_code,
        "Seeds that failed are left out": lambda listed: listed.row.failed_seeds,
        "Intervals of an older method": lambda listed: listed.row.old_intervals,
    }
    sentences = []
    for words, applies in checks.items():
        by_place = defaultdict(list)
        for line, rows in swept.items():
            if concerned := [id(listed) for listed in rows if applies(listed)]:
                titles = [group.title for group in table.groups if id(group.rows.get(line)) in concerned]
                by_place["" if len(concerned) == len(rows) else f" on {' and '.join(titles)}"].append(line)
        sentences += [f"{words}{place}: {', '.join(lines)}." for place, lines in by_place.items()]
    tests = {line: max(listed.cost.tests for listed in rows) for line, rows in swept.items()}
    if often := [f"{line} ({count})" for line, count in tests.items() if count > 1]:
        sentences.append(f"More than one configuration was scored on the test split for {', '.join(often)}.")
    for group in table.groups:
        if differing := [header for header in group.traits if header != "data"]:
            sentences.append(f"The rows on {group.title} did not all have the same {' or '.join(differing)}.")
        sentences += definition_notes(group.ours) + reading_notes(group.ours)
    shown = [listed for line in table.lines for listed in table.rows_on(line)]
    if sources := dict.fromkeys(listed.citation for listed in shown if isinstance(listed, PublishedRow)):
        sentences.append(f"{PUBLISHED_MARK} Published, and not run here: {'; '.join(sources)}.")
    if any(isinstance(listed, OurRow) and listed.is_imported for listed in shown):
        sentences.append(f"{IMPORTED_MARK} {IMPORTED}")
    if any(group.data.synthetic for group in table.groups):
        sentences.append("The data is generated, so these figures say nothing about real videos.")
    return sentences

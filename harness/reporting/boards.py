"""Every row in a results folder, on boards whose rows can be ranked together."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from ..errors import UserError, did_you_mean
from ..records.cost import Cost
from ..records.results import Result, read_results, skipped_if_damaged
from ..records.sweep import CAPTIONS, DataInfo
from ..splits import TEST
from .board import Board, Totals
from .published import published_rows
from .rows import BoardRow, OurRow, PublishedRow, rows_of


def boards(results: Path, dataset: str | None = None, metrics: list[str] | None = None) -> list[Board]:
    """Ours ranked by the first metric, with published figures beneath. Alone, those fill an empty folder's boards."""
    ours, published = our_boards(read_results(results)), published_rows()
    chosen = [board for board in ours if dataset is None or board.is_named(dataset)]
    for board in chosen:
        real = {listed.data.name for listed in board.ours if not listed.data.synthetic and board.split == TEST}
        # Results from captions stand apart from those from pixels.
        real = {f"{name}_{CAPTIONS}" if board.ours[0].data.features == CAPTIONS else name for name in real}
        board.rows += [row for row in published if row.dataset in real and row.protocol == board.protocol]
    if dataset or not ours:
        placed = {
            (row.dataset, row.protocol) for board in chosen for row in board.rows if isinstance(row, PublishedRow)
        }
        asked = {(row.dataset, row.protocol) for row in published if (dataset or row.dataset).lower() == row.dataset}
        for name, protocol in sorted(asked - placed):
            rows: list[BoardRow] = [row for row in published if (row.dataset, row.protocol) == (name, protocol)]
            chosen.append(Board(name, name, protocol, TEST, rows=rows))
    if dataset and not chosen:
        known = {listed.data.title for board in ours for listed in board.ours} | {row.dataset for row in published}
        raise UserError(f"There are no results on {dataset}. {did_you_mean(dataset, known)}")
    return _ranked(chosen, metrics or [])


def our_boards(results: list[Result]) -> list[Board]:
    """A board is known by its data's content, whatever the folders are called."""
    found: dict[tuple[str, int, str, int], Board] = {}
    first: dict[tuple[str, int], DataInfo] = {}
    totals: dict[tuple[str, int], Totals] = defaultdict(Totals)
    tests_from_elsewhere: Counter[str] = Counter()
    for result in results:
        with skipped_if_damaged(result.folder):
            data, cost, rows = result.manifest.dataset, result.cost(), rows_of(result)
            total = totals[data.identity]
            total.sweeps += 1
            total.cost += cost
            tests_from_elsewhere.update(result.tests.elsewhere())
            for listed in rows:
                if not listed.row.seeds:
                    continue
                tests = [name for name in data.report_splits if name in listed.row.figures]
                splits = tests or [data.select_split]
                folds = None if tests else data.folds
                named = first.setdefault(data.identity, data).model_copy(update={"folds": folds})
                blank = replace(Board.of(named, splits), setting=data_setting(named), totals=total)
                found.setdefault((*data.identity, " ".join(splits), folds or 0), blank).rows.append(listed)
    for (benchmark, _), total in totals.items():
        total.cost += Cost(tests=tests_from_elsewhere[benchmark])
    for board in found.values():
        by_name = sorted(board.ours, key=lambda listed: listed.result.name)  # The order among ties.
        board.rows = list(_with_one_name_for_labels(_with_each_rule_once(by_name, board.split)))
    return [found[key] for key in sorted(found, key=lambda key: (found[key].dataset, key))]


def _with_each_rule_once(ours: list[OurRow], split: str) -> list[OurRow]:
    """Priors differ only if their training labels do, and similarities by their encoder.

    Of equal ones, one whose predictions are stored stays.
    """
    rows: list[OurRow] = []
    places: dict[tuple[float, ...], int] = {}  # Of each rule in `rows`, by its figures.
    for listed in ours:
        figures = tuple(round(figure.mean, 6) for figure in listed.row.figures[split].values())
        if not listed.is_rule:
            rows.append(listed)
        elif figures not in places:
            places[figures] = len(rows)
            rows.append(listed)
        elif not rows[places[figures]].row.score_folders and not listed.row.old_intervals:
            rows[places[figures]] = listed
    return rows


def _with_one_name_for_labels(rows: list[OurRow]) -> list[OurRow]:
    """A new row knows its training labels under both formats' fingerprints, and so tells an old row's new one."""
    known = {r.row.training_labels_format_1: r.row.training_labels for r in rows if r.row.training_labels}
    labels = [listed.row.training_labels or known.get(listed.row.training_labels_format_1) for listed in rows]
    return [replace(r, row=r.row.model_copy(update={"training_labels": name})) for r, name in zip(rows, labels)]


def data_setting(data: DataInfo) -> str:
    kind = "" if data.name == "custom" else f"{data.features} "
    version = f", protocol version {data.protocol_version}" if data.protocol_version > 1 else ""
    return f"{data.feature_size}-d {kind}features, data {data.benchmark[:6]}{version}"


def metrics_named(asked: list[str], known: list[str]) -> list[str]:
    """In their own spelling."""
    spelling = {metric.lower(): metric for metric in known}
    for name in asked:
        if name.lower() not in spelling:
            raise UserError(f"No row has the metric {name}. {did_you_mean(name, known)}")
    return [spelling[name.lower()] for name in asked]


def _ranked(chosen: list[Board], asked: list[str]) -> list[Board]:
    known = [metric for board in chosen for listed in board.rows for metric in listed.row.figures[board.split]]
    wanted = metrics_named(asked, known)
    for board in chosen:
        present = {metric for listed in board.rows for metric in listed.row.figures[board.split]}
        board.metrics = [metric for metric in wanted or board.usual_metrics if metric in present]
        if wanted:
            kept = [_with_only(listed, wanted) for listed in board.rows]
            board.rows = [listed for listed in kept if listed.row.figures[board.split]]
        board.rows.sort(key=board.place)
    return [board for board in chosen if board.rows]


def _with_only(listed: BoardRow, metrics: list[str]) -> BoardRow:
    figures = {split: {m: found[m] for m in metrics if m in found} for split, found in listed.row.figures.items()}
    return replace(listed, row=listed.row.model_copy(update={"figures": figures}))

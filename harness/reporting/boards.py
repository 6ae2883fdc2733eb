"""Boards: every row in a results folder, with those together that can be ranked together."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..errors import UserError, did_you_mean
from ..records.folder import SweepFolder
from ..records.results import Result, read_result, read_results, skipped_if_damaged
from ..records.rows import Cost
from ..records.sweep import CAPTIONS, DataInfo
from ..splits import TEST, split_as_typed
from .rows import BoardRow, Json, OurRow, PublishedRow, cost_as_json, published_rows, rows_of

HEADLINE = {
    "tacos": ["R1_IoU0.3", "R1_IoU0.5", "R5_IoU0.5", "mIoU"],
    "activitynet": ["R1_IoU0.5", "R1_IoU0.7", "R5_IoU0.5", "mIoU"],
    "charades": ["R1_IoU0.5", "R1_IoU0.7", "R5_IoU0.5", "mIoU"],
    "charades_cd": ["R1_IoU0.5", "R1_IoU0.7", "R5_IoU0.5", "mIoU"],
    "didemo": ["R1_IoU0.5", "R1_IoU0.7", "R5_IoU0.5", "mIoU"],
}

DECIMALS = 9  # Means that agree to this many are tied. They differ only by the order of their sums.

FLAT_KEYS = (
    *("name", "model", "dataset", "protocol", "features", "benchmark", "supervision", "blind", "published", "source"),
    *("trials", "seeds", "epochs", "device_seconds", "failed", "times_tested", "parameters"),
)


def headline(dataset: str, protocol: str) -> list[str]:
    if protocol == "qvhighlights":
        return ["R1_IoU0.5", "R1_IoU0.7", "mAP_IoU0.5", "mAP"]
    if protocol == "official":
        return ["Rank1", "Rank5", "mIoU"]
    return HEADLINE.get(dataset, HEADLINE["tacos"])


@dataclass
class Totals:
    """Of every sweep on a board's data, finished or not."""

    sweeps: int = 0
    cost: Cost = field(default_factory=Cost)


@dataclass
class Board:
    """Rows on the same splits of the same sentences, evaluation labels and features, under one protocol."""

    dataset: str  # As shown. The same data may have other names too: this is the one that came first.
    family: str  # The data set's name in a spec.
    protocol: str
    split: str  # It ranks the rows.
    tested: bool = True  # Whether the split is one that is only reported.
    setting: str = ""
    metrics: list[str] = field(default_factory=list)
    rows: list[BoardRow] = field(default_factory=list)
    totals: Totals | None = None
    beside: list[str] = field(default_factory=list)  # Further test splits.
    described: str = f"{TEST} split"

    @classmethod
    def of(cls, data: DataInfo, splits: list[str]) -> "Board":
        first, *beside = splits
        tested, described = first in data.report_splits, data.described(splits)
        return cls(data.title, data.name, data.protocol, first, tested, beside=beside, described=described)

    @property
    def splits(self) -> list[str]:
        return [self.split, *self.beside]

    @property
    def usual_metrics(self) -> list[str]:
        """Fewer where several splits stand side by side."""
        metrics = headline(self.family, self.protocol)
        return metrics[:2] if self.beside else metrics

    @property
    def ours(self) -> list[OurRow]:
        return [listed for listed in self.rows if isinstance(listed, OurRow)]

    @property
    def title(self) -> str:
        split = self.described if self.tested else f"{self.described} (not tested)"
        return ", ".join(filter(None, [self.dataset, self.setting, f"{self.protocol} protocol", split]))

    @property
    def sources(self) -> list[str]:
        """Of its published rows, in their order on the board."""
        return list(dict.fromkeys(listed.citation for listed in self.rows if isinstance(listed, PublishedRow)))

    def published_name(self, listed: PublishedRow) -> str:
        return f"{listed.name} (published {self.sources.index(listed.citation) + 1})"

    def is_named(self, name: str) -> bool:
        data = [listed.data for listed in self.ours]
        known = [self.dataset, *(each.label for each in data), *(each.title for each in data)]
        return name.lower() in map(str.lower, known)

    def place(self, listed: BoardRow) -> tuple[bool, list[float]]:
        """Sorts ours before the published, and each by the metrics in turn."""
        figures = listed.row.figures[self.split]
        means = [-round(figures[metric].mean, DECIMALS) if metric in figures else math.inf for metric in self.metrics]
        return isinstance(listed, PublishedRow), means

    def as_json(self, listed: BoardRow) -> Json:
        if self.totals is None or isinstance(listed, PublishedRow):
            return listed.as_json()
        return listed.as_json() | {"board_totals": {"sweeps": self.totals.sweeps, **cost_as_json(self.totals.cost)}}

    def flat(self, listed: BoardRow) -> Json:
        """A row as one record of plain values, for CSV and data frames."""
        whole = self.as_json(listed)
        record = {key: whole.get(key) for key in FLAT_KEYS} | {"split": self.split}
        ends = {"": "mean", "_low": "low", "_high": "high"}
        for metric, value in whole[self.split].items():
            record |= {metric + suffix: value[end] for suffix, end in ends.items()}
        for split in self.beside:
            for metric, value in whole[split].items():
                record |= {f"{split}/{metric}{suffix}": value[end] for suffix, end in ends.items()}
        for metric, value in whole.get("difference", {}).get(self.split, {}).items():
            record |= {f"{metric}_diff{suffix}": value[end] for suffix, end in ends.items() if metric in record}
        if isinstance(listed, OurRow):
            record |= {"code": " ".join(listed.row.code), "mixed_code": bool(listed.row.mixed_code)}
            record |= {"training_labels": listed.training_labels, "words": listed.row.words}
            record |= {"imported": listed.is_imported, "times_tested_elsewhere": listed.tests_elsewhere}
            record["lineage"] = "; ".join(ancestor.sweep for ancestor in listed.lineage)
        return record | {f"board_{key}": value for key, value in whole.get("board_totals", {}).items()}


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


def rows_named(boards: list[Board], name: str, results: Path) -> list[tuple[Board, BoardRow]]:
    """A sweep's row is on one board. A rule or a published row may be on several."""
    found = [(board, listed) for board in boards for listed in board.rows if name in names_of(board, listed)]
    own = [(board, listed) for board, listed in found if belongs_to_a_sweep(listed)]
    if found:
        return own or found
    if any(folder.name == name for folder in SweepFolder.all(results)):
        rows = read_result(SweepFolder.open(results, name)).rows
        if cells := [name + row.suffix for row in rows if row.runs]:
            raise UserError(f"{name} is a grid. Name one of its rows, such as {cells[0]}.")
        raise UserError(f"{name} has not finished, so it has no rows yet.")
    known = {listed.name for board in boards for listed in board.rows}
    raise UserError(f"There is no row {name} in {results}. {did_you_mean(name, known)}".strip())


def names_of(board: Board, listed: BoardRow) -> list[str]:
    """Its own, and for a published row also the one that tells it from others on the board."""
    return [listed.name, board.published_name(listed)] if isinstance(listed, PublishedRow) else [listed.name]


def belongs_to_a_sweep(listed: BoardRow) -> bool:
    return isinstance(listed, OurRow) and not listed.is_rule


def shared_splits(rows: list[OurRow], asked: str | None) -> list[str]:
    """The split asked for, or else those of the rows' board. Raises UserError, with the reason, if there are none."""
    first = rows[0]
    for other in rows[1:]:
        if other.data.identity != first.data.identity:
            raise UserError(
                f"{first.name} and {other.name} do not compare: their sentences, evaluation labels, features or "
                f"protocol differ. One is on {_described(first)}, and the other on {_described(other)}."
            )
    validation = first.data.select_split
    if asked is None:
        splits = [split for split in first.data.report_splits if any(split in each.row.figures for each in rows)]
        splits = splits or [validation]
    else:
        splits = [split_as_typed(asked)]
    for listed in rows:
        if lacking := [split for split in splits if split not in listed.row.figures]:
            everywhere = [split for split in first.row.figures if all(split in each.row.figures for each in rows)]
            hint = f" All of these rows have --split {' or '.join(everywhere)}." if everywhere else ""
            raise UserError(f"{listed.name} was not scored on {lacking[0]}, so it does not compare there.{hint}")
        if splits == [validation] and listed.data.folds != first.data.folds:
            raise UserError(f"{first.name} and {listed.name} do not compare on validation: their data.folds differ.")
    return splits


def _described(listed: OurRow) -> str:
    return f"{listed.data.title} ({data_setting(listed.data)}, {listed.data.protocol} protocol)"

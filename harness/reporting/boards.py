"""Boards: every row in a results folder, with those together that can be ranked together."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

from ..benchmarks.catalog import open_benchmark
from ..errors import UserError, did_you_mean
from ..evaluation.metrics import Recall
from ..records.data import DataInfo, SplitKey, label_suffix
from ..records.folder import SweepFolder, ambiguous_name
from ..records.results import Result, read_result, read_results, skipped_if_damaged
from ..records.rows import Cost
from ..splits import TEST
from .rescoring import with_recalls
from .rows import BoardRow, Json, OurRow, PublishedRow, cost_as_json, published_rows, rows_of
from .traits import FEATURES, described_features, varying_columns, with_one_definition

DECIMALS = 9  # Means that agree to this many are tied. They differ only by the order of their sums.

FLAT_KEYS = (
    *("name", "model", "dataset", "protocol", "features", "benchmark", "supervision", "blind", "published", "source"),
    *("trials", "seeds", "epochs", "device_seconds", "failed", "times_tested", "parameters"),
)


def headline(data: DataInfo) -> list[str]:
    return data.headline or open_benchmark(data.name, data.protocol).headline


def shared_title(rows: list[OurRow]) -> str:
    """Return the title of the first row's data.

    It speaks of captions only if that holds for all. Otherwise a column says it.
    """
    suffixes = {label_suffix(listed.data.features) for listed in rows}
    return rows[0].data.title if len(suffixes) <= 1 else rows[0].data.benchmark_title


@dataclass
class Totals:
    """The count and the cost of all sweeps on a board's queries, finished or not."""

    sweeps: int
    cost: Cost


@dataclass
class Board:
    """Rows that were scored on the same queries and labels, under one protocol."""

    dataset: str  # As shown. The same data may have other names too: this is the one that came first.
    headline: list[str]
    protocol: str
    split: str  # It ranks the rows.
    tested: bool = True  # Whether the split is one that is only reported.
    setting: str = ""  # What else its title says.
    fingerprint: str = ""  # Of the queries and labels.
    benchmark: str | None = None  # The same for all its rows in JSON: that of the sweep that came first.
    metrics: list[str] = field(default_factory=list)
    rows: list[BoardRow] = field(default_factory=list)
    totals: Totals | None = None
    beside: list[str] = field(default_factory=list)  # Further test splits.
    described: str = f"{TEST} split"

    @classmethod
    def of(cls, data: DataInfo, splits: list[str]) -> "Board":
        first, *beside = splits
        tested, described = first in data.report_splits, data.described(splits)
        fingerprint = data.splits[first].fingerprint
        return cls(
            data.title,
            headline(data),
            data.protocol,
            first,
            tested,
            fingerprint=fingerprint,
            beside=beside,
            described=described,
        )

    @property
    def splits(self) -> list[str]:
        return [self.split, *self.beside]

    @property
    def usual_metrics(self) -> list[str]:
        """Fewer where several splits stand side by side. Those that a row's spec added come last."""
        own = [name for listed in self.ours for name in listed.asked_metrics]
        return list(dict.fromkeys([*(self.headline[:2] if self.beside else self.headline), *own]))

    @property
    def ours(self) -> list[OurRow]:
        return [listed for listed in self.rows if isinstance(listed, OurRow)]

    @property
    def title(self) -> str:
        split = self.described if self.tested else f"{self.described} (not tested)"
        return ", ".join(filter(None, [self.dataset, self.setting, f"{self.protocol} protocol", split]))

    @property
    def sources(self) -> dict[str, list[str]]:
        """The names of its published rows by their source, in their order on the board."""
        names = defaultdict(list)
        for listed in (listed for listed in self.rows if isinstance(listed, PublishedRow)):
            names[listed.citation].append(listed.name)
        return names

    def is_named(self, name: str) -> bool:
        data = [listed.data for listed in self.ours]
        labels = [
            label for each in data for label in (each.label, each.label.removesuffix(label_suffix(each.features)))
        ]
        known = [self.dataset, *labels, *(each.title for each in data)]
        return name.lower() in map(str.lower, known)

    def place(self, listed: BoardRow) -> tuple[bool, list[float]]:
        """Sorts ours before the published, and each by the metrics in turn."""
        figures = listed.row.figures[self.split]
        means = [-round(figures[metric].mean, DECIMALS) if metric in figures else math.inf for metric in self.metrics]
        return isinstance(listed, PublishedRow), means

    def as_json(self, listed: BoardRow) -> Json:
        if self.totals is None or isinstance(listed, PublishedRow):
            return listed.as_json()
        totals = {"sweeps": self.totals.sweeps, **cost_as_json(self.totals.cost)}
        return listed.as_json() | {"benchmark": self.benchmark, "board_totals": totals}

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
            record |= {"training_labels": listed.row.training_labels, "words": listed.row.words}
            record |= {"imported": listed.is_imported, "times_tested_elsewhere": listed.tests_elsewhere}
            record["training_queries"] = listed.training_queries
            record |= {heading.replace(" ", "_"): each.text for heading, each in listed.row.inputs.items()}
            record["lineage"] = "; ".join(ancestor.sweep for ancestor in listed.lineage)
        return record | {f"board_{key}": value for key, value in whole.get("board_totals", {}).items()}


def boards(results: Path, dataset: str | None = None, metrics: list[str] | None = None) -> list[Board]:
    """Rank our rows by the first metric, above the published figures that have the same kind of features."""
    chosen = all_boards(results, dataset)
    for board in (board for board in chosen if board.ours):
        captions = {listed.data.uses_captions for listed in board.ours}
        published = [row for row in board.rows if isinstance(row, PublishedRow) and row.uses_captions in captions]
        board.rows = [*with_one_definition([with_recalls(listed, metrics or []) for listed in board.ours]), *published]
    if dataset:
        placed = {
            (row.dataset, row.protocol) for board in chosen for row in board.rows if isinstance(row, PublishedRow)
        }
        chosen += [board for board in _published_boards(dataset) if (board.dataset, board.protocol) not in placed]
    return _ranked(chosen, metrics or [])


def all_boards(results: Path, dataset: str | None = None) -> list[Board]:
    """Unranked, and with every published row of their benchmark. Alone, those fill an empty folder's boards."""
    ours, published = our_boards(read_results(results)), published_rows()
    chosen = [board for board in ours if dataset is None or board.is_named(dataset)]
    for board in chosen:
        real = {listed.data.name for listed in board.ours if not listed.data.synthetic and board.split == TEST}
        board.rows += [row for row in published if row.benchmark in real and row.protocol == board.protocol]
    if not (chosen := chosen or _published_boards(dataset)):
        known = {listed.data.title for board in ours for listed in board.ours} | {row.dataset for row in published}
        raise UserError(f"There are no results on {dataset}. {did_you_mean(dataset or '', known)}")
    return chosen


def _published_boards(dataset: str | None) -> list[Board]:
    found: dict[tuple[str, str], Board] = {}
    for row in published_rows():
        if dataset is None or dataset.lower() == row.dataset:
            usual = open_benchmark(row.benchmark, row.protocol).headline
            found.setdefault((row.dataset, row.protocol), Board(row.dataset, usual, row.protocol, TEST)).rows.append(
                row
            )
    return [found[key] for key in sorted(found)]


def our_boards(results: list[Result]) -> list[Board]:
    """A board is known by the content of its queries and labels, whatever the folders are called."""
    rows: dict[tuple[SplitKey, ...], list[OurRow]] = defaultdict(list)
    costs: list[tuple[DataInfo, Cost]] = []
    tests_from_elsewhere: Counter[str] = Counter()
    first_names: dict[tuple[object, ...], str] = {}
    for result in results:
        with skipped_if_damaged(result.folder):
            data, own = result.dataset, rows_of(result)
            names = _first_names(data, first_names)
            cost, is_copy = _own_cost(result, results)
            if cost != Cost() or not is_copy:
                costs.append((data, cost))
            tests_from_elsewhere.update({} if is_copy else result.tests.elsewhere())
            for listed in (listed.with_split_names(names) if names else listed for listed in own if listed.row.seeds):
                rows[tuple(map(listed.data.key, shown_splits(listed)))].append(listed)
    found = [_board(own, costs, tests_from_elsewhere) for own in rows.values()]
    titles = Counter(board.title for board in found)
    for board in (board for board in found if titles[board.title] > 1):
        board.setting = ", ".join(filter(None, [board.setting, f"labels {board.fingerprint[:6]}"]))
    return sorted(
        found, key=lambda board: (board.dataset, board.protocol, board.splits, board.described, board.fingerprint)
    )


def _first_names(data: DataInfo, known: dict[tuple[object, ...], str]) -> dict[str, str]:
    """Return, for each test split that an older sweep has under another name, that name. `known` gains the new ones."""
    names = {
        split: known.setdefault(data.content_key(split), split) if data.splits[split].fingerprint else split
        for split in data.report_splits
    }
    is_one_to_one = len({names.get(split, split) for split in data.splits}) == len(data.splits)
    return {split: name for split, name in names.items() if name != split and is_one_to_one}


def _own_cost(result: Result, results: list[Result]) -> tuple[Cost, bool]:
    """Return its cost and whether it is a copy of a folder before it. What the two share was spent once."""
    originals = takewhile(lambda other: other is not result, results)
    if not (twins := [other.folder for other in originals if other.manifest.time == result.manifest.time]):
        return result.cost(), False
    return result.folder.cost_beside(twins), True


def shown_splits(listed: OurRow) -> list[str]:
    return [name for name in listed.data.report_splits if name in listed.row.figures] or [listed.data.select_split]


def _board(rows: list[OurRow], costs: list[tuple[DataInfo, Cost]], tests_from_elsewhere: Counter[str]) -> Board:
    """`rows` are oldest first, and `costs` are those of every sweep."""
    first = rows[0].data
    board = Board.of(first, shown_splits(rows[0]))
    board.dataset, board.benchmark = shared_title(rows), first.benchmark
    board.rows = list(_with_each_rule_once(sorted(rows, key=lambda listed: listed.result.name), board.split))
    known = [listed for listed in rows if listed.row.reads_features]
    features = (
        f"{described_features(known[0].data)} features" if known and FEATURES not in varying_columns(known) else ""
    )
    version = f"protocol version {first.protocol_version}" if first.protocol_version > 1 else ""
    board.setting = ", ".join(filter(None, [features, version]))
    sweeps = [
        (data, cost) for data, cost in costs if first.content_key(board.split) in map(data.content_key, data.splits)
    ]
    hashes = {data.benchmark for data, _ in sweeps} | {first.splits[split].fingerprint for split in first.report_splits}
    elsewhere = Cost(tests=sum(tests_from_elsewhere[each] for each in hashes))
    board.totals = Totals(len(sweeps), sum((cost for _, cost in sweeps), elsewhere))
    return board


def _with_each_rule_once(ours: list[OurRow], split: str) -> list[OurRow]:
    """Priors differ only if their training labels do, and similarities by their encoder.

    Of equal ones, one whose predictions are stored stays.
    """
    rows: list[OurRow] = []
    places: dict[tuple[float, ...], int] = {}  # Of each rule in `rows`, by its figures.
    for listed in ours:
        figures = tuple(round(figure.mean, 6) for figure in listed.row.figures[split].values())
        if not listed.row.is_shared:
            rows.append(listed)
        elif figures not in places:
            places[figures] = len(rows)
            rows.append(listed)
        elif not rows[places[figures]].row.score_folders and not listed.row.old_intervals:
            rows[places[figures]] = listed
    return rows


def metrics_named(asked: list[str], known: list[str]) -> list[str]:
    """In their own spelling."""
    spelling = {metric.lower(): metric for metric in known}
    found = []
    for name in asked:
        wanted = Recall.named(name)
        if (key := (wanted.name if wanted else name).lower()) not in spelling:
            deeper = "Too few moments are stored for it. Add it to the spec's `metrics`, and run the sweep again."
            raise UserError(f"No row has the metric {name}. {deeper if wanted else did_you_mean(name, known)}")
        found.append(spelling[key])
    return found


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
    found = [(board, listed) for board in boards for listed in board.rows if name in names_of(listed)]
    own = [(board, listed) for board, listed in found if belongs_to_a_sweep(listed)]
    if len(meanings := dict.fromkeys(listed.full_name for _, listed in found if isinstance(listed, OurRow))) > 1:
        raise ambiguous_name(name, meanings)
    if found:
        return own or found
    if any(folder.name == name for folder in SweepFolder.all(results)):
        rows = read_result(SweepFolder.open(results, name)).rows
        if cells := [name + row.suffix for row in rows if row.runs]:
            raise UserError(f"{name} is a grid. Name one of its rows, such as {cells[0]}.")
        raise UserError(f"{name} has not finished, so it has no rows yet.")
    known = {listed.name for board in boards for listed in board.rows}
    raise UserError(f"There is no row {name} in {results}. {did_you_mean(name, known)}".strip())


def names_of(listed: BoardRow) -> list[str]:
    """Return the row's name, and a longer one that tells it from any namesake."""
    if isinstance(listed, PublishedRow):
        return [listed.name, listed.full_name]
    return [listed.name, listed.full_name] if isinstance(listed, OurRow) else [listed.name]


def belongs_to_a_sweep(listed: BoardRow) -> bool:
    return isinstance(listed, OurRow) and not listed.row.is_shared

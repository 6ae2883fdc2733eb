"""Every row in a results folder, on boards whose rows can be ranked together."""

import math
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import UserError, did_you_mean
from ..sweep.folder import SweepFolder
from ..sweep.trials import Record
from .published import published_rows
from .tables import MISSING, Table, duration, figure

HEADLINE = {
    "tacos": ["R1_IoU0.3", "R1_IoU0.5", "R5_IoU0.5", "mIoU"],
    "activitynet": ["R1_IoU0.5", "R1_IoU0.7", "R5_IoU0.5", "mIoU"],
    "charades": ["R1_IoU0.5", "R1_IoU0.7", "R5_IoU0.5", "mIoU"],
    "didemo": ["R1_IoU0.5", "R1_IoU0.7", "R5_IoU0.5", "mIoU"],
}
_BUDGET = ("trials", "seeds", "epochs", "device_seconds", "failed", "times_tested")
INTERVALS = "Means with 95% intervals over seeds and videos."


def headline(dataset: str, protocol: str) -> list[str]:
    return ["Rank1", "Rank5", "mIoU"] if protocol == "official" else HEADLINE.get(dataset, HEADLINE["tacos"])


def dataset_title(dataset: Record) -> str:
    return dataset["label"] + (" (synthetic)" if dataset["synthetic"] else "")


@dataclass
class Board:
    """Rows on one split of the same annotations and features, under one protocol."""

    dataset: str  # As shown.
    family: str  # The data set's name in a spec.
    protocol: str
    split: str
    setting: str = ""
    note: str = ""
    metrics: list[str] = field(default_factory=list)
    rows: list[Record] = field(default_factory=list)

    def place(self, row: Record) -> tuple[bool, list[float]]:
        """Sorts ours before the published, and each by the metrics in turn."""
        return row["published"], [-row[self.split].get(metric, {"mean": -math.inf})["mean"] for metric in self.metrics]

    @property
    def title(self) -> str:
        split = "test split" if self.split == "test" else "validation split (not tested)"
        return ", ".join(filter(None, [self.dataset, self.setting, f"{self.protocol} protocol", split]))


def folder_rows(folder: SweepFolder) -> list[Record]:
    dataset = folder.manifest["dataset"]
    place = {
        "dataset": dataset_title(dataset),
        **{key: dataset[key] for key in ("synthetic", "protocol", "features", "benchmark", "note")},
        "sweep": folder.name,
        "published": False,
    }
    rows = [{key: value for key, value in row.items() if key != "suffix"} for row in folder.rows()]
    return [
        {"name": "", **row, **place} | ({"name": "prior"} if row["role"] == "prior" else {})
        for row in rows
        if row["seeds"]
    ]


def boards(results: Path, dataset: str | None = None, metrics: list[str] | None = None) -> list[Board]:
    """Ours ranked by the first metric, with published figures beneath. Alone, those fill an empty folder's boards."""
    found: dict[tuple[object, ...], Board] = {}
    for folder in SweepFolder.all(results):
        about = folder.manifest["dataset"]
        for row in folder_rows(folder):
            split = "test" if row["test"] else "val"
            blank = Board(row["dataset"], about["name"], row["protocol"], split, _setting(about), row["note"])
            board = found.setdefault((row["dataset"], row["benchmark"], split), blank)
            if row["role"] != "prior" or all(other["role"] != "prior" for other in board.rows):
                board.rows.append(row)
    ours = [found[key] for key in sorted(found, key=str)]
    chosen = [
        board
        for board in ours
        if dataset is None
        or dataset.lower() in (board.dataset.lower(), board.dataset.lower().removesuffix(" (synthetic)"))
    ]
    published = published_rows()
    if dataset or not ours:
        tested = {(board.dataset, board.protocol) for board in chosen if board.split == "test"}
        alone = {
            (row["dataset"], row["protocol"])
            for row in published
            if (dataset or row["dataset"]).lower() == row["dataset"]
        }
        chosen += [Board(name, name, protocol, "test") for name, protocol in sorted(alone - tested)]
    if dataset and not chosen:
        known = {board.dataset for board in ours} | {row["dataset"] for row in published}
        raise UserError(f"There are no results on {dataset}. {did_you_mean(dataset, known)}")
    for board in chosen:
        if board.split == "test" and board.family != "custom":
            board.rows += [
                row for row in published if (row["dataset"], row["protocol"]) == (board.dataset, board.protocol)
            ]
    return _ranked(chosen, metrics or [])


def _setting(dataset: Record) -> str:
    kind = "" if dataset["name"] == "custom" else f"{dataset['features']} "
    return f"{dataset['feature_size']}-d {kind}features, data {dataset['benchmark'][:6]}"


def _ranked(chosen: list[Board], asked: list[str]) -> list[Board]:
    known = {metric.lower(): metric for board in chosen for row in board.rows for metric in row[board.split]}
    for name in asked:
        if name.lower() not in known:
            raise UserError(f"No row has the metric {name}. {did_you_mean(name, known.values())}")
    wanted = [known[name.lower()] for name in asked]
    for board in chosen:
        present = {metric for row in board.rows for metric in row[board.split]}
        board.metrics = [metric for metric in wanted or headline(board.family, board.protocol) if metric in present]
        if wanted:
            kept = [
                row | {split: {m: row[split][m] for m in wanted if m in row[split]} for split in ("val", "test")}
                for row in board.rows
            ]
            board.rows = [row for row in kept if row[board.split]]
        board.rows.sort(key=board.place)
    return [board for board in chosen if board.rows]


def board_table(board: Board) -> Table:
    sources: dict[str, int] = {}
    lines = []
    for row in board.rows:
        figures = [figure(row[board.split].get(metric)) for metric in board.metrics]
        if row["published"]:
            mark = sources.setdefault(
                f"{row['source']} (features: {row['features']}; {row['differs']})", len(sources) + 1
            )
            lines.append([f"{row['name']} (published {mark})", row["supervision"], *figures, *[MISSING] * len(_BUDGET)])
        else:
            name = row["name"] + (" (blind)" if row["blind"] and row["role"] != "prior" else "")
            budget = [duration(row[key]) if key == "device_seconds" else str(row[key]) for key in _BUDGET]
            lines.append([name, row["supervision"], *figures, *budget])
    ours = [row for row in board.rows if not row["published"]]
    notes = [INTERVALS] if ours else []
    if any(row["seeds"] == 1 for row in ours):
        notes.append("With one seed, the interval is over videos alone.")
    notes += data_notes(any(row["synthetic"] for row in ours), board.note)
    notes += [f"Published {mark}: {source}." for source, mark in sources.items()]
    header = ["name", "labels", *board.metrics, "trials", "seeds", "epochs", "time", "failed", "tests"]
    return Table(board.title, header, lines, notes, text_columns=2)


def data_notes(synthetic: bool, note: str) -> list[str]:
    notes = ["Synthetic demo data: these figures say nothing about real videos."] if synthetic else []
    return notes + ([f"The data set has no validation split: {note}."] if note else [])


def flat(board: Board, row: Record) -> Record:
    """A row as one record of plain values, for CSV and data frames."""
    about = ("name", "model", "dataset", "protocol", "features", "benchmark", "supervision", "blind", "published")
    record = {key: row.get(key) for key in (*about, "source", *_BUDGET, "parameters")} | {"split": board.split}
    ends = {"": "mean", "_low": "low", "_high": "high"}
    for metric, value in row[board.split].items():
        record |= {metric + suffix: value[end] for suffix, end in ends.items()}
    for metric, value in row.get("difference", {}).get(board.split, {}).items():
        record |= {f"{metric}_diff{suffix}": value[end] for suffix, end in ends.items() if metric in record}
    return record

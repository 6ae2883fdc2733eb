"""A board: rows that can be ranked together, and the metrics that it shows."""

import math
from dataclasses import dataclass, field

from ..records.cost import Cost
from ..records.sweep import DataInfo
from ..splits import TEST
from .rows import BoardRow, Json, OurRow, PublishedRow, cost_as_json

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

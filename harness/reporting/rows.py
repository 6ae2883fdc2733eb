"""A row as tables list it, ours or a published one: with its name, its data and its lineage, and as JSON."""

import functools
from dataclasses import dataclass, field, replace
from typing import Any

import yaml

from ..evaluation.metrics import Recall
from ..files import PACKAGE_ROOT
from ..records.data import CAPTIONS, DataInfo, label_suffix
from ..records.results import Result
from ..records.rows import Ancestor, Cost, Figure, Figures, Row, RowRole, distinct_ancestors
from ..records.scores import Scoring
from ..splits import TEST, TRAIN, VALIDATION

Json = dict[str, Any]


FOLDER = PACKAGE_ROOT / "results" / "published"


@dataclass(frozen=True)
class BoardRow:
    """What our rows and published ones share."""

    name: str
    row: Row

    def as_json(self) -> Json:
        scored = {split: _dumped(figures) for split, figures in self.row.figures.items()}
        about = self.row.model_dump(mode="json", include={"role", "model", "supervision"})
        return {"name": self.name, **about, VALIDATION: {}, TEST: {}, **scored}


@dataclass(frozen=True)
class PublishedRow(BoardRow):
    dataset: str
    protocol: str
    features: str
    source: str
    differs: str  # How its setting differs from ours.

    @property
    def uses_captions(self) -> bool:
        return self.dataset.endswith(label_suffix(CAPTIONS))

    @property
    def benchmark(self) -> str:
        return self.dataset.removesuffix(label_suffix(CAPTIONS))

    @property
    def full_name(self) -> str:
        """No other published row of its benchmark has it, whatever else a board shows."""
        labels = [] if self.row.supervision == "full" else [self.row.supervision]
        return f"{self.name} ({', '.join(['published', self.features, *labels])})"

    @property
    def citation(self) -> str:
        return f"{self.source} (features: {self.features}; {self.differs})"

    def as_json(self) -> Json:
        about = {key: getattr(self, key) for key in ("dataset", "protocol", "features", "source", "differs")}
        return super().as_json() | about | {"published": True, "synthetic": False, "trials": None, "seeds": None}


@dataclass(frozen=True)
class OurRow(BoardRow):
    result: Result
    lineage: list[Ancestor] = field(default_factory=list)
    other_definitions: list[str] = field(default_factory=list)  # Metrics that it cannot be compared in.
    stored_names: dict[str, str] = field(default_factory=dict)  # Of the splits that its board calls otherwise.

    def scoring(self, split: str) -> Scoring:
        return Scoring(self.stored_names.get(split, split), self.row.decoding)

    def with_split_names(self, names: dict[str, str]) -> "OurRow":
        """Return the row with some of its splits under other names."""

        def renamed(by_split: dict[str, Any]) -> dict[str, Any]:
            return {names.get(split, split): value for split, value in by_split.items()}

        changes: Json = {part: renamed(getattr(self.row, part)) for part in ("figures", "difference", "answers")}
        changes["dataset"] = self.data.model_copy(update={"splits": renamed(self.data.splits)})
        stored = {name: split for split, name in names.items()}
        return replace(self, row=self.row.model_copy(update=changes), stored_names=stored)

    @property
    def data(self) -> DataInfo:
        return self.result.data_of(self.row)

    @property
    def full_name(self) -> str:
        """No other row has it, even where a sweep is called `prior` or `k:recipe`."""
        return f"/{self.row.model}" if self.row.is_shared else f"{self.result.name}/{self.row.suffix}"

    @property
    def is_imported(self) -> bool:
        return self.row.role is RowRole.IMPORTED

    @property
    def tests_elsewhere(self) -> int:
        """How often `evaluate` has scored it on a test split of another data set."""
        return 0 if self.row.is_shared else sum(self.result.tests.elsewhere(self.row.suffix).values())

    @property
    def cost(self) -> Cost:
        """With that of the sweeps that chose it."""
        return sum((ancestor.cost for ancestor in self.lineage), self.row.cost)

    @property
    def asked_metrics(self) -> list[str]:
        """The metrics that its spec adds to the protocol's, or takes from the benchmark's for its objective."""
        launch = self.result.launch
        asked = {
            wanted.name if (wanted := Recall.named(name)) else name for name in (*launch.metrics, *launch.objective)
        }
        return [name for name in self.data.metrics if name in asked]

    @property
    def training_queries(self) -> int | None:
        """It is None for a row that learnt nothing here."""
        if self.is_imported or self.row.supervision == "none":
            return None
        return self.row.training_queries or self.data.splits[TRAIN].queries

    def as_json(self) -> Json:
        hidden = {"suffix", "cost", "figures", "dataset", "score_folders", "inputs", "start_lineage"}
        hidden |= {"reads_features", "is_deterministic"}
        own = self.row.model_dump(mode="json", exclude=hidden) | {"training_queries": self.training_queries}
        own["inputs"] = {heading: each.text for heading, each in self.row.inputs.items()}
        if self.row.runs and self.row.supervision == "none":
            every = self.result.launch.settings_of(self.row.settings)
            own["all_settings"] = {key: value for key, value in every.items() if key.startswith("model.")}
        if self.row.paired_seeds is None:
            del own["paired_seeds"]
        data = self.data.model_dump(
            include={"synthetic", "protocol", "protocol_version", "features", "benchmark", "note"}
        )
        lineage = [{"sweep": ancestor.sweep, **cost_as_json(ancestor.cost)} for ancestor in self.lineage]
        place = {"dataset": self.data.title, "sweep": self.result.name, "published": False, "lineage": lineage}
        budget = cost_as_json(self.cost) | {"times_tested_elsewhere": self.tests_elsewhere}
        if self.is_imported:  # What another tool spent is not known.
            budget |= dict.fromkeys(["trials", "epochs", "device_seconds", "failed"])
            data["features"] = None
        own |= {stored: _dumped(self.row.figures.get(name, {})) for name, stored in self.stored_names.items()}
        return super().as_json() | own | budget | data | place | {"imported": self.is_imported}


def cost_as_json(cost: Cost) -> Json:
    return cost.model_dump(exclude={"tests"}) | {"times_tested": cost.tests}


def _dumped(figures: Figures) -> Json:
    return {metric: figure.model_dump() for metric, figure in figures.items()}


def rows_of(result: Result) -> list[OurRow]:
    """Return a sweep's rows, including any whose seeds all failed and which have no figures."""
    lineage = result.folder.lineage()
    return [
        OurRow(row.model, row, result)
        if row.is_shared
        else OurRow(result.name + row.suffix, row, result, distinct_ancestors([*lineage, *row.start_lineage]))
        for row in result.rows
    ]


def _figures(metrics: list[str], values: list[Any]) -> Figures:
    return {metric: Figure(mean=value) for metric, value in zip(metrics, values) if value is not None}


@functools.cache
def published_rows() -> list[PublishedRow]:
    rows = []
    for path in sorted(FOLDER.glob("comparisons/*.yaml")):
        for table in yaml.safe_load(path.read_bytes()):
            about = {key: table[key] for key in ("dataset", "protocol", "features", "source", "differs")}
            for name, values in table["rows"].items():
                figures = {TEST: _figures(table["metrics"], values)}
                row = Row(
                    role=RowRole.PUBLISHED, model=name, supervision=table["supervision"], seeds=0, figures=figures
                )
                rows.append(PublishedRow(name, row, **about))
    return rows


def published_ablation(result: Result) -> tuple[str, dict[str, Figures]]:
    """The source and each cell's figures, if the grid repeats a paper's on that paper's model and data."""
    table = yaml.safe_load((FOLDER / "ablations.yaml").read_bytes()).get(result.launch.spec["published"])
    data = result.dataset
    if not table or data.synthetic or (table["model"], table["dataset"]) != (result.launch.model, data.name):
        return "", {}
    return table["source"], {cell: _figures(table["metrics"], values) for cell, values in table["rows"].items()}

"""Other people's figures, from results/published."""

from typing import Any

import yaml

from ..files import PACKAGE_ROOT
from ..records.results import Result
from ..records.rows import Figure, Figures, Row, RowRole
from ..splits import TEST
from .rows import PublishedRow

FOLDER = PACKAGE_ROOT / "results" / "published"


def _figures(metrics: list[str], values: list[Any]) -> Figures:
    return {metric: Figure(mean=value) for metric, value in zip(metrics, values) if value is not None}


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
    data = result.manifest.dataset
    if not table or data.synthetic or (table["model"], table["dataset"]) != (result.launch.model, data.name):
        return "", {}
    return table["source"], {cell: _figures(table["metrics"], values) for cell, values in table["rows"].items()}

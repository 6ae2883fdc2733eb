"""Other people's figures, from results/published."""

from typing import Any

import yaml

from ..files import PACKAGE_ROOT
from ..sweep.trials import Record

FOLDER = PACKAGE_ROOT / "results" / "published"


def _figures(metrics: list[str], values: list[Any]) -> Record:
    return {m: {"mean": value, "low": None, "high": None} for m, value in zip(metrics, values) if value is not None}


def published_rows() -> list[Record]:
    """In the leaderboard's shape."""
    tables = [t for path in sorted(FOLDER.glob("comparisons/*.yaml")) for t in yaml.safe_load(path.read_bytes())]
    return [
        {
            "name": name,
            "model": name,
            "role": "published",
            "published": True,
            "synthetic": False,
            **{key: table[key] for key in ("dataset", "protocol", "supervision", "features", "source", "differs")},
            "trials": None,
            "seeds": None,
            "val": {},
            "test": _figures(table["metrics"], values),
        }
        for table in tables
        for name, values in table["rows"].items()
    ]


def published_ablation(spec: Record, dataset: Record) -> tuple[str, dict[str, Record]]:
    """The source and each cell's figures, if the grid repeats a paper's on that paper's model and data."""
    table = yaml.safe_load((FOLDER / "ablations.yaml").read_bytes()).get(spec["published"])
    if (
        not table
        or dataset["synthetic"]
        or (table["model"], table["dataset"]) != (spec["model"]["name"], dataset["name"])
    ):
        return "", {}
    return table["source"], {cell: _figures(table["metrics"], values) for cell, values in table["rows"].items()}

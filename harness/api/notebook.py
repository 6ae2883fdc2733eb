"""The public functions. Their arguments are the commands' options."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ..reporting.leaderboard import boards, flat
from ..sweep.launch import Options
from .running import Launch, plan_launch
from .trained import TrainedModel

PathLike = str | Path


def sweep(
    spec: PathLike,
    overrides: Mapping[str, Any] | None = None,
    *,
    trials: int | None = None,
    seeds: int | None = None,
    name: str | None = None,
    data: PathLike | None = None,
    results: PathLike = "results",
    cache: PathLike | None = None,
    demo: bool = False,
    address: str | None = None,
    tracking_uri: str | None = None,
    accept_source_change: bool = False,
) -> pd.DataFrame:
    """Run or resume a sweep, and return its rows. `overrides` has dotted keys, such as "train.lr"."""
    options = _options(results, data, cache, demo, address, tracking_uri, accept_source_change)
    return _run(plan_launch("sweep", str(spec), _with(overrides, trials=trials, seeds=seeds), options, name))


def ablate(
    spec: PathLike,
    overrides: Mapping[str, Any] | None = None,
    *,
    base: PathLike | None = None,
    winner: str | None = None,
    seeds: int | None = None,
    test: bool = False,
    name: str | None = None,
    data: PathLike | None = None,
    results: PathLike = "results",
    cache: PathLike | None = None,
    demo: bool = False,
    address: str | None = None,
    tracking_uri: str | None = None,
    accept_source_change: bool = False,
) -> pd.DataFrame:
    """Run or resume a grid, and return its rows, with their paired differences from the baseline."""
    options = _options(results, data, cache, demo, address, tracking_uri, accept_source_change)
    settings, other = _with(overrides, seeds=seeds), str(base) if base else None
    return _run(plan_launch("ablate", str(spec), settings, options, name, other, winner), test)


def leaderboard(
    results: PathLike = "results", *, dataset: str | None = None, metric: str | None = None
) -> pd.DataFrame:
    """Every board's rows, with the columns of `leaderboard --format csv`."""
    found = boards(Path(results), dataset, [metric] if metric else None)
    return pd.DataFrame([flat(board, row) for board in found for row in board.rows])


def load(name: str, results: PathLike = "results", *, data: PathLike | None = None) -> TrainedModel:
    """A finished sweep's winner, or any row by its name, such as NAME:recipe."""
    return TrainedModel(name, Path(results), Path(data) if data else None)


def _options(
    results: PathLike,
    data: PathLike | None,
    cache: PathLike | None,
    demo: bool,
    address: str | None,
    tracking_uri: str | None,
    accept: bool,
) -> Options:
    data, cache = (Path(path) if path else None for path in (data, cache))
    return Options(Path(results), data, cache, demo, address, tracking_uri=tracking_uri, accept_source_change=accept)


def _with(overrides: Mapping[str, Any] | None, **given: int | None) -> dict[str, Any]:
    return {**(overrides or {}), **{key: value for key, value in given.items() if value is not None}}


def _run(launch: Launch, test: bool = False) -> pd.DataFrame:
    launch.run(test)
    rows = [(board, row) for board in boards(launch.options.results) for row in board.rows if row["role"] != "prior"]
    return pd.DataFrame([flat(board, row) for board, row in rows if row.get("sweep") == launch.folder.name])

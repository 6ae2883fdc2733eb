"""The public functions that train. Their arguments are the commands' options."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..execution import STALL_SECONDS
from ..execution.launch import Options, Order
from ..reporting.boards import boards
from ..reporting.paper.forms import as_records
from .running import plan_launch, run
from .suites import plan_suite, run_suite

PathLike = str | Path


def sweep(
    spec: PathLike,
    overrides: Mapping[str, Any] | None = None,
    *,
    trials: int | None = None,
    budget: str | None = None,
    enqueue: Sequence[Mapping[str, Any]] | None = None,
    start_from: Sequence[str] | str | None = None,
    seeds: int | None = None,
    test: bool = True,
    name: str | None = None,
    data: PathLike | None = None,
    results: PathLike = "results",
    cache: PathLike | None = None,
    demo: bool = False,
    address: str | None = None,
    tracking_uri: str | None = None,
    accept_source_change: bool = False,
    retry_failed: bool = False,
    stall_timeout: float = STALL_SECONDS,
) -> pd.DataFrame:
    """Run or resume a sweep, and return its rows.

    Args:
        spec: A shipped spec's name, or a YAML file.
        overrides: Settings by dotted key, such as {"train.lr": 3e-4} or {"search.train.lr": [1e-4, 1e-3]}.
        trials: The search's budget in trials. A larger one extends it.
        budget: Or in full trainings ("20x") or device-hours ("8h").
        enqueue: Points to try first, each by dotted key.
        start_from: Sweeps in `results` whose trials inform this one.
        seeds: How many fresh seeds the winner and the recipe are trained on.
        test: False reports validation alone. A later call can score the test split.
        name: The sweep's name. By default it follows from the spec's.
        data: The data set's folder.
        results: The folder of all sweeps.
        cache: The folder for prepared data.
        demo: Use generated data and a shrunken model.
        address: A Ray cluster's HOST:PORT. By default Ray starts here.
        tracking_uri: An MLflow server, or sqlite:///PATH.
        accept_source_change: Go on although your model's code has changed.
        retry_failed: Run the trials that have failed again.
        stall_timeout: Give up on a worker that makes no step for this many seconds. 0 waits for ever.

    Example:
        >>> rows = momentbench.sweep("viga_custom", budget="10x", test=False, data="kitchen")
    """
    options = _options(results, data, cache, demo, address, tracking_uri, accept_source_change)
    options = replace(options, retry_failed=retry_failed, stall_timeout=stall_timeout)
    points = [dict(point) for point in enqueue] if enqueue else None
    settings = _with(overrides, trials=trials, budget=budget, enqueue=points, start_from=start_from, seeds=seeds)
    return _run(plan_launch("sweep", str(spec), settings, options, name, test=test))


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
    retry_failed: bool = False,
    stall_timeout: float = STALL_SECONDS,
) -> pd.DataFrame:
    """Run or resume a grid, and return its rows, with their paired differences from the baseline.

    Args:
        spec: A shipped grid's name, or a YAML file with `variants` or `grid`.
        overrides: Settings for every cell, by dotted key, such as {"train.epochs": 10}.
        base: Vary this spec's recipe, and not that of the spec which the grid extends.
        winner: Or vary the winner of this finished sweep.
        seeds: How many seeds each cell is trained on.
        test: Also score the test split. Each use is counted.
        name: The grid's name. By default it follows from the spec's.
        data: The data set's folder.
        results: The folder of all sweeps.
        cache: The folder for prepared data.
        demo: Use generated data and a shrunken model.
        address: A Ray cluster's HOST:PORT. By default Ray starts here.
        tracking_uri: An MLflow server, or sqlite:///PATH.
        accept_source_change: Go on although your model's code has changed.
        retry_failed: Run the trials that have failed again.
        stall_timeout: Give up on a worker that makes no step for this many seconds. 0 waits for ever.

    Example:
        >>> cells = momentbench.ablate("viga_loss", winner="viga_kitchen")
    """
    options = _options(results, data, cache, demo, address, tracking_uri, accept_source_change)
    options = replace(options, retry_failed=retry_failed, stall_timeout=stall_timeout)
    settings, other = _with(overrides, seeds=seeds), str(base) if base else None
    return _run(plan_launch("ablate", str(spec), settings, options, name, other, winner, test))


def suite(
    file: PathLike,
    *,
    trials: int | None = None,
    budget: str | None = None,
    seeds: int | None = None,
    test: bool = True,
    name: str | None = None,
    output: PathLike | None = None,
    results: PathLike = "results",
    cache: PathLike | None = None,
    demo: bool = False,
    address: str | None = None,
    tracking_uri: str | None = None,
    accept_source_change: bool = False,
    retry_failed: bool = False,
    stall_timeout: float = STALL_SECONDS,
) -> pd.DataFrame:
    """Run or resume a suite, write its table and figure, and return the table with one line for each figure.

    Args:
        file: The suite's YAML file.
        trials: Each search's budget in trials, in place of the file's.
        budget: Or in full trainings ("20x") or device-hours ("8h").
        seeds: How many fresh seeds each winner is trained on.
        test: False reports validation alone. A later call can score the test splits.
        name: Its sweeps' names begin with this. By default it is the file's.
        output: The folder for the table and the figure. By default it has the suite's name, in `results`.
        results: The folder of all sweeps.
        cache: The folder for prepared data.
        demo: Use generated data and shrunken models.
        address: A Ray cluster's HOST:PORT. By default Ray starts here.
        tracking_uri: An MLflow server, or sqlite:///PATH.
        accept_source_change: Go on although your model's code has changed.
        retry_failed: Run the trials that have failed again.
        stall_timeout: Give up on a worker that makes no step for this many seconds. 0 waits for ever.

    Example:
        >>> momentbench.suite("paper.yaml").pivot(index="model", columns=["dataset", "metric"], values="mean")
    """
    options = _options(results, None, cache, demo, address, tracking_uri, accept_source_change)
    options = replace(options, retry_failed=retry_failed, stall_timeout=stall_timeout)
    overrides = _with(None, trials=trials, budget=budget, seeds=seeds)
    finished = run_suite(plan_suite(Path(file), overrides, options, name, Path(output) if output else None, test))
    if finished.failure:
        raise finished.failure
    return pd.DataFrame(as_records(finished.table))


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


def _with(overrides: Mapping[str, Any] | None, **given: object) -> dict[str, Any]:
    return {**(overrides or {}), **{key: value for key, value in given.items() if value is not None}}


def _run(order: Order) -> pd.DataFrame:
    run(order)
    rows = [(board, row) for board in boards(order.options.results) for row in board.ours if not row.is_rule]
    return pd.DataFrame([board.flat(row) for board, row in rows if row.result.name == order.folder.name])

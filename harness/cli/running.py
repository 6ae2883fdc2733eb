"""sweep, ablate and train."""

import shlex
import signal
import sys
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from ..console import say
from ..errors import SweepStopped
from ..settings import short_settings
from . import options as o

if TYPE_CHECKING:
    from ..api.running import Launch


def sweep(
    spec: o.SpecName,
    overrides: o.Overrides = None,
    trials: Annotated[int | None, Option(min=1, help="The search's budget. A larger one extends it.")] = None,
    hours: Annotated[float | None, Option(help="Start no new trial after this many hours of search.")] = None,
    seeds: o.Seeds = None,
    name: o.Name = None,
    data: o.Data = None,
    results: o.Results = o.RESULTS,
    cache: o.Cache = None,
    demo: o.Demo = False,
    dry_run: o.DryRun = False,
    address: o.Address = None,
    cpus: o.Cpus = None,
    gpus: o.Gpus = None,
    parallel: o.Parallel = None,
    wait_for_nodes: o.WaitForNodes = 0,
    tracking_uri: o.TrackingUri = None,
    accept_source_change: o.AcceptSource = False,
) -> None:
    """Search, retrain the winner and the recipe on fresh seeds, and test them once. Run again, it resumes."""
    from ..api.running import plan_launch
    from ..sweep.launch import Options

    settings = _settings(overrides, cpus, gpus, parallel, hours=hours, trials=trials, seeds=seeds)
    options = Options(results, data, cache, demo, address, wait_for_nodes, tracking_uri, accept_source_change)
    _run(plan_launch("sweep", spec, settings, options, name), dry_run)


def ablate(
    spec: o.SpecName,
    overrides: o.Overrides = None,
    base: Annotated[str | None, Option(help="Vary this spec's recipe, not that of the spec the grid extends.")] = None,
    winner: Annotated[str | None, Option(help="Vary the winner of this finished sweep.")] = None,
    seeds: o.Seeds = None,
    test: o.Test = False,
    name: o.Name = None,
    data: o.Data = None,
    results: o.Results = o.RESULTS,
    cache: o.Cache = None,
    demo: o.Demo = False,
    dry_run: o.DryRun = False,
    address: o.Address = None,
    cpus: o.Cpus = None,
    gpus: o.Gpus = None,
    parallel: o.Parallel = None,
    wait_for_nodes: o.WaitForNodes = 0,
    tracking_uri: o.TrackingUri = None,
    accept_source_change: o.AcceptSource = False,
) -> None:
    """Train every cell of a grid on the same seeds, and compare each with the baseline."""
    from ..api.running import plan_launch
    from ..sweep.launch import Options

    settings = _settings(overrides, cpus, gpus, parallel, seeds=seeds)
    options = Options(results, data, cache, demo, address, wait_for_nodes, tracking_uri, accept_source_change)
    _run(plan_launch("ablate", spec, settings, options, name, base, winner), dry_run, test)


def train(
    spec: o.SpecName,
    overrides: o.Overrides = None,
    test: o.Test = False,
    device: o.Device = "auto",
    name: o.Name = None,
    data: o.Data = None,
    results: o.Results = o.RESULTS,
    cache: o.Cache = None,
    demo: o.Demo = False,
    dry_run: o.DryRun = False,
    tracking_uri: o.TrackingUri = None,
    accept_source_change: o.AcceptSource = False,
) -> None:
    """Train the spec's recipe once, in this process, without Ray."""
    from ..api.running import plan_launch
    from ..sweep.launch import Options

    options = Options(results, data, cache, demo, tracking_uri=tracking_uri, accept_source_change=accept_source_change)
    _run(plan_launch("train", spec, _settings(overrides), options, name), dry_run, test, device)


def _settings(
    words: list[str] | None,
    cpus: float | None = None,
    gpus: float | None = None,
    parallel: int | None = None,
    **flags: Any,
) -> dict[str, Any]:
    from ..specs.loading import parse_overrides

    flags |= {"resources.cpus": cpus, "resources.gpus": gpus, "resources.parallel": parallel}
    return parse_overrides(words or []) | {key: value for key, value in flags.items() if value is not None}


def _run(launch: "Launch", dry_run: bool, test: bool = False, device: str = "auto") -> None:
    from ..reporting.summary import summary_table
    from ..reporting.tables import print_table

    if dry_run:
        print(launch.describe())
        return
    resume = f"To resume, run the same command:\n  {o.program()} {shlex.join(sys.argv[1:])}"
    try:
        launch.run(test, device)
    except KeyboardInterrupt as interruption:
        say(f"\nInterrupted. {resume}")
        raise Exit(128 + getattr(interruption, "number", signal.SIGINT)) from None
    except (SweepStopped, OSError) as error:
        raise SweepStopped(f"Stopped: {error}\nNothing is lost. {resume}") from None
    folder, options = launch.folder, launch.options
    if (best := folder.rows()[0])["role"] == "winner":
        print(f"\nWinner: {short_settings(best['settings']) or 'the recipe'}")
    print()
    print_table(summary_table(folder))
    where = [] if options.results == o.RESULTS else ["--results", str(options.results)]
    store = ["--tracking-uri", options.tracking_uri] if options.tracking_uri else []
    print(f"Browse it in MLflow:  {o.program()} {shlex.join(['ui', *where, *store])}")
    print(f"Write its report:     {o.program()} {shlex.join(['report', folder.name, *where])}")

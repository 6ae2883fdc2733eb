"""get, check, prepare, score, list and extract."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Abort, Argument, Exit, Option, confirm

from ..console import say
from ..errors import UserError
from ..options.answers import ScoreOptions
from ..options.base import InResults, OnDevice, WithData
from ..options.data import GetOptions
from ..options.launches import OfSpec, cluster_address
from . import common


def get(options: GetOptions) -> None:
    """Download a data set, prepare it and check it.

    It first shows the sizes, the hosts and the terms, and asks. Run again, the command goes on where it stopped.
    """
    from ..api.get import bring, wanted_by
    from ..api.inspection import check_table
    from ..reporting.tables import print_table

    wanted = wanted_by(options)
    print(wanted.outline(options.mirror))
    if options.dry_run:
        return
    if wanted.packages and not options.yes:
        try:
            confirm("Accept these terms, and download?", abort=True, err=True)
        except Abort:
            raise UserError("Nothing was downloaded. --yes accepts without asking.") from None
    with _resumable():
        print_table(check_table(bring(wanted, options)))


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt as interruption:
        say("\nInterrupted. To resume, run the same command.")
        raise Exit(128 + getattr(interruption, "number", signal.SIGINT)) from None


def check(
    dataset: Annotated[
        str, Argument(help="A data set's name, as `list` shows them, module:Class, or a custom folder.")
    ],
    options: WithData,
    overrides: common.Overrides = None,
    as_json: common.Json = False,
) -> None:
    """Say what is in a data set, and what is wrong with it."""
    from ..api import inspection
    from ..reporting.tables import print_table
    from ..specs.files import parse_overrides

    found = inspection.check(dataset, parse_overrides(overrides or []), options)
    common.print_json(found) if as_json else print_table(inspection.check_table(found))


def prepare(options: OfSpec) -> None:
    """Parse the sentences and store the videos ahead of time."""
    from ..api import inspection

    inspection.prepare(options)
    print(f"Prepared in {options.cache_folder}")


def score(options: ScoreOptions, as_json: common.Json = False) -> None:
    """Score any tool's predictions."""
    from ..api import score as api
    from ..reporting.tables import print_table

    if as_json:
        return common.print_json(api.score(**dict(options)))
    judged = api.score_files(options)
    groups = api.groups_of(judged, options.by)
    common.print_metrics(judged.means, as_json=False)
    if options.by:
        from ..api.breakdown import groups_table

        print()
        print_table(groups_table(groups, options.by))
    if misses := api.misses_of(judged):
        say("")
        print_table(misses, as_message=True)


def list_all(options: InResults) -> None:
    """List the specs, models, data sets and sweeps."""
    from ..api.inspection import choices

    print("\n\n".join("\n  ".join([f"{title}:", *names]) for title, names in choices(options.results).items() if names))


def extract(
    source: Annotated[Path, Argument(help="A video, a folder of frames, timed text, or a folder of those.")],
    encoder: Annotated[str, Option(metavar="MODEL", help="A Hugging Face model's name or folder.")],
    stride: Annotated[float, Option(metavar="SECONDS", help="The time from one row of features to the next.")],
    output: Annotated[Path, Option(metavar="FILE", help="The HDF5 file to write, or to add to.")],
    options: OnDevice,
    fps: Annotated[float | None, Option(help="For a folder of frames: how many of them make a second.")] = None,
    address: Annotated[
        str | None, Option(help="A Ray cluster: HOST:PORT, auto or local. Default: $RAY_ADDRESS.")
    ] = None,
) -> None:
    """Turn videos or timed text into a feature store.

    Run again, the command goes on where it stopped.
    """
    from ..api import extract as api

    with _resumable():
        done = api.extract(source, encoder, stride, output, options.device, cluster_address(address), fps)
    print(f"{output} has the features of {done.videos:,} video(s).")
    if done.faults:
        say("\n  ".join([f"{len(done.faults):,} left out. Mend them, and run the same command:", *done.faults]))
        raise Exit(1)

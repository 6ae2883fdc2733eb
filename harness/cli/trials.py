"""trials, winner and logs."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import common


class Format(StrEnum):
    csv = "csv"
    json = "json"


def trials(
    name: common.SweepName,
    form: Annotated[Format, Option("--format", case_sensitive=False)] = Format.csv,
    results: common.Results = common.RESULTS,
) -> None:
    """Print a sweep's trials, each with its settings and its best epoch's figures on validation."""
    from ..records.folder import SweepFolder
    from ..reporting.tables import csv_text
    from ..reporting.trials import trial_records

    records = trial_records(SweepFolder.open(results, name))
    if form is Format.json:
        common.print_json(records)
    else:
        print(csv_text(records), end="")


def winner(
    name: common.SweepName,
    trial: Annotated[int | None, Option(min=0, help="This trial in place of the winner.")] = None,
    output: Annotated[Path | None, Option(help="Write the spec to this file.")] = None,
    results: common.Results = common.RESULTS,
) -> None:
    """Print a sweep's winner as a spec that runs."""
    from ..files import write_text
    from ..records.folder import SweepFolder
    from ..records.results import read_result
    from ..reporting.winner import winner_yaml

    text = winner_yaml(read_result(SweepFolder.open(results, name)), trial)
    if output is None:
        print(text, end="")
    else:
        write_text(output, text)
        print(output)


def logs(
    name: common.SweepName,
    trial: Annotated[str | None, Argument(help="A trial's number, or retrains/NUMBER. Default: all.")] = None,
    results: common.Results = common.RESULTS,
) -> None:
    """Print what a sweep's trials printed, and their tracebacks."""
    from ..console import say
    from ..records.folder import SweepFolder
    from ..reporting.logs import log_lines

    silent = True
    for line in log_lines(SweepFolder.open(results, name), trial):
        print(line)
        silent = False
    if silent:
        say("Nothing was printed, and nothing failed.")

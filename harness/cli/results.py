"""status, leaderboard, report, ui, trials, winner and logs."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..console import program, say
from ..errors import UserError
from ..options.base import InResults
from ..options.launches import Tracked
from ..options.tables import LeaderboardOptions, OfSweep, WinnerOptions
from . import common

if TYPE_CHECKING:
    from ..reporting.tables import Table


class LeaderboardFormat(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    md = "md"
    latex = "latex"


def status(options: OfSweep, as_json: common.Json = False) -> None:
    """Show where a sweep's trials stand, and where its time went."""
    from ..records.folder import SweepFolder
    from ..reporting.tables import print_table
    from ..reporting.times import time_table
    from ..reporting.trials import status_table, sweep_status

    folder = SweepFolder.open(options.results, options.name)
    if as_json:
        common.print_json(sweep_status(folder))
    else:
        print_table(status_table(folder))
        if times := time_table(folder):
            print_table(times)


def leaderboard(
    options: LeaderboardOptions,
    form: Annotated[LeaderboardFormat, Option("--format", case_sensitive=False)] = LeaderboardFormat.table,
) -> None:
    """Rank all rows, with a board for each data set."""
    from ..api.results import ranked_rows
    from ..reporting.leaderboard import board_table
    from ..reporting.summary import result_tables
    from ..reporting.tables import csv_text

    rows = ranked_rows(options)
    boards = list({id(board): board for board, _ in rows}.values())
    if not any(board.ours for board in boards):
        say(
            f"No finished sweep in {options.results} is on these boards, so they hold published figures only.\n"
            f"To add rows, `import` predictions, or run a sweep: {program()} sweep vlgnet_tacos --demo"
        )
    if form == LeaderboardFormat.json:
        common.print_json([board.as_json(row) for board, row in rows])
    elif form == LeaderboardFormat.csv:
        print(csv_text([board.flat(row) for board, row in rows]), end="")
    elif options.name is None:
        _print_tables([board_table(board) for board in boards], form)
    elif rows:
        board, row = rows[0]
        result = next(ours.result for ours in board.ours if ours is row)
        tables = result_tables(result, board.metrics if options.metric else None)
        _print_tables(tables if form is LeaderboardFormat.table else tables[:1], form)


def _print_tables(tables: list["Table"], form: LeaderboardFormat) -> None:
    from ..reporting.tables import latex, markdown, print_table

    for table in tables:
        if form is LeaderboardFormat.latex:
            print(latex(table))
        elif form is LeaderboardFormat.md:
            print(markdown(table))
        else:
            print_table(table)


def report(
    options: OfSweep,
    output: Annotated[Path | None, Option(help="Default: report.html in the sweep's folder.")] = None,
    charts: Annotated[
        Path | None, Option(metavar="DIR", help="Also write each chart there as a PDF, and its data as CSV.")
    ] = None,
) -> None:
    """Write a sweep's report, as one page that works offline.

    The sweep may still be running.
    """
    from ..files import write_text
    from ..records.folder import SweepFolder

    folder = SweepFolder.open(options.results, options.name)
    from ..reporting.report.page import report_html, write_charts

    write_text(output := output or folder.path / "report.html", report_html(folder))
    print(output)
    for path in write_charts(folder, charts) if charts else []:
        print(path)


class UiOptions(Tracked, InResults):
    pass


def ui(
    options: UiOptions,
    port: Annotated[int, Option(min=1, max=65535)] = 5000,
    sync_only: Annotated[bool, Option("--sync-only", help="Bring MLflow up to date, and start no server.")] = False,
) -> None:
    """Bring MLflow up to date with the results, and serve its UI."""
    from ..reporting.tracking import processes

    if not (results := options.results).is_dir():
        raise UserError(f"There is no results folder {results}. Pass --results DIR.")
    uri = processes.tracking_uri(results, options.tracking_uri)
    has_its_own_pages = processes.is_mlflow_server(uri)
    if serving := not (sync_only or has_its_own_pages):
        processes.check_port(port)
    from ..reporting.tracking.writer import sync_results

    say(f"Updating MLflow, at {processes.without_password(uri)}.")
    tables = sync_results(results, uri)
    if serving or has_its_own_pages:
        site = f"http://{processes.HOST}:{port}" if serving else processes.without_password(uri).rstrip("/")
        print(f"MLflow's UI is at {site}", *(f"  {name}\n    {site}/{link}" for name, link in tables.items()), sep="\n")
    if serving:
        log = results / processes.SERVER_LOG
        print(f"It answers in a few seconds, and Ctrl-C stops it. Its own messages go to {log}.", flush=True)
        processes.serve(uri, results, port)
    say("MLflow is up to date.")


class TrialsFormat(StrEnum):
    csv = "csv"
    json = "json"


def trials(
    options: OfSweep,
    form: Annotated[TrialsFormat, Option("--format", case_sensitive=False)] = TrialsFormat.csv,
) -> None:
    """Print each trial's settings and its figures on validation."""
    from ..records.folder import SweepFolder
    from ..reporting.tables import csv_text
    from ..reporting.trials import trial_records

    records = trial_records(SweepFolder.open(options.results, options.name))
    if form is TrialsFormat.json:
        common.print_json(records)
    else:
        print(csv_text(records), end="")


def winner(options: WinnerOptions) -> None:
    """Print a sweep's winner as a spec that runs."""
    from ..api import results as api

    text = api.winner(**dict(options))
    print(options.output or text.rstrip("\n"))


def logs(
    options: OfSweep,
    trial: Annotated[str | None, Argument(help="A trial's number, or retrains/NUMBER. Default: all.")] = None,
) -> None:
    """Print what a sweep's trials printed, and their tracebacks."""
    from ..console import say
    from ..records.folder import SweepFolder
    from ..reporting.trials import log_lines

    silent = True
    for line in log_lines(SweepFolder.open(options.results, options.name), trial):
        print(line)
        silent = False
    if silent:
        say("Nothing was printed, and nothing failed.")

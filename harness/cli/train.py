"""sweep, ablate, train and suite."""

import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from typer import Exit

from ..console import program, say
from ..errors import SweepStopped
from ..options.launches import AblateOptions, LaunchOptions, SuiteOptions, SweepOptions, TrainOptions
from ..reporting.tracking.processes import without_password
from ..settings import short_settings
from . import common


def sweep(options: SweepOptions) -> None:
    """Search for the best settings, and test the winner once.

    The winner and the recipe are trained again on fresh seeds. Run again, the command resumes.
    """
    _launch(options)


def ablate(options: AblateOptions) -> None:
    """Train every cell of a grid, and compare it with the baseline."""
    _launch(options)


def train(options: TrainOptions) -> None:
    """Train a spec's recipe in this process, without Ray.

    An earlier run of that name is kept.
    """
    if not options.overfit:
        return _launch(options)
    from ..api.launch import order_for, overfit

    common.print_metrics(overfit(order_for(options), options.overfit, options.device), as_json=False)


@contextmanager
def offering_to_resume() -> Iterator[None]:
    resume = f"To resume, run the same command:\n  {program()} {shlex.join(sys.argv[1:])}"
    try:
        yield
    except KeyboardInterrupt as interruption:
        say(f"\nInterrupted. {resume}")
        raise Exit(128 + getattr(interruption, "number", signal.SIGINT)) from None
    except (SweepStopped, OSError) as error:
        raise SweepStopped(f"Stopped: {error}\nNothing is lost. {resume}") from None


def _launch(options: LaunchOptions) -> None:
    from ..api.launch import dry_run, order_for, run
    from ..records.results import read_result
    from ..records.rows import RowRole
    from ..reporting.summary import MOST_CELLS, result_tables, withheld_predictions
    from ..reporting.tables import print_table

    order = order_for(options)
    if options.dry_run:
        return print(dry_run(order))
    with offering_to_resume():
        run(order)
    folder, result = order.folder, read_result(order.folder)
    if (best := result.rows[0]).role is RowRole.WINNER:
        print(f"\nWinner: {short_settings(best.settings) or 'the recipe'}")
    print()
    for table in result_tables(result, most_cells=MOST_CELLS):
        print_table(table)
    where = [] if options.results == Path("results") else ["--results", str(options.results)]
    for path in withheld_predictions(result):
        print(f"Predictions for a split without labels: {path}")
    for split in result.dataset.withheld_splits if options.test else []:
        command = ["evaluate", folder.name + best.suffix, "--split", split, *where]
        print(f"To hand them in:      {program()} {shlex.join(command)}")
    store = ["--tracking-uri", without_password(options.tracking_uri)] if options.tracking_uri else []
    print(f"Browse it in MLflow:  {program()} {shlex.join(['ui', *where, *store])}")
    print(f"Write its report:     {program()} {shlex.join(['report', folder.name, *where])}")


def suite(options: SuiteOptions) -> None:
    """Sweep several models on several data sets, for one table.

    All get the same budget. Run again, the command resumes.
    """
    from ..api.suite import checked_outlines, plan_suite, run_suite
    from ..reporting.paper.output import as_text
    from ..reporting.tables import print_table

    planned = plan_suite(options)
    if options.dry_run:
        for outline in checked_outlines(planned):
            print(outline)
        return
    with offering_to_resume():
        finished = run_suite(planned)
    print()
    print_table(as_text(finished.table))
    print(f"In {planned.output}: {', '.join(path.name for path in finished.files)}")
    if finished.failure:
        raise finished.failure

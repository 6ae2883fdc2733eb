"""suite."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..execution import STALL_SECONDS
from . import common
from .running import given_settings, offering_to_resume


def suite(
    file: Annotated[Path, Argument(help="A YAML file that lists models, data sets and one budget.")],
    trials: Annotated[int | None, Option(min=1, help="Each search's budget, in place of the file's.")] = None,
    budget: Annotated[str | None, Option(help="Or as 20x full trainings, or as 8h of device time.")] = None,
    seeds: common.Seeds = None,
    no_test: common.NoTest = False,
    name: Annotated[str | None, Option(help="Its sweeps' names begin with this. Default: the file's.")] = None,
    output: Annotated[
        Path | None, Option(metavar="DIR", help="Where the table and figure go. Default: its name, in the results.")
    ] = None,
    results: common.Results = common.RESULTS,
    cache: common.Cache = None,
    demo: common.Demo = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Make every sweep's checks, list them, and stop.")] = False,
    address: common.Address = None,
    cpus: common.Cpus = None,
    gpus: common.Gpus = None,
    parallel: common.Parallel = None,
    wait_for_nodes: common.WaitForNodes = 0,
    tracking_uri: common.TrackingUri = None,
    accept_source_change: common.AcceptSource = False,
    retry_failed: common.RetryFailed = False,
    stall_timeout: common.StallTimeout = STALL_SECONDS,
) -> None:
    """Sweep several models on several data sets alike, and write one table and figure. Run again, it resumes."""
    from ..api.dry_run import checked_outline
    from ..api.suites import plan_suite, run_suite
    from ..execution.launch import Options
    from ..reporting.paper.forms import as_text
    from ..reporting.tables import print_table

    options = Options(
        results=results,
        cache=cache,
        demo=demo,
        address=address,
        wait_for_nodes=wait_for_nodes,
        tracking_uri=tracking_uri,
        accept_source_change=accept_source_change,
        retry_failed=retry_failed,
        stall_timeout=stall_timeout,
    )
    overrides = given_settings(None, cpus, gpus, parallel, trials=trials, budget=budget, seeds=seeds)
    planned = plan_suite(file, overrides, options, name, output, test=not no_test)
    if dry_run:
        for member in planned.members:
            print("\n  ".join(checked_outline(member.order)[1]))
        return
    with offering_to_resume():
        finished = run_suite(planned)
    print()
    print_table(as_text(finished.table))
    print(f"In {planned.output}: {', '.join(path.name for path in finished.files)}")
    if finished.failure:
        raise finished.failure

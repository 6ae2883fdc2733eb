"""A launch of sweeps, grids or a single run, from their checks to their standings."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from ..console import say
from ..errors import SweepFailed
from ..inputs.cache import Preparer
from ..inputs.dataset import Dataset
from ..inputs.fingerprints import data_record
from ..inputs.leaks import seen_in
from ..options.launches import SweepOptions
from ..process import stopping_on_signals
from ..records.folder import EARLIER, SEARCH, STANDINGS, SweepFolder, write_copy
from ..records.results import read_result
from ..records.rows import RowRole, Standings, SweepState
from ..records.sweep import Kind
from .borrowing import keep_start
from .checks import CheckedLaunch, check_datasets, check_launch, earlier_runs
from .dispatcher import Dispatcher, OnEnd, failures
from .order import Order, open_data, run_configs
from .plans import GridPlan, Plan, SinglePlan
from .progress import LiveView
from .requests import request_lines
from .search_plans import SearchPlan, TunedGridPlan
from .standings import standings

Mirror = Callable[..., AbstractContextManager[object]]  # Keeps a view of the folders that it is given up to date.
Runner = Callable[[list[Dispatcher], OnEnd], None]  # Runs jobs until there are none.


def drive(
    orders: list[Order], mirror: Mirror, runner: Runner, check_together: Callable[[list[Dataset]], None] | None = None
) -> dict[str, str]:
    """Run all that the folders lack. Nothing is recorded unless every sweep passes its checks.

    `check_together` gets each order's data. A lone sweep that fails raises SweepFailed. Of several, the others go
    on, and the result says why each failed one failed, by its name.
    """
    several = len(orders) > 1
    causes: dict[str, str] = {}

    def on_end(dispatcher: Dispatcher, failure: SweepFailed | None) -> None:
        name = dispatcher.plan.folder.name
        dispatcher.progress.clear()
        dispatcher.write_time_spent()
        try:
            if failure:
                raise failure
            _conclude(dispatcher.plan, dispatcher.preparer)
        except SweepFailed as error:
            if not several:
                raise
            causes[name] = str(error)
        if several:
            say(f"{name} has failed. The others go on." if name in causes else f"{name} has finished.")

    with stopping_on_signals(), ExitStack() as stack:
        launches = []
        for order in orders:
            if several:
                say(f"Checking {order.folder.name}.")
            launches.append(stack.enter_context(_checked_and_locked(order)))
        if check_together:
            check_together([ready.preparer.dataset for ready in launches])
        plans = [_begin(ready) for ready in launches]
        stack.enter_context(mirror(*(plan.folder for plan in plans)))
        busy = []
        for plan, ready in zip(plans, launches):
            progress = stack.enter_context(LiveView(plan, f"{plan.folder.name}: " if several else ""))
            dispatcher = Dispatcher(plan, ready.preparer, progress)
            try:
                dispatcher.run_systems()
            except SweepFailed as failure:
                on_end(dispatcher, failure)
                continue
            if dispatcher.has_work():
                busy.append(dispatcher)
            else:
                on_end(dispatcher, None)
        if busy:
            runner(busy, on_end)
    return causes


@contextmanager
def _checked_and_locked(order: Order) -> Iterator[CheckedLaunch]:
    """This process is the folder's driver for the length of the block."""
    dataset = open_data(order.spec, order.options)
    preparer = Preparer(dataset, order.options.cache_folder, encoders=order.encoders)
    check_datasets(order, preparer)
    while True:  # Twice, if an earlier run has to make room.
        with order.folder.driving():
            checked = check_launch(order, preparer)
            if not checked.replaces_run:
                yield checked
                return
            _set_aside(order.folder, checked.replaces_run)


def _begin(ready: CheckedLaunch) -> Plan:
    """Record the launch, and work out what is left to do."""
    order = ready.order
    plan = _plan(order, _record(ready))
    if order.spec.is_grid:
        say(f"{order.folder.name}: {order.work}.")
    for line in request_lines(order, plan.dataset):
        say(line)
    for note in ready.notes:
        plan.note(note)
    if order.options.retry_failed:
        say(f"{plan.retry_failed()} failed trial(s) will run again.")
    elif order.command == "train" and plan.retry_failed():
        say("The last run failed, so it runs again.")
    return plan


def _plan(order: Order, launch: int) -> Plan:
    options = order.options
    if isinstance(options, SweepOptions):
        return SearchPlan(order.folder, order.spec, launch, options.test, options.recipe)
    if order.spec.is_grid:
        return (TunedGridPlan if order.spec.tune else GridPlan)(order.folder, order.spec, launch, options.test)
    return SinglePlan(order.folder, order.spec, launch, options.test, order.seeds)


def _set_aside(folder: SweepFolder, cause: str) -> None:
    name = f"{folder.name}~{max(earlier_runs(folder), default=0) + 1}"
    folder.rename(name)
    say(f"{cause} So it is trained anew. The earlier run stays on record as {name}.")


def _record(checked: CheckedLaunch) -> int:
    """Return the launch's number. Whatever its record refers to is written before it."""
    order, preparer, folder = checked.order, checked.preparer, checked.order.folder
    say(f"{folder.name}: {'resuming' if folder.exists else 'starting'} in {folder.path}")
    for source in order.spec.sources():
        write_copy(folder, source.checksum, source.files)
    for own in {preparer.of(config.data) for config in run_configs(order.spec).values()}:
        folder.write_seen(data_record(own.dataset, order.options.demo), seen_in(own.dataset))
    for key, seen in checked.borrowed.items():
        folder.write_borrowed(key, seen)
    for start in checked.starts.values():
        keep_start(folder, start)
    for earlier in checked.earlier:
        folder.append(EARLIER, earlier)
    return folder.add_launch(checked.launch, Kind.GRID if order.spec.is_grid else Kind.SEARCH)


def _conclude(plan: Plan, preparer: Preparer) -> None:
    """Record the rows of a plan that has no task left, or raise SweepFailed."""
    if failure := _failure(plan):
        rows, cost = read_result(plan.folder).rows, plan.folder.cost()
        failed = Standings(launch=plan.launch, time=time.time(), state=SweepState.FAILED, rows=rows, cost=cost)
        plan.folder.append(STANDINGS, failed)
        raise SweepFailed(failure)
    plan.folder.append(STANDINGS, standings(plan, preparer))


def _failure(plan: Plan) -> str | None:
    """Why there is no result, if there is none."""
    entries, searched = plan.entries(), plan.trials[SEARCH]
    judged = entries if plan.spec.is_grid else entries[:1]
    if any(trial.complete for entry in judged for trial in entry.trials):
        return None
    if judged and judged[0].role is RowRole.WINNER:
        return f"Every retraining of the winner failed.\n{failures(judged[0].trials, plan.folder.name)}"
    if not any(entry.trials for entry in judged) and any(trial.complete for trial in searched):
        limits = "; ".join(f"{name} {bounds}" for name, bounds in plan.spec.constraints.items())
        return f"No complete trial keeps to the constraints ({limits}). Loosen them, or give a larger budget."
    if isinstance(plan, SinglePlan):
        return f"Every trial failed.\n{failures(searched, plan.folder.name, 'run the same command')}"
    return f"Every trial failed.\n{failures(searched, plan.folder.name)}"

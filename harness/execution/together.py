"""Launching several sweeps at once, as a suite does."""

from collections.abc import Callable
from contextlib import ExitStack

from ..console import say
from ..errors import SweepFailed, UserError
from .coordinator import Coordinator, OnEnd
from .driver import Mirror, ReadyLaunch, begin, checked_and_locked, conclude
from .launch import Order
from .progress import Progress
from .signals import stopping_on_signals

SharedRunner = Callable[[list[Coordinator], OnEnd], None]


def drive_together(by_data: dict[str, list[Order]], mirror: Mirror, runner: SharedRunner) -> dict[str, str]:
    """Run all that the folders lack. Nothing is recorded unless every sweep passes its checks.

    `by_data` holds the sweeps on each data set. Returns why each failed sweep failed, by its name.
    """
    failures: dict[str, str] = {}

    def on_end(coordinator: Coordinator, failure: SweepFailed | None) -> None:
        name = coordinator.plan.folder.name
        coordinator.progress.clear()
        try:
            if failure:
                raise failure
            conclude(coordinator.plan, coordinator.preparer)
            say(f"{name} has finished.")
        except SweepFailed as error:
            failures[name] = str(error)
            say(f"{name} has failed. The others go on.")

    with stopping_on_signals(), ExitStack() as stack:
        launches: list[ReadyLaunch] = []
        first_with: dict[str, str] = {}  # A data set's name, by its fingerprint.
        for name, orders in by_data.items():
            column = [_checked(stack, order) for order in orders]
            _check_one_board(column)
            if (other := first_with.setdefault(column[0].preparer.dataset.benchmark, name)) != name:
                why = " --demo generates the same data for every folder of your own." if orders[0].options.demo else ""
                raise UserError(f"{other} and {name} are the same data. Take one of them out.{why}")
            launches += column
        plans = [begin(ready) for ready in launches]
        stack.enter_context(mirror(*(plan.folder for plan in plans)))
        busy = []
        for plan, ready in zip(plans, launches):
            progress = stack.enter_context(Progress(plan, f"{plan.folder.name}: "))
            coordinator = Coordinator(plan, ready.preparer, progress)
            if coordinator.has_work():
                busy.append(coordinator)
            else:
                on_end(coordinator, None)
        if busy:
            runner(busy, on_end)
    return failures


def _checked(stack: ExitStack, order: Order) -> ReadyLaunch:
    say(f"Checking {order.folder.name}.")
    return stack.enter_context(checked_and_locked(order))


def _check_one_board(column: list[ReadyLaunch]) -> None:
    first = column[0].preparer.dataset
    for ready in column[1:]:
        dataset = ready.preparer.dataset
        if dataset.benchmark != first.benchmark:
            paths = sorted({str(file.path) for each in (first, dataset) for file in each.files.values()})
            raise UserError(
                f"{column[0].order.folder.name} and {ready.order.folder.name} would not compare, since they read "
                f"different sentences or evaluation labels from: {', '.join(paths)}."
            )

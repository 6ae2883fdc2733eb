"""bench."""

from typing import Annotated

from typer import Option

from ..console import say
from ..errors import UserError, did_you_mean
from . import common


def bench(
    overrides: common.Overrides = None,
    only: Annotated[list[str] | None, Option(help="A workload or a model; repeat for more. Default: all.")] = None,
    device: Annotated[str, Option(help="cpu, cuda or cuda:N.")] = "cpu",
    repeats: Annotated[int, Option(min=1, help="Timed steps, of which the median counts.")] = 3,
    as_json: common.Json = False,
) -> None:
    """Time each model's training step and evaluation at the full TACoS size."""
    from ..bench.steps import measure_apart, workloads
    from ..reporting.tables import Table, print_table
    from ..specs.loading import parse_overrides
    from ..training.device import choose_device, describe

    known, chosen, settings = workloads(), choose_device(device), parse_overrides(overrides or [])
    for name in only or []:
        if name not in known and all(name != workload.model for workload in known.values()):
            raise UserError(f"There is no workload {name}. {did_you_mean(name, known)}")
    found = {}
    for name, workload in known.items():
        if not only or name in only or workload.model in only:
            say(f"Timing {name}")
            found[name] = measure_apart(workload, settings, chosen, repeats)
    if as_json:
        return common.print_json(found)
    lines = [[name, *(f"{value:.2f}" for value in figures.values())] for name, figures in found.items()]
    note = "Cost is seconds a query × the GFLOP/s of a float32 matrix product, with one CPU thread."
    print_table(Table(describe(chosen), ["workload", "cost", "GFLOP", "peak GB", "queries/s"], lines, [note]))

"""Sweeps, grids and single runs, from a spec's name to a finished folder."""

import functools
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..console import say
from ..errors import UserError
from ..execution.continuity import differences
from ..execution.driver import Runner, drive
from ..execution.launch import Command, Options, Order, default_name
from ..execution.runners import run_here, run_on_cluster
from ..records.folder import SweepFolder
from ..records.results import read_result
from ..reporting.tracking.address import tracking_uri
from ..reporting.tracking.mirror import mirrored
from ..reporting.winner import winner_spec
from ..specs.layers import Raw
from ..specs.loading import load_request, load_spec
from ..specs.shipped import find_spec
from ..specs.stored import stored_defaults
from ..training.device import choose_device


def plan_launch(
    command: Command,
    spec_name: str,
    overrides: Mapping[str, Any],
    options: Options,
    name: str | None = None,
    base: str | None = None,
    winner: str | None = None,
    test: bool = False,
) -> Order:
    """A grid's recipe is what it extends, unless `base` names another spec or `winner` a finished sweep."""
    if base and winner:
        raise UserError("Give --base or --winner, not both.")
    stem = find_spec(spec_name).stem
    recipe: str | Raw | None = base
    if winner:
        recipe, options = _winner_recipe(SweepFolder.open(options.results, winner), options)
    if name is None:
        with_base = f"{stem}_{find_spec(base).stem}" if base else stem
        name = f"{stem}_{winner}" if winner else default_name(with_base, options)
    folder = SweepFolder(options.results, name)
    folder.require_trained_here("it cannot be trained. Choose another --name")
    spec, request = load_request(spec_name, overrides, options.demo, recipe, stored_defaults(folder))
    if spec.is_grid != (command == "ablate"):
        kind, fix = ("is a grid", "ablate") if spec.is_grid else ("has no `variants` or `grid`", "sweep")
        raise UserError(f"{stem} {kind}. Run it with `{fix}`.")
    if folder.exists:
        with suppress(UserError):  # What the user wrote may fit only the shipped spec as it was.
            if changes := differences(spec, load_spec(spec_name, overrides, options.demo, recipe)):
                note = f"Note: {name} keeps the shipped settings that it began with. Under a new --name it would have:"
                say("\n".join([note, *changes.values()]))
    return Order(command, spec, request, folder, options, test)


def _winner_recipe(folder: SweepFolder, options: Options) -> tuple[Raw, Options]:
    """The winner as the content of a spec, and where its data is."""
    result = read_result(folder)
    if result.manifest.dataset.synthetic:
        return winner_spec(result), replace(options, demo=True)
    return winner_spec(result), replace(options, data=options.data or Path(folder.last_launch().data_folder))


def run(order: Order, device: str = "auto") -> None:
    options = order.options
    mirror = functools.partial(mirrored, uri=tracking_uri(options.results, options.tracking_uri))
    runner: Runner = functools.partial(run_on_cluster, options=options)
    if order.command == "train":
        runner = functools.partial(run_here, device=choose_device(device))
    drive(order, mirror, runner)

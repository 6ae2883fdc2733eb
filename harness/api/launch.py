"""Sweeps, grids and single runs, from a spec's name to a finished folder; and --dry-run, which records nothing."""

import functools
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import yaml

from ..benchmarks.catalog import default_folder
from ..cluster.connection import connected, run_on_cluster, user_packages
from ..cluster.resources import (
    THIS_MACHINE,
    Allocation,
    Node,
    local_gpu_faults,
    no_node_fits,
    plan_gpus,
    request_for,
    usable_cores,
)
from ..console import say
from ..errors import UserError
from ..files import digest
from ..inputs.cache import Preparer
from ..records.folder import SweepFolder
from ..records.results import read_result
from ..records.sweep import Request
from ..reporting.tracking.processes import is_own_store, mirrored, tracking_uri
from ..reporting.winner import winner_spec
from ..specs.continuing import continued
from ..specs.files import find_spec
from ..specs.layers import Raw
from ..specs.loading import load_request, read_layer
from ..specs.spec import Spec
from ..sweeps.checks import check_datasets, check_launch
from ..sweeps.dispatcher import run_here
from ..sweeps.driver import Runner, drive
from ..sweeps.order import Command, Options, Order, default_name, open_data
from ..sweeps.resuming import differences
from ..training.device import choose_device, unused_gpu_note
from ..training.gpus import cards

SEARCH_KEYS = {
    *("search", "decode", "trials", "hours", "budget", "sampler", "pruner", "keep"),
    *("enqueue", "start_from", "constraints", "second_objective"),
}
GRID_KEYS = {"variants", "grid", "baseline", "published", "recipes"}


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
    spec, request = load_request(spec_name, overrides, options.demo, recipe)
    if spec.is_grid != (command == "ablate"):
        kind, fix = ("is a grid", "ablate") if spec.is_grid else ("has no `variants` or `grid`", "sweep")
        raise UserError(f"{stem} {kind}. Run it with `{fix}`.")
    _refuse_what_has_no_effect(command, request, stem)
    if folder.exists:
        asked, spec = spec, continued(folder, spec, request, recipe if isinstance(recipe, dict) else None)
        if changes := differences(spec, asked):
            note = f"Note: {name} keeps the settings that it began with. Under a new --name it would have:"
            say("\n".join([note, *changes.values()]))
    return Order(command, spec, request, folder, options, test)


def _refuse_what_has_no_effect(command: Command, request: Request, stem: str) -> None:
    """A grid may extend a spec that has a search, and `train` may run one. But neither searches."""
    on_the_command_line = [key for key, value in request.overrides.items() if value]
    own_file = str(find_spec(request.spec))
    layer = read_layer(request.files[own_file], own_file) if own_file in request.files else {}
    in_own_file = [key for key, value in layer.items() if value and key not in request.overrides]
    given = {"sweep": [], "train": on_the_command_line, "ablate": on_the_command_line + in_own_file}[command]
    if idle := [key for key in given if key.partition(".")[0] in SEARCH_KEYS]:
        where = "Leave it out" if idle[0] in on_the_command_line else f"Move it from {stem} to a spec that this extends"
        way = ", or sweep first and pass --winner" if command == "ablate" else ", or run `sweep`"
        raise UserError(f"`{command}` does not search, so {idle[0]} would have no effect. {where}{way}.")


def _winner_recipe(folder: SweepFolder, options: Options) -> tuple[Raw, Options]:
    """The winner as the content of a spec, and where its data is."""
    result = read_result(folder)
    if result.dataset.synthetic:
        return winner_spec(result), replace(options, demo=True)
    return winner_spec(result), replace(options, data=options.data or Path(folder.last_launch().data_folder))


def run(order: Order, device: str = "auto") -> None:
    options = order.options
    # The results folder's own store needs no waiting for, since `ui` brings it up to date before it shows it.
    uri = tracking_uri(options.results, options.tracking_uri)
    wait = order.command != "train" or not is_own_store(uri, options.results)
    mirror = functools.partial(mirrored, uri=uri, wait=wait)
    runner: Runner = functools.partial(run_on_cluster, options=options)
    if order.command == "train":
        chosen = choose_device(device)
        runner = functools.partial(run_here, device=chosen, note=unused_gpu_note() if device == "auto" else None)
    drive([order], mirror, runner)


def dry_run(order: Order, device: str = "auto") -> str:
    """The resolved spec as YAML that runs as it is, under comments on what a launch would do."""
    spec, lines = checked_outline(order, device)
    content = spec.model_dump(mode="json", exclude=SEARCH_KEYS if spec.is_grid else GRID_KEYS)
    if not spec.is_grid:
        content["search"] = {key: each.model_dump(exclude_defaults=True) for key, each in spec.search.items()}
    if order.command == "train":
        content["seeds"] = order.seeds
    return "".join(f"# {line}\n" for line in lines) + yaml.safe_dump(content, sort_keys=False, allow_unicode=True)


def checked_outline(order: Order, device: str = "auto") -> tuple[Spec, list[str]]:
    """The spec with which a launch would run, and a few lines on what it would do."""
    options, folder = order.options, order.folder
    tracking_uri(options.results, options.tracking_uri)
    if order.command == "train":
        choose_device(device)
    folder.check_is_ours()
    if folder.live_launch() is not None:
        raise folder.already_running()
    spec = _checked_spec(order)
    lines = [f"{folder.name}: {_work(order)}.", f"Folder: {folder.path}{' (exists)' if folder.exists else ''}"]
    if order.command != "train":
        lines.append(f"Resources: {_checked_resources(order)}.")
    return spec, lines


def _checked_spec(order: Order) -> Spec:
    options, usual = order.options, default_folder(order.spec.data["name"])
    if not (options.demo or options.data or usual.exists() or order.folder.exists):
        # Reading a shipped spec is what one does before getting its data.
        say(f"Warning: only the spec was checked. There is no {usual}, so a launch would need --data or --demo.")
        return order.spec
    with tempfile.TemporaryDirectory(prefix="momentbench-") as scratch:
        cache = options.existing_cache(otherwise=Path(scratch, "cache"))
        dataset = open_data(order.spec, replace(options, results=Path(scratch), cache=cache))
        preparer = Preparer(dataset, cache, with_videos=False, encoders=order.encoders)
        check_datasets(order, preparer)
        checked = check_launch(order, preparer)
    for note in checked.notes:
        say(f"Note: {note}")
    if checked.replaces_run:
        say(f"{checked.replaces_run} So it would be trained anew, and the earlier run set aside.")
    return checked.spec


def _work(order: Order) -> str:
    spec = order.spec
    if order.command == "train":
        return f"{order.seeds} trial{'s' * (order.seeds > 1)}, in this process"
    if spec.is_grid:
        trainings = len({digest(spec.separate(cell)[0]) for cell in spec.cells().values()})
        return f"{len(spec.cells())} cells × {spec.seeds} seeds: {trainings * spec.seeds} trials"
    limits = []
    if spec.trial_budget:
        limits.append(f"{spec.trial_budget} trials")
    if spec.spending_limit:
        limits.append(f"trials for {spec.spending_limit}")
    if spec.hours:
        limits.append(f"{spec.hours} hours")
    retrained = "the winner and the recipe on {} seeds each" if order.options.recipe else "the winner on {} seeds"
    return f"{' or '.join(limits)}, then {retrained.format(spec.seeds)}"


def _checked_resources(order: Order) -> str:
    wanted, options = order.spec.resources, order.options
    request, nodes = _checked_request(order)
    slots = sum(map(request.slots, nodes))
    if not slots and not options.wait_for_nodes:
        raise no_node_fits(request, nodes)
    return f"{request} a trial, {min(slots, wanted.parallel or slots)} at once on {options.cluster or 'this machine'}"


def _checked_request(order: Order) -> tuple[Allocation, list[Node]]:
    spec, cluster = order.spec, order.options.cluster
    if cluster is None:
        machine = {"CPU": float(usable_cores()), "GPU": float(torch.cuda.device_count() or len(cards()))}
        nodes = {THIS_MACHINE: machine}
        faults = (
            local_gpu_faults(THIS_MACHINE) if request_for(spec.resources, [machine]).gpus and machine["GPU"] else {}
        )
    else:
        with connected(cluster, user_packages(spec)):
            from ..cluster.preflight import check_nodes, live_nodes

            nodes = live_nodes()
            asked = request_for(spec.resources, list(nodes.values()))
            faults = check_nodes(asked, spec.resources, spec.workers_code(), spec.variables())
    plan = plan_gpus(spec.resources, nodes, faults)
    if plan.note:
        say(f"Warning: {plan.note}")
    return plan.request, [node for name, node in nodes.items() if name not in plan.excluded]

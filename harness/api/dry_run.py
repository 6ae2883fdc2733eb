"""--dry-run: what a launch would do, and every check that it would make. Nothing is recorded."""

import tempfile
from dataclasses import replace
from pathlib import Path

import torch
import yaml

from ..console import say
from ..data.catalog import default_folder
from ..data.prepared import Preparer
from ..execution.checks import check_launch, check_test_split
from ..execution.cluster import connected
from ..execution.launch import Order, open_data
from ..execution.resources import Node, no_node_fits, request_for, usable_cores
from ..execution.runners import user_packages
from ..files import digest
from ..reporting.tracking.address import tracking_uri
from ..specs.spec import Spec
from ..training.device import choose_device

GRID_KEYS = {"variants", "grid", "baseline", "published", "recipes"}


def dry_run(order: Order, device: str = "auto") -> str:
    """The resolved spec as YAML that runs as it is, under comments on what a launch would do."""
    spec, lines = checked_outline(order, device)
    content = spec.model_dump(mode="json", exclude=set() if spec.is_grid else GRID_KEYS)
    content["search"] = {key: dimension.model_dump(exclude_defaults=True) for key, dimension in spec.search.items()}
    return "".join(f"# {line}\n" for line in lines) + yaml.safe_dump(content, sort_keys=False, allow_unicode=True)


def checked_outline(order: Order, device: str = "auto") -> tuple[Spec, list[str]]:
    """The spec with which a launch would run, and a few lines on what it would do."""
    options, folder = order.options, order.folder
    tracking_uri(options.results, options.tracking_uri)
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
        cache = options.cache_folder if options.cache_folder.exists() else Path(scratch, "cache")
        dataset = open_data(order.spec, replace(options, results=Path(scratch), cache=cache))
        check_test_split(order, dataset)
        checked = check_launch(order, Preparer(dataset, cache, resample=False))
    if checked.replaces_run:
        say("The model's code has changed, so it would be trained anew, and the earlier run set aside.")
    return checked.spec


def _work(order: Order) -> str:
    spec = order.spec
    if order.command == "train":
        return "1 trial, in this process"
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
    return f"{' or '.join(limits)}, then the winner and the recipe on {spec.seeds} seeds each"


def _checked_resources(order: Order) -> str:
    wanted, options = order.spec.resources, order.options
    nodes = _checked_nodes(order)
    request = request_for(wanted, nodes)
    slots = sum(map(request.slots, nodes))
    if not slots and not options.wait_for_nodes:
        raise no_node_fits(request, nodes)
    return f"{request} a trial, {min(slots, wanted.parallel or slots)} at once on {options.cluster or 'this machine'}"


def _checked_nodes(order: Order) -> list[Node]:
    spec, cluster = order.spec, order.options.cluster
    if cluster is None:
        return [{"CPU": float(usable_cores()), "GPU": float(torch.cuda.device_count())}]
    with connected(cluster, user_packages(spec)):
        from ..execution.preflight import check_nodes, live_nodes

        nodes = list(live_nodes().values())
        check_nodes(request_for(spec.resources, nodes), spec.resources, list(spec.models().values()), spec.variables())
        return nodes

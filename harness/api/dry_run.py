"""`--dry-run`: all of a launch's checks and an outline of its work, with nothing recorded."""

import tempfile
from pathlib import Path

import torch
import yaml

from ..benchmarks.catalog import default_folder
from ..cluster.connection import connected, user_packages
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
from ..inputs.cache import Preparer
from ..options.launches import OnCluster, TrainOptions
from ..reporting.tracking.processes import tracking_uri
from ..specs.spec import Spec, unused_keys
from ..sweeps.checks import check_datasets, check_launch
from ..sweeps.order import Order, open_data
from ..sweeps.requests import request_lines
from ..training.device import choose_device
from ..training.gpus import cards


def dry_run(order: Order) -> str:
    """Return the resolved spec as YAML that runs as it is, under comments on what a launch would do."""
    spec, lines = order.spec, checked_outline(order)
    content = spec.model_dump(mode="json", exclude=unused_keys(spec))
    if "search" in content:
        content["search"] = {key: each.model_dump(exclude_defaults=True) for key, each in spec.search.items()}
    if order.command == "train":
        content["seeds"] = order.seeds
    return "".join(f"# {line}\n" for line in lines) + yaml.safe_dump(content, sort_keys=False, allow_unicode=True)


def checked_outline(order: Order) -> list[str]:
    """Make a launch's checks, and return a few lines on what it would do."""
    options, folder = order.options, order.folder
    tracking_uri(options.results, options.tracking_uri)
    if isinstance(options, TrainOptions):
        choose_device(options.device)
    folder.check_is_ours()
    if folder.live_launch() is not None:
        raise folder.already_running()
    of_requests = _check_with_data(order)
    lines = [f"{folder.name}: {order.work}.", f"Folder: {folder.path}{' (exists)' if folder.exists else ''}"]
    lines += of_requests
    if isinstance(options, OnCluster) and any(map(order.spec.is_trained, order.spec.cells().values())):
        lines.append(f"Resources: {_checked_resources(order.spec, options)}.")
    return lines


def _check_with_data(order: Order) -> list[str]:
    """Return what the launch would say of its requests."""
    options, usual = order.options, default_folder(order.spec.data["name"])
    if not (options.demo or options.data or usual.exists() or order.folder.exists):
        # Reading a shipped spec is what one does before getting its data.
        say(f"Warning: only the spec was checked. There is no {usual}, so a launch would need --data or --demo.")
        return []
    with tempfile.TemporaryDirectory(prefix="momentbench-") as scratch:
        cache = options.existing_cache(otherwise=Path(scratch, "cache"))
        dataset = open_data(order.spec, options.model_copy(update={"results": Path(scratch), "cache": cache}))
        preparer = Preparer(dataset, cache, with_videos=False, encoders=order.encoders)
        check_datasets(order, preparer)
        checked = check_launch(order, preparer)
    for note in checked.notes:
        say(f"Note: {note}")
    if checked.replaces_run:
        say(f"{checked.replaces_run} So it would be trained anew, and the earlier run set aside.")
    return request_lines(order, checked.launch.dataset)


def _checked_resources(spec: Spec, options: OnCluster) -> str:
    wanted, (request, nodes) = spec.resources, _checked_request(spec, options.cluster)
    slots = sum(map(request.slots, nodes))
    if not slots and not options.wait_for_nodes:
        raise no_node_fits(request, nodes)
    return f"{request} a trial, {min(slots, wanted.parallel or slots)} at once on {options.cluster or 'this machine'}"


def _checked_request(spec: Spec, cluster: str | None) -> tuple[Allocation, list[Node]]:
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

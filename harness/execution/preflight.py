"""Checks on a cluster before any trial. Without them Ray would hang, or fail at the first checkpoint."""

import os
import pickle
import time
from pathlib import Path

import ray
from ray import cloudpickle
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ..code.registry import ModelCode
from ..console import say
from ..errors import UserError
from ..specs.spec import Resources
from .resources import Node, Request, no_node_fits, request_for

PROBE_SECONDS = 120


def live_nodes() -> dict[str, Node]:
    return {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}


def choose_request(wanted: Resources, wait: float) -> Request:
    """What trials ask for. If no node can meet it, wait `wait` seconds for one, asking an autoscaler."""
    deadline, demand = time.monotonic() + wait, None
    while True:
        nodes = list(live_nodes().values())
        request = request_for(wanted, nodes)
        if any(request.slots(node) for node in nodes):
            break
        if time.monotonic() >= deadline:
            raise no_node_fits(request, nodes)
        if demand is None:
            say(f"Waiting up to {wait:g} s for a node with {request}.")
            demand = ray.util.placement_group([{"CPU": request.cpus, "GPU": request.gpus}])
        time.sleep(0.5)
    if demand is not None:
        ray.util.remove_placement_group(demand)
    return request


def check_nodes(request: Request, results: Path, prepared: list[Path], models: list[ModelCode]) -> None:
    """Every node that can take a trial must see the launch's record and the prepared data, and import the model."""

    # Defined here, it travels by value, and so runs even where our package does not import.
    def probe(paths: list[str], pickled_models: bytes) -> str | None:
        if missing := [path for path in paths if not os.path.exists(path)]:
            return f"cannot see {missing[0]}. Put --results and --cache on storage that all nodes mount at one path"
        if not os.access(os.path.dirname(paths[0]), os.W_OK):
            return f"cannot write to {os.path.dirname(paths[0])}"
        try:
            for model in pickle.loads(pickled_models):
                model.checksum()
        except Exception as error:
            return f"cannot import the model ({error}). Install the same packages on every node"
        return None

    remote, arguments = (
        ray.remote(num_cpus=0)(probe),
        ([str(p) for p in (results, *prepared)], cloudpickle.dumps(models)),
    )
    names = {node["NodeID"]: f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']})" for node in ray.nodes()}
    probes = {
        node: remote.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False)).remote(*arguments)
        for node, resources in live_nodes().items()
        if request.slots(resources)
    }
    for node, pending in probes.items():
        try:
            fault = ray.get(pending, timeout=PROBE_SECONDS)
        except ray.exceptions.RayError as error:
            if node not in live_nodes():
                continue
            fault = f"did not run a check ({str(error).strip().splitlines()[-1]})"
        if fault:
            raise UserError(f"Node {names.get(node, node)} {fault}.")

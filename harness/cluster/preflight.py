"""Checks on a cluster before any trial. Without them Ray would hang, or every trial would fail alike."""

import os
import pickle
import time
from importlib.metadata import version
from typing import Any

import ray
import torch
from ray import cloudpickle
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ..console import say
from ..errors import UserError
from ..plugins.plugin import Plugin
from ..specs.spec import Resources, Spec
from ..sweeps.order import Options
from .resources import Allocation, Node, check_gpus, check_versions, no_node_fits, request_for

PROBE_SECONDS = 120


def live_nodes() -> dict[str, Node]:
    return {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}


def checked_request(specs: list[Spec], options: Options) -> Allocation:
    """The specs all ask for the same resources."""
    wanted = specs[0].resources
    request = choose_request(wanted, options.wait_for_nodes)
    if options.cluster:
        variables = {name: value for spec in specs for name, value in spec.variables().items()}
        check_nodes(request, wanted, [code for spec in specs for code in spec.workers_code()], variables)
    elif request.gpus and not torch.cuda.is_available():
        check_gpus(request, wanted, ["this machine"])
    return request


def choose_request(wanted: Resources, wait: float) -> Allocation:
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


def check_nodes(request: Allocation, wanted: Resources, code: list[Plugin], variables: dict[str, str]) -> None:
    """Every node that can take a trial must import the code, and should have a usable GPU and the same versions."""

    # Defined here, it travels by value, and so runs even where our package does not import.
    def probe(pickled_code: bytes, variables: dict[str, str], gpus: bool) -> dict[str, Any]:
        os.environ.update(variables)
        if gpus:
            os.environ.pop("CUDA_VISIBLE_DEVICES", None)  # Ray hides the GPUs from a task that asks for none.
        try:
            for plugin in pickle.loads(pickled_code):
                with plugin.loaded():
                    pass
        except (Exception, SystemExit) as error:
            return {"fault": f"cannot import the model or a metric ({error}). Install the same packages on every node"}
        import torch

        versions = ", ".join(f"{name} {version(name).partition('+')[0]}" for name in ("torch", "numpy"))
        return {"versions": versions, "cuda": gpus and torch.cuda.is_available()}

    remote = ray.remote(num_cpus=0, max_calls=1)(probe)
    arguments = cloudpickle.dumps(code), variables, bool(request.gpus)
    names = {node["NodeID"]: f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']})" for node in ray.nodes()}
    probes = {
        node: remote.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False)).remote(*arguments)
        for node, resources in live_nodes().items()
        if request.slots(resources)
    }
    first_with: dict[str, str] = {}  # A node for each set of versions.
    without_cuda = []
    for node, pending in probes.items():
        name = names.get(node, node)
        try:
            found = ray.get(pending, timeout=PROBE_SECONDS)
        except ray.exceptions.RayError as error:
            if node not in live_nodes():
                continue
            found = {"fault": f"did not run a check ({str(error).strip().splitlines()[-1]})"}
        if "fault" in found:
            raise UserError(f"Node {name} {found['fault']}.")
        first_with.setdefault(found["versions"], name)
        if not found["cuda"]:
            without_cuda.append(name)
    check_gpus(request, wanted, without_cuda)
    check_versions(wanted, first_with)

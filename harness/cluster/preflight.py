"""Checks on a cluster before any trial. Without them Ray would hang, or every trial would fail alike."""

import os
import pickle
import time
from collections.abc import Callable, Iterator
from importlib.metadata import version
from typing import Any

import ray
from ray import cloudpickle
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ..console import say
from ..errors import UserError
from ..options.launches import OnCluster
from ..plugins.plugin import Plugin
from ..specs.spec import Resources, Spec
from .resources import (
    Allocation,
    GpuFault,
    GpuPlan,
    Node,
    check_versions,
    local_gpu_faults,
    no_node_fits,
    plan_gpus,
    request_for,
)

PROBE_SECONDS = 120


def live_nodes() -> dict[str, Node]:
    return {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}


def checked_request(specs: list[Spec], options: OnCluster) -> GpuPlan:
    """The specs all ask for the same resources."""
    wanted = specs[0].resources
    request, faults = choose_request(wanted, options.wait_for_nodes), {}
    if options.cluster:
        variables = {name: value for spec in specs for name, value in spec.variables().items()}
        faults = check_nodes(request, wanted, [code for spec in specs for code in spec.workers_code()], variables)
    elif request.gpus:
        faults = local_gpu_faults(*live_nodes())
    plan = plan_gpus(wanted, live_nodes(), faults)
    if not any(map(plan.request.slots, live_nodes().values())):
        raise no_node_fits(plan.request, list(live_nodes().values()))
    return plan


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


def check_nodes(
    request: Allocation, wanted: Resources, code: list[Plugin], variables: dict[str, str]
) -> dict[str, GpuFault]:
    """Every node that can take a trial must import the code, and should have the same versions.

    Returns the faults of those on whose GPUs no kernel runs.
    """

    # Defined here, it travels by value, and so runs even where our package does not import.
    def probe(pickled_code: bytes, variables: dict[str, str], gpus: bool) -> dict[str, Any]:
        os.environ.update(variables)
        try:
            for plugin in pickle.loads(pickled_code):
                with plugin.loaded():
                    pass
        except (Exception, SystemExit) as error:
            return {"fault": f"cannot import the model or a metric ({error}). Install the same packages on every node"}
        from momentbench.harness.training.gpus import machine_fault

        versions = ", ".join(f"{name} {version(name).partition('+')[0]}" for name in ("torch", "numpy"))
        return {"versions": versions, "gpu": machine_fault() if gpus else None}

    nodes = [node for node, resources in live_nodes().items() if request.slots(resources)]
    first_with: dict[str, str] = {}  # A node for each set of versions.
    faults = {}
    for node, name, found in on_each(nodes, probe, cloudpickle.dumps(code), variables, bool(request.gpus)):
        if "fault" in found:
            raise UserError(f"Node {name} {found['fault']}.")
        first_with.setdefault(found["versions"], name)
        if found["gpu"]:
            faults[node] = GpuFault(name, found["gpu"])
    if wanted.gpus:
        plan_gpus(wanted, live_nodes(), faults)  # It refuses, and that comes first.
    check_versions(wanted, first_with)
    return faults


def on_each(
    nodes: list[str], task: Callable[..., dict[str, Any]], *arguments: Any, seconds: float = PROBE_SECONDS
) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each live node with its name and what the task returned there, or else a "fault". The task sees its GPUs."""
    # Otherwise Ray hides the GPUs from a task that asks for none, and one that asks would wait for other work.
    environment = {"env_vars": {"RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES": "1"}}
    remote = ray.remote(num_cpus=0, max_calls=1, runtime_env=environment)(task)
    names = {node["NodeID"]: f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']})" for node in ray.nodes()}
    running = {
        node: remote.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False)).remote(*arguments)
        for node in nodes
    }
    for node, pending in running.items():
        try:
            found = ray.get(pending, timeout=seconds)
        except ray.exceptions.RayError as error:
            if node not in live_nodes():
                continue
            found = {"fault": f"did not run a check ({str(error).strip().splitlines()[-1]})"}
        yield node, names.get(node, node), found

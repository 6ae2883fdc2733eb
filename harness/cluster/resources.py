"""What each trial asks for, how many fit, and which nodes are unfit. A node is its resources, as Ray lists them."""

import math
import os
import sys
from dataclasses import dataclass

from ..console import say
from ..errors import UserError, first_few
from ..specs.spec import Resources

Node = dict[str, float]

LOGICAL_GPUS = "MOMENTBENCH_LOGICAL_GPUS"  # Set to 1 where Ray was told of GPUs that do not exist, as in tests.


@dataclass(frozen=True)
class Allocation:
    cpus: float
    gpus: float

    def __str__(self) -> str:
        return f"{self.cpus:g} CPU(s) and {self.gpus:g} GPU(s)"

    @property
    def threads(self) -> int:
        return max(1, int(self.cpus))

    def slots(self, node: Node) -> int:
        by_cpu = math.floor(node.get("CPU", 0) / self.cpus + 1e-6)
        return min(by_cpu, _gpu_slots(node, self.gpus)) if self.gpus else by_cpu

    def places(self, node: Node) -> int:
        """How many parts of the node can go bad on their own: each GPU in use, or the node as a whole."""
        return min(self.slots(node), int(node.get("GPU", 0)) if self.gpus else 1)


def usable_cores() -> int:
    """Slurm and containers may grant only part of a machine."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _gpu_slots(node: Node, gpus: float) -> int:
    return int(node.get("GPU", 0)) * math.floor(1 / gpus + 1e-6)


def request_for(wanted: Resources, nodes: list[Node]) -> Allocation:
    """By default a trial takes one GPU if there is any, and as many cores as leave no slot short."""
    gpus = float(any(node.get("GPU") for node in nodes)) if wanted.gpus is None else wanted.gpus
    if wanted.cpus is not None:
        return Allocation(wanted.cpus, gpus)
    if gpus:
        shares = [node.get("CPU", 0) / _gpu_slots(node, gpus) for node in nodes if node.get("GPU")]
    else:
        cores = [node["CPU"] for node in nodes if node.get("CPU")]
        shares = [min(min(cores), sum(cores) / wanted.parallel)] if wanted.parallel and cores else []
    return Allocation(max(1, int(min(shares, default=1))), gpus)


def no_node_fits(request: Allocation, nodes: list[Node]) -> UserError:
    have = "; ".join(sorted({str(Allocation(node.get("CPU", 0), node.get("GPU", 0))) for node in nodes}))
    return UserError(
        f"Each trial asks for {request}, and no node has that. Nodes have: {have}. Lower --cpus or --gpus; "
        "or, if an autoscaler will add such a node, pass --wait-for-nodes SECONDS."
    )


def needs_gpu(wanted: Resources) -> bool:
    return bool(wanted.gpus) and not _gpus_are_logical()


def _gpus_are_logical() -> bool:
    return os.environ.get(LOGICAL_GPUS) == "1"


def check_gpus(request: Allocation, wanted: Resources, without_cuda: list[str]) -> None:
    """`without_cuda` names the nodes on which PyTorch finds no GPU."""
    if not request.gpus or not without_cuda or _gpus_are_logical():
        return
    fault = f"Ray counts GPUs on {first_few(without_cuda)}, but PyTorch cannot use them."
    fix = "Install a build of PyTorch that suits the GPU's driver, or pass --gpus 0."
    if wanted.gpus:
        raise UserError(f"{fault} {fix} If they are only logical, set {LOGICAL_GPUS}=1.")
    say(f"Warning: {fault} Trials there will train on the CPU. {fix}")


def check_versions(wanted: Resources, first_with: dict[str, str]) -> None:
    """`first_with` names a node for each set of versions."""
    if len(first_with) < 2:
        return
    listed = "; ".join(f"{node} has {versions}" for versions, node in first_with.items())
    fault = f"The nodes differ, so a trial's scores would depend on where it ran: {listed}."
    if wanted.gpus:
        raise UserError(f"{fault} Install the same versions on every node.")
    say(f"Warning: {fault}")

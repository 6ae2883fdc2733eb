"""What each trial asks for, and how many fit. A node is its resources, as Ray lists them."""

import math
import os
import sys
from dataclasses import dataclass

from ..errors import UserError
from ..specs.sections import Resources

Node = dict[str, float]


@dataclass(frozen=True)
class Request:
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


def request_for(wanted: Resources, nodes: list[Node]) -> Request:
    """By default a trial takes one GPU if there is any, and as many cores as leave no slot short."""
    gpus = float(any(node.get("GPU") for node in nodes)) if wanted.gpus is None else wanted.gpus
    if wanted.cpus is not None:
        return Request(wanted.cpus, gpus)
    if gpus:
        shares = [node.get("CPU", 0) / _gpu_slots(node, gpus) for node in nodes if node.get("GPU")]
    else:
        cores = [node["CPU"] for node in nodes if node.get("CPU")]
        shares = [min(min(cores), sum(cores) / wanted.parallel)] if wanted.parallel and cores else []
    return Request(max(1, int(min(shares, default=1))), gpus)


def no_node_fits(request: Request, nodes: list[Node]) -> UserError:
    have = "; ".join(sorted({str(Request(node.get("CPU", 0), node.get("GPU", 0))) for node in nodes}))
    return UserError(
        f"Each trial asks for {request}, and no node has that. Nodes have: {have}. Lower --cpus or --gpus; "
        "or, if an autoscaler will add such a node, pass --wait-for-nodes SECONDS."
    )

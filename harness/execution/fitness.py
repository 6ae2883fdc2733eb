"""Nodes that would train slowly or differently: an error for a user who asked for GPUs, and otherwise a warning."""

import os

from ..console import say
from ..errors import UserError, first_few
from ..specs.sections import Resources
from .resources import Request

LOGICAL_GPUS = "MOMENTBENCH_LOGICAL_GPUS"  # Set to 1 where Ray was told of GPUs that do not exist, as in tests.


def needs_gpu(wanted: Resources) -> bool:
    return bool(wanted.gpus) and not _gpus_are_logical()


def _gpus_are_logical() -> bool:
    return os.environ.get(LOGICAL_GPUS) == "1"


def check_gpus(request: Request, wanted: Resources, without_cuda: list[str]) -> None:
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

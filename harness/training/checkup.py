"""Each built-in model on a device, against the CPU. It needs only PyTorch, NumPy, PyYAML and pydantic.

Where the rest of the harness is not installed: python -m momentbench.harness.training.checkup [DEVICE]
"""

import copy
import json
import math
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import torch
from torch import Tensor, nn

from momentbench.models import BUILT_IN
from momentbench.models.base import Batch, DataShape, Model

from .config import TrainConfig
from .contract import NO_LABELS, random_batch
from .device import autocast, describe, full_float32
from .gpus import cards, kernel_fault, spoils_the_process
from .learner import Learner, rank, total_and_terms
from .registry import model_class

SHAPE, WORD_COUNTS, VIDEOS = DataShape(feature_size=512, word_size=300), [12, 5, 40, 9], 2
TIMED_QUERIES, TIMED_STEPS = 32, 20
# Relative errors. Rounding can swap two nearly equal neighbours in VLG-Net's graphs, which moves its gradient a little.
TOLERANCES = {"loss": 1e-3, "gradient": 3e-2, "ranking": 1e-2, "mixed precision": 0.1, "replayed loss": 3e-2}

Status = Literal["ok", "warning", "failed"]


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    finding: str
    figures: dict[str, float] = field(default_factory=dict)


def checked(name: str, check: Callable[..., Check], *arguments: object, on_error: Status = "failed") -> Check:
    try:
        return check(*arguments)
    except Exception as error:
        status = "failed" if spoils_the_process(error) else on_error
        return Check(name, status, f"{type(error).__name__}: {' '.join(str(error).split()):.300}")


def device_checks(device: torch.device) -> list[Check]:
    """Replays come last, since a fault in one may spoil the process. They are off by default, so they only warn."""
    listed = "".join(f"; {card.name}, driver {card.driver}, capability {card.capability}" for card in set(cards()))
    if device.type == "cuda" and (fault := kernel_fault(device)):
        return [Check("device", "failed", f"{device}{listed}. {fault}")]
    checks = [Check("device", "ok", f"{describe(device)}; PyTorch {torch.__version__}{listed}")]
    for name in BUILT_IN:
        checks.append(checked(name, _against_the_cpu, name, device))
    for name in BUILT_IN if device.type == "cuda" else []:
        if vars(model_class(name)).get("replayable"):
            checks.append(checked(f"{name} replayed", _replayed, name, device, on_error="warning"))
    return checks


def _built(name: str, word_counts: list[int], videos: int) -> tuple[Model, Batch]:
    kind = model_class(name)
    torch.manual_seed(0)
    config = kind.Config()
    return kind(config, SHAPE), random_batch(config, SHAPE, kind.supervisions[0], word_counts, videos)


def _error(found: Tensor, expected: Tensor) -> float:
    found, expected = found.double().cpu(), expected.double().cpu()
    return float((found - expected).norm() / expected.norm().clamp(min=1e-12))


def _outputs(model: Model, batch: Batch, device: torch.device) -> dict[str, Tensor]:
    """Without dropout, whose draws differ between devices."""
    model, batch = copy.deepcopy(model).to(device).eval(), batch.to(device)
    for layer in model.modules():
        if isinstance(layer, nn.RNNBase):  # cuDNN gives gradients only in training.
            layer.train().dropout = 0.0
    with full_float32(device):
        loss = total_and_terms(model.loss(batch))[0]
        if loss.requires_grad:
            loss.backward()
    gradients = [weights.grad.flatten() for weights in model.parameters() if weights.grad is not None]
    scores = rank(model, replace(batch, **NO_LABELS), 5).scores[:, 0]
    with torch.no_grad(), autocast(device, "auto"):
        mixed = total_and_terms(model.loss(batch))[0]
    found = {"loss": loss.detach(), "ranking": scores, "mixed precision": mixed}
    return found | ({"gradient": torch.cat(gradients)} if gradients else {})


def _against_the_cpu(name: str, device: torch.device) -> Check:
    model, batch = _built(name, WORD_COUNTS, VIDEOS)
    expected, found = (_outputs(model, batch, each) for each in (torch.device("cpu"), device))
    errors = {part: _error(found[part], expected[part]) for part in expected}
    if device.type == "cuda":
        model, batch = _built(name, [12] * TIMED_QUERIES, TIMED_QUERIES // 4)
    _, milliseconds = _steps(model, batch, device, graphs=False)
    return _verdict(name, errors, "failed", f"a step of {len(batch)} queries takes {milliseconds:.1f} ms", milliseconds)


def _replayed(name: str, device: torch.device) -> Check:
    model, batch = _built(name, [12] * TIMED_QUERIES, TIMED_QUERIES // 4)
    (expected, ordinary), (found, replayed) = (_steps(model, batch, device, graphs) for graphs in (False, True))
    timing = f"a replayed step takes {replayed:.1f} ms, and an ordinary one {ordinary:.1f}"
    return _verdict(f"{name} replayed", {"replayed loss": _error(found, expected)}, "warning", timing, replayed)


def _steps(model: Model, batch: Batch, device: torch.device, graphs: bool) -> tuple[Tensor, float]:
    """The losses of the first few steps, and the milliseconds that a later one takes."""
    config = TrainConfig(**model.train_defaults | {"cuda_graphs": graphs})
    learner, batch = Learner(copy.deepcopy(model), config, device), batch.to(device)
    first, timed = (6, TIMED_STEPS) if device.type == "cuda" else (1, 1)
    torch.manual_seed(0)
    learner.start_epoch(1)
    losses = torch.stack([learner.step(batch) for _ in range(first)]).cpu()
    started = time.perf_counter()
    last = [learner.step(batch) for _ in range(timed)][-1].item()
    if not math.isfinite(last):
        raise ValueError(f"the loss is {last}")
    if learner.replayer is not None and not learner.replayer.recordings:
        raise RuntimeError(f"no step was replayed: {learner.unused_graphs or 'each waited for the GPU'}")
    return losses, 1000 * (time.perf_counter() - started) / timed


def _verdict(name: str, errors: dict[str, float], bad: Status, timing: str, milliseconds: float) -> Check:
    wrong = [f"its {part} is off by {error:.1%}" for part, error in errors.items() if not error <= TOLERANCES[part]]
    figures: dict[str, Any] = {
        f"{part} error": error if math.isfinite(error) else None for part, error in errors.items()
    }
    return Check(name, bad if wrong else "ok", "; ".join([*wrong, timing]), figures | {"step ms": milliseconds})


if __name__ == "__main__":
    results = device_checks(torch.device(sys.argv[1] if len(sys.argv) > 1 else "cuda"))
    print(json.dumps([asdict(check) for check in results], indent=1))
    sys.exit(any(check.status == "failed" for check in results))

"""The cost of a training step and of evaluation, at the size of one of each model's recipes."""

import multiprocessing
import resource
import statistics
import sys
import time
from collections.abc import Callable, Collection
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from momentbench.models import BUILT_IN
from momentbench.models.base import Batch, DataShape, Model

from ..errors import UserError, did_you_mean
from ..specs.files import shipped_specs
from ..specs.loading import load_spec
from ..training.config import TrainConfig
from ..training.contract import random_batch
from ..training.device import keep_freed_memory
from ..training.inference import in_seconds
from ..training.learner import CompiledLoss, Learner, rank

TACOS = DataShape(feature_size=4096, word_size=300)
# A model is timed on the first of these that it has a spec for, and whose step for one query is not too large.
SHAPES = {"tacos": TACOS, "qvhighlights": DataShape(feature_size=2816, word_size=512), "charades": TACOS}
MOST_GFLOP = 1600  # On a CPU, a larger step is timed with fewer queries.
WORDS, TOP, MATRIX = 12, 5, 2048


@dataclass(frozen=True)
class Workload:
    model: str
    queries: int
    videos: int
    training: bool
    data: str = "tacos"


def workloads() -> dict[str, Workload]:
    kinds = {"train": (32, 32, True), "train_grouped": (32, 4, True), "eval": (128, 1, False)}
    models = [model for model in BUILT_IN if _data_sets(model)]
    return {f"{model}_{kind}": Workload(model, *sizes) for model in models for kind, sizes in kinds.items()}


def chosen_workloads(only: Collection[str]) -> dict[str, Workload]:
    """Return those that `only` names, by their own name or their model's. If it is empty, return all."""
    known = workloads()
    for name in only:
        if name not in known and all(name != workload.model for workload in known.values()):
            raise UserError(f"There is no workload {name}. {did_you_mean(name, known)}")
    return {name: workload for name, workload in known.items() if not only or name in only or workload.model in only}


def _data_sets(model: str) -> list[str]:
    return [data for data in SHAPES if f"{model}_{data}" in shipped_specs()]


def affordable(workload: Workload, overrides: dict[str, Any], device: torch.device) -> Workload:
    """Return the workload on a recipe that the model has, and on a CPU at a size that takes seconds."""
    for data in _data_sets(workload.model):
        single = Workload(workload.model, 1, 1, True, data)
        if device.type != "cpu" or _gflop_without_values(single, overrides) <= MOST_GFLOP:
            break
    workload = replace(workload, data=data)
    while device.type == "cpu" and workload.queries > 1 and _gflop_without_values(workload, overrides) > MOST_GFLOP:
        workload = replace(workload, queries=workload.queries // 2, videos=max(1, workload.videos // 2))
    return workload


def _gflop_without_values(workload: Workload, overrides: dict[str, Any]) -> float:
    model, batch, _ = _built(workload, overrides)
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        model.to("meta").loss(batch.to(torch.device("meta")))
    return (3 if workload.training else 1) * counter.get_total_flops() / 1e9


def measure_apart(
    workload: Workload, overrides: dict[str, Any], device: torch.device, repeats: int
) -> dict[str, float]:
    """In a fresh process, so that the peak memory is this workload's alone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, workload, overrides, device, repeats).result()


def measure(workload: Workload, overrides: dict[str, Any], device: torch.device, repeats: int) -> dict[str, float]:
    """`cost` is seconds a query times the GFLOP/s of a matrix product timed beside it; `gflop` is counted."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    keep_freed_memory()
    work = _work(workload, overrides, device)
    matrix = torch.randn(MATRIX, MATRIX, device=device)
    inner = 20 if device.type == "cuda" else 1
    _seconds(lambda: (work(), matrix @ matrix), device, inner)  # Warm up, compile and record.
    seconds, costs = [], []
    for _ in range(repeats):  # In turns, so that both see the same load on the machine.
        rate = 2 * MATRIX**3 / 1e9 / _seconds(lambda: matrix @ matrix, device, 3 * inner)
        seconds.append(_seconds(work, device, inner) / workload.queries)
        costs.append(seconds[-1] * rate)
    peak = torch.cuda.max_memory_reserved(device) if device.type == "cuda" else peak_resident_bytes()
    return {
        "cost": statistics.median(costs),
        "gflop": _counted_gflop(workload, overrides, device) / workload.queries,
        "peak_gb": peak / 1e9,
        "queries_per_second": 1 / statistics.median(seconds),
    }


def profile_step(workload: Workload, overrides: dict[str, Any], device: torch.device) -> dict[str, float]:
    """Time a training step, and count its kernels and the time that they keep the device busy.

    A CPU has no kernels to count. Raise RuntimeError if the step was not compiled or replayed as it was asked to be.
    """
    torch.set_num_threads(1)
    torch.manual_seed(0)
    keep_freed_memory()
    model, batch, train = _built(workload, overrides)
    learner, batch, repeats = Learner(model, train, device), batch.to(device), 20 if device.type == "cuda" else 1
    learner.start_epoch(1)
    _seconds(lambda: learner.step(batch), device, repeats)  # Warm up, compile and record.
    if train.compile and not isinstance(learner.loss, CompiledLoss):
        raise RuntimeError("torch.compile failed on this model")
    if train.cuda_graphs and not (learner.replayer and learner.replayer.recordings):
        raise RuntimeError(f"no step was replayed: {learner.unused_graphs or 'each waited for the GPU'}")
    figures = {"step_ms": 1000 * _seconds(lambda: learner.step(batch), device, repeats)}
    if device.type == "cuda":
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
            _seconds(lambda: learner.step(batch), device, repeats)
        kernels = [event for event in profiler.events() if event.device_type == torch.autograd.DeviceType.CUDA]
        figures["kernels"] = len(kernels) / repeats
        figures["kernel_ms"] = sum(kernel.time_range.elapsed_us() for kernel in kernels) / 1000 / repeats
    return figures


def _counted_gflop(workload: Workload, overrides: dict[str, Any], device: torch.device) -> float:
    work = _work(workload, overrides | {"train.compile": False, "train.cuda_graphs": False}, device)
    # The counter does not see inside fused recurrent and attention kernels, nor know products added in place.
    in_place = {torch.ops.aten.addmm_: lambda _total, left, right, **_: 2 * left[0] * left[1] * right[1]}
    with (
        FlopCounterMode(display=False, custom_mapping=in_place) as counter,
        torch.backends.mkldnn.flags(enabled=False, allow_tf32=None, fp32_precision=None),
        torch.backends.cudnn.flags(enabled=False),
        torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH),
    ):
        work()
    return counter.get_total_flops() / 1e9


def _built(workload: Workload, overrides: dict[str, Any]) -> tuple[Model, Batch, TrainConfig]:
    config, shape = load_spec(f"{workload.model}_{workload.data}", overrides).run_config(), SHAPES[workload.data]
    batch = random_batch(config.model, shape, config.data.supervision, [WORDS] * workload.queries, workload.videos)
    return config.build_model(shape), batch, config.train


def _work(workload: Workload, overrides: dict[str, Any], device: torch.device) -> Callable[[], object]:
    model, batch, train = _built(workload, overrides)
    learner, batch = Learner(model, train, device), batch.to(device)
    if workload.training:
        return lambda: learner.step(batch)
    return lambda: in_seconds(rank(learner.scored, batch, TOP), np.ones(len(batch)), TOP)


def _seconds(work: Callable[[], object], device: torch.device, times: int = 1) -> float:
    """CPU time on a CPU; on a GPU, wall time until it is idle."""

    def clock() -> float:
        if device.type == "cpu":
            return time.process_time()
        torch.cuda.synchronize(device)
        return time.perf_counter()

    started = clock()
    for _ in range(times):
        work()
    return (clock() - started) / times


def peak_resident_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

"""Recording a training step as a CUDA graph, and replaying it.

A step is a thousand or more small kernels, and Python takes several times as long to launch them as a GPU does to run
them. A graph launches them all at once, on fixed addresses, so each shape of batch has its own.
"""

import contextlib
import warnings
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from momentbench.models.base import Batch, Model

MOST_GRAPHS = 64
FIRST_WAITS = 3  # Libraries may wait for the GPU while they set themselves up.
# Graphs hold a second copy of a step's working memory, so they are made only while the trial uses less than this
# fraction of its share of the GPU. Larger steps keep a GPU busy anyway.
MEMORY_FRACTION = 0.4

StepFunction = Callable[[Batch], Tensor]
Shapes = tuple[str | None, tuple[tuple[str, torch.Size], ...]]  # A batch's data set, and the sizes of its tensors.

# PyTorch frees a stream's cuBLAS workspace along with any graph recorded on it, so no two trials may hold one stream.
_idle_streams: dict[torch.device, list[torch.cuda.Stream]] = defaultdict(list)


def is_replayable(model: Model) -> bool:
    """Whether the model's own class says so. A subclass may have added what a graph would silently freeze."""
    return vars(type(model)).get("replayable", False)


class Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    batch: Batch
    loss: Tensor


class Replayer:
    """Takes one trial's steps. A shape is recorded once it has had an ordinary step that never waited for the GPU."""

    def __init__(self, device: torch.device, gpu_share: float) -> None:
        self.device, self.enabled = device, True
        self.memory_limit = MEMORY_FRACTION * gpu_share * torch.cuda.get_device_properties(device).total_memory
        idle = _idle_streams[device]
        self.stream = idle.pop() if idle else torch.cuda.Stream(device)
        weakref.finalize(self, idle.append, self.stream)
        self.shortfall: str | None = None  # Why some or all steps are ordinary ones.
        self._waits = 0
        self.seed: int | None = None
        self.recordings: dict[Shapes, Recording] = {}
        self.rehearsed: set[Shapes] = set()
        self.inputs: dict[tuple[str, torch.Size], Tensor] = {}

    def forget(self) -> None:
        """Drop every graph, because something that they point to has moved."""
        torch.cuda.synchronize(self.device)
        self.recordings.clear()
        self.rehearsed.clear()
        self.inputs.clear()

    def run(self, step: StepFunction, batch: Batch) -> Tensor:
        """`step(batch)`, where `step` is the same function every time."""
        if not self.enabled:
            return step(batch)
        with torch.cuda.device(self.device):
            tensors = batch.tensors()
            shapes = batch.dataset, tuple((name, tensor.shape) for name, tensor in tensors.items())
            if shapes not in self.rehearsed or self.seed != torch.cuda.initial_seed():
                return self._rehearse(step, batch, shapes)
            if shapes not in self.recordings and len(self.recordings) < MOST_GRAPHS:
                self._try_recording(step, batch, shapes)
            if shapes not in self.recordings:
                self.shortfall = self.shortfall or f"its batches have more than {MOST_GRAPHS} shapes"
                return step(batch)
            recording = self.recordings[shapes]
            for name, recorded in recording.batch.tensors().items():
                recorded.copy_(tensors[name])
            recording.graph.replay()
            return recording.loss.clone()

    def _rehearse(self, step: StepFunction, batch: Batch, shapes: Shapes) -> Tensor:
        with warnings.catch_warnings(record=True) as caught, _on_waiting("warn"):
            warnings.filterwarnings("always", ".*synchronizing CUDA operation")
            loss = step(batch)
        others = [warning for warning in caught if "synchronizing CUDA operation" not in str(warning.message)]
        for warning in others:
            warnings.showwarning(warning.message, warning.category, warning.filename, warning.lineno)
        if len(others) == len(caught):
            self.rehearsed.add(shapes)
        elif self.seed != torch.cuda.initial_seed():
            # After a new seed, cuDNN waits while it replaces the state of a recurrent layer's dropout.
            self.forget()
        else:
            self._waits += 1
            if self._waits > len(self.rehearsed) + FIRST_WAITS:
                self.shortfall = "its step waits for the GPU, as .item() and nonzero() do"
        self.seed = torch.cuda.initial_seed()
        return loss

    def _try_recording(self, step: StepFunction, batch: Batch, shapes: Shapes) -> None:
        if not self.recordings and torch.cuda.memory_reserved() > self.memory_limit:
            self.enabled, self.shortfall = False, f"it already uses {MEMORY_FRACTION:.0%} of its share of the memory"
            return
        try:
            for name, tensor in batch.tensors().items():
                if (name, tensor.shape) not in self.inputs:
                    self.inputs[name, tensor.shape] = torch.empty_like(tensor)
            inputs = {name: self.inputs[name, tensor.shape] for name, tensor in batch.tensors().items()}
            # A graph would freeze what a step made of these, so a step that reads them cannot be recorded.
            without_text = replace(batch, texts=None, query_ids=None, video_ids=None)
            self.recordings[shapes] = self._record(step, without_text.with_tensors(inputs))
        except Exception as error:  # Recording runs nothing, so an ordinary step can still take its place.
            self.enabled, self.shortfall = False, f"a step could not be recorded ({error!r:.200})"
            self.forget()

    def _record(self, step: StepFunction, batch: Batch) -> Recording:
        # One graph runs at a time, and its loss is copied out at once, so they all share their working memory.
        if not self.recordings:
            self.pool = torch.cuda.graph_pool_handle()
        graph = torch.cuda.CUDAGraph()
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            graph.capture_begin(self.pool, capture_error_mode="thread_local")
            try:
                with _on_waiting("error"):
                    loss = step(batch)
            finally:
                self._end_recording(graph)
        torch.cuda.current_stream().wait_stream(self.stream)
        return Recording(graph, batch, loss)

    def _end_recording(self, graph: torch.cuda.CUDAGraph) -> None:
        try:
            graph.capture_end()
        except RuntimeError:
            # When CUDA rejects a recording, PyTorch leaves its generator and its allocator in the recording state.
            # The first would fail every later trial of this worker, and the second never give memory back.
            index = torch.cuda.current_device()
            generator = torch.cuda.default_generators[index]
            generator.graphsafe_set_state(generator.clone_state())
            with contextlib.suppress(AttributeError, RuntimeError):  # These are private, and differ between releases.
                torch._C._cuda_endAllocateToPool(index, self.pool)
                torch._C._cuda_releasePool(index, self.pool)
            raise


@contextlib.contextmanager
def _on_waiting(action: str) -> Iterator[None]:
    """Have PyTorch `warn` of, or raise an `error` at, each operation that makes the host wait for the GPU."""
    before = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(action="ignore"):  # It announces itself as a prototype.
        torch.cuda.set_sync_debug_mode(action)
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(before)

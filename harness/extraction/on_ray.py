"""Extracting on a Ray cluster, whose nodes need not see the videos."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import ray
import torch

from ..cluster.preflight import choose_request, live_nodes
from ..cluster.relay import Driver, DriverFiles, serving
from ..errors import UserError
from ..inputs.encoders import encoder_for
from ..inputs.snapshots import find_encoder
from ..readers.video_sources import PICTURE_FILES, Item
from ..specs.spec import Resources
from ..training.device import choose_device
from .rows import Broken, Finished, Step, steps
from .store import StoreWriter


def steps_on_ray(encoder: str, items: list[Item], source: Path, store: StoreWriter) -> Iterator[tuple[Item, Step]]:
    """Each item is a task. If its node is lost, Ray runs it again, and passes on only the blocks that are new."""
    request, waiting = choose_request(Resources(), wait=0), items[::-1]
    # With max_calls=0 a worker keeps its encoder, even on a GPU.
    task = ray.remote(num_cpus=request.cpus, num_gpus=request.gpus, max_calls=0)(_work)
    running: dict[Any, Item] = {}
    with serving(DriverFiles(store.parts.absolute(), source, {})) as relay:
        while waiting or running:
            slots = sum(map(request.slots, live_nodes().values()))
            while waiting and len(running) <= slots:
                item = waiting.pop()
                arguments = encoder, item, store.origin.stride, store.resume(item), relay, request.threads
                running[task.remote(*arguments)] = item
            for ready in ray.wait(list(running), timeout=5)[0]:
                item, step = running[ready], _next_step(ready)
                if isinstance(step, Finished | Broken):
                    del running[ready]
                yield item, step


def _next_step(generator: Any) -> Step:
    try:
        return ray.get(next(generator))
    except ray.exceptions.RayTaskError as error:
        raise UserError(f"A node cannot extract: {error.cause}") from None
    except (ray.exceptions.RayError, StopIteration) as error:
        return Broken(f"its workers kept dying ({type(error).__name__})")


def _work(encoder: str, item: Item, stride: float, skipped: int, relay: str, threads: int) -> Iterator[Step]:
    torch.set_num_threads(threads)
    loaded = encoder_for(find_encoder(encoder), choose_device())
    with tempfile.TemporaryDirectory(prefix="momentbench-") as scratch:
        if item.text is None and not item.path.exists():
            copy = Path(scratch, item.path.name)
            copies = {item.path: copy}
            if item.fps:
                copy.mkdir()
                names = Driver(relay).call("names", item.path)
                copies = {item.path / name: copy / name for name in names if name.lower().endswith(PICTURE_FILES)}
            for original, target in copies.items():
                with target.open("wb") as file:
                    Driver(relay).download(original, file)
            item = replace(item, path=copy)
        yield from (step for _, step in steps(loaded, [(item, skipped)], stride))

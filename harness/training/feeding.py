"""Building the next batch while the model works on this one."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from momentbench.models.base import Batch

from ..inputs.batches import SplitData
from ..records.times import Activity
from .stopwatch import stopwatch

SHORTEST_STEP = 2e-3  # Behind a step of fewer seconds, a thread hides less than it costs to hand the batch over.


def feed(wanted: Sequence[tuple[SplitData, np.ndarray]], labelled: bool, static: bool = False) -> Iterator[Batch]:
    """Yield a batch for each split and its queries. The stopwatch counts the time that the model waits for them."""
    with ThreadPoolExecutor(1) as thread:
        ahead, is_slow = None, False
        for place, (data, queries) in enumerate(wanted, 1):
            interrupted = stopwatch.switch(Activity.BATCHES)
            batch, ahead = ahead.result()() if ahead else data.batch(queries, labelled, static), None
            if is_slow and place < len(wanted) and _is_built_ahead(wanted[place][0]):
                ahead = thread.submit(SplitData.begin_batch, *wanted[place], labelled, static)
            stopwatch.switch(interrupted)
            started = time.perf_counter()
            yield batch
            is_slow = time.perf_counter() - started > SHORTEST_STEP
            del batch  # The next one can then take its place in memory, which is still in the processor's cache.


def _is_built_ahead(data: SplitData) -> bool:
    """A GPU gathers the videos that it holds by itself, so there a thread would have nothing to gain.

    A video's piece is drawn from the same random numbers as dropout, so it must be drawn in its turn.
    """
    host_copies_videos = data.videos is not None and (data.videos.resident is None or data.device.type == "cpu")
    return host_copies_videos and not (data.prepared.in_pieces or data.prepared.is_whole)

"""`extract`, from a folder's name to a whole store."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

from ..cluster.connection import connected
from ..console import LOG_SECONDS, console, duration, say
from ..errors import UserError
from ..extraction.rows import Broken, Finished, Step, steps
from ..extraction.store import StoreWriter, origin_of
from ..inputs.encoders import Encoder, open_encoder
from ..inputs.snapshots import READING, Snapshot, find_encoder, require_extra, with_first_reading
from ..process import stopping_on_signals
from ..readers.features import StoreOrigin
from ..readers.video_sources import TEXT_SUFFIXES, VIDEO_FILES, Item, frame_folders, items_of, source_files
from ..records.data import CAPTIONS
from ..training.device import choose_device, describe


@dataclass(frozen=True)
class Extracted:
    videos: int  # In the store.
    faults: list[str]  # A message for each file that was left out.


def check_stride(stride: float) -> None:
    if not (math.isfinite(stride) and stride > 0):
        raise UserError(f"--stride must be a positive number of seconds, not {stride}.")


def check_fps(fps: float | None) -> None:
    if fps is not None and not (math.isfinite(fps) and fps > 0):
        raise UserError(f"--fps must be a positive number, not {fps}.")


def extract(
    source: Path,
    encoder_name: str,
    stride: float,
    output: Path,
    device: str = "auto",
    address: str | None = None,
    fps: float | None = None,
) -> Extracted:
    check_stride(stride)
    check_fps(fps)
    if output.suffix.lower() not in (".hdf5", ".h5"):
        raise UserError(f"--output must be a file whose name ends in .hdf5, such as {output / 'features.hdf5'}.")
    videos, texts = source_files(source.absolute(), VIDEO_FILES), source_files(source.absolute(), TEXT_SUFFIXES)
    folders = frame_folders(source.absolute())
    if folders and not (fps or videos or texts):
        raise UserError(f"{folders[0]} is a folder of frames. Say with --fps how many of them make a second.")
    if not (videos := videos + (folders if fps else [])) and not texts:
        kinds = ", ".join([*VIDEO_FILES, *TEXT_SUFFIXES])
        raise UserError(f"{source} has no folder of numbered pictures, video or timed text: {kinds}.")
    if (stored := origin_of(output)) and not stored.revision.endswith(READING):
        say(f"Note: {output} has an earlier release's vectors, and gets more of those. A new --output gets today's.")
        encoder_name = with_first_reading(encoder_name)
    snapshot = find_encoder(encoder_name)
    encoder = open_encoder(snapshot, choose_device("cpu" if address else device))
    from_videos = bool(videos) and (encoder.sees or not texts)
    require_extra("av", "PIL")
    if from_videos and folders and not fps:
        say(f"Warning: {len(folders):,} folder(s) of frames are left out, such as {folders[0]}. They need --fps.")
    encoder.require(pictures=from_videos)
    items, faults = items_of(videos if from_videos else texts, fps)
    for fault in faults:
        say(f"Warning: left out: {fault}")
    store = StoreWriter(
        output, StoreOrigin(snapshot.name, snapshot.version, stride, "videos" if from_videos else CAPTIONS)
    )
    with store.writing(), stopping_on_signals():
        for warning in store.replacements(items):
            say(f"Warning: {warning}")
        to_do = [item for item in items if not store.has(item)]
        where = address or describe(encoder.device)
        say(
            f"Extracting from {store.origin.source} on {where}: {len(to_do):,} to do, {len(items) - len(to_do):,} done."
        )
        if address and to_do:
            faults += _on_cluster(address, snapshot, to_do, source, store)
        else:
            faults += _record(_here(encoder, to_do, store), len(to_do), store)
        count = store.assemble(items)
    if store.holds_other_work:
        say(f"Note: {store.parts} keeps the work of a run over other files. Run that again to add them.")
    if not count:
        raise UserError(f"No file in {source} could be read, so nothing was written.")
    return Extracted(count, faults)


def extract_video(item: Item, encoder: Encoder, stride: float, output: Path) -> None:
    """A store of this one video."""
    encoder.require(pictures=True)
    store = StoreWriter(output, StoreOrigin(encoder.snapshot.name, encoder.snapshot.version, stride, "videos"))
    with store.writing():
        say(f"Looking at {item.path.name} on {describe(encoder.device)}. Its features are kept for the next sentence.")
        faults = [] if store.has(item) else _record(_here(encoder, [item], store), 1, store, warn=False)
        store.assemble([item])
    if faults:
        raise UserError(faults[0])


def _here(encoder: Encoder, items: list[Item], store: StoreWriter) -> Iterator[tuple[Item, Step]]:
    return steps(encoder, ((item, store.resume(item)) for item in items), store.origin.stride)


def _on_cluster(address: str, snapshot: Snapshot, items: list[Item], source: Path, store: StoreWriter) -> list[str]:
    with connected(address, []), stopping_on_signals():
        from ..extraction.on_ray import steps_on_ray

        return _record(steps_on_ray(snapshot.address, items, source.absolute(), store), len(items), store)


def _record(work: Iterable[tuple[Item, Step]], total: int, store: StoreWriter, warn: bool = True) -> list[str]:
    """Return a message for each broken file."""
    faults = []
    with Extracting(total, store.origin.stride) as progress:
        for item, step in work:
            if isinstance(step, Broken):
                faults.append(f"{item.path}{f', video {item.video}' if item.text else ''}: {step.cause.rstrip('.')}")
                if warn:
                    say(f"Warning: left out: {faults[-1]}")
                progress.ended()
            elif isinstance(step, Finished):
                store.finish(item, step.duration)
                for note in step.notes:
                    say(f"Warning: {item.path}: {note}.")
                progress.ended()
            else:
                store.append(item, step)
                progress.added(item.video, len(step))
    return faults


class Extracting:
    def __init__(self, total: int, stride: float) -> None:
        self.total, self.stride, self.done = total, stride, 0
        self._rows: Counter[str] = Counter()
        self._said = time.monotonic()
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        self._bar = Progress(*columns, console=console(), transient=True, disable=not console().is_terminal)
        self._task = self._bar.add_task("Extracting", total=total)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def added(self, video: str, rows: int) -> None:
        self._rows[video] += rows
        place = f"{duration(self._rows[video] * self.stride)} of {video}"
        self._bar.update(self._task, description=escape(place))
        if not console().is_terminal and time.monotonic() - self._said > LOG_SECONDS:
            say(f"Extracting: {self.done:,} of {self.total:,} videos, and {place}")
            self._said = time.monotonic()

    def ended(self) -> None:
        self.done += 1
        self._bar.advance(self._task)

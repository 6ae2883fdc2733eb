"""A video's features as models get them: each stream lined up with time, and several streams joined."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import UserError
from ..records.sweep import CAPTIONS
from .config import DataConfig
from .queries import MAX_FRAMES
from .readers.features import FeatureStore, Origin


@dataclass(frozen=True)
class Stream:
    """One array for each video."""

    path: Path
    name: str | None = None
    channels_first: bool = False
    stride: float | None = None  # Seconds from row to row. Without it, the rows are spread over the whole video.
    origin: Origin | None = None  # If `extract` made it.

    @property
    def captions(self) -> bool:
        """Whether it comes from timed text, which may have gaps and end early."""
        return self.origin is not None and self.origin.source == CAPTIONS

    def __str__(self) -> str:
        return f"{self.path} ({self.name})" if self.name else str(self.path)

    def open(self) -> FeatureStore:
        return FeatureStore(self.path, self.name, self.channels_first)

    def rows(self, stored: int, duration: float) -> int:
        """How many rows span the video."""
        if self.stride is None:
            return stored
        if (rows := max(1, round(duration / self.stride))) > MAX_FRAMES:
            raise UserError(
                f"data.stride: {self.stride:g} s makes {rows:,} rows of a video; the limit is {MAX_FRAMES:,}."
            )
        return rows

    def lined_up(self, frames: np.ndarray, duration: float) -> np.ndarray:
        """Cut to the video's length, or padded to it with zeros."""
        rows = self.rows(len(frames), duration)
        return frames[:rows] if rows <= len(frames) else np.pad(frames, ((0, rows - len(frames)), (0, 0)))


def streams_of(paths: Sequence[Path], config: DataConfig) -> list[Stream]:
    streams, channels_first = [], config.layout == "channels_first"
    for path in paths:
        for name in config.streams or (None,):
            with FeatureStore(path, name) as store:
                origin = store.origin
            if origin and config.stride not in (None, origin.stride):
                raise UserError(
                    f"data.stride is {config.stride:g}, but {path} records {origin.stride:g} s. Leave it out."
                )
            if origin:
                streams.append(Stream(path, name, False, origin.stride, origin))
            else:
                streams.append(Stream(path, name, channels_first, config.stride))
    return streams


def joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Side by side, at the rate of the one with most rows. Each is scaled to unit length, so none drowns another."""
    if len(parts) == 1:
        return parts[0]
    rows, scaled = max(map(len, parts)), []
    for part in parts:
        nearest = ((np.arange(rows) + 0.5) * len(part) / rows).astype(int)
        scaled.append((part / np.linalg.norm(part, axis=1, keepdims=True).clip(min=1e-12))[nearest])
    return np.hstack(scaled)


@contextmanager
def reading_videos(streams: Sequence[Stream]) -> Iterator[Callable[[str, float], np.ndarray]]:
    """Gives a function from a video's id and duration to its (T, D) features."""
    with ExitStack() as stack:
        stores = [stack.enter_context(stream.open()) for stream in streams]

        def read(video: str, duration: float) -> np.ndarray:
            return joined([stream.lined_up(store.read(video), duration) for stream, store in zip(streams, stores)])

        yield read

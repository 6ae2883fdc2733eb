"""Videos in the cache. Each array is stored once, at its own rate, and resampled as batches are built.

A pack holds arrays under the hashes of their numbers. A data set's index says which arrays each video is made of, so
subsets, other names and other joins of the same features share the packs.
"""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock

from momentbench.models.base import VideoInput

from ..console import progress
from ..errors import UserError
from ..files import build_once, digest, read_json, write_json
from .dataset import Dataset
from .features import Stream, content_hash, joined_rows, row_counts
from .frames import frame_times, resample_rows, resampled_count, stretched
from .on_device import CPU_ROOM, Lookup, Part, resident_table
from .ragged import Ragged, write_ragged

FRAMES, CONTENTS, INDEX = "frames.bin", "contents.json", "videos.json"


@dataclass(frozen=True)
class StoredVideos:
    index: Path
    packs: tuple[Path, ...]


def store_videos(dataset: Dataset, videos: list[str], cache: Path) -> StoredVideos:
    """Pack the arrays that the cache lacks."""
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "packs.lock"):
        packed = _packed(cache)
        for stream, found in dataset.streams.items():
            if lacking := {found.contents[video]: video for video in videos if found.contents[video] not in packed}:
                build_once(cache / f"pack-{digest(list(lacking))}", functools.partial(_write_pack, stream, lacking))
                packed = _packed(cache)
    index: list[dict[str, Any]] = []
    for video in videos:
        arrays = [packed[found.contents[video]] for found in dataset.streams.values()]
        stored = [found.frames[video] for found in dataset.streams.values()]
        counts = row_counts(list(dataset.streams), stored, dataset.durations[video])
        index.append({"arrays": arrays, "counts": counts, "rows": stretched(max(counts), dataset.stretch[video])})
    packs = sorted({cache / pack for entry in index for pack, _ in entry["arrays"]})
    folder = build_once(cache / f"videos-{digest(index)}", lambda target: write_json(target / INDEX, index))
    return StoredVideos(folder, tuple(packs))


def _packed(cache: Path) -> dict[str, tuple[str, int]]:
    """Each stored array's pack and its place there, by its hash."""
    packs = sorted(path for path in cache.glob("pack-*") if not path.suffix)
    return {content: (pack.name, place) for pack in packs for place, content in enumerate(read_json(pack / CONTENTS))}


def _write_pack(stream: Stream, video_of: dict[str, str], target: Path) -> None:
    def arrays() -> Iterator[np.ndarray]:
        with stream.open() as store:
            for content, video in progress(list(video_of.items()), "Storing videos"):
                frames = store.read(video)
                if content_hash(frames) != content:
                    raise UserError(f"{stream} changed while it was being read. Run the command again.")
                yield frames

    write_ragged(target / FRAMES, arrays())
    write_json(target / CONTENTS, list(video_of))


class Videos:
    """A data set's videos as a model sees them. They are kept on the device if they fit in `room` bytes.

    Otherwise the host keeps the first few and resamples the rest for each batch, so memory does not grow with the data.
    """

    def __init__(self, stored: StoredVideos, wanted: VideoInput, device: torch.device, room: float) -> None:
        self.wanted = wanted
        self._index = read_json(stored.index / INDEX)
        self._packs = {pack.name: Ragged(pack / FRAMES) for pack in stored.packs}
        self.counts = np.array([resampled_count(entry["rows"], wanted) for entry in self._index])  # Of real frames.
        self._width = sum(self._packs[pack].width for pack, _ in self._index[0]["arrays"])
        # The table has a row for each video. Where a piece may start at any frame, it has a row for each frame.
        everyone, self._firsts = range(len(self.counts)), None
        if wanted.resampling == "pieces":
            shape: tuple[int, ...] = int(self.counts.sum()), self._width
            blocks = (self._resampled(row, slice(None)) for row in everyone)
            self._firsts = self.counts.cumsum() - self.counts
        else:
            shape = len(everyone), wanted.length, self._width
            blocks = (self._padded([row], [0]) for row in everyone)
        fits = 4 * math.prod(shape) <= room and wanted.resampling != "whole"
        self._is_kept = (4 * self._width * self.counts.cumsum() <= CPU_ROOM) & (not fits)
        self._kept: dict[int, np.ndarray] = {}
        self.resident = resident_table(blocks, shape, device) if fits else None

    def read(self, rows: np.ndarray, starts: np.ndarray) -> Part:
        """(rows, length, size): each video's frames from its start on, which is 0 unless it is shown in pieces."""
        if self.resident is None:
            return self._padded(rows.tolist(), starts.tolist())
        if self._firsts is None:
            return Lookup(self.resident, rows)
        return Lookup(self.resident, (self._firsts[rows] + starts)[:, None] + np.arange(self.wanted.length))

    def stretches(self, rows: np.ndarray, starts: np.ndarray, counts: np.ndarray, width: int) -> np.ndarray:
        """(rows, width, size): so many frames of each video from its start on, and then zeros."""
        padded = np.empty((len(rows), width, self._width), np.float32)
        for target, row, start, count in zip(padded, rows.tolist(), starts.tolist(), counts.tolist()):
            frames = self._frames(row, slice(start, start + count))
            target[: len(frames)] = frames
            target[len(frames) :] = 0
        return padded

    def _padded(self, rows: list[int], starts: list[int]) -> np.ndarray:
        length = self.wanted.length
        return self.stretches(np.array(rows), np.array(starts), np.full(len(rows), length), length)

    def times(self, row: int, start: int, count: int) -> np.ndarray:
        """Return the times of the real frames that `read` gives, as fractions of the video's features."""
        entry = self._index[row]
        return frame_times(max(entry["counts"]), entry["rows"], self.wanted)[start : start + count]

    def _frames(self, row: int, part: slice) -> np.ndarray:
        if not self._is_kept[row]:
            return self._resampled(row, part)
        if row not in self._kept:
            self._kept[row] = self._resampled(row, slice(None))
        return self._kept[row][part]

    def _resampled(self, row: int, part: slice) -> np.ndarray:
        entry = self._index[row]
        parts = [self._packs[pack].item(place) for pack, place in entry["arrays"]]
        return resample_rows(functools.partial(joined_rows, parts, entry["counts"]), entry["rows"], self.wanted, part)

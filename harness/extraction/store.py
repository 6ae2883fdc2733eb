"""The store that `extract` writes.

An HDF5 file does not survive a kill while it is open for writing. So rows gather in OUTPUT.parts, a file for each
video, and the store is put together at the end.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from filelock import FileLock, Timeout

from ..errors import UserError
from ..files import digest, read_json, write_json
from ..readers.features import StoreOrigin, explaining_read_errors
from ..readers.queries import any_spelling
from ..readers.video_sources import Item
from .rows import BLOCK

COPIED_ROWS = 4096
PART_FILES = (".done", ".rows", ".size")


class StoredVideo(NamedTuple):
    name: str
    signature: str | None
    source: str | None  # The file that it was made from.


def origin_of(path: Path) -> StoreOrigin | None:
    """Return how `extract` made this file, or None if it did not."""
    if not path.exists():
        return None
    with explaining_read_errors(path), h5py.File(path, "r", locking=False) as file:
        return StoreOrigin.read(file)


class StoreWriter:
    def __init__(self, path: Path, origin: StoreOrigin) -> None:
        self.path, self.origin = path, origin
        self.parts = path.with_name(f"{path.name}.parts")
        self._stored: dict[str, StoredVideo] = {}  # The videos that it has already, by any spelling.
        if path.exists():
            with explaining_read_errors(path), h5py.File(path, "r", locking=False) as file:
                self._check(StoreOrigin.read(file))
                for video, array in file.items():
                    self._stored[any_spelling(video)] = StoredVideo(
                        video, *map(array.attrs.get, ("signature", "source"))
                    )

    def _check(self, stored: StoreOrigin | None) -> None:
        if stored is None:
            raise UserError(f"{self.path} exists, and `extract` did not make it. Choose another --output.")
        if replace(stored, encoder=self.origin.encoder) != self.origin:  # Its revision tells, and not its name.
            raise UserError(
                f"{self.path} holds {stored.source} under --encoder {stored.encoder}@{stored.revision} --stride "
                f"{stored.stride:g}. Give the same to add to it, or choose another --output."
            )

    @contextmanager
    def writing(self) -> Iterator[None]:
        self.parts.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.parts / "lock").acquire(blocking=False)
        except Timeout:
            raise UserError(f"Another `extract` is writing {self.path}.") from None
        with lock:
            yield

    def _part(self, item: Item, suffix: str) -> Path:
        return self.parts / f"{digest(asdict(self.origin), item.video, item.signature)}{suffix}"

    def has(self, item: Item) -> bool:
        stored = self._stored.get(any_spelling(item.video))
        return (stored is not None and stored.signature == item.signature) or self._part(item, ".done").exists()

    def replacements(self, items: list[Item]) -> list[str]:
        """A warning for each stored video that has changed. It refuses if that one's own file is still there."""
        warnings = []
        for item in items:
            stored = self._stored.get(any_spelling(item.video))
            if stored is None or stored.signature == item.signature:
                continue
            if stored.source and Path(stored.source).exists() and not item.path.samefile(stored.source):
                raise UserError(
                    f"{self.path} has video {stored.name} from {stored.source}, and {item.path} is another of that "
                    "name. Rename it, or choose another --output. To replace the first, move its file away."
                )
            first = stored.source or "the file that it was made from"
            warnings.append(f"video {stored.name} is replaced by {item.path}, which differs from {first} as it was.")
        return warnings

    def resume(self, item: Item) -> int:
        """How many rows an earlier run has left, in whole blocks."""
        if not self._part(item, ".rows").exists():
            return 0
        row_bytes = 4 * read_json(self._part(item, ".size"))
        rows = self._part(item, ".rows").stat().st_size // row_bytes // BLOCK * BLOCK
        os.truncate(self._part(item, ".rows"), rows * row_bytes)
        return rows

    def append(self, item: Item, block: np.ndarray) -> None:
        if not self._part(item, ".size").exists():
            write_json(self._part(item, ".size"), block.shape[1])
        with self._part(item, ".rows").open("ab") as file:
            file.write(block.astype("<f4").tobytes())
            file.flush()
            os.fsync(file.fileno())

    def finish(self, item: Item, duration: float | None) -> None:
        write_json(self._part(item, ".done"), duration)

    def assemble(self, items: list[Item]) -> int:
        """Add the finished parts to the store. Returns how many videos it then has."""
        new = {item.video: item for item in items if self._part(item, ".done").exists()}
        replaced = set(map(any_spelling, new))
        kept = [stored.name for spelling, stored in self._stored.items() if spelling not in replaced]
        if new:
            partial = self.parts / "store.hdf5"
            with h5py.File(partial, "w", locking=False) as target:
                self.origin.write(target)
                if kept:
                    with h5py.File(self.path, "r", locking=False) as earlier:
                        for video in kept:
                            earlier.copy(video, target)
                for item in new.values():
                    self._copy(item, target)
            with partial.open("ab") as file:
                os.fsync(file.fileno())
            partial.replace(self.path)
        for item in items:
            for suffix in PART_FILES:
                self._part(item, suffix).unlink(missing_ok=True)
        if not self.holds_other_work:
            shutil.rmtree(self.parts)
        return len(kept) + len(new)

    @property
    def holds_other_work(self) -> bool:
        """After `assemble`: whether an interrupted run over other files has left any."""
        return any(self.parts.glob("*.rows"))

    def _copy(self, item: Item, target: h5py.File) -> None:
        path, size = self._part(item, ".rows"), read_json(self._part(item, ".size"))
        array = target.create_dataset(item.video, (path.stat().st_size // (4 * size), size), np.float32)
        with path.open("rb") as file:
            for first in range(0, len(array), COPIED_ROWS):
                array[first : first + COPIED_ROWS] = np.fromfile(file, "<f4", COPIED_ROWS * size).reshape(-1, size)
        array.attrs.update(signature=item.signature, source=str(item.path).encode(errors="replace").decode())
        if duration := read_json(self._part(item, ".done")):
            array.attrs["duration"] = duration

"""Feature stores: an HDF5 file, or a folder of .npy or .npz files. Videos are read one at a time."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ...errors import UserError, some
from ...files import stamp
from ..queries import MAX_FRAMES, video_key

_UNREADABLE = (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile, zlib.error)


@contextmanager
def _reading(where: str) -> Iterator[None]:
    try:
        yield
    except _UNREADABLE as error:
        raise UserError(f"{where} cannot be read. Was a download cut short? ({error})") from None


def _member(container: Any, usual: str, where: str) -> Any:
    """The array under its usual key, or the only one there."""
    keys = list(container)
    if usual not in keys and len(keys) != 1:
        raise UserError(f'{where}: expected the key "{usual}" or a single array, but found: {some(keys) or "none"}.')
    return container[usual if usual in keys else keys[0]]


def checked_matrix(array: Any, where: str, most: int = MAX_FRAMES) -> np.ndarray:
    """A stored array as finite (T, D) float32, without axes of size one."""
    shape = getattr(array, "shape", None)
    if shape is None or array.dtype.kind not in "fiu":
        raise UserError(f"{where} is not an array of numbers.")
    if 0 in shape:
        raise UserError(f"{where} has no frames.")
    sizes = shape if len(shape) == 2 else [size for size in shape if size != 1]
    if not 1 <= len(sizes) <= 2:
        raise UserError(f"{where} has shape {shape}; expected (frames, size).")
    if len(sizes) == 2 and sizes[0] > most:
        raise UserError(f"{where} has {sizes[0]:,} rows; the limit is {most:,}.")
    with np.errstate(over="ignore"):
        matrix = np.array(array, dtype=np.float32).reshape(-1, sizes[-1])
    if not (finite := np.isfinite(matrix).all(1)).all():
        raise UserError(f"{where} holds NaN or infinity, first in row {finite.argmin()}.")
    return matrix


def read_array(path: Path, usual_key: str = "features", most: int = MAX_FRAMES) -> np.ndarray:
    """One .npy or .npz file."""
    with _reading(str(path)):
        stored = np.load(path, mmap_mode="r")
        if isinstance(stored, np.ndarray):
            return checked_matrix(stored, str(path), most)
        with stored:
            return checked_matrix(_member(stored, usual_key, str(path)), str(path), most)


class FeatureStore:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file: h5py.File | None = None
        if path.is_dir():
            self._entries = {f.stem: f.name for f in sorted(path.iterdir()) if f.suffix.lower() in (".npy", ".npz")}
        elif path.suffix.lower() in (".npy", ".npz"):
            self._entries = {path.stem: path.name}
            self.path = path.parent
        else:
            with _reading(str(path)):
                self._file = h5py.File(path, "r", locking=False)
                self._entries = {name: name for name in self._file}
        self._by_key = {video_key(name): entry for name, entry in self._entries.items()}

    def __enter__(self) -> "FeatureStore":
        return self

    def __exit__(self, *_: object) -> None:
        if self._file is not None:
            self._file.close()

    def videos(self) -> list[str]:
        return list(self._entries)

    def _entry(self, video: str) -> str | None:
        return self._entries.get(video) or self._by_key.get(video_key(video))

    def require(self, videos: list[str]) -> None:
        if missing := [video for video in videos if self._entry(video) is None]:
            held = f"It holds {some(self._entries, 3)}." if self._entries else "It is empty."
            raise UserError(f"{self.path} has no features for {len(missing)} video(s): {some(missing)}. {held}")

    def read(self, video: str) -> np.ndarray:
        """(T, D) float32."""
        if self._file is None:
            return read_array(self.path / str(self._entry(video)))
        where = f"{self.path}, video {video}"
        with _reading(where):
            node = self._file[self._entry(video)]
            return checked_matrix(_member(node, "c3d_features", where) if isinstance(node, h5py.Group) else node, where)

    def stamps(self, videos: list[str]) -> list[Any]:
        if self._file is not None:
            return stamp(self.path)
        with _reading(str(self.path)):
            return [stamp(self.path / str(self._entry(video))) for video in videos]

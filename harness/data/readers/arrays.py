"""One array of features, from a .npy, .npz or .pt file."""

import pickle
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import UserError, first_few
from ..queries import MAX_FRAMES

NUMPY, TORCH = (".npy", ".npz"), (".pt", ".pth")
READ = "Features are read from HDF5, .npy, .npz and .pt files."
_UNREADABLE = (OSError, ValueError, EOFError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error)
_PICKLED = "It holds pickled Python objects, which could run code when loaded. Save plain arrays or tensors."
_OTHER_CONTENT = {
    b"<": "It is a web page. Did the download ask for a login or a confirmation?",
    b"version https://git-lfs": "It is only Git LFS's pointer to the file. Run `git lfs pull`.",
    b"\x1f\x8b": "It is compressed with gzip. Unpack it.",
}
_BEGINNINGS = {".npy": b"\x93NUMPY", ".npz": b"PK", ".pt": b"PK", ".pth": b"PK"}


@contextmanager
def explaining_read_errors(path: Path, where: str | None = None) -> Iterator[None]:
    try:
        yield
    except (pickle.UnpicklingError, *_UNREADABLE) as error:
        raise UserError(f"{where or path} cannot be read. {_cause(path, error)}") from None


def _cause(path: Path, error: Exception) -> str:
    try:
        with path.open("rb") as file:
            start = file.read(64)
    except OSError as refusal:
        return f"{refusal.strerror}."
    if not start:
        return "It is empty."
    if cause := next((cause for mark, cause in _OTHER_CONTENT.items() if start.lstrip().startswith(mark)), None):
        return cause
    if start.startswith(b"\x80") or isinstance(error, pickle.UnpicklingError) or "object" in str(error).lower()[:60]:
        return _PICKLED
    if start.startswith(_BEGINNINGS.get(path.suffix.lower(), b"\x89HDF")):
        return f"Was a download cut short? ({str(error).splitlines()[0]:.200})"
    return "It is an archive. Unpack it." if start.startswith(b"PK") else f"It is of another format. {READ}"


def array_within(container: Any, usual: str, where: str, asked: str | None = None) -> Any:
    """The array that was asked for; or else that under its usual key, or the only one there."""
    keys = [str(key) for key in container]
    if asked is not None and asked not in keys:
        raise UserError(f'{where} has no stream "{asked}", but: {first_few(keys) or "none"}.')
    if asked is None and usual not in keys and len(keys) != 1:
        raise UserError(
            f'{where}: expected the key "{usual}" or a single array, but found: {first_few(keys) or "none"}. '
            "data.streams picks one, or joins several."
        )
    return container[asked or (usual if usual in keys else next(iter(container)))]


def checked_matrix(array: Any, where: str, most: int = MAX_FRAMES, channels_first: bool = False) -> np.ndarray:
    """A stored array as finite (T, D) float32, without axes of size one."""
    shape = getattr(array, "shape", None)
    if shape is None or getattr(array.dtype, "kind", "O") not in "fiu":
        raise UserError(f"{where} is not an array of numbers.")
    if 0 in shape:
        raise UserError(f"{where} has no frames.")
    sizes = list(shape) if len(shape) == 2 else [size for size in shape if size != 1]
    if not 1 <= len(sizes) <= 2:
        raise UserError(f"{where} has shape {shape}; expected (frames, size).")
    if len(sizes) == 2 and (rows := sizes[1] if channels_first else sizes[0]) > most:
        raise UserError(f"{where} has {rows:,} rows; the limit is {most:,}.")
    with np.errstate(over="ignore"):
        matrix = np.array(array, dtype=np.float32).reshape(-1, sizes[-1])
    if channels_first and len(sizes) == 2:
        matrix = np.ascontiguousarray(matrix.T)
    if not (finite := np.isfinite(matrix).all(1)).all():
        raise UserError(f"{where} holds NaN or infinity, first in row {finite.argmin()}.")
    return matrix


def load_tensors(path: Path) -> Any:
    """A .pt file's tensor or dictionary of tensors, as arrays. No code in the file is run."""
    import torch

    def as_arrays(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {str(key): as_arrays(inner) for key, inner in value.items()}
        if isinstance(value, torch.Tensor):
            return (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
        return value

    with explaining_read_errors(path):
        return as_arrays(torch.load(path, map_location="cpu", weights_only=True, mmap=zipfile.is_zipfile(path)))


def read_array(
    path: Path,
    usual_key: str = "features",
    most: int = MAX_FRAMES,
    key: str | None = None,
    channels_first: bool = False,
) -> np.ndarray:
    """`key` names one of several arrays in the file."""
    with explaining_read_errors(path):
        stored = load_tensors(path) if path.suffix.lower() in TORCH else np.load(path, mmap_mode="r")
        if isinstance(stored, Mapping):
            stored = array_within(stored, usual_key, str(path), key)
        elif key is not None:
            raise UserError(f'{path} is a single array, so it has no stream "{key}".')
        return checked_matrix(stored, str(path), most, channels_first)

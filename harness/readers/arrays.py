"""Arrays by id: HDF5, .npz, .pt or JSON with an entry for each, or a folder with a file for each."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from ..errors import UserError, first_few
from .features import NUMPY, TORCH, explaining_read_errors, load_tensors
from .json_files import load_json
from .queries import any_spelling

MAX_VALUES = 2**28  # In one array.


class ArrayStore(NamedTuple):
    ids: list[str]
    read: Callable[[str], np.ndarray]  # As int64 or as finite float32, with two axes at most.


@contextmanager
def open_arrays(path: Path) -> Iterator[ArrayStore]:
    if path.is_dir():
        files = {file.stem: file for file in sorted(path.iterdir()) if file.suffix.lower() in (*NUMPY, *TORCH)}
        yield ArrayStore(list(files), lambda name: _checked(_load(files[name]), files[name], str(files[name])))
        return
    stored = _load(path)
    if not isinstance(stored, Mapping):
        raise UserError(f"{path} must have an array under each id. Or give a folder with a file for each id.")
    try:
        yield ArrayStore(list(stored), lambda name: _entry(stored, name, path))
    finally:
        if isinstance(stored, h5py.File):
            stored.close()


def read_entry(given: Any, name: str, wanted: str | None) -> np.ndarray:
    """From numbers or from a file. Of a file with several entries, it is the `wanted` one."""
    if not isinstance(given, str | Path):
        return _checked(given, Path(name), f"The extra {name}")
    if not (path := Path(given)).exists():
        raise UserError(f"There is no file {path}.")
    if path.is_file() and not isinstance(stored := _load(path), Mapping):
        return _checked(stored, path, str(path))
    with open_arrays(path) as store:
        ids = [each for each in store.ids if len(store.ids) == 1 or any_spelling(each) == any_spelling(wanted or "")]
        if not ids:
            raise UserError(
                f"{path} has {len(store.ids)} entries. Give {name} a file of one, or pick one with --video."
            )
        return store.read(ids[0])


def _load(path: Path) -> Any:
    suffix = path.suffix.lower()
    if suffix == ".json":
        return load_json(path)
    if suffix in TORCH:
        return load_tensors(path)
    with explaining_read_errors(path):
        return np.load(path) if suffix in NUMPY else h5py.File(path, "r", locking=False)


def _entry(stored: Mapping[str, Any], name: str, path: Path) -> np.ndarray:
    with explaining_read_errors(path, where := f"{path}, entry {name}"):
        return _checked(stored[name], path, where)


def _checked(stored: Any, path: Path, where: str) -> np.ndarray:
    if isinstance(stored, Mapping):
        if len(stored) != 1:
            raise UserError(f"{where} must be a single array, but has: {first_few(stored) or 'none'}.")
        with explaining_read_errors(path, where):
            (stored,) = stored.values()
    if (count := math.prod(getattr(stored, "shape", ()))) > MAX_VALUES:
        raise UserError(f"{where} has {count:,} numbers; the limit is {MAX_VALUES:,}.")
    try:
        array = np.asarray(stored)
    except ValueError:
        raise UserError(f"{where} has rows of different lengths.") from None
    if array.dtype.kind not in "biuf":
        raise UserError(f"{where} is not an array of numbers. Give words, such as tags, a number each.")
    if array.ndim > 2:
        raise UserError(f"{where} has shape {array.shape}; expected a number, (length,) or (length, size).")
    with np.errstate(over="ignore"):
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
    if not np.isfinite(array).all():
        raise UserError(f"{where} holds NaN or infinity.")
    return array

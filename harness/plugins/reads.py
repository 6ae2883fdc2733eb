"""The files that a model opens beside its source, as observed while it runs.

Python's audit hook sees what Python opens. HDF5 opens its files in C, so h5py is made to report them too. What any
other library opens in C is left to the proof.
"""

import functools
import hashlib
import importlib.util
import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import Any

from ..files import PACKAGE_ROOT, file_stamp
from .source import is_installed

# Each file's checksum, by its path as the model gave it. None marks a file that the model writes, which is no input.
Reads = dict[str, str | None]

BESIDE = "{source}/"  # Begins a path within the folder of the model's source, which may move.

_WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_NO_INPUTS = (*map(Path, ("/proc", "/sys", "/dev", "/etc")), PACKAGE_ROOT / "harness", PACKAGE_ROOT / "models")
_HARNESS, _MODELS = "momentbench.harness.", "momentbench.models."


class Watch:
    """What some modules have opened in this process. They may have kept any of it, so it lasts as long as they do."""

    def __init__(self, modules: Collection[str], folder: str | None, own_files: Collection[str] = ()) -> None:
        self.modules, self.folder, self.own_files = modules, folder, own_files
        self.reads: Reads = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        _install_hook()
        _watches.append(self)
        try:
            yield
        finally:
            _watches.remove(self)

    def is_behind(self, frame: FrameType | None) -> bool:
        """Whether these modules made the call, directly or through a library."""
        while frame:
            module = str(frame.f_globals.get("__name__"))
            if module in self.modules or module.startswith(_MODELS):
                return True
            if module.startswith(_HARNESS) or module == "linecache":  # The latter reads source for tracebacks.
                return False
            frame = frame.f_back
        return False

    def note(self, path: Path, is_written: bool) -> None:
        if path.parent.name == "__pycache__":
            if is_written:
                return
            path = Path(importlib.util.source_from_cache(path))
        if is_installed(path) or any(map(path.is_relative_to, _NO_INPUTS)) or str(path) in self.own_files:
            return
        key = str(path)
        if self.folder and path.is_relative_to(self.folder):
            key = BESIDE + path.relative_to(self.folder).as_posix()
        if is_written:
            self.reads[key] = None
        elif self.reads.get(key, "") is not None and (found := checksum(path)):
            self.reads[key] = found


_watches: list[Watch] = []


@functools.cache
def _install_hook() -> None:
    sys.addaudithook(_on_event)
    try:
        import h5py
    except ImportError:  # The check of a device runs where only PyTorch is installed.
        return
    open_hdf5 = h5py.File.__init__

    @functools.wraps(open_hdf5)
    def open_and_report(file: Any, name: Any, mode: str = "r", *arguments: Any, **options: Any) -> None:
        _note(name, mode != "r", sys._getframe().f_back)
        open_hdf5(file, name, mode, *arguments, **options)

    h5py.File.__init__ = open_and_report


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if _watches and event in ("open", "os.rename"):
        path, is_written = (arguments[0], bool(arguments[2] & _WRITING)) if event == "open" else (arguments[1], True)
        _note(path, is_written, sys._getframe().f_back)


def _note(path: object, is_written: bool, caller: FrameType | None) -> None:
    for watch in _watches[-1:]:
        if isinstance(path, str | bytes | os.PathLike) and watch.is_behind(caller):
            with suppress(OSError, ValueError):  # The model's own call is what should fail.
                watch.note(Path(os.fsdecode(path)), is_written)


def path_of(key: str, folder: str | None) -> Path:
    return Path(folder or "", key.removeprefix(BESIDE)) if key.startswith(BESIDE) else Path(key)


def checksum(path: Path) -> str | None:
    """Return a checksum of the file, or None if there is no such file to read."""
    with suppress(OSError):
        return _checksum(path.absolute(), tuple(file_stamp(path))) if path.is_file() else None
    return None


@functools.lru_cache(maxsize=2**17)
def _checksum(path: Path, _stamp: tuple[object, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def differing(recorded: Reads, now: Reads) -> list[str]:
    """The files that both have read, with other contents."""
    return [key for key, found in now.items() if found and recorded.get(key) not in (None, found)]


def changed_on_disk(recorded: Reads, folder: str | None) -> list[str]:
    """A file that is not there has not changed: it may lie on other nodes only."""
    return differing(recorded, {key: checksum(path_of(key, folder)) for key, found in recorded.items() if found})


def merged(recorded: Reads, more: Reads) -> Reads:
    return more | recorded | {key: None for key, found in more.items() if found is None}

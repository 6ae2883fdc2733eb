"""Reading users' text, and writing files so that a crash leaves the old content or the new."""

import gzip
import hashlib
import json
import os
import shutil
import tempfile
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from filelock import FileLock

from .errors import DamagedRecord, UserError

PACKAGE_ROOT = Path(__file__).resolve().parents[1]
# The folder from which `momentbench` imports: the checkout, or site-packages.
IMPORT_ROOT = PACKAGE_ROOT if (PACKAGE_ROOT / "momentbench.py").exists() else PACKAGE_ROOT.parent


def python_path(*more: Path) -> str:
    """A PYTHONPATH under which another process imports this very copy of momentbench."""
    return os.pathsep.join(filter(None, [*map(str, (IMPORT_ROOT, *more)), os.environ.get("PYTHONPATH")]))


def read_text(path: Path, limit: int, encoding: str = "utf-8-sig") -> str:
    """A user's UTF-8 file of at most `limit` bytes. One that is named .gz is unpacked."""
    try:
        if path.stat().st_size > limit:
            raise UserError(f"{path} is larger than the limit of {limit / 2**20:g} MiB.")
        if path.suffix.lower() != ".gz":
            return path.read_text(encoding=encoding)
        with gzip.open(path, "rt", encoding=encoding) as file:
            text = file.read(limit + 1)
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path} cannot be unpacked ({error}).") from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    if len(text) > limit:
        raise UserError(f"{path} unpacks to more than the limit of {limit / 2**20:g} MiB.")
    return text


@contextmanager
def atomic(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes its name only once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as file:
        file.write(text.encode())


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    """One of our own records."""
    try:
        return json.loads(path.read_bytes())
    except (ValueError, FileNotFoundError, IsADirectoryError):
        raise DamagedRecord(path) from None


def build_once(folder: Path, build: Callable[[Path], None]) -> Path:
    """Have `build` fill a folder that appears only when whole. Others who want it wait for the first."""
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(folder.name + ".lock")):
            if not folder.is_dir():
                partial = folder.with_name(folder.name + ".partial")
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                build(partial)
                partial.rename(folder)
    return folder


@contextmanager
def new_folder(output: Path, last: str = "") -> Iterator[Path]:
    """A folder to fill, whose content appears at `output` only once it is whole. The entry named `last` comes last."""
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise UserError(f"{output} exists and is not an empty folder. Remove it, or choose another --output.")
    output = output.resolve()
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".momentbench-", dir=output.parent) as scratch:
        (partial := Path(scratch, "partial")).mkdir()
        yield partial
        if output.exists():  # It may be the working directory, so it is filled and not replaced.
            for path in sorted(partial.iterdir(), key=lambda path: path.name == last):
                path.rename(output / path.name)
        else:
            partial.rename(output)


def digest(*values: Any) -> str:
    """A short fingerprint of JSON-like values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:16]


def file_stamp(path: Path) -> list[Any]:
    """What changes when a file is edited or replaced, even if its modification time is put back."""
    status = path.stat()
    return [path.name, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]

"""A sweep's copies of the user's source, one for each version of its text."""

from pathlib import Path

from ..files import atomic
from .folder import SweepFolder
from .names import SOURCE


def copy_path(folder: SweepFolder, checksum: str) -> Path:
    return folder.path / SOURCE / checksum


def read_copy(folder: SweepFolder, checksum: str) -> dict[str, bytes]:
    """Its files, by path. It is empty if there is no such copy."""
    return python_files(copy_path(folder, checksum))


def python_files(root: Path) -> dict[str, bytes]:
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in sorted(root.rglob("*.py"))}


def write_copy(folder: SweepFolder, checksum: str, files: dict[str, bytes]) -> None:
    stored = read_copy(folder, checksum)
    for relative, content in files.items():
        if stored.get(relative) != content:
            with atomic(copy_path(folder, checksum) / relative) as file:
                file.write(content)

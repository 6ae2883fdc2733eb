"""Taking files out of an archive. A member's path only chooses it, and never says where it is written."""

import fnmatch
import hashlib
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import IO

from ..benchmarks.sources import RemoteFile
from ..files import atomic, digest
from .fetching import BadDownload, discarded


def unpack(source: RemoteFile, parts: list[Path], folder: Path) -> None:
    if isinstance(source.to, str):
        with parts[0].open("rb") as file, atomic(folder / source.to) as target:
            shutil.copyfileobj(file, target)
        return
    try:
        taken = _take(_joined(parts), source.to, folder)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise discarded(parts, f"It is no whole archive ({str(error).splitlines()[0]})") from None
    if lacking := [pattern for pattern, place in source.to.items() if place and pattern not in taken.values()]:
        raise BadDownload(f"It holds no {lacking[0]}, so its layout is not the one that we know")
    if (source.checksum or "").startswith(
        "members:"
    ) and source.checksum != f"members:{_checksum(list(taken), folder)}":
        raise discarded(parts, "Its files' checksum is not the one on record, so it is damaged or has been replaced")


def _joined(parts: list[Path]) -> Path:
    if len(parts) == 1:
        return parts[0]
    with atomic(whole := parts[0].with_suffix(".joined")) as target:
        for part in parts:
            with part.open("rb") as file:
                shutil.copyfileobj(file, target)
    return whole


def _take(archive: Path, places: Mapping[str, str], folder: Path) -> dict[Path, str]:
    """Return each file that was written, with its pattern. Of the patterns that fit, the first counts."""
    taken = {}
    for member, file in _members(archive):
        name = PurePosixPath(member).name
        pattern = next((own for own in places if fnmatch.fnmatchcase(f"/{member}", f"*/{own}")), None)
        if pattern and (place := places[pattern]) and not name.startswith(".") and "\\" not in name:
            path = folder / place / name if place.endswith("/") else folder / place
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as target:
                shutil.copyfileobj(file, target)
            taken[path] = pattern
    return taken


def _members(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """Give the plain files. The archive's content says what kind it is, since some are not what their names say."""
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            for member in tar:
                if member.isfile() and (file := tar.extractfile(member)):
                    yield member.name, file
    else:
        with zipfile.ZipFile(archive) as packed:
            for entry in packed.infolist():
                if not entry.is_dir():
                    yield entry.filename, packed.open(entry)


def _checksum(paths: list[Path], folder: Path) -> str:
    return digest(
        {path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}
    )

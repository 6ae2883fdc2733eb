"""Downloading one source, which goes on after an interruption and is checked before it is used."""

import hashlib
import itertools
from pathlib import Path

from ..benchmarks.sources import RemoteFile
from ..console import console
from ..errors import UserError

TIMEOUT_SECONDS = 60


class BadDownload(Exception):
    """The message says what is wrong with it."""


class DeadLink(BadDownload):
    pass


def fetched(source: RemoteFile, folder: Path, mirror: str | None) -> list[Path]:
    """Return the source's file, or its parts. What already lies in the folder is not downloaded again."""
    url, whole = address(source, mirror), folder / source.name
    if not (source.may_be_split and part_path(whole, 0).exists()):
        try:
            return [_checked(_download(url, whole), source.checksum)]
        except DeadLink:
            if not source.may_be_split:
                raise
    parts: list[Path] = []
    for number in itertools.count():
        try:
            parts.append(_checked(_download(f"{url}.{number:02}", part_path(whole, number)), None))
        except DeadLink:
            if parts:
                break
            raise
    return parts


def address(source: RemoteFile, mirror: str | None) -> str:
    return f"{mirror.rstrip('/')}/{source.url.partition('://')[2].replace('uc?id=', '')}" if mirror else source.url


def part_path(whole: Path, number: int) -> Path:
    return whole.with_name(f"{whole.name}.{number:02}")


def _download(url: str, path: Path) -> Path:
    import gdown
    import requests

    if path.exists():
        return path
    try:
        quiet = not console().is_terminal
        gdown.download(url, str(path), quiet, use_cookies=False, resume=True, timeout=TIMEOUT_SECONDS)
    except requests.HTTPError as error:
        kind = DeadLink if error.response is not None and error.response.status_code == 404 else BadDownload
        raise kind(str(error)) from None
    except (gdown.exceptions.DownloadError, requests.RequestException) as error:
        if "requested byte range" in str(error):  # The server cannot go on in the middle, so it starts anew.
            for partial in path.parent.glob(f"{path.name}*.part"):
                partial.unlink()
            return _download(url, path)
        raise BadDownload(" ".join(str(error).split())[:400]) from None
    return path


def _checked(path: Path, checksum: str | None) -> Path:
    with path.open("rb") as file:
        if file.read(512).lstrip().lower().startswith((b"<!doctype html", b"<html")):
            raise discarded([path], "It is a web page. The host may want a login, or its quota may be used up")
        method, _, expected = (checksum or "").partition(":")
        file.seek(0)
        if method in hashlib.algorithms_guaranteed and not hashlib.file_digest(file, method).hexdigest().startswith(
            expected
        ):
            raise discarded([path], "Its checksum is not the one on record, so it is damaged or has been replaced")
    return path


def discarded(paths: list[Path], cause: str) -> BadDownload:
    """A bad file is set aside, so that the next run downloads it again."""
    for path in paths:
        path.replace(path.with_name(f"{path.name}.bad"))
    return BadDownload(cause)


def by_hand(source: RemoteFile, folder: Path, cause: object) -> UserError:
    return UserError(
        f"{source.name} could not be had from {source.host}: {str(cause).rstrip('.')}.\n"
        f"Run the same command to try again. Or download {source.url} yourself, save it as {folder / source.name}, "
        "and then run the command."
    )

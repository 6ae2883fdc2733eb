"""What there is to extract in a file or a folder."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError
from ..files import digest
from ..readers.queries import VIDEO_SUFFIXES
from ..readers.timed_text import LISTS, SUBTITLES, TimedText, read_timed_text

TEXT_SUFFIXES = (*SUBTITLES, *LISTS)
VIDEO_FILES = (*VIDEO_SUFFIXES, ".mpeg", ".flv", ".ogv", ".ts", ".m2ts", ".mxf")
SIGNED_BYTES = 2**20


@dataclass(frozen=True)
class Item:
    """One video's file, or its timed text."""

    video: str
    path: Path
    signature: str  # Changes with its content, and not when it is copied.
    text: TimedText | None = None


def source_files(source: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """In subfolders too. Hidden files, such as macOS's ._NAME, are left out."""
    if not source.exists():
        raise UserError(f"There is no file or folder {source}.")
    paths = [source] if source.is_file() else sorted(source.rglob("*"))
    shown = [path for path in paths if not any(part.startswith(".") for part in path.relative_to(source).parts)]
    return [path for path in shown if path.name.lower().endswith(suffixes) and not path.is_dir()]


def items_of(paths: list[Path]) -> tuple[list[Item], list[str]]:
    """The items, and a message for each file that cannot be read."""
    items: dict[str, Item] = {}
    faults = []
    for path in paths:
        try:
            found = _text_items(path) if path.name.lower().endswith(TEXT_SUFFIXES) else [_video_item(path)]
        except UserError as error:
            found = []
            faults.append(str(error))
        for item in found:
            if "/" in item.video or item.video in ("", ".") or not item.video.isprintable():
                faults.append(f"{path}: {item.video!r} cannot be a video's id.")
            elif (other := items.setdefault(item.video, item)) is not item:
                raise UserError(f"{other.path} and {path} are both video {item.video}. Rename or move one of them.")
    return list(items.values()), faults


def _text_items(path: Path) -> list[Item]:
    return [Item(video, path, digest(text.cues, text.duration), text) for video, text in read_timed_text(path).items()]


def _video_item(path: Path) -> Item:
    try:
        with path.open("rb") as file:
            size, start = path.stat().st_size, file.read(SIGNED_BYTES)
            file.seek(max(0, size - SIGNED_BYTES))
            return Item(path.stem, path, digest(size, hashlib.sha256(start + file.read()).hexdigest()))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None

"""What there is to extract in a file or a folder."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from ..console import say
from ..errors import UserError
from ..files import digest
from .queries import VIDEO_FILES, any_spelling
from .timed_text import LISTS, SUBTITLES, TimedText, read_timed_text

TEXT_SUFFIXES = (*SUBTITLES, *LISTS)
PICTURE_FILES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")
SIGNED_BYTES = 2**20
MOST_NOTES = 10


@dataclass(frozen=True)
class Item:
    """One video's file, its folder of frames, or its timed text."""

    video: str
    path: Path
    signature: str  # Changes with its content, and not when it is copied.
    text: TimedText | None = None
    fps: float | None = None  # Of a folder of frames.


def source_files(source: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """In subfolders too. Hidden files, such as macOS's ._NAME, are left out."""
    if not source.exists():
        raise UserError(f"There is no file or folder {source}.")
    paths = [source] if source.is_file() else sorted(source.rglob("*"))
    shown = [path for path in paths if not any(part.startswith(".") for part in path.relative_to(source).parts)]
    return [path for path in shown if path.name.lower().endswith(suffixes) and not path.is_dir()]


def frame_files(folder: Path) -> list[Path]:
    """Return the folder's numbered pictures, with 2 before 10."""

    def place(path: Path) -> list[object]:
        return [int(part) if number % 2 else part for number, part in enumerate(re.split(r"([0-9]+)", path.stem))]

    pictures = [path for path in folder.glob("[!.]*") if path.suffix.lower() in PICTURE_FILES]
    return sorted((path for path in pictures if re.search(r"[0-9]", path.stem)), key=place)


def frame_folders(source: Path) -> list[Path]:
    """Pictures that lie beside video files are their thumbnails."""
    folders = {path.parent for path in source_files(source, PICTURE_FILES)} if source.is_dir() else set()
    folders -= {path.parent for path in source_files(source, VIDEO_FILES)}
    return sorted(folder for folder in folders if len(frame_files(folder)) > 1)


def items_of(paths: list[Path], fps: float | None = None) -> tuple[list[Item], list[str]]:
    """The items, and a message for each file that cannot be read. It warns of what is lost within a file."""
    items: dict[str, Item] = {}
    faults = []
    for path in paths:
        try:
            if path.is_dir():
                found = [_frames_item(path, fps)]
            else:
                found = _text_items(path) if path.name.lower().endswith(TEXT_SUFFIXES) else [video_item(path)]
        except UserError as error:
            found = []
            faults.append(str(error))
        for item in found:
            if "/" in item.video or item.video in ("", ".") or not item.video.isprintable():
                faults.append(f"{path}: {item.video!r} cannot be a video's id.")
            elif (other := items.setdefault(any_spelling(item.video), item)).signature != item.signature:
                raise UserError(f"{other.path} and {path} are both video {item.video}. Rename or move one of them.")
    return list(items.values()), faults


def _text_items(path: Path) -> list[Item]:
    notes: list[str] = []
    found = read_timed_text(path, notes)
    for note in notes[:MOST_NOTES]:
        say(f"Warning: {note}")
    if notes[MOST_NOTES:]:
        say(f"Warning: {path} has {len(notes) - MOST_NOTES:,} more such faults.")
    return [Item(video, path, digest(text.cues, text.duration), text) for video, text in found.items()]


def _frames_item(folder: Path, fps: float | None) -> Item:
    if fps is None:
        raise UserError(f"{folder} is a folder of frames. Say with --fps how many of them make a second.")
    if not (files := frame_files(folder)):
        raise UserError(f"{folder} has no numbered pictures.")
    ends = [video_item(path).signature for path in (files[0], files[-1])]
    return Item(folder.name, folder, digest([path.stat().st_size for path in files], ends, fps), fps=fps)


def video_item(path: Path) -> Item:
    try:
        with path.open("rb") as file:
            size, start = path.stat().st_size, file.read(SIGNED_BYTES)
            file.seek(max(0, size - SIGNED_BYTES))
            return Item(path.stem, path, digest(size, hashlib.sha256(start + file.read()).hexdigest()))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None

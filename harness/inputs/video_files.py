"""A data set's video files, for a system that looks at frames."""

from collections import defaultdict
from pathlib import Path

from ..console import progress
from ..errors import UserError, first_few
from ..files import digest, file_stamp, read_json, write_json
from ..readers.queries import VIDEO_FILES, any_spelling
from ..readers.video import BrokenFile, stated_length
from ..readers.video_sources import source_files, video_item
from .config import DataConfig, locate
from .snapshots import require_extra

USUAL_FOLDER = "videos"
OFF_SECONDS, OFF_SHARE = 1.5, 0.05  # A file whose length differs from its labels' by both may be another video.


def videos_folder(config: DataConfig, folder: Path) -> Path:
    return locate("videos", config.videos, folder) if config.videos else folder / USUAL_FOLDER


class VideoFiles:
    """The files in a folder and its subfolders, found by the ids of their videos."""

    def __init__(self, config: DataConfig, folder: Path) -> None:
        require_extra("av", "PIL")
        self.folder = videos_folder(config, folder)
        if not self.folder.is_dir():
            raise UserError(f"This system looks at video files. Put them in {self.folder}, or set data.videos=DIR.")
        self._paths = defaultdict(list)
        for path in source_files(self.folder, VIDEO_FILES):
            self._paths[any_spelling(path.name)].append(path)

    def find(self, video: str) -> Path | None:
        if (paths := self._paths[any_spelling(video)])[1:]:
            raise UserError(f"{paths[0]} and {paths[1]} are both video {video}. Rename or move one of them.")
        return paths[0] if paths else None

    def paths(self, videos: list[str]) -> dict[str, Path]:
        found = {video: path for video in videos if (path := self.find(video))}
        if missing := [video for video in videos if video not in found]:
            raise UserError(
                f"{self.folder} lacks {len(missing):,} of the {len(videos):,} videos: {first_few(missing)}."
            )
        return found

    def length(self, video: str) -> float | None:
        return length_of(path) if (path := self.find(video)) else None


def length_of(path: Path) -> float:
    try:
        return stated_length(path)
    except BrokenFile as error:
        raise UserError(f"{path}: {error}.") from None


def surveyed(paths: dict[str, Path], cache: Path | None) -> dict[str, tuple[str, float]]:
    """Return each video's signature and length. The cache spares files that are untouched since the last look."""
    memo = (
        cache / f"videos-{digest({video: file_stamp(path) for video, path in paths.items()})}.json" if cache else None
    )
    if memo and memo.exists():
        return {video: (signature, length) for video, (signature, length) in read_json(memo).items()}
    found = {
        video: (video_item(path).signature, length_of(path))
        for video, path in progress(list(paths.items()), "Checking videos")
    }
    if memo:
        write_json(memo, found)
    return found


def misfitting(lengths: dict[str, float], durations: dict[str, float]) -> list[str]:
    """Return a sentence if some files are not as long as their labels say."""
    odd = [
        f"{video} ({length:.1f} s, not {durations[video]:.1f} s)"
        for video, length in lengths.items()
        if abs(length - durations[video]) > max(OFF_SECONDS, OFF_SHARE * durations[video])
    ]
    return [f"{len(odd):,} video file(s) are not as long as their labels say: {first_few(odd, 3)}."] if odd else []

"""One picture for every stride of a video file or a folder of frames. Only a frame or two are ever in memory."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import first_few
from .display import Display
from .queries import MAX_FRAMES
from .video_sources import frame_files

LOST_SECONDS, LOST_SHARE = 1.0, 0.02  # A file that ends both this much before its stated length is cut short.
# A clock that goes back this far has restarted. As in FFmpeg, one that leaps ahead has too, in formats where they do.
BACK_SECONDS, LEAP_SECONDS = 1.0, 10.0
MOST_DAMAGE = 0.2  # The share of its frames that a video may lose.
# Any other format could be a playlist, which would have FFmpeg open other files or addresses.
FORMATS = "mov,mp4,m4a,3gp,matroska,webm,avi,mpeg,mpegts,mpegvideo,asf,flv,ogg,mxf"


class BrokenFile(Exception):
    """One file gives no features. The others go on."""


@contextmanager
def opened(path: Path) -> Iterator[tuple[Any, Any]]:
    """Give a video file's container, and its stream of pictures."""
    import av

    try:
        with av.open(
            f"file:{path.resolve()}", options={"format_whitelist": FORMATS}, metadata_errors="ignore"
        ) as container:
            stream = container.streams.best("video")
            if stream is None or stream.disposition & av.stream.Disposition.attached_pic:  # Such as a cover.
                raise BrokenFile("it has no pictures")
            yield container, stream
    except (av.FFmpegError, OSError) as error:
        raise BrokenFile(f"it cannot be read as a video ({error.strerror})") from None


def stated_length(path: Path) -> float:
    """Return the length that the file states. One that states none is decoded."""
    with opened(path) as (container, _):
        if container.duration:
            return container.duration / 1e6
    list(pictures := Pictures(path, MAX_FRAMES))
    return pictures.duration


class Pictures:
    """Row i shows the frame on screen at (i + ½) strides.

    `duration` and `notes` are known once they have all been read. `fps` is that of a folder of frames.
    """

    def __init__(self, path: Path, stride: float, skipped: int = 0, fps: float | None = None) -> None:
        self.path, self.stride, self.skipped = path, stride, skipped
        self.fps, self.duration = fps, 0.0
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[np.ndarray]:
        if self.fps:
            return self._of_folder(self.fps)
        times = ((row + 0.5) * self.stride for row in itertools.count())
        return self._of_file(times, lambda: max(1, round(self.duration / self.stride)))

    def _of_folder(self, fps: float) -> Iterator[np.ndarray]:
        from PIL import Image, ImageOps

        files = frame_files(self.path)
        self.duration = len(files) / fps
        self._check_length(self.duration)
        for row in range(self.skipped, max(1, round(self.duration / self.stride))):
            place = min(int((row + 0.5) * self.stride * fps + 1e-6), len(files) - 1)
            for near in sorted(range(max(0, place - 2), min(len(files), place + 3)), key=lambda own: abs(own - place)):
                with suppress(OSError, ValueError, Image.DecompressionBombError), Image.open(files[near]) as picture:
                    shown = np.asarray(ImageOps.exif_transpose(picture).convert("RGB"))
                    break
                self.notes.append(f"{files[near].name} is damaged, so a frame beside it is taken")
            else:
                raise BrokenFile(f"{files[place].name} and the frames around it cannot be read")
            yield shown

    def _check_length(self, seconds: float) -> None:
        if seconds / self.stride > MAX_FRAMES:
            raise BrokenFile(f"it would have more than {MAX_FRAMES:,} rows at this stride")

    @classmethod
    def at(cls, path: Path, times: Sequence[float]) -> Iterator[np.ndarray]:
        """Give the frames on screen at these rising times. Past the file's end that is its last one."""
        return cls(path, math.inf)._of_file(iter(times), lambda: len(times))

    def _of_file(self, times: Iterator[float], count: Callable[[], int]) -> Iterator[np.ndarray]:
        """`count` says how many pictures there are to be, once the file has been read to its end."""
        with opened(self.path) as (container, stream):
            display = Display(stream.sample_aspect_ratio)
            for row, frame in enumerate(self._at_times(container, stream, times, count)):
                if row >= self.skipped:
                    yield display.show(frame)

    def _at_times(self, container: Any, stream: Any, times: Iterator[float], count: Callable[[], int]) -> Iterator[Any]:
        row, shown, wanted = 0, None, next(times)
        for time, frame in self._frames(container, stream):
            self._check_length(time)
            while shown is not None and wanted < time - 1e-6:
                yield shown
                row, wanted = row + 1, next(times, math.inf)
            if wanted == math.inf:
                return
            shown = frame
        if shown is None:
            raise BrokenFile("it has no pictures")
        for _ in range(row, count()):
            yield shown

    def _frames(self, container: Any, stream: Any) -> Iterator[tuple[float, Any]]:
        """With their times from the file's start, as a player shows them."""
        import av

        may_leap = bool(container.format.flags & av.format.Flags.ts_discont.value)
        origin, stated = (container.start_time or 0) / 1e6, 0.0 if may_leap else (container.duration or 0) / 1e6
        self._check_length(stated)
        clock, reached, count, damaged = Clock(origin, 1 / float(stream.guessed_rate or 25), may_leap), 0.0, 0, []
        for packet in container.demux():  # Sound counts too, since it may outlast the pictures.
            if packet.pts is not None:
                reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base) - origin)
            try:
                frames = packet.decode() if packet.stream is stream else []
            except av.InvalidDataError:
                frames = []
                damaged.append(clock.end if packet.pts is None else clock.shown(float(packet.pts * packet.time_base)))
            for frame in frames:
                time, count = clock.next(frame.time), count + 1
                damaged += [time] if frame.is_corrupt else []
                yield time, frame
        self.duration = round(clock.end if clock.breaks else max(clock.end, reached), 6)
        # Some formats state the time of their end, and not their length.
        if not clock.breaks and stated - max(origin, 0) - self.duration > max(LOST_SECONDS, LOST_SHARE * stated):
            raise BrokenFile(f"it ends after {self.duration:.1f} s of {stated:.1f} s. Was a download cut short?")
        if len(damaged) > max(1, MOST_DAMAGE * count):
            raise BrokenFile(f"{len(damaged):,} of its frames are damaged")
        if damaged:
            self.notes.append(f"it has {len(damaged):,} damaged frame(s), near {_seconds(damaged)}")
        if clock.breaks:
            self.notes.append(f"its clock breaks at {_seconds(clock.breaks)}, so what follows is joined on there")


class Clock:
    """From the times that frames are stamped with, to times that run forward once from zero."""

    def __init__(self, origin: float, step: float, may_leap: bool) -> None:
        self.origin, self.step, self.may_leap = origin, step, may_leap
        self.breaks: list[float] = []
        self._last: float | None = None

    @property
    def end(self) -> float:
        return 0.0 if self._last is None else self._last + self.step

    def shown(self, stamp: float) -> float:
        return stamp - self.origin

    def next(self, stamp: float | None) -> float:
        time = self.end if stamp is None else self.shown(stamp)
        if self._last is not None and (
            time < self._last - BACK_SECONDS or (self.may_leap and time > self.end + LEAP_SECONDS)
        ):
            self.origin += time - self.end
            self.breaks.append(time := self.end)
        self._last = max(time, self._last or 0.0)
        return self._last


def _seconds(times: list[float]) -> str:
    return first_few(dict.fromkeys(f"{time:.1f} s" for time in times), 3)

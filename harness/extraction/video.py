"""One picture for every stride of a video file, decoded with PyAV. Only a frame or two are ever in memory."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..readers.queries import MAX_FRAMES

LOST_SECONDS, LOST_SHARE = 1.0, 0.02  # A file that ends both this much before its stated length is cut short.
# Any other format could be a playlist, which would have FFmpeg open other files or addresses.
FORMATS = "mov,mp4,m4a,3gp,matroska,webm,avi,mpeg,mpegts,mpegvideo,asf,flv,ogg,mxf"


class BrokenFile(Exception):
    """One file gives no features. The others go on."""


class Pictures:
    """Row i shows the frame on screen at (i + ½) strides. `duration` is known once they have all been read."""

    def __init__(self, path: Path, stride: float, skipped: int = 0) -> None:
        self.path, self.stride, self.skipped = path, stride, skipped
        self.duration = 0.0

    def __iter__(self) -> Iterator[np.ndarray]:
        import av

        try:
            with av.open(
                f"file:{self.path.resolve()}", options={"format_whitelist": FORMATS}, metadata_errors="ignore"
            ) as container:
                for row, frame in enumerate(self._at_each_stride(container)):
                    if row >= self.skipped:
                        yield np.ascontiguousarray(
                            np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
                        )
        except (av.FFmpegError, OSError) as error:
            raise BrokenFile(f"it cannot be read as a video ({error.strerror})") from None

    def _at_each_stride(self, container: Any) -> Iterator[Any]:
        row, shown = 0, None
        for time, frame in self._frames(container):
            if time / self.stride > MAX_FRAMES:
                raise BrokenFile(f"it would have more than {MAX_FRAMES:,} rows at this stride")
            while shown is not None and (row + 0.5) * self.stride < time - 1e-6:
                yield shown
                row += 1
            shown = frame
        if shown is None:
            raise BrokenFile("it has no pictures")
        for _ in range(row, max(1, round(self.duration / self.stride))):
            yield shown

    def _frames(self, container: Any) -> Iterator[tuple[float, Any]]:
        """With their times from the file's start, as a player shows them."""
        if (stream := container.streams.best("video")) is None:
            raise BrokenFile("it has no pictures")
        origin, stated = (container.start_time or 0) / 1e6, (container.duration or 0) / 1e6
        step, time, reached = 1 / float(stream.guessed_rate or 25), None, 0.0
        if stated / self.stride > MAX_FRAMES:
            raise BrokenFile(f"it would have more than {MAX_FRAMES:,} rows at this stride")
        for packet in container.demux():  # Sound counts too, since it may outlast the pictures.
            if packet.pts is not None:
                reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base) - origin)
            for frame in packet.decode() if packet.stream is stream else ():
                following = 0.0 if time is None else time + step
                time = following if frame.time is None else max(frame.time - origin, time or 0.0)
                self.duration = round(max(time + step, reached), 6)
                yield time, frame
        self.duration = round(max(self.duration, reached), 6)
        # Some formats state the time of their end, and not their length.
        if stated - max(origin, 0) - self.duration > max(LOST_SECONDS, LOST_SHARE * stated):
            raise BrokenFile(f"it ends after {self.duration:.1f} s of {stated:.1f} s. Was a download cut short?")

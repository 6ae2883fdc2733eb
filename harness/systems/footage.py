"""The frames that a system is shown. Each video is decoded once for its queries, and before they are asked."""

import io
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..errors import UserError
from ..inputs.cuts import Cut
from ..readers.video import BrokenFile, Pictures

if TYPE_CHECKING:
    from PIL.Image import Image

DECODERS = 4
QUALITY = 90


class Frame(NamedTuple):
    time: float
    jpeg: bytes

    @property
    def image(self) -> "Image":
        from PIL import Image

        return Image.open(io.BytesIO(self.jpeg))


def as_jpeg(image: "Image") -> bytes:
    image.save(file := io.BytesIO(), "JPEG", quality=QUALITY)
    return file.getvalue()


class Footage:
    def __init__(self, files: Mapping[str, Path], cuts: Mapping[str, Cut], ahead: int) -> None:
        """`cuts` say what each video shows, in the order in which they will be asked about.

        What is wanted of one video will be wanted of the next too, so that many are decoded `ahead`.
        """
        self._files, self._cuts, self._ahead = files, cuts, ahead
        self._order, self._places = list(cuts), {video: place for place, video in enumerate(cuts)}
        self._decoded: dict[str, dict[tuple[int, int], Future[list[Frame]]]] = defaultdict(dict)
        self._done: set[str] = set()
        self._decoders, self._lock = ThreadPoolExecutor(DECODERS), threading.Lock()

    def frames(self, video: str, count: int, size: int) -> list[Frame]:
        if not self._files:
            raise UserError('A system that asks for frames must have reads = "videos".')
        with self._lock:
            for coming in self._order[self._places[video] :][: 1 + self._ahead]:
                if coming not in self._done and (count, size) not in self._decoded[coming]:
                    self._decoded[coming][count, size] = self._decoders.submit(self._decode, coming, count, size)
            wanted = self._decoded[video][count, size]
        return wanted.result()

    def forget(self, video: str) -> None:
        """Free a video's frames, once all its queries are answered."""
        with self._lock:
            self._done.add(video)
            self._decoded.pop(video, None)

    def close(self) -> None:
        self._decoders.shutdown(wait=False, cancel_futures=True)

    def _decode(self, video: str, count: int, size: int) -> list[Frame]:
        from PIL import Image

        times = [(place + 0.5) * self._cuts[video].duration / count for place in range(count)]
        sources = self._cuts[video].sources(times)
        jpegs: dict[tuple[str | None, float], bytes] = {}
        for source in {name for name, _ in sources}:
            own = sorted({time for name, time in sources if name == source})
            if source:
                jpegs |= {(source, time): jpeg for time, jpeg in zip(own, self._jpegs(source, own, size))}
            else:
                black = Image.new("RGB", Frame(0, self._jpegs(video, [0.0], size)[0]).image.size)
                jpegs |= {(source, time): as_jpeg(black) for time in own}
        return [Frame(time, jpegs[source]) for time, source in zip(times, sources)]

    def _jpegs(self, video: str, times: Sequence[float], size: int) -> list[bytes]:
        from PIL import Image

        jpegs = []
        try:
            for picture in Pictures.at(self._files[video], times):
                (image := Image.fromarray(picture)).thumbnail((size, size))
                jpegs.append(as_jpeg(image))
        except BrokenFile as error:
            raise UserError(f"{self._files[video]}: {error}") from None
        return jpegs

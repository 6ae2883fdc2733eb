"""A video's features as models get them: each stream checked, hashed and lined up with time, and several joined."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..console import progress
from ..errors import UserError, first_few
from ..files import digest, read_json, write_json
from ..readers.features import FeatureStore, StoreOrigin
from ..readers.queries import MAX_FRAMES, video_key
from ..records.data import CAPTIONS
from .config import DataConfig
from .sketches import sketch


@dataclass(frozen=True)
class Stream:
    """One array for each video."""

    path: Path
    name: str | None = None
    channels_first: bool = False
    stride: float | None = None  # Seconds from row to row. Without it, the rows are spread over the whole video.
    origin: StoreOrigin | None = None  # If `extract` made it.
    pads: bool = True  # Otherwise a video ends where this stream does.
    thin: int = 1

    @property
    def captions(self) -> bool:
        """Whether it comes from timed text, which may have gaps and end early."""
        return self.origin is not None and self.origin.source == CAPTIONS

    def __str__(self) -> str:
        return f"{self.path} ({self.name})" if self.name else str(self.path)

    def open(self) -> FeatureStore:
        return FeatureStore(self.path, self.name, self.channels_first, self.thin)

    def rows(self, stored: int, duration: float) -> int:
        """How many rows span the video."""
        if self.stride is None:
            return stored
        if (rows := max(1, round(duration / self.stride))) > MAX_FRAMES:
            raise UserError(
                f"data.stride: {self.stride:g} s makes {rows:,} rows of a video; the limit is {MAX_FRAMES:,}."
            )
        return rows


def row_counts(streams: Sequence[Stream], stored: Sequence[int], duration: float) -> list[int]:
    """Return how many rows of each stream a video has once it is lined up with time, from how many are stored."""
    ends = [rows * stream.stride for stream, rows in zip(streams, stored) if stream.stride and not stream.pads]
    return [stream.rows(rows, min([duration, *ends])) for stream, rows in zip(streams, stored)]


def lined_up(streams: Sequence[Stream], parts: Sequence[np.ndarray], duration: float) -> np.ndarray:
    """Return a video's (T, D) features from what each stream has stored of it: cut or padded, and then joined."""
    counts = row_counts(streams, [len(part) for part in parts], duration)
    return joined_rows(parts, counts, np.arange(max(counts)))


def streams_of(paths: Sequence[Path], config: DataConfig) -> list[Stream]:
    streams, channels_first = [], config.layout == "channels_first"
    for path in paths:
        for name in config.streams or (None,):
            with FeatureStore(path, name) as store:
                origin = store.origin
            if origin and config.stride not in (None, origin.stride):
                raise UserError(
                    f"data.stride is {config.stride:g}, but {path} records {origin.stride:g} s. Leave it out."
                )
            if origin and config.thin > 1:
                raise UserError(
                    f"data.thin is not for what `extract` made, such as {path}. Extract at a longer stride."
                )
            if origin:
                streams.append(
                    Stream(path, name, False, origin.stride, origin, config.pad or origin.source == CAPTIONS)
                )
            else:
                streams.append(Stream(path, name, channels_first, config.stride, None, config.pad, config.thin))
    if twice := [stream for stream in streams if streams.count(stream) > 1]:
        raise UserError(f"data.features and data.streams name the same features of {twice[0].path} twice.")
    return streams


def joined_rows(parts: Sequence[np.ndarray], counts: Sequence[int], rows: np.ndarray) -> np.ndarray:
    """Return some rows of the parts side by side, once each is cut or padded with zeros to its count.

    They are joined at the rate of the one with most rows. Each is scaled to unit length, so that none drowns another.
    """
    if len(parts) == 1:
        return rows_at(parts[0][: counts[0]], rows)
    scaled = []
    for part, count in zip(parts, counts):
        nearest = rows_at(part[:count], ((rows + 0.5) * count / max(counts)).astype(int))
        scaled.append(nearest / np.linalg.norm(nearest, axis=1, keepdims=True).clip(min=1e-12))
    return np.hstack(scaled)


def rows_at(frames: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A copy of those rows. One past the end is zeros."""
    taken = frames.take(rows, 0, mode="clip")
    taken[rows >= len(frames)] = 0
    return taken


def content_hash(frames: np.ndarray) -> str:
    return digest(frames.shape, hashlib.sha256(np.ascontiguousarray(frames).data).hexdigest())


@contextmanager
def reading_videos(streams: Sequence[Stream]) -> Iterator[Callable[[str, float], np.ndarray]]:
    """Gives a function from a video's id and duration to its (T, D) features."""
    with ExitStack() as stack:
        stores = [stack.enter_context(stream.open()) for stream in streams]

        def read(video: str, duration: float) -> np.ndarray:
            return lined_up(streams, [store.read(video) for store in stores], duration)

        yield read


@dataclass(frozen=True)
class FeatureSurvey:
    size: int
    frames: dict[str, int]
    contents: dict[str, str]  # A hash of each video's numbers, whatever the container and wherever it lies.
    fingerprint: str  # Of all the names and numbers. Stored sweeps and their boards hold it, so it may not change.


@dataclass(frozen=True)
class StreamSurvey(FeatureSurvey):
    """The survey of one stream, as it is stored."""

    last_zeros: dict[str, int]  # Rows of zeros at each video's end.
    last_repeats: dict[str, int]  # Rows there that only repeat the one before.
    norms: dict[str, float]  # The length of each video's longest row.
    sketches: dict[str, str]


def survey(stream: Stream, videos: list[str], cache: Path | None) -> StreamSurvey:
    """Check every video's features. The cache spares files that are untouched since the last look."""
    with stream.open() as store:
        store.require(videos)
        key = digest(
            stream.path.resolve(), stream.name, stream.channels_first, stream.thin, videos, store.stamps(videos)
        )
        memo = cache / f"sketched-{key}.json" if cache else None
        if memo and memo.exists():
            return StreamSurvey(**read_json(memo))
        whole, shapes, contents, zeros, repeats, norms, sketches = hashlib.sha256(), {}, {}, {}, {}, {}, {}
        for video in progress(videos, "Checking features"):
            frames = np.ascontiguousarray(store.read(video))
            shapes[video] = frames.shape
            contents[video], sketches[video] = content_hash(frames), sketch(frames)
            whole.update(f"{video_key(video)}{frames.shape}".encode())
            whole.update(frames.data)
            norms[video] = float(np.einsum("ij,ij->i", frames, frames, dtype=float).max() ** 0.5)
            equal = _equal_rows_at_end(frames)
            zeros[video], repeats[video] = 0 if frames[-1].any() else equal, equal - 1
    rows = {video: shape[0] for video, shape in shapes.items()}
    result = StreamSurvey(
        _one_size(stream, shapes), rows, contents, whole.hexdigest()[:16], zeros, repeats, norms, sketches
    )
    if memo:
        write_json(memo, vars(result))
    return result


def _equal_rows_at_end(frames: np.ndarray) -> int:
    count = 1
    while count < len(frames) and np.array_equal(frames[-1 - count], frames[-1]):
        count += 1
    return count


def _one_size(stream: Stream, shapes: dict[str, tuple[int, ...]]) -> int:
    size = Counter(shape[1] for shape in shapes.values()).most_common(1)[0][0]
    if not (odd := [f"{video} {shape}" for video, shape in shapes.items() if shape[1] != size]):
        return size
    if (rows := {shape[0] for shape in shapes.values()}) == {1}:
        raise UserError(
            f"{stream} has arrays of one axis and many lengths: {first_few(odd, 3)}. Save them as (frames, size)."
        )
    if len(rows) == 1 and len({shape[1] for shape in shapes.values()}) > min(2, len(shapes) / 2):
        fix = "Leave data.layout out" if stream.channels_first else "Set data.layout=channels_first"
        raise UserError(
            f"{stream} seems to have its axes swapped: only the second varies, as in {first_few(odd, 3)}. {fix}."
        )
    raise UserError(f"{stream} mixes feature sizes: most videos are (frames, {size}), but not {first_few(odd)}.")


def as_used(streams: list[Stream], surveys: list[StreamSurvey], durations: dict[str, float]) -> FeatureSurvey:
    """Survey the streams as they are once lined up and joined. Where that changes nothing, neither do the hashes."""
    rows = {
        video: row_counts(streams, [found.frames[video] for found in surveys], duration)
        for video, duration in durations.items()
    }
    if len(surveys) == 1 and all(rows[video] == [surveys[0].frames[video]] for video in rows):
        return surveys[0]
    contents = {video: digest([found.contents[video] for found in surveys], rows[video]) for video in rows}
    return FeatureSurvey(
        size=sum(found.size for found in surveys),
        frames={video: max(counts, default=0) for video, counts in rows.items()},
        contents=contents,
        fingerprint=digest(sorted((video_key(video), content) for video, content in contents.items())),
    )

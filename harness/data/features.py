"""Checking and hashing all of a data set's features."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..console import progress
from ..errors import UserError, first_few
from ..files import digest, read_json, write_json
from .queries import video_key
from .streams import Stream


@dataclass(frozen=True)
class FeatureSurvey:
    size: int
    frames: dict[str, int]
    contents: dict[str, str]  # A hash of each video's numbers, whatever the container and wherever it lies.
    fingerprint: str  # Of all the names and numbers. Stored sweeps and their boards hold it, so it may not change.


@dataclass(frozen=True)
class StreamSurvey(FeatureSurvey):
    """Of one stream, as it is stored."""

    last_zeros: dict[str, int]  # Rows of zeros at each video's end.
    last_repeats: dict[str, int]  # Rows there that only repeat the one before.


def survey(stream: Stream, videos: list[str], cache: Path | None) -> StreamSurvey:
    """Check every video's features. The cache spares files that are untouched since the last look."""
    with stream.open() as store:
        store.require(videos)
        key = digest(stream.path.resolve(), stream.name, stream.channels_first, videos, store.stamps(videos))
        memo = cache / f"stream-{key}.json" if cache else None
        if memo and memo.exists():
            return StreamSurvey(**read_json(memo))
        whole, shapes, contents, zeros, repeats = hashlib.sha256(), {}, {}, {}, {}
        for video in progress(videos, "Checking features"):
            frames = np.ascontiguousarray(store.read(video))
            shapes[video] = frames.shape
            contents[video] = digest(frames.shape, hashlib.sha256(frames.data).hexdigest())
            whole.update(f"{video_key(video)}{frames.shape}".encode())
            whole.update(frames.data)
            equal = _equal_rows_at_end(frames)
            zeros[video], repeats[video] = 0 if frames[-1].any() else equal, equal - 1
    rows = {video: shape[0] for video, shape in shapes.items()}
    result = StreamSurvey(_one_size(stream, shapes), rows, contents, whole.hexdigest()[:16], zeros, repeats)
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
    """Of the streams once they are lined up and joined. Where that changes nothing, neither do the hashes."""
    rows = {
        video: [stream.rows(found.frames[video], duration) for stream, found in zip(streams, surveys)]
        for video, duration in durations.items()
    }
    if len(surveys) == 1 and all(rows[video] == [surveys[0].frames[video]] for video in rows):
        return surveys[0]
    contents = {video: digest([found.contents[video] for found in surveys], rows[video]) for video in rows}
    return FeatureSurvey(
        size=sum(found.size for found in surveys),
        frames={video: max(counts) for video, counts in rows.items()},
        contents=contents,
        fingerprint=digest(sorted((video_key(video), content) for video, content in contents.items())),
    )

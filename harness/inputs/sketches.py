"""Recognising a video by its features, under any name and at any precision.

A sketch is 64 random projections of how the video's rows differ from their mean. Rounding or scaling the features
hardly turns it, while the sketches of different videos are nearly at right angles. Among the 3,300 videos of our three
real data sets, no two have a cosine above 0.65, and a copy that is rounded to two decimals has 0.99.
"""

import base64
import functools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..records.seen import SeenVideo

PROJECTIONS = 64  # Stored sketches rest on this and on `_directions`, so neither may change.
SAME_COSINE = 0.95
# Two videos with fewer numbers that vary may look alike by chance, so only equal ones are the same.
FEWEST_NUMBERS = 32
STILL = 1e-4  # Rows of unit length that differ by no more than this are one row, repeated.
ROUNDING_SECONDS = 1.0


@functools.lru_cache(maxsize=8)
def _directions(seed: int, rows: int) -> np.ndarray:
    """NumPy's old generator gives the same numbers in every release, and a longer table begins with a shorter one."""
    return np.random.RandomState(seed).standard_normal((rows, PROJECTIONS)).astype(np.float32)


def sketch(frames: np.ndarray) -> str:
    """Return ROWS:SIZE:PROJECTIONS of (T, D) features. It is empty if they never change, as a placeholder's do not."""
    lengths = np.sqrt(np.einsum("ij,ij->i", frames, frames, dtype=float))
    if not len(times := np.flatnonzero(lengths)):
        return ""
    changes = frames[times] / lengths[times, None].astype(np.float32)
    changes -= changes.mean(0)
    if np.abs(changes).max() <= STILL:
        return ""
    rows, size = frames.shape
    if (len(times) - 1) * size < FEWEST_NUMBERS:
        return f"{rows}:{size}:"
    values = ((changes @ _directions(0, size)) * _directions(1, 1 << rows.bit_length())[times]).sum(0)
    rounded = np.round(127 * values / np.abs(values).max()).astype(np.int8)
    return f"{rows}:{size}:{base64.b64encode(rounded.tobytes()).decode()}"


def _vectors(videos: Sequence[SeenVideo]) -> dict[str, tuple[list[int], np.ndarray]]:
    """Return, for each feature size, the places of the videos with such a sketch, and the unit sketches."""
    places, values = defaultdict(list), defaultdict(list)
    for place, video in enumerate(videos):
        for _, size, encoded in (each.split(":") for each in video.sketches):
            if encoded:
                places[size].append(place)
                values[size].append(np.frombuffer(base64.b64decode(encoded), np.int8).astype(np.float32))
    return {size: (places[size], np.array([v / np.linalg.norm(v) for v in values[size]])) for size in places}


def same_videos(ours: Sequence[SeenVideo], theirs: Sequence[SeenVideo], trust_names: bool) -> list[set[int]]:
    """For each of our videos, return the places of those of theirs that are the same video.

    Within one folder, names can be trusted. Between two, an equal name needs an equal length too, and features that
    do not show it to be another video.
    """
    by_name, by_content = defaultdict(list), defaultdict(list)
    for place, video in enumerate(theirs):
        by_name[video.name].append(place)
        by_content[video.content].append(place)
    found = _alike(ours, theirs)
    for same, video in zip(found, ours):
        same.update(by_content[video.content] if video.content else [])
        same.update(place for place in by_name[video.name] if trust_names or _may_be_one(video, theirs[place]))
    return found


def _alike(ours: Sequence[SeenVideo], theirs: Sequence[SeenVideo]) -> list[set[int]]:
    """All the streams that both have must agree, since one of them, such as a clock, may be alike in all videos."""
    agreeing: list[dict[int, int]] = [defaultdict(int) for _ in ours]  # How many streams, by the place of their video.
    their_vectors = _vectors(theirs)
    for size, (places, vectors) in _vectors(ours).items():
        their_places, others = their_vectors.get(size, ([], np.zeros((0, PROJECTIONS))))
        for place, vector in zip(places, vectors):
            for other in np.flatnonzero(others @ vector >= SAME_COSINE):
                agreeing[place][their_places[other]] += 1
    return [
        {place for place, count in counts.items() if count >= _shared_streams(video, theirs[place])}
        for video, counts in zip(ours, agreeing)
    ]


def _shared_streams(one: SeenVideo, other: SeenVideo) -> int:
    ours, theirs = ([each.split(":")[1] for each in video.sketches if each[-1] != ":"] for video in (one, other))
    return sum(min(ours.count(size), theirs.count(size)) for size in set(ours))


def _may_be_one(one: SeenVideo, other: SeenVideo) -> bool:
    """Whether namesakes with unlike sketches may be one video.

    Features of another shape were extracted anew, and so prove nothing.
    """
    if abs(one.duration - other.duration) > ROUNDING_SECONDS:
        return False
    ours, theirs = ({each.rpartition(":")[0] for each in video.sketches} for video in (one, other))
    is_other_extraction = bool(ours and theirs) and not ours & theirs
    return is_other_extraction or not set(one.sentences).isdisjoint(other.sentences)

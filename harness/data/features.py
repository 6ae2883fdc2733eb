"""Checking and hashing all of a data set's features."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..console import progress
from ..errors import UserError, some
from ..files import digest, read_json, write_json
from .queries import video_key
from .readers.features import FeatureStore, checked_matrix, read_array

__all__ = ["FeatureStore", "FeatureSurvey", "checked_matrix", "read_array", "survey"]


@dataclass(frozen=True)
class FeatureSurvey:
    size: int
    frames: dict[str, int]
    contents: dict[str, str]  # A hash of each video's numbers, whatever the container and wherever it lies.
    fingerprint: str  # Of all the names and numbers. Stored sweeps and their boards hold it, so it may not change.


def survey(path: Path, videos: list[str], cache: Path | None) -> FeatureSurvey:
    """Check every video's features. The cache spares files that are untouched since the last look."""
    with FeatureStore(path) as store:
        store.require(videos)
        memo = cache / f"features-{digest(path.resolve(), videos, store.stamps(videos))}.json" if cache else None
        if memo and memo.exists():
            return FeatureSurvey(**read_json(memo))
        whole, shapes, contents = hashlib.sha256(), {}, {}
        for video in progress(videos, "Checking features"):
            frames = np.ascontiguousarray(store.read(video))
            shapes[video] = frames.shape
            contents[video] = digest(frames.shape, hashlib.sha256(frames.data).hexdigest())
            whole.update(f"{video_key(video)}{frames.shape}".encode())
            whole.update(frames.data)
    size = Counter(shape[1] for shape in shapes.values()).most_common(1)[0][0]
    if odd := [f"{video} {shape}" for video, shape in shapes.items() if shape[1] != size]:
        raise UserError(f"{path} mixes feature sizes: most videos are (frames, {size}), but not {some(odd)}.")
    result = FeatureSurvey(size, {video: shape[0] for video, shape in shapes.items()}, contents, whole.hexdigest()[:16])
    if memo:
        write_json(memo, vars(result))
    return result

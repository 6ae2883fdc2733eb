"""Bringing a video's frames to the length that a model asks for, whole or in pieces."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F

from momentbench.models.base import VideoInput

from .features import rows_at

Take = Callable[[np.ndarray], np.ndarray]  # Gives a copy of a video's rows, by their numbers.


def stretched(count: int, stretch: float) -> int:
    return max(1, round(count * stretch))


def resampled_count(count: int, wanted: VideoInput) -> int:
    """The frames that a video of `count` becomes. A model sees no more than `wanted.length` of them at once."""
    if wanted.resampling in ("subsample", "average_longer"):
        return min(count, wanted.length)
    if wanted.resampling in ("cut", "whole"):
        return count
    return max(count, wanted.length) if wanted.resampling == "pieces" else wanted.length


def resample(features: np.ndarray, wanted: VideoInput, stretch: float = 1.0) -> np.ndarray:
    """(T, D) to (`resampled_count`, D).

    `stretch` first pads with zeros, or cuts, by that factor.
    """
    return resample_rows(functools.partial(rows_at, features), stretched(len(features), stretch), wanted)


def resample_rows(take: Take, count: int, wanted: VideoInput, part: slice = slice(None)) -> np.ndarray:
    """A part of the result for a video of `count` rows. It takes only the rows that it needs."""
    if resampled_count(count, wanted) == count:
        return _scaled(take(np.arange(count)[part]), wanted).numpy()
    if wanted.resampling == "subsample":
        return _scaled(take(_middle_rows(count, wanted.length)[part]), wanted).numpy()
    if wanted.resampling in ("average", "average_longer"):
        members, firsts = _parts(count, wanted.length)
        return F.embedding_bag(members, _scaled(take(np.arange(count)), wanted), firsts, mode="mean")[part].numpy()
    parts = math.ceil(count / wanted.length) if wanted.resampling == "resize" else 1
    rows, pairs, weights = _linear_blend(count, parts * wanted.length)
    pairs, weights = pairs.reshape(wanted.length, -1), weights.reshape(wanted.length, -1) / parts
    frames = _scaled(take(rows), wanted)
    return F.embedding_bag(pairs[part], frames, per_sample_weights=weights[part], mode="sum").numpy()


@functools.lru_cache(maxsize=2048)
def frame_times(rows: int, count: int, wanted: VideoInput) -> np.ndarray:
    """Where each of the model's frames lies, as a fraction of `rows` rows that were padded or cut to `count`."""
    places = resample_rows(lambda own: own[:, None].astype(np.float32), count, replace(wanted, scaling="none"))
    return (places[:, 0].astype(float) + 0.5) / rows


def _scaled(own_copy: np.ndarray, wanted: VideoInput) -> torch.Tensor:
    frames = torch.from_numpy(own_copy)
    if wanted.scaling != "none":
        F.normalize(frames, dim=1, out=frames)
    if wanted.scaling == "unit_variance":
        frames *= frames.shape[1] ** 0.5
    return frames


@functools.lru_cache(maxsize=2048)
def _middle_rows(count: int, length: int) -> np.ndarray:
    cuts = (torch.arange(length + 1) / length * count).round().clamp(max=count - 1)
    return ((cuts[:-1] + cuts[1:]) / 2).round().long().numpy()


def _parts(count: int, length: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The rows of all parts in one list, and where each part begins in it. The edges are 2D-TAN's and VSLNet's."""
    edges = (np.arange(length + 1) / length * count).round().astype(np.int64).clip(max=count - 1)
    sizes = np.diff(edges).clip(min=1)  # An empty part takes the row at its edge.
    firsts = sizes.cumsum() - sizes
    return torch.from_numpy(np.arange(sizes.sum()) + np.repeat(edges[:-1] - firsts, sizes)), torch.from_numpy(firsts)


@functools.lru_cache(maxsize=2048)
def _linear_blend(count: int, length: int) -> tuple[np.ndarray, torch.Tensor, torch.Tensor]:
    """The rows that interpolation reads, and for each new frame the places of two of them, and their weights.

    The roundings and the order of each pair are those of `F.interpolate`, so that the result is too.
    """
    step = float(np.float32(count) / np.float32(length))
    position = (step * (np.arange(length) + 0.5) - 0.5).astype(np.float32).clip(min=0)
    before, share = np.divmod(position, 1)
    neighbours = np.stack([before + 1, before], 1).astype(np.int64).clip(max=count - 1)
    rows, pairs = np.unique(neighbours, return_inverse=True)
    return rows, torch.from_numpy(pairs), torch.from_numpy(np.stack([share, 1 - share], 1))


def piece_starts(frames: int, length: int) -> np.ndarray:
    """The first frames of pieces that overlap by half, or at the video's end by more."""
    return np.append(np.arange(0, frames - length, max(1, length // 2)), frames - length)


def borders(starts: np.ndarray, frames: int, length: int) -> np.ndarray:
    """(pieces + 1,) in frames. Between two borders, one piece's middle is the nearest."""
    return np.concatenate([[0], (starts[:-1] + starts[1:] + length) / 2, [frames]])


def starts_around(moments: np.ndarray, frames: np.ndarray, length: int) -> np.ndarray:
    """For each (B, 2) moment, as fractions, a random piece that holds it, or lies within it if it is longer."""
    latest, earliest = np.floor(moments[:, 0] * frames), np.ceil(moments[:, 1] * frames) - length
    low, high = np.minimum(earliest, latest), np.maximum(earliest, latest)
    low, high = low.clip(0, frames - length), high.clip(0, frames - length)
    return (low + uniform(len(moments)) * (high - low + 1)).astype(np.int64).clip(max=frames - length)


def crops(
    moments: np.ndarray, frames: np.ndarray, videos: np.ndarray, wanted: VideoInput
) -> tuple[np.ndarray, np.ndarray]:
    """Return the first frame and the length of a random crop for each (B, 2) moment, which is in fractions.

    The moments of one video share a crop as far as they fit in it, so that it is encoded once.
    """
    starts, counts = np.zeros(len(moments), np.int64), np.zeros(len(moments), np.int64)
    for video in np.unique(videos):
        left = sorted(np.flatnonzero(videos == video), key=lambda query: moments[query, 0])
        total = frames[left[0]]
        share = wanted.least_crop + (1 - wanted.least_crop) * uniform(1)[0]
        count = wanted.length if total > wanted.length else max(1, round(share * total))
        while left:
            first = np.floor(moments[left[0], 0] * total)
            together = [query for query in left if np.ceil(moments[query, 1] * total) - first <= count] or left[:1]
            hull = np.array([[moments[together, 0].min(), moments[together, 1].max()]])
            starts[together], counts[together] = starts_around(hull, np.array([total]), count)[0], count
            left = [query for query in left if query not in together]
    return starts, counts


def uniform(count: int) -> np.ndarray:
    """From PyTorch's generator, which a trial seeds and keeps in its checkpoints."""
    return torch.rand(count, dtype=torch.float64).numpy()

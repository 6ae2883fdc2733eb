"""Bringing a video's frames to the length that a model asks for, whole or in pieces."""

import numpy as np
import torch
import torch.nn.functional as F

from momentbench.models.base import VideoInput


def resample(features: np.ndarray, wanted: VideoInput, stretch: float = 1.0) -> np.ndarray:
    """(T, D) to at most (wanted.length, D), or for `pieces` at least.

    `stretch` first pads with zeros, or cuts, by that factor.
    """
    frames = torch.from_numpy(features)
    frames = F.pad(frames, (0, 0, 0, max(1, round(len(frames) * stretch)) - len(frames)))
    if wanted.scaling != "none":
        frames = F.normalize(frames, dim=1)
    if wanted.scaling == "unit_variance":
        frames = frames * frames.shape[1] ** 0.5
    if wanted.resampling == "interpolate" or (wanted.resampling == "pieces" and len(frames) < wanted.length):
        frames = F.interpolate(frames.T[None], wanted.length, mode="linear", align_corners=False)[0].T
    elif wanted.resampling == "subsample" and len(frames) > wanted.length:
        cuts = (torch.arange(wanted.length + 1) / wanted.length * len(frames)).round().clamp(max=len(frames) - 1)
        frames = frames[((cuts[:-1] + cuts[1:]) / 2).round().long()]
    return frames.contiguous().numpy()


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


def uniform(count: int) -> np.ndarray:
    """From PyTorch's generator, which a trial seeds and keeps in its checkpoints."""
    return torch.rand(count, dtype=torch.float64).numpy()

"""Where a long video is cut, for a model that takes it `length` frames at a time."""

import numpy as np
import torch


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

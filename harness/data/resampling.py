"""Bringing a video's frames to the length that a model asks for."""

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

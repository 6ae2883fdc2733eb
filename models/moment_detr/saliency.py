"""The hinge loss between pairs of frames, of which one should score higher."""

import torch
from torch import Tensor

from ..base import Batch
from ..layers import in_float32
from .draws import drawn


def frames_inside(batch: Batch) -> Tensor:
    """(B, T), true where a frame's middle is in one of the query's windows, or a window's middle in the frame."""
    assert batch.windows is not None and batch.window_counts is not None
    frames = torch.arange(batch.video.shape[1], device=batch.video.device)
    counts = batch.per_query(batch.frame_counts)[:, None, None]
    start, end = (batch.windows * counts).split(1, -1)
    middle = ((start + end) / 2).long().minimum(counts - 1)
    inside = ((start <= frames + 0.5) & (frames + 0.5 < end)) | (frames == middle)
    real = torch.arange(batch.windows.shape[1], device=frames.device) < batch.window_counts[:, None]
    return (inside & real[..., None]).any(1)


def pairs(batch: Batch, training: bool) -> tuple[Tensor, Tensor]:
    """Each query's two higher frames and its two lower ones, each (B, 2)."""
    inside = frames_inside(batch)
    outside = batch.per_query(batch.frame_mask) & ~inside
    high, low = _two_of(inside, training), _two_of(outside, training)
    has_outside = outside.any(1, keepdim=True)
    if batch.saliency is None:
        return high, low.where(has_outside, high)
    best = batch.saliency.masked_fill(~inside, -1).argmax(1, keepdim=True)
    worst = batch.saliency.masked_fill(~inside, 2).argmin(1, keepdim=True)
    second_high, second_low = high[:, :1].where(has_outside, best), low[:, :1].where(has_outside, worst)
    return torch.cat([best, second_high], 1), torch.cat([worst, second_low], 1)


def _two_of(allowed: Tensor, training: bool) -> Tensor:
    """Where only one is allowed, that one twice."""
    places = drawn(allowed, 2, training)
    return places.where(allowed.gather(1, places), places[:, :1])


@in_float32
def hinge_loss(scores: Tensor, batch: Batch, margin: float, training: bool) -> Tensor:
    high, low = pairs(batch, training)
    return 2 * (margin + scores.gather(1, low) - scores.gather(1, high)).relu().mean()

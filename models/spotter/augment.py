"""The same video at another pace, so that little data goes further."""

from dataclasses import replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base import Batch
from .evidence import middles

PARTS = 8


def retime(times: Tensor, source: Tensor, target: Tensor) -> Tensor:
    """(B, K) times under the piecewise linear map that takes the (B, pieces + 1) `source` knots to `target`."""
    covered = ((times[..., None] - source[:, None, :-1]) / source.diff()[:, None]).clamp(0, 1)
    return (covered * target.diff()[:, None]).sum(-1)


def warped(batch: Batch, spread: float, pooled: int = 1) -> Batch:
    """Each eighth of each video plays at a random pace, whose log has this deviation. The labels move along.

    Each run of `pooled` frames is averaged as it is gathered, which spares a copy of the videos.
    """
    (videos, length, size), device = batch.video.shape, batch.video.device
    paces = (spread * torch.randn(videos, PARTS, device=device)).softmax(1)
    before = F.pad(paces.cumsum(1), (1, 0))
    after = torch.linspace(0, 1, PARTS + 1, device=device).expand(videos, -1)
    frames = (retime(middles(length, device).expand(videos, -1), after, before) * length).long().clamp(max=length - 1)
    rows = frames + length * torch.arange(videos, device=device)[:, None]
    video = F.embedding_bag(rows.view(-1, pooled), batch.video.reshape(-1, size), mode="mean")
    knots = batch.per_query(before), batch.per_query(after)
    labels: dict[str, Any] = {
        name: retime(times.reshape(len(batch), -1), *knots).view_as(times)
        for name, times in batch.tensors().items()
        if name in ("moment", "windows", "glance", "other_glances")
    }
    if batch.saliency is not None:
        labels["saliency"] = batch.saliency.gather(1, batch.per_query(frames)).unflatten(1, (-1, pooled)).mean(2)
    return replace(batch, video=video.view(videos, -1, size), frame_counts=batch.frame_counts // pooled, **labels)

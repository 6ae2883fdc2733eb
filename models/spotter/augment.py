"""The same video at another pace, so that little data goes further."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base import Batch
from .evidence import middles

PIECES = 8


def retime(times: Tensor, source: Tensor, target: Tensor) -> Tensor:
    """(B, K) times under the piecewise linear map that takes the (B, pieces + 1) `source` knots to `target`."""
    covered = ((times[..., None] - source[:, None, :-1]) / source.diff()[:, None]).clamp(0, 1)
    return (covered * target.diff()[:, None]).sum(-1)


def warped(batch: Batch, spread: float) -> Batch:
    """Each eighth of each video plays at a random pace, whose log has this deviation. The labels move along."""
    (videos, length, size), device = batch.video.shape, batch.video.device
    paces = (spread * torch.randn(videos, PIECES, device=device)).softmax(1)
    before = F.pad(paces.cumsum(1), (1, 0))
    after = torch.linspace(0, 1, PIECES + 1, device=device).expand(videos, -1)
    frames = (retime(middles(length, device).expand(videos, -1), after, before) * length).long().clamp(max=length - 1)
    rows = frames + length * torch.arange(videos, device=device)[:, None]
    knots = batch.per_query(before), batch.per_query(after)
    return replace(
        batch,
        video=batch.video.reshape(-1, size).index_select(0, rows.flatten()).view_as(batch.video),
        moment=None if batch.moment is None else retime(batch.moment, *knots),
        glance=None if batch.glance is None else retime(batch.glance[:, None], *knots)[:, 0],
    )

"""Proposing windows and ranking them against the sentence. F counts the length factors."""

import torch
from torch import Tensor

from ..base import Ranking


def window_lengths(counts: Tensor, factors: Tensor) -> Tensor:
    """(B, F) lengths in frames for ascending float64 factors; 0 marks an empty or repeated one."""
    lengths = (counts[:, None] * factors).round().long()
    lengths[:, -1].clamp_(min=1)  # A video of a frame or two still gets an answer.
    previous = torch.cat([torch.zeros_like(lengths[:, :1]), lengths[:, :-1]], 1)
    return lengths.masked_fill(lengths == previous, 0)


def proposals(lengths: Tensor, counts: Tensor, anchor: Tensor | None, padded: int) -> Tensor:
    """(B, F, L): whether a window of each length starts at each frame. No anchor slides over it all."""
    overlaps = torch.arange(10, device=lengths.device, dtype=torch.float64) / 10
    length, count = lengths[..., None], counts[:, None, None]
    steps = (length - (length * overlaps).round().long())[..., None].int()  # (B, F, overlaps, 1)
    start = torch.arange(padded, device=lengths.device)
    first = torch.zeros_like(length) if anchor is None else (anchor[:, None, None] - length).clamp(min=0)
    on_grid = (((start - first).int()[:, :, None] % steps.clamp(min=1) == 0) & (steps > 0)).any(2)
    if anchor is None:
        wanted = on_grid | (start + length == count)
    else:
        wanted = on_grid & (first <= start) & (start <= anchor[:, None, None])
    return wanted & (start + length <= count) & (length > 0)


def top_windows(scores: Tensor, lengths: Tensor, counts: Tensor, k: int) -> Ranking:
    """The best of (B, F, L) scores. Among equals the shorter, then the earlier, window wins."""
    best, index = (x[:, :k] for x in scores.flatten(1).sort(dim=1, descending=True, stable=True))
    start = index % scores.shape[2]
    spans = torch.stack([start, start + lengths.gather(1, index // scores.shape[2])], -1)
    return Ranking(spans.double() / counts[:, None, None], best)

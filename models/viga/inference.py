"""Proposing windows and ranking them against the sentence. F counts the length factors."""

import torch
from torch import Tensor

from ..base import Ranking
from ..layers import in_float32


def window_lengths(counts: Tensor, factors: Tensor) -> Tensor:
    """(B, F) lengths in frames for ascending float64 factors; 0 marks an empty or repeated one."""
    lengths = (counts[:, None] * factors).round().long()
    lengths[:, -1].clamp_(min=1)  # A video of a frame or two still gets an answer.
    return lengths * (lengths != torch.cat([torch.zeros_like(lengths[:, :1]), lengths[:, :-1]], 1))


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


@in_float32
def window_scores(frames: Tensor, sentences: Tensor, lengths: Tensor, longest: int) -> Tensor:
    """(B, F, L): max-pooled frames · sentence, for a window of each length at every start."""
    queries, padded, _ = frames.shape
    # A maximum over l frames is that of two overlapping runs of 2^⌊log2 l⌋, which double up cheaply.
    runs = [frames]
    while (span := 2 ** (len(runs) - 1)) * 2 <= longest:
        runs.append(torch.cat([torch.maximum(runs[-1][:, :-span], runs[-1][:, span:]), runs[-1][:, -span:]], 1))
    table = torch.stack(runs).flatten(0, 2)
    level = (lengths.clamp(min=1) + 0.5).log2().long()
    start = torch.arange(padded, device=frames.device)
    row = ((level * queries + torch.arange(queries, device=frames.device)[:, None]) * padded)[..., None]
    second = (start + (lengths - 2**level)[..., None]).clamp(0, padded - 1)
    pooled = torch.maximum(*(table.index_select(0, (row + at).flatten()) for at in (start, second)))
    return (pooled.view(queries, -1, frames.shape[2]) @ sentences[..., None]).view(queries, -1, padded)


def top_windows(scores: Tensor, lengths: Tensor, counts: Tensor, k: int) -> Ranking:
    """The best of (B, F, L) scores. Among equals the shorter, then the earlier, window wins."""
    best, index = (x[:, :k] for x in scores.flatten(1).sort(dim=1, descending=True, stable=True))
    start = index % scores.shape[2]
    spans = torch.stack([start, start + lengths.gather(1, index // scores.shape[2])], -1)
    return Ranking(spans.double() / counts[:, None, None], best)

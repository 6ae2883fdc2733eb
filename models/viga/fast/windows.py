"""The score of every window, from a doubling table of maxima. F counts the length factors."""

import torch
from torch import Tensor

from ...layers import in_float32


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

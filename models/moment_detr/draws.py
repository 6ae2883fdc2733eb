"""Drawing windows and frames on the batch's device."""

import torch
from torch import Tensor

GOLDEN = 0.618034


def drawn(allowed: Tensor, count: int, training: bool) -> Tensor:
    """(B, count) distinct places, the allowed ones first. Outside training they are scattered in one fixed way."""
    if training:
        order = torch.rand(allowed.shape, device=allowed.device)
    else:
        order = torch.arange(allowed.shape[1], device=allowed.device) * GOLDEN % 1
    return (order + 2 * allowed).topk(count).indices

"""Semantic edges: each node's nearest nodes."""

import torch
from torch import Tensor

from ..layers import in_float32, masked_softmax


@in_float32
def nearest(x: Tensor, k: int, mask: Tensor | None = None) -> Tensor:
    """(B, N, k) indices of the nearest of (B, N, C) nodes, a node itself included; padding comes last."""
    x = x.detach()
    # |a − b|² = |a|² − 2·a·b + |b|², and |a|² does not change the order of a's neighbours.
    distance = torch.baddbmm(x.square().sum(-1)[:, None], x, x.transpose(1, 2), alpha=-2)
    if mask is not None:
        distance = distance.masked_fill(~mask[:, None], torch.inf)
    return distance.topk(min(k, x.shape[1]), largest=False).indices


def gather(x: Tensor, index: Tensor) -> Tensor:
    """(B, N, k, C): the rows of (B, N, C) that the (B, N, k) indices name."""
    offset = torch.arange(len(x), device=x.device)[:, None, None] * x.shape[1]
    return x.flatten(0, 1).index_select(0, (index + offset).flatten()).view(*index.shape, -1)


def scramble(x: Tensor) -> Tensor:
    """What the authors' code gathers from: the (C, N) array reinterpreted, not transposed, as (N, C)."""
    return x.transpose(1, 2).reshape(x.shape)


@in_float32
def closeness(x: Tensor, index: Tensor, mask: Tensor | None = None) -> Tensor:
    """(B, N, k): softmax of minus the Euclidean distance to each neighbour."""
    distance = torch.linalg.vector_norm(gather(x, index) - x[:, :, None], dim=-1)
    if mask is None:
        return (-distance).softmax(-1)
    return masked_softmax(-distance, gather(mask[..., None], index)[..., 0])

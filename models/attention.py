"""Attention with several heads, once its queries, keys and values have been projected."""

import torch.nn.functional as F
from torch import Tensor

from .dropout import dropout
from .fast.parts import eager_on_cpu


def in_heads(x: Tensor, heads: int) -> Tensor:
    """(B, T, C) to (B, heads, T, C / heads)."""
    return x.unflatten(2, (heads, -1)).transpose(1, 2)


def attend(queries: Tensor, keys: Tensor, values: Tensor, real_keys: Tensor | None, rate: float) -> Tensor:
    """From three tensors `in_heads` to (B, T, C). `rate` is that of dropout on the weights."""
    mask = None if real_keys is None else real_keys[:, None, None]
    if rate and eager_on_cpu(queries):  # PyTorch's kernel would draw a random number for every weight.
        logits = (queries * queries.shape[-1] ** -0.5) @ keys.mT
        if mask is not None and not mask.all():
            logits = logits.add_(logits.new_zeros(mask.shape).masked_fill_(~mask, -float("inf")))
        mixed = dropout(logits.softmax(-1), rate, True) @ values
    else:
        mixed = F.scaled_dot_product_attention(queries, keys, values, mask, rate)
    return mixed.transpose(1, 2).flatten(2)

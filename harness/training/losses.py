"""What a model's `loss` may return: a scalar, or its terms by name."""

import re

import torch
from torch import Tensor

from momentbench.models.base import Loss


def total_and_terms(loss: Loss) -> tuple[Tensor, dict[str, Tensor]]:
    if isinstance(loss, Tensor):
        return loss, {}
    if not isinstance(loss, dict) or not loss:
        raise TypeError(f"loss() must return a scalar tensor or a dictionary of them, not {loss!r:.60}")
    for name, term in loss.items():
        if not (isinstance(name, str) and re.fullmatch(r"[\w.-]{1,60}", name)):
            raise ValueError(f"a loss's name may have only letters, digits, _, - and a dot, unlike {name!r}")
        if not (isinstance(term, Tensor) and term.ndim == 0):
            raise TypeError(f"the loss {name} must be a scalar tensor")
    return torch.stack([term.float() for term in loss.values()]).sum(), loss

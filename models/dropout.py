"""Dropout: a cheaper kernel on a CPU, and torch's own elsewhere."""

import torch.nn.functional as F
from torch import Tensor, nn

from .fast.dropout import ByteMaskDropout, ReluDropout
from .fast.dropout import masked as masked  # Users' models import this and the next from here.
from .fast.dropout import survivors as survivors
from .fast.parts import eager_on_cpu


def dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    if not training or rate == 0:
        return x
    return ByteMaskDropout.apply(x, rate) if eager_on_cpu(x) else F.dropout(x, rate)


def relu_dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    """dropout(relu(x)). It may overwrite x."""
    if training and rate and eager_on_cpu(x):
        return ReluDropout.apply(x, rate)
    return dropout(x.relu_(), rate, training)


class Dropout(nn.Dropout):
    def forward(self, x: Tensor) -> Tensor:
        return dropout(x, self.p, self.training)

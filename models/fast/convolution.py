"""Convolution over time without leaving the (batch, time, channels) layout."""

import torch
import torch.nn.functional as F
from torch import Tensor


def conv3(x: Tensor, weight: Tensor, bias: Tensor | None, dilation: int = 1) -> Tensor:
    """A padded kernel-3 convolution of (B, T, C) with a Conv1d weight, as one matrix product."""
    outputs, inputs, _ = weight.shape
    time, d = x.shape[1], dilation
    if inputs < outputs:
        padded = F.pad(x, (0, 0, d, d))
        taps = torch.cat([padded[:, :time], x, padded[:, 2 * d :]], -1)
        return F.linear(taps, weight.transpose(1, 2).flatten(1), bias)
    # Shifting in time commutes with a map over channels, so shift whichever side is narrower.
    before, here, after = F.linear(x, weight.permute(2, 0, 1).flatten(0, 1)).chunk(3, -1)
    y = here + F.pad(before, (0, 0, d, 0))[:, :time] + F.pad(after, (0, 0, 0, d))[:, d:]
    return y if bias is None else y + bias

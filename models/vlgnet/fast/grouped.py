"""The bottlenecks' grouped convolution."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...fast.convolution import conv3


def block_diagonal(weight: Tensor, groups: int) -> Tensor:
    """A grouped convolution's (width, width / groups, kernel) weight as an ungrouped one."""
    width, _, kernel = weight.shape
    blocks = weight.view(groups, width // groups, 1, width // groups, kernel)
    eye = torch.eye(groups, device=weight.device, dtype=weight.dtype)
    return (blocks * eye[:, None, :, None, None]).reshape(width, width, kernel)


def grouped_convolution(layer: nn.Conv1d, x: Tensor) -> Tensor:
    """The layer, padded, on (B, T, C). Groups of four channels run far slower than the equal block-diagonal product."""
    weight = block_diagonal(layer.weight, layer.groups)
    return F.linear(x, weight[..., 0], layer.bias) if weight.shape[2] == 1 else conv3(x, weight, layer.bias)

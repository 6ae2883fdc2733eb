"""The split-transform-merge network behind every kind of edge."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..layers import conv3


def block_diagonal(weight: Tensor, groups: int) -> Tensor:
    """A grouped convolution's (width, width / groups, kernel) weight as an ungrouped one."""
    width, _, kernel = weight.shape
    blocks = weight.view(groups, width // groups, 1, width // groups, kernel)
    eye = torch.eye(groups, device=weight.device, dtype=weight.dtype)
    return (blocks * eye[:, None, :, None, None]).reshape(width, width, kernel)


class Bottleneck(nn.Module):
    """Map to groups × width channels, ReLU, grouped convolution, ReLU, map back."""

    def __init__(self, inputs: int, outputs: int, groups: int, group_width: int, kernel: int = 1) -> None:
        super().__init__()
        width = groups * group_width
        self.reduce = nn.Linear(inputs, width)
        self.grouped = nn.Conv1d(width, width, kernel, groups=groups)
        self.expand = nn.Linear(width, outputs)

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        """Padding, where the (B, T) mask is false, reads as the zeros past a sequence's end."""
        reduced = self.reduce(x)
        return self.finish(reduced if mask is None else reduced * mask[..., None])

    def reduce_first(self, x: Tensor) -> Tensor:
        """The first map of [a, b] is reduce_first(a) + reduce_second(b), so each end is mapped alone."""
        return F.linear(x, self.reduce.weight[:, : x.shape[-1]], self.reduce.bias)

    def reduce_second(self, x: Tensor) -> Tensor:
        return F.linear(x, self.reduce.weight[:, -x.shape[-1] :])

    def finish(self, reduced: Tensor) -> Tensor:
        # Groups of four channels run far slower than the equal block-diagonal matrix product.
        weight, bias = block_diagonal(self.grouped.weight, self.grouped.groups), self.grouped.bias
        x = reduced.relu()
        x = F.linear(x, weight[..., 0], bias) if weight.shape[2] == 1 else conv3(x, weight, bias)
        return self.expand(x.relu())

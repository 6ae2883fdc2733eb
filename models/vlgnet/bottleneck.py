"""The split-transform-merge network behind every kind of edge."""

import torch.nn.functional as F
from torch import Tensor, nn

from .fast.grouped import grouped_convolution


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
        return self.expand(grouped_convolution(self.grouped, reduced.relu()).relu())

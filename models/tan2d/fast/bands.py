"""A convolution that leaves out the cells which are scaled by zero. They are about half of the map."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...fast.parts import eager_on_cpu

BAND_ROWS = 10


class BandedConvolution(nn.Conv2d):
    """Convolution, ReLU and scaling of a (B, C, side, side) map, which grows on every side by `growth` cells.

    The cells that count lie above a diagonal. So a CPU takes a band of rows at a time, from its first such column on.
    """

    scales: Tensor

    def __init__(self, size: int, kernel: int, growth: int, scales: Tensor) -> None:
        super().__init__(size, size, kernel)
        self.border = growth + kernel // 2
        self.register_buffer("scales", scales, persistent=False)
        bands = torch.arange(len(scales)).tensor_split(max(1, len(scales) // BAND_ROWS))
        self.bands = [(int(rows[0]), int(rows[-1]) + 1, int(scales[rows].any(0).int().argmax())) for rows in bands]

    def forward(self, x: Tensor) -> Tensor:
        x, overlap = F.pad(x, [self.border] * 4), self.kernel_size[0] - 1
        parts = []
        for top, bottom, left in self.bands if eager_on_cpu(x) else [(0, len(self.scales), 0)]:
            band = F.conv2d(x[..., top : bottom + overlap, left:], self.weight, self.bias)
            parts.append(F.pad(band, (left, 0)))
        return torch.cat(parts, 2).relu_() * self.scales

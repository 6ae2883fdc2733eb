"""The temporal adjacent network: convolutions over the map of starts and ends."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .config import TAN2DConfig
from .fast.bands import BandedConvolution


def _live_counts(live: Tensor, kernel: int) -> Tensor:
    return F.conv2d(live.float()[None, None], torch.ones(1, 1, kernel, kernel), padding=kernel // 2)[0, 0]


class AdjacentNetwork(nn.Module):
    """Each layer divides by the live cells under its kernel, and then all cells that had any are live.

    So the map spreads past its edges. A cell matters only while the layers that are left can carry it to a candidate.
    """

    places: Tensor

    def __init__(self, config: TAN2DConfig, spans: Tensor) -> None:
        super().__init__()
        self.side, depth, reach = config.snippets, config.map_layers, config.kernel // 2
        self.register_buffer("places", spans[:, 0] * self.side + spans[:, 1] - 1, persistent=False)
        candidates = torch.zeros(self.side**2).index_fill_(0, self.places, 1).view(self.side, self.side)
        counts = [F.pad(candidates, [depth * reach] * 4)]
        for _ in range(depth):
            counts.append(_live_counts(counts[-1] > 0, config.kernel))
        margins = [reach * min(done, depth - done) for done in range(depth + 1)]
        self.layers = nn.Sequential()
        for done in range(1, depth + 1):
            scales = torch.where((counts[done] > 0) & (counts[depth - done] > 0), 1 / counts[done], 0)
            scales = F.pad(scales, [margins[done] - depth * reach] * 4)
            growth = margins[done] - margins[done - 1]
            self.layers.append(BandedConvolution(config.hidden_size, config.kernel, growth, scales))

    def forward(self, cells: Tensor) -> Tensor:
        """(B, M, C) to the same."""
        whole = cells.new_zeros(len(cells), cells.shape[2], self.side**2).index_copy(2, self.places, cells.mT)
        whole = self.layers(whole.unflatten(2, (self.side, self.side)))
        return whole.flatten(2).index_select(2, self.places).mT

"""The candidates' features: a chain of layers, of which each gives the cells of the next length."""

import torch
from torch import Tensor, nn

from .config import TAN2DConfig


class Cells(nn.Module):
    spans: Tensor  # (M, 2) [start, end) in snippets, by length and then by start

    def __init__(self, config: TAN2DConfig) -> None:
        super().__init__()
        self.levels, spans, length = nn.ModuleList(), [], 0
        for level, count in enumerate(config.candidate_counts):
            first = _layer(config, 3, 2) if level else _layer(config, 1, 1)
            self.levels.append(nn.Sequential(first, *(_layer(config, 2, 1) for _ in range(count - 1))))
            for _ in range(count):
                length += 2**level
                spans += [(start, start + length) for start in range(0, config.snippets - length + 1, 2**level)]
        self.register_buffer("spans", torch.tensor(spans), persistent=False)

    def forward(self, snippets: Tensor) -> Tensor:
        """(V, N, C) to (V, M, C)."""
        x, by_length = snippets.mT, []
        for layer in (layer for level in self.levels for layer in level.children()):
            x = layer(x)
            by_length.append(x)
        return torch.cat(by_length, 2).mT


def _layer(config: TAN2DConfig, kernel: int, stride: int) -> nn.Module:
    if config.cells == "pool":
        return nn.MaxPool1d(kernel, stride)
    return nn.Conv1d(config.hidden_size, config.hidden_size, kernel, stride)

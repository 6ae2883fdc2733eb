"""The query path: an LSTM, then SyntacGCN layers (equations 2 and 3)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..base import Batch
from ..dropout import Dropout
from ..layers import masked_mean, masked_softmax
from .config import VLGNetConfig
from .fast.lstm import run_lstm
from .fast.syntax import score_pairs
from .gcnext import GCNeXt, NoContext, stack


class SyntacGCN(nn.Module):
    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()
        self.pair = nn.Linear(2 * size, size, bias=False)
        self.score = nn.Linear(size, 1, bias=False)
        self.message = nn.Linear(size, size, bias=False)
        self.dropout = Dropout(dropout)

    def forward(self, h: Tensor, edges: Tensor) -> Tensor:
        """(B, W, size) words and (B, W, W) edges."""
        own, other = (F.linear(h, half) for half in self.pair.weight.chunk(2, dim=1))
        weights = masked_softmax(score_pairs(self._score, own, other, edges), edges) * edges
        return h + torch.relu(h + weights @ self.dropout(self.message(h)))

    def _score(self, pairs: Tensor) -> Tensor:
        return self.score(self.dropout(pairs).relu())[..., 0]


class QueryEncoder(nn.Module):
    def __init__(self, config: VLGNetConfig, word_size: int) -> None:
        super().__init__()
        size, layers = config.lstm_size, config.lstm_layers
        self.syntactic = config.semantic_context
        self.with_mean = config.context == "global_input"
        inputs = 2 * word_size if self.with_mean else word_size
        between_layers = config.lstm_dropout if layers > 1 else 0.0
        self.lstm = nn.LSTM(inputs, size, layers, batch_first=True, dropout=between_layers)

        def layer() -> nn.Module:
            if self.syntactic:
                return SyntacGCN(size, config.syntax_dropout)
            return GCNeXt(size, config) if config.temporal_context else NoContext(size)

        self.layers = stack(layer, config.syntax_layers, config.tied_blocks)
        self.project = nn.Linear(size, config.hidden_size)
        self.dropout = Dropout(config.query_dropout)

    def forward(self, batch: Batch) -> Tensor:
        """(B, W, C). The LSTM is one-way, so padding never reaches a real word."""
        words, mask = batch.words, batch.word_mask
        if self.with_mean:
            words = torch.cat([words, masked_mean(words, mask)[:, None].expand_as(words)], -1)
        h = run_lstm(self.lstm, words)
        for layer in self.layers:
            h = layer(h, batch.edges if self.syntactic else mask)
        return torch.relu(self.dropout(self.project(h)))

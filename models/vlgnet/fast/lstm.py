"""The query's LSTM in a form whose CUDA graph lasts from one epoch to the next."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...layers import in_float32, recur


def run_lstm(lstm: nn.LSTM, words: Tensor) -> Tensor:
    """The LSTM's outputs. cuDNN's own dropout has a state that each new seed replaces, so it is not used."""
    if words.is_cuda and lstm.training and lstm.dropout:
        return layer_by_layer(lstm, words)
    return recur(lstm, words)


@torch.compiler.disable
@in_float32
def layer_by_layer(lstm: nn.LSTM, x: Tensor) -> Tensor:
    """A stacked LSTM is its layers in turn, with dropout between them."""
    x = x.transpose(0, 1)
    zeros = x.new_zeros(1, x.shape[1], lstm.hidden_size)
    for depth in range(lstm.num_layers):
        if depth:
            x = F.dropout(x, lstm.dropout, lstm.training)
        weights = [getattr(lstm, f"{name}_l{depth}") for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")]
        x, _, _ = torch.lstm(
            x,
            (zeros, zeros),
            _end_to_end(weights),
            has_biases=True,
            num_layers=1,
            dropout=0.0,
            train=lstm.training,
            bidirectional=False,
            batch_first=False,
        )
    return x.transpose(0, 1).contiguous()


def _end_to_end(weights: list[Tensor]) -> list[Tensor]:
    """Copies that lie in one block of memory, as cuDNN wants a layer's weights."""
    pieces = torch.cat([weight.flatten() for weight in weights]).split([weight.numel() for weight in weights])
    return [piece.view_as(weight) for piece, weight in zip(pieces, weights)]

"""From fused snippets to one logit per candidate (sections 3.5 and 3.6)."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..dropout import dropout
from ..layers import in_parts, sinusoid
from .config import VLGNetConfig
from .pooling import Band

BAND_SIZE = 256  # Candidates pooled at once; their activation then stays in a CPU's cache.


def widen(spans: Tensor, snippets: int) -> Tensor:
    """Local context: half a candidate's length more on each side."""
    margin = (spans[:, 1] - spans[:, 0] + 1) // 2
    return torch.stack([spans[:, 0] - margin, spans[:, 1] + margin], 1).clamp(0, snippets)


class _ReluSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, factors: Tensor) -> Tensor:
        rows = rows.relu()
        total = (factors @ rows.mT)[:, 0]
        ctx.save_for_backward(rows.sign_().to(torch.int8), factors)
        return total

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        positive, factors = ctx.saved_tensors
        return positive.to(grad.dtype).mul_(grad[..., None]).mul_(factors), None


def relu_sum(rows: Tensor, factors: Tensor) -> Tensor:
    """Σ factors · relu(rows), of (B, M, C) rows. The (B, 1, C) factors take no gradient, so a byte a value is kept."""
    return _ReluSum.apply(rows, factors.detach())


class Scorer(nn.Module):
    spans: Tensor
    position: Tensor

    def __init__(self, config: VLGNetConfig, spans: Tensor) -> None:
        super().__init__()
        size, width, self.rate = config.hidden_size, config.scorer_size, config.scorer_dropout
        self.register_buffer("spans", spans, persistent=False)
        self.register_buffer("position", sinusoid(config.snippets, size // 2), persistent=False)
        pooled = widen(spans, config.snippets) if config.context == "local_moments" else spans
        self.bands = [Band(run) for run in pooled.split(BAND_SIZE)]
        self._bands = nn.ModuleList(self.bands)
        self.first = nn.Linear(size, width)
        self.overall = nn.Linear(size, width, bias=False) if config.context == "global_moments" else None
        self.deeper = nn.ModuleList(nn.Linear(width, width) for _ in range(config.scorer_layers - 1))
        self.out = nn.Linear(width, 1)

    def forward(self, snippets: Tensor, attention: Tensor) -> Tensor:
        """(B, M) logits from (B, N, C) snippets and their (B, N) pooling scores."""
        # Pooling is a weighted mean and the first layer is linear, so map N snippets, not M candidates.
        mapped = F.linear(snippets, self.first.weight)
        if self.overall is not None:
            mapped = mapped + self.overall(snippets.mean(1, keepdim=True))
        # Dropping whole channels commutes with ReLU, so the mask can scale the next layer's input.
        ones = mapped.new_ones(len(mapped), 1, mapped.shape[-1])
        *masks, last_mask = (dropout(ones, self.rate, self.training) for _ in range(len(self.deeper) + 1))
        # w·relu(h) = sign(w)·relu(|w|·h), so the output weights scale the layer before, and learn through it.
        sizes, signs = self.out.weight.abs().to(mapped.dtype), (self.out.weight.sign() * last_mask).to(mapped.dtype)
        positions = self._mapped_position()
        if not self.deeper:
            mapped, positions = mapped * sizes, positions * sizes
        runs = positions.split(BAND_SIZE)

        def score(mapped: Tensor, attention: Tensor, signs: Tensor, *masks: Tensor) -> Tensor:
            logits = []
            for band, position in zip(self.bands, runs):
                hidden = torch.baddbmm(position, band.weights(attention), mapped[:, band.window])
                for layer, mask in zip(self.deeper, masks):
                    hidden = layer(hidden.relu() * mask)
                logits.append(relu_sum(hidden * sizes if self.deeper else hidden, signs))
            return torch.cat(logits, 1)

        return in_parts(score, 2048, mapped, attention, signs, *masks) + self.out.bias

    def _mapped_position(self) -> Tensor:
        """(M, width). The first layer on [sinusoid(end), sinusoid(start)] splits into two tables."""
        on_end, on_start = self.first.weight.chunk(2, dim=1)
        ends = F.linear(self.position, on_end, self.first.bias).index_select(0, self.spans[:, 1] - 1)
        return ends + F.linear(self.position, on_start).index_select(0, self.spans[:, 0])

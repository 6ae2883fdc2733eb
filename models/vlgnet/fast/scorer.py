"""The scorer, rearranged so that most of its work is done on N snippets and not on M candidates."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...dropout import dropout
from ...fast.parts import in_parts
from ...layers import in_float32
from ..config import VLGNetConfig
from ..pooling import within
from ..scorer import Scorer

BAND_SIZE = 256  # Candidates pooled at once; their activation then stays in a CPU's cache.


class Band(nn.Module):
    """A run of candidates with the window of snippets that they cover.

    A candidate's weights are zero outside its span, so pooling a run needs only that window.
    """

    outside: Tensor

    def __init__(self, spans: Tensor) -> None:
        super().__init__()
        self.window = slice(int(spans.min()), int(spans.max()))
        inside = within(spans, torch.arange(self.window.start, self.window.stop))
        self.register_buffer("outside", torch.where(inside, 0.0, -torch.inf), persistent=False)

    @in_float32
    def weights(self, attention: Tensor) -> Tensor:
        """(B, candidates, window) pooling weights from (B, N) snippet scores."""
        return (attention[:, None, self.window] + self.outside).softmax(-1)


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


class BandedScorer(Scorer):
    def __init__(self, config: VLGNetConfig, spans: Tensor) -> None:
        super().__init__(config, spans)
        self.bands = [Band(run) for run in self.pooled_spans.split(BAND_SIZE)]
        self._bands = nn.ModuleList(self.bands)

    def forward(self, snippets: Tensor, attention: Tensor) -> Tensor:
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

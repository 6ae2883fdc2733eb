"""From fused snippets to one logit per candidate (sections 3.5 and 3.6)."""

import torch
from torch import Tensor, nn

from ..dropout import dropout
from ..layers import masked_softmax, sinusoid
from .config import VLGNetConfig
from .pooling import within


def widen(spans: Tensor, snippets: int) -> Tensor:
    """Local context: half a candidate's length more on each side."""
    margin = (spans[:, 1] - spans[:, 0] + 1) // 2
    return torch.stack([spans[:, 0] - margin, spans[:, 1] + margin], 1).clamp(0, snippets)


class Scorer(nn.Module):
    """The function as the paper gives it. The model runs `fast.scorer.BandedScorer`, which computes the same."""

    spans: Tensor
    pooled_spans: Tensor
    position: Tensor

    def __init__(self, config: VLGNetConfig, spans: Tensor) -> None:
        super().__init__()
        size, width, self.rate = config.hidden_size, config.scorer_size, config.scorer_dropout
        self.register_buffer("spans", spans, persistent=False)
        self.register_buffer("position", sinusoid(config.snippets, size // 2), persistent=False)
        pooled = widen(spans, config.snippets) if config.context == "local_moments" else spans
        self.register_buffer("pooled_spans", pooled, persistent=False)
        self.first = nn.Linear(size, width)
        self.overall = nn.Linear(size, width, bias=False) if config.context == "global_moments" else None
        self.deeper = nn.ModuleList(nn.Linear(width, width) for _ in range(config.scorer_layers - 1))
        self.out = nn.Linear(width, 1)

    def forward(self, snippets: Tensor, attention: Tensor) -> Tensor:
        """(B, M) logits from (B, N, C) snippets and their (B, N) pooling scores."""
        inside = within(self.pooled_spans, torch.arange(snippets.shape[1], device=snippets.device))
        moments = masked_softmax(attention[:, None], inside) @ snippets
        start, end = self.spans.unbind(1)
        hidden = self.first(moments + torch.cat([self.position[end - 1], self.position[start]], 1))
        if self.overall is not None:
            hidden = hidden + self.overall(snippets.mean(1, keepdim=True))
        for layer in (*self.deeper, self.out):
            kept_channels = dropout(torch.ones_like(hidden[:, :1]), self.rate, self.training)
            hidden = layer((hidden * kept_channels).relu())
        return hidden[..., 0]

"""Multi-head attention, in the cheapest form for each of ViGA's three uses."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ...fast.dropout import masked, survivors
from ...fast.parts import eager_on_cpu
from ...layers import masked_softmax
from ..attention import Attention


class _Attend(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor, bias: Tensor, rate: float) -> Tensor:
        weights = torch.baddbmm(bias, q, k.mT).softmax(-1)
        kept, ctx.scale = survivors(weights, rate)
        mixed = (masked(weights, kept) @ v).mul_(ctx.scale)
        ctx.save_for_backward(q, k, v, weights, kept, mixed)
        return mixed

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        q, k, v, weights, kept, mixed = ctx.saved_tensors
        used, scaled = masked(weights, kept), grad * ctx.scale
        # The softmax's gradient needs Σ weight · its gradient over the keys, which is grad · mixed.
        logits = (scaled @ v.mT).mul_(used).addcmul_(weights, (grad * mixed).sum(-1, keepdim=True), value=-1)
        return logits @ k, logits.mT @ q, used.mT @ scaled, None, None


def attend(q: Tensor, k: Tensor, v: Tensor, bias: Tensor, rate: float) -> Tensor:
    """dropout(softmax(q·kᵀ + bias))·v, keeping five bytes a weight for the backward pass, not twelve."""
    return _Attend.apply(q, k, v, bias, rate)


class FoldedAttention(Attention):
    def among_frames(self, frames: Tensor, mask: Tensor) -> Tensor:
        projected = F.linear(frames, self.in_proj_weight, self.in_proj_bias)
        q, k, v = projected.unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        rate = self.dropout.p if self.training else 0.0
        if rate and eager_on_cpu(frames):
            # The CPU has no fused kernel with dropout. One video's (heads, L, L) weights fit its cache.
            bias = torch.where(mask, 0.0, -torch.inf).to(q.dtype)
            mixed = torch.stack([attend(*one, rate) for one in zip(q * self.scale, k, v, bias)])
        else:
            mixed = F.scaled_dot_product_attention(q, k, v, mask[:, None, None], dropout_p=rate)
        return self.out_proj(mixed.transpose(1, 2).flatten(2))

    def words_to_frames(self, words: Tensor, frames: Tensor, frame_mask: Tensor) -> tuple[Tensor, Tensor]:
        (wq, bq), (wk, _), (wv, bv) = self._per_head()
        # q·(Wk·f) = (Wkᵀ·q)·f and Σ a·(Wv·f) = Wv·(Σ a·f), so the many frames are never projected.
        # The key's bias adds the same to every frame's logit.
        q = (torch.einsum("bwd,hed->bhwe", words, wq) + bq[:, None]) * self.scale
        logits = torch.einsum("bhwe,hed->bhwd", q, wk).flatten(1, 2) @ frames.transpose(1, 2)
        weights = self.dropout(masked_softmax(logits, frame_mask[:, None]))
        seen = (weights @ frames).unflatten(1, (self.heads, -1))
        weights = weights.unflatten(1, (self.heads, -1))
        values = torch.einsum("bhwd,hed->bhwe", seen, wv) + weights.sum(-1, keepdim=True) * bv[:, None]
        return self.out_proj(values.transpose(1, 2).flatten(2)), weights.mean(1)

    def frames_to_words(self, frames: Tensor, words: Tensor, word_mask: Tensor) -> Tensor:
        (wq, bq), (wk, bk), (wv, bv) = self._per_head()
        # Likewise, the frames' query and output maps fold into the few words' keys and values.
        k = (torch.einsum("bwd,hed->bhwe", words, wk) + bk[:, None]) * self.scale
        v = torch.einsum("bwd,hed->bhwe", words, wv) + bv[:, None]
        keys = torch.einsum("bhwe,hed->bhwd", k, wq).flatten(1, 2)
        offset = (k * bq[:, None]).sum(-1).masked_fill(~word_mask[:, None], -torch.inf)
        logits = torch.baddbmm(offset.flatten(1)[..., None], keys, frames.transpose(1, 2))
        weights = self.dropout(logits.unflatten(1, (self.heads, -1)).softmax(2)).flatten(1, 2)
        values = torch.einsum("bhwe,dhe->bhwd", v, self.out_proj.weight.unflatten(1, (self.heads, -1)))
        return torch.baddbmm(self.out_proj.bias, weights.transpose(1, 2), values.flatten(1, 2))

    def _per_head(self) -> list[tuple[Tensor, Tensor]]:
        """The query, key and value maps, as (heads, head size, d) weights and their biases."""
        shape = (3, self.heads, -1)
        return list(zip(self.in_proj_weight.unflatten(0, shape), self.in_proj_bias.unflatten(0, shape)))

"""The transformer block that SnAG's encoders are made of, and its parts."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..attention import attend, in_heads
from ..dropout import Dropout
from .config import SnAGConfig
from .fast.local import attend_nearby, convolve


def positions(count: int, size: int, rows: int, lengths: Tensor) -> Tensor:
    """(B, count, size), from a table of so many rows, which is stretched for each of the (B,) lengths beyond that."""
    device = lengths.device
    angles = torch.arange(rows, device=device)[:, None] / 10000 ** (torch.arange(0, size, 2, device=device) / size)
    table = torch.cat([angles.sin(), angles.cos()], 1) / size**0.5
    pace = (rows - 1) / (lengths.clamp(min=max(rows, 2)) - 1)
    places = (torch.arange(count, device=device) * pace[:, None]).clamp(max=rows - 1)
    return torch.lerp(table[places.floor().long()], table[places.ceil().long()], places.frac()[..., None])


class Attention(nn.Module):
    def __init__(self, size: int, heads: int, memory_size: int | None = None, outputs: int | None = None) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.proj = nn.Linear(size, size), nn.Linear(size, outputs or size)
        self.key, self.value = nn.Linear(memory_size or size, size), nn.Linear(memory_size or size, size)

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, radius: int | None = None) -> Tensor:
        """With a radius, each place attends only to those near it."""
        q, k, v = self.query(queries), self.key(keys), self.value(values)
        if radius is not None:
            return self.proj(attend_nearby(q, k, v, mask, self.heads, radius))
        return self.proj(attend(in_heads(q, self.heads), in_heads(k, self.heads), in_heads(v, self.heads), mask, 0.0))


class Depthwise(nn.Module):
    """Each channel is mixed with its neighbours in time, and the result is normalised."""

    def __init__(self, size: int, stride: int = 1) -> None:
        super().__init__()
        self.conv, self.norm = nn.Conv1d(size, size, 3, stride, groups=size, bias=False), nn.LayerNorm(size)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return self.norm(convolve(self.conv, x, mask))


class Branch(nn.Module):
    """It adds a branch to its skip, with a learned scale γ. Training drops the branch for some of the batch."""

    def __init__(self, size: int, config: SnAGConfig) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.full((size,), 1e-4))
        self.dropout, self.rate = Dropout(config.dropout), config.branch_dropout

    def forward(self, skip: Tensor, branch: Tensor) -> Tensor:
        kept = F.dropout(self.scale.new_ones(len(skip), 1, 1), self.rate, self.training)
        return torch.addcmul(skip, self.dropout(branch), self.scale * kept)


class FeedForward(nn.Module):
    def __init__(self, size: int, config: SnAGConfig) -> None:
        super().__init__()
        self.norm, self.fc, self.proj = nn.LayerNorm(size), nn.Linear(size, 4 * size), nn.Linear(4 * size, size)
        self.dropout, self.branch = Dropout(config.dropout), Branch(size, config)

    def forward(self, x: Tensor) -> Tensor:
        return self.branch(x, self.proj(self.dropout(F.gelu(self.fc(self.norm(x))))))


class Block(nn.Module):
    """A video's block has a stride, convolutions and a window. A sentence's has none of them."""

    def __init__(self, size: int, config: SnAGConfig, stride: int | None = None) -> None:
        super().__init__()
        self.stride, self.radius = stride or 1, config.window // 2 if stride else None
        self.norm, self.attention = nn.LayerNorm(size), Attention(size, config.heads)
        self.local = nn.ModuleDict({name: Depthwise(size, stride) for name in "qkv"}) if stride else None
        self.branch, self.feed_forward = Branch(size, config), FeedForward(size, config)

    def forward(self, x: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        normed, kept = self.norm(x), mask[:, :: self.stride]
        inputs = [layer(normed, mask) for layer in self.local.values()] if self.local else [normed] * 3
        if self.stride > 1:
            real = x.masked_fill(~mask[..., None], -torch.inf)
            x = F.max_pool1d(real.mT, 3, self.stride, 1).mT.masked_fill(~kept[..., None], 0)
        return self.feed_forward(self.branch(x, self.attention(*inputs, kept, self.radius))), kept

"""DAB-DETR's decoder in one dimension: each slot has an anchor, which every layer refines."""

import torch
from torch import Tensor, nn

from ..attention import attend, in_heads
from ..dropout import Dropout
from ..moment_detr.inputs import Tokens, waves
from ..moment_detr.transformer import FeedForward, initialise, network
from .config import QDDETRConfig

FLOOR = 1e-3


def logit(x: Tensor) -> Tensor:
    return (x.clamp(min=FLOOR) / (1 - x).clamp(min=FLOOR)).log()


class Maps(nn.Module):
    """One attention's linear maps. Content and position have their own."""

    def __init__(self, size: int, query_position: bool = True) -> None:
        super().__init__()
        self.query, self.key, self.key_position, self.value, self.out = (nn.Linear(size, size) for _ in range(5))
        self.query_position = nn.Linear(size, size) if query_position else None
        nn.init.zeros_(self.out.bias)

    def asking(self, x: Tensor, positions: Tensor) -> Tensor:
        return self.query(x) if self.query_position is None else self.query(x) + self.query_position(positions)


class DecoderLayer(nn.Module):
    def __init__(self, config: QDDETRConfig, is_first: bool) -> None:
        super().__init__()
        size, self.heads, self.is_first = config.hidden_size, config.heads, is_first
        self.attention, self.reading = Maps(size), Maps(size, query_position=is_first)
        self.from_anchor, self.feed_forward = nn.Linear(size, size), FeedForward(config, prelu=True)
        self.norm1, self.norm2, self.norm3 = (nn.LayerNorm(size) for _ in range(3))
        self.dropout = Dropout(config.dropout)

    def forward(self, x: Tensor, positions: Tensor, anchor_waves: Tensor, frames: Tokens) -> Tensor:
        x = self.norm1(x + self.dropout(self._among_slots(x, positions)))
        x = self.norm2(x + self.dropout(self._read(x, positions, anchor_waves, frames)))
        return self.norm3(x + self.dropout(self.feed_forward(x)))

    def _among_slots(self, x: Tensor, positions: Tensor) -> Tensor:
        maps = self.attention
        parts = maps.asking(x, positions), maps.key(x) + maps.key_position(positions), maps.value(x)
        asking, keys, values = (in_heads(part, self.heads) for part in parts)
        return maps.out(attend(asking, keys, values, None, self.dropout.p * self.training))

    def _read(self, x: Tensor, positions: Tensor, anchor_waves: Tensor, frames: Tokens) -> Tensor:
        """Each head compares content with content, and the anchor with the frames' places."""
        maps = self.reading
        places, contents = maps.key_position(frames.positions), maps.key(frames.vectors)
        asking = self._joined(maps.asking(x, positions), self.from_anchor(anchor_waves))
        keys = self._joined(contents + places if self.is_first else contents, places)
        values = in_heads(maps.value(frames.vectors), self.heads)
        return maps.out(attend(asking, keys, values, frames.mask, self.dropout.p * self.training))

    def _joined(self, content: Tensor, place: Tensor) -> Tensor:
        return torch.cat([in_heads(content, self.heads), in_heads(place, self.heads)], -1)


class Decoder(nn.Module):
    def __init__(self, config: QDDETRConfig) -> None:
        super().__init__()
        size = self.size = config.hidden_size
        self.layers = nn.ModuleList(DecoderLayer(config, number == 0) for number in range(config.decoder_layers))
        self.position, self.scale = network(size, size, size), network(size, size, size)
        self.width, self.refine = network(size, size, 1), network(size, size, size, 2)
        initialise(self)
        nn.init.zeros_(self.refine.get_parameter("4.bias"))
        self.slots = nn.Parameter(torch.randn(config.slots, 2))

    def forward(self, frames: Tokens) -> tuple[Tensor, Tensor]:
        """By layer: its (B, slots, d) output, and the (B, slots, 2) anchors that it began with."""
        anchors = self.slots.sigmoid().expand(len(frames.mask), -1, -1)
        x, outputs, all_anchors = anchors.new_zeros(*anchors.shape[:2], self.size), [], [anchors]
        for number, layer in enumerate(self.layers):
            if number:
                all_anchors.append((self.refine(x).float() + logit(anchors)).sigmoid())
                anchors = all_anchors[-1].detach()
            embedded = waves(anchors, self.size // 2).flatten(2)
            modulated = embedded * self.width(x).sigmoid() / anchors[..., 1:]
            x = layer(x, self.position(embedded), modulated * self.scale(x) if number else modulated, frames)
            outputs.append(x)
        return torch.stack(outputs), torch.stack(all_anchors)

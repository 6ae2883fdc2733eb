"""Convolution and attention over nearby times, on (batch, time, channels)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

BLOCK = 32  # Of queries, which attend together to the keys that any of them may see.


def convolve(layer: nn.Conv1d, x: Tensor, mask: Tensor) -> Tensor:
    """Padding is read as zeros. (B, T, C) is passed as a channels-last picture of height 1, which needs no copy."""
    picture, size = (x * mask[..., None])[:, None].permute(0, 3, 1, 2), layer.kernel_size[0]
    y = F.conv2d(picture, layer.weight[:, :, None], layer.bias, (1, layer.stride[0]), (0, size // 2), 1, layer.groups)
    return y.permute(0, 2, 3, 1)[:, 0]


def attend_nearby(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, heads: int, radius: int) -> Tensor:
    """Place i attends to the real places within i ± radius. For a block of queries those lie in one stretch of keys."""
    batch, time, _ = queries.shape
    block = min(BLOCK, time)
    rest, span = -time % block, block + 2 * radius

    def in_heads(x: Tensor) -> Tensor:
        return x.flatten(0, 1).unflatten(2, (heads, -1)).transpose(1, 2)

    def stretches(x: Tensor) -> Tensor:
        return F.pad(x, (0, 0, radius, radius + rest)).unfold(1, span, block).transpose(2, 3)

    places = torch.arange(span, device=mask.device)
    distance = (places - radius - places[:block, None]).abs()
    # A padded place attends to itself, so that no softmax is over nothing.
    allowed = ((distance <= radius) & stretches(mask[..., None]).transpose(2, 3)) | (distance == 0)
    blocks = F.pad(queries, (0, 0, 0, rest)).unflatten(1, (-1, block))
    mixed = F.scaled_dot_product_attention(
        in_heads(blocks), in_heads(stretches(keys)), in_heads(stretches(values)), allowed.flatten(0, 1)[:, None]
    )
    return mixed.transpose(1, 2).reshape(batch, time + rest, -1)[:, :time]

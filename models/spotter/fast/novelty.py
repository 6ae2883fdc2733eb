"""Novelty from the products of nearby snippets.

The product of two sums of snippets is the sum of their products. So one narrow band of products gives the cosine of
the stretches on either side of every snippet, and the wide features are read once.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

BLOCK = 8  # Stretches of up to half as many snippets can be compared.


def nearby_products(x: Tensor) -> Tensor:
    """(V, N, D) to (V, N, BLOCK): each snippet's product with itself and with the next ones, or 0 past the end."""
    count = x.shape[1]
    blocks = (F.pad(x, (0, 0, 0, -count % BLOCK)) if count % BLOCK else x).unflatten(1, (-1, BLOCK))
    rows = blocks.flatten(0, 1)
    within = (rows @ rows.mT).unflatten(0, blocks.shape[:2])
    # The last block of a video meets the first of the next here, and that is replaced by zeros.
    onward = F.pad(rows[:-1] @ rows[1:].mT, (0, 0, 0, 0, 0, 1)).unflatten(0, blocks.shape[:2])
    products = torch.cat([within, F.pad(onward[:, :-1], (0, 0, 0, 0, 0, 1))], -1)
    place = torch.arange(BLOCK, device=x.device)
    return products[:, :, place[:, None], place[:, None] + place].flatten(1, 2)[:, :count]


def likeness_of_sides(products: Tensor, widths: tuple[int, ...]) -> Tensor:
    """(V, N, widths): the cosine between the sums of the unit snippets before each one's start, and of those after."""
    count, half = products.shape[1], BLOCK // 2
    lengths = products[..., 0].sqrt().clamp(min=1e-12)
    cosines = products / (lengths[..., None] * F.pad(lengths, (0, BLOCK - 1), value=1.0).unfold(1, BLOCK, 1))
    # Around each start, the cosines of all pairs among the `half` snippets before it and the `half` after.
    place = torch.arange(BLOCK, device=products.device)
    around = F.pad(cosines, (0, 0, half, half)).unfold(1, BLOCK, 1)[:, :count]  # (V, N, distance, first of the pair)
    pairs = around[:, :, (place[:, None] - place).abs(), torch.minimum(place[:, None], place)]
    curves = []
    for width in widths:
        before, after = slice(half - width, half), slice(half, half + width)
        sizes = pairs[..., before, before].sum((2, 3)) * pairs[..., after, after].sum((2, 3))
        curves.append(pairs[..., before, after].sum((2, 3)) / sizes.clamp(min=1e-12).sqrt())
    return torch.stack(curves, -1)

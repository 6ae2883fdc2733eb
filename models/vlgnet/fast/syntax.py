"""SyntacGCN's scores of pairs of words."""

from collections.abc import Callable

import torch
from torch import Tensor

from ...base import EDGES_PER_WORD
from ...fast.parts import eager_on_cpu

FEW_WORDS = 32  # Up to here a GPU scores all pairs, which takes fewer operations than picking some.


def score_pairs(score: Callable[[Tensor], Tensor], own: Tensor, other: Tensor, edges: Tensor) -> Tensor:
    """(B, W, W): score(own[j] + other[k]) wherever (j, k) is an edge, and any number elsewhere.

    Only edges survive the softmax's mask, and a parse has about 3W of the W² pairs.
    """
    queries, words, _ = edges.shape
    if eager_on_cpu(own):
        query, j, k = edges.nonzero(as_tuple=True)
    elif words <= FEW_WORDS:
        return score(own[:, :, None] + other[:, None])
    else:  # To count the edges would make the host wait. So as many pairs are taken as there can be, edges first.
        most = EDGES_PER_WORD * queries * words
        torch._assert_async(edges.sum() <= most)
        pairs = edges.flatten().float().topk(most, sorted=False).indices
        query, j, k = pairs // (words * words), pairs // words % words, pairs % words
    first = query * words
    scores = score(own.flatten(0, 1).index_select(0, first + j) + other.flatten(0, 1).index_select(0, first + k))
    return scores.new_zeros(edges.shape).index_put((query, j, k), scores)

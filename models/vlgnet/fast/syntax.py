"""SyntacGCN's scores of pairs of words."""

from collections.abc import Callable

from torch import Tensor

from ...fast.parts import eager_on_cpu


def score_pairs(score: Callable[[Tensor], Tensor], own: Tensor, other: Tensor, edges: Tensor) -> Tensor:
    """(B, W, W): score(own[j] + other[k]) wherever (j, k) is an edge, and any number elsewhere."""
    if not eager_on_cpu(own):  # Finding the edges would make the host wait for the device.
        return score(own[:, :, None] + other[:, None])
    # Only edges survive the softmax's mask, and a parse has about 3W of the W² pairs.
    query, j, k = edges.nonzero(as_tuple=True)
    first = query * edges.shape[1]
    scores = score(own.flatten(0, 1).index_select(0, first + j) + other.flatten(0, 1).index_select(0, first + k))
    return scores.new_zeros(edges.shape).index_put((query, j, k), scores)

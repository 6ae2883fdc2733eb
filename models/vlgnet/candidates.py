"""The fixed set of moments that VLG-Net scores."""

import torch
from torch import Tensor

from ..moments import all_spans


def sparse_candidates(snippets: int, counts: tuple[int, ...]) -> Tensor:
    """(M, 2) [start, end) in snippets: dense when short, ever sparser when long.

    They are ordered by stride and then by start, so that a run of them covers few snippets.
    """
    spans: list[tuple[int, int]] = []
    length = 1
    for level, count in enumerate(counts or (0,)):
        stride = 2**level
        lengths = [length + stride * step for step in range(0 if level == 0 else 1, min(count, snippets) + 1)]
        spans += [(s, s + n) for s in range(0, snippets, stride) for n in lengths if s + n <= snippets]
        length = lengths[-1]
    return torch.tensor(spans)


def chunk_candidates(snippets: int, chunks: int) -> tuple[Tensor, Tensor]:
    """Every span of whole chunks: in chunks, and as the snippets that cover it."""
    spans = all_spans(chunks)
    starts, ends = spans.unbind(1)
    rounded_down, rounded_up = starts * snippets // chunks, (ends * snippets + chunks - 1) // chunks
    return spans, torch.stack([rounded_down, rounded_up], 1)

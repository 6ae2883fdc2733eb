"""Fusing the modalities: graph matching (equation 4), and the simpler fusions of Table 5."""

import torch
from torch import Tensor, nn

from ..base import Batch
from ..fast.parts import in_parts
from ..layers import masked_mean, masked_softmax
from .bottleneck import Bottleneck
from .config import VLGNetConfig
from .neighbours import closeness, gather, nearest, scramble


class Edges(nn.Module):
    """The three kinds of edge that reach one modality's nodes."""

    def __init__(self, config: VLGNetConfig, scrambled: bool) -> None:
        super().__init__()
        size, widths = config.hidden_size, (config.matching_groups, config.matching_group_width)
        ordering = config.ordering_edges and config.temporal_context
        semantic = config.semantic_edges and config.semantic_context
        self.ordering = Bottleneck(size, size, *widths, kernel=3) if ordering else None
        self.semantic = Bottleneck(2 * size, size, *widths) if semantic else None
        self.matching = Bottleneck(2 * size, size, *widths) if config.matching_edges else None
        self.neighbours, self.scrambled = config.matching_neighbours, scrambled

    def within(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        """x + ordering + semantic: all that does not depend on the other modality."""
        y = x
        if self.ordering is not None:
            y = y + self.ordering(x if mask is None else x * mask[..., None], mask)
        if self.semantic is not None:
            index = nearest(x, self.neighbours, mask)
            # A linear map commutes with the weighted mean, so gather the narrow, mapped nodes.
            source = self.semantic.reduce_second(scramble(x) if self.scrambled else x)
            mean = (gather(source, index) * closeness(x, index, mask)[..., None]).sum(2)
            y = y + self.semantic.finish(self.semantic.reduce_first(x) + mean)
        return y


def affinity(snippets: Tensor, words: Tensor, batch: Batch) -> Tensor:
    """(B, N, W) matching-edge weights before their softmax."""
    return batch.per_query(snippets) @ words.transpose(1, 2)


class GraphMatching(nn.Module):
    def __init__(self, config: VLGNetConfig) -> None:
        super().__init__()
        self.video = Edges(config, scrambled=not config.true_neighbours)
        self.query = Edges(config, scrambled=False)

    def forward(self, snippets: Tensor, words: Tensor, batch: Batch) -> Tensor:
        """(V, N, C) snippets and (B, W, C) words to (B, N, C) fused snippets."""
        fused = batch.per_query(in_parts(self.video.within, 1024, snippets))
        if (matching := self.video.matching) is None:
            return fused
        attention = masked_softmax(affinity(snippets, words, batch), batch.word_mask[:, None])
        own = batch.per_query(matching.reduce_first(snippets))
        return fused + matching.finish(own + attention @ matching.reduce_second(words))

    def fuse_words(self, snippets: Tensor, words: Tensor, batch: Batch) -> Tensor:
        """The (B, W, C) query side, which only some pooling modes read."""
        fused = self.query.within(words, batch.word_mask)
        if (matching := self.query.matching) is None:
            return fused
        seen = affinity(snippets, words, batch).softmax(1).transpose(1, 2) @ batch.per_query(snippets)
        return fused + matching.finish(matching.reduce_first(words) + matching.reduce_second(seen))


class SimpleFusion(nn.Module):
    """A linear layer on each modality, then a product or concatenation with the mean word.

    Under `hadamard_moments` the product is the scorer's, after pooling.
    """

    def __init__(self, config: VLGNetConfig) -> None:
        super().__init__()
        size, self.mode = config.hidden_size, config.fusion
        self.video, self.query = nn.Linear(size, size), nn.Linear(size, size)
        self.merge = nn.Linear(2 * size if self.mode == "concat_snippets" else size, size)

    def sentence(self, words: Tensor, batch: Batch) -> Tensor:
        return self.query(masked_mean(words, batch.word_mask))[:, None]

    def forward(self, snippets: Tensor, words: Tensor, batch: Batch) -> Tensor:
        x = batch.per_query(self.video(snippets).relu())
        if self.mode == "hadamard_snippets":
            x = x * self.sentence(words, batch)
        elif self.mode == "concat_snippets":
            x = torch.cat([x, self.sentence(words, batch).expand_as(x)], -1)
        return self.merge(x)

    def fuse_words(self, snippets: Tensor, words: Tensor, batch: Batch) -> Tensor:
        return self.query(words)

"""The video path: a convolution, then GCNeXt blocks (equation 1)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from ..dropout import Dropout
from ..fast.parts import in_parts
from ..layers import sinusoid
from .bottleneck import Bottleneck
from .config import VLGNetConfig
from .fast.maximum import largest
from .fast.projection import project
from .neighbours import gather, nearest, scramble


def stack(make: Callable[[], nn.Module], depth: int, tied: bool) -> nn.ModuleList:
    """`depth` layers; tied ones are the same module, repeated."""
    return nn.ModuleList([make()] * depth if tied else [make() for _ in range(depth)])


class GCNeXt(nn.Module):
    """ReLU(x + ordering + semantic). The context variants leave either kind of edge out."""

    def __init__(self, size: int, config: VLGNetConfig) -> None:
        super().__init__()
        widths = config.video_groups, config.video_group_width
        self.ordering = Bottleneck(size, size, *widths, kernel=3) if config.temporal_context else None
        self.semantic = Bottleneck(2 * size, size, *widths) if config.semantic_context else None
        self.neighbours, self.true_neighbours = config.video_neighbours, config.true_neighbours

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        y = x
        if self.ordering is not None:
            y = y + self.ordering(x, mask)
        if self.semantic is not None:
            # An edge convolution starts linear in each end: map the snippets, then gather.
            source = self.semantic.reduce_first(x if self.true_neighbours else scramble(x))
            edges = gather(source, nearest(x, self.neighbours)) + self.semantic.reduce_second(x)[:, :, None]
            y = y + largest(self.semantic.finish(edges.permute(2, 0, 1, 3).contiguous()))
        return y.relu()


class NoContext(nn.Linear):
    """The fully connected layer that stands in for a graph layer in the context ablation."""

    def __init__(self, size: int) -> None:
        super().__init__(size, size)

    def forward(self, x: Tensor, *_: Tensor) -> Tensor:
        return super().forward(x).relu()


class VideoEncoder(nn.Module):
    position: Tensor | None

    def __init__(self, config: VLGNetConfig, feature_size: int) -> None:
        super().__init__()
        self.config, size = config, config.hidden_size
        position = sinusoid(config.snippets, feature_size) if config.input_position else None
        self.register_buffer("position", position, persistent=False)
        self.project = nn.Conv1d(feature_size, size, 3)
        self.overall = nn.Linear(feature_size, size, bias=False) if config.context == "global_input" else None
        self.dropout = Dropout(config.video_dropout)
        graph = config.temporal_context or config.semantic_context
        self.blocks = stack(
            lambda: GCNeXt(size, config) if graph else NoContext(size), config.video_blocks, config.tied_blocks
        )

    def forward(self, video: Tensor) -> Tensor:
        """(V, input length, D) to (V, N, C)."""
        kernel, stride = self.config.pool_kernel, self.config.pool_stride
        x = video if kernel == stride == 1 else video.unfold(1, kernel, stride).mean(-1)
        x = project(x if self.position is None else x + self.position, self.project.weight, self.project.bias)
        if self.overall is not None:
            x = x + self.overall(video.mean(1, keepdim=True))
        return in_parts(self._relate, 1024, x)

    def _relate(self, x: Tensor) -> Tensor:
        x = torch.relu(self.dropout(x))
        for block in self.blocks:
            x = block(x)
        return x

"""VLG-Net's settings. The defaults are the authors' TACoS recipe."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from ..base import ModelConfig, Scaling, TextInput, VideoInput

Rate = Annotated[float, Field(ge=0, lt=1)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Depth = Annotated[int, Field(ge=0, le=64)]


class VLGNetConfig(ModelConfig):
    decoding = ("nms",)

    input_length: int = Field(256, ge=1, le=4096)
    input_scaling: Scaling = "unit_length"
    input_position: bool = False
    pool_kernel: PositiveInt = 1
    pool_stride: PositiveInt = 1
    hidden_size: int = Field(512, ge=2, multiple_of=2)

    video_blocks: Depth = 4  # b_v
    video_neighbours: PositiveInt = 3
    video_groups: PositiveInt = 32
    video_group_width: PositiveInt = 4

    lstm_size: PositiveInt = 512
    lstm_layers: int = Field(5, ge=1, le=64)  # b_s
    syntax_layers: Depth = 2  # b_l

    matching_neighbours: PositiveInt = 3
    matching_groups: PositiveInt = 32
    matching_group_width: PositiveInt = 4

    candidate_counts: tuple[PositiveInt, ...] = (5, 8, 8, 8)
    scorer_size: PositiveInt = 512
    scorer_layers: Depth = Field(1, ge=1)

    video_dropout: Rate = 0.1
    lstm_dropout: Rate = 0.1
    syntax_dropout: Rate = 0.0
    query_dropout: Rate = 0.1
    scorer_dropout: Rate = 0.1

    iou_low: Fraction = 0.5  # θ1
    iou_high: Fraction = 0.7  # θ2
    nms: Fraction = 0.3

    # The paper's reading is true neighbours and untied blocks; these defaults are the code's.
    true_neighbours: bool = False
    tied_blocks: bool = True
    gtad_checkpoint: str | None = None

    # The ablations of Tables 5 to 7.
    context: Literal["full", "none", "global_moments", "local_moments", "global_input", "temporal", "semantic"] = "full"
    fusion: Literal["graph", "hadamard_moments", "hadamard_snippets", "concat_snippets"] = "graph"
    ordering_edges: bool = True
    semantic_edges: bool = True
    matching_edges: bool = True
    pooling: Literal["learnable_self", "cross", "learnable_cross", "hidden_cross"] = "learnable_cross"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.iou_low >= self.iou_high:
            raise ValueError(f"iou_low ({self.iou_low}) must be below iou_high ({self.iou_high})")
        if self.pool_kernel > self.input_length:
            raise ValueError("pool_kernel must not exceed input_length")
        return self

    @property
    def snippets(self) -> int:
        return (self.input_length - self.pool_kernel) // self.pool_stride + 1

    @property
    def temporal_context(self) -> bool:
        return self.context in ("full", "temporal")

    @property
    def semantic_context(self) -> bool:
        return self.context in ("full", "semantic")

    def video_input(self) -> VideoInput:
        return VideoInput(self.input_length, "interpolate", self.input_scaling)

    def text_input(self) -> TextInput:
        return "parses"

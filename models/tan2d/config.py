"""2D-TAN's settings. The defaults are small enough for a CPU; the specs have the authors' recipes."""

from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from ..base import ModelConfig, Scaling, VideoInput


class TAN2DConfig(ModelConfig):
    decoding = ("nms",)

    input_length: int = Field(256, ge=2, le=4096)
    input_scaling: Scaling = "unit_length"
    snippets: int = Field(32, ge=2, le=512)  # N
    # How many lengths of candidates there are at strides 1, 2, 4…
    candidate_counts: tuple[PositiveInt, ...] = Field((8, 4, 4), min_length=1)
    cells: Literal["pool", "conv"] = "pool"
    hidden_size: PositiveInt = 64
    lstm_size: PositiveInt = 64
    lstm_layers: int = Field(3, ge=1, le=16)
    map_layers: int = Field(4, ge=1, le=16)
    kernel: int = Field(3, ge=1, le=31)

    iou_low: float = Field(0.3, ge=0, lt=1)
    iou_high: float = Field(0.7, gt=0, le=1)
    nms: float = Field(0.5, ge=0, le=1)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.input_length % self.snippets:
            raise ValueError(f"input_length ({self.input_length}) must be a multiple of snippets ({self.snippets})")
        if (longest := sum(count * 2**level for level, count in enumerate(self.candidate_counts))) > self.snippets:
            raise ValueError(f"candidate_counts reach a length of {longest}, past the {self.snippets} snippets")
        if self.kernel % 2 == 0:
            raise ValueError(f"kernel ({self.kernel}) must be odd")
        if self.iou_low >= self.iou_high:
            raise ValueError(f"iou_low ({self.iou_low}) must be below iou_high ({self.iou_high})")
        return self

    def video_input(self) -> VideoInput:
        return VideoInput(self.input_length, "average", self.input_scaling)

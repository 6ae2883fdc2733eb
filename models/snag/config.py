"""SnAG's settings. The defaults are its authors' for TACoS."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from ..base import ModelConfig, Scaling, VideoInput

Rate = Annotated[float, Field(ge=0, lt=1)]


class SnAGConfig(ModelConfig):
    decoding = ("candidates", "shortest", "nms_sigma", "voting_overlap")

    points: int = Field(2304, ge=2, le=65536)  # L, at the pyramid's lowest level.
    own_rate: bool = True  # A video is cropped to that many in training, and ranked whole. Otherwise it is resized.
    least_crop: float = Field(0.9, gt=0, le=1)  # In training, a video that fits is cropped to this share or more.
    stem_stride: int = Field(1, ge=1, le=2)  # S
    clip_rows: PositiveFloat = 1.0  # The footage that one row of features has seen, in strides.
    input_scaling: Scaling = "none"

    hidden_size: PositiveInt = 256  # C
    heads: PositiveInt = 4
    stem_blocks: NonNegativeInt = 0
    levels: int = Field(8, ge=1, le=16)
    window: int = Field(19, ge=3)
    video_positions: bool = True

    text: Literal["transformer", "pooled"] = "transformer"
    text_size: PositiveInt = 128  # E
    text_blocks: NonNegativeInt = 5
    most_words: PositiveInt = 48  # W
    text_lr: PositiveFloat = 1.0  # As a multiple of train.lr.

    fusion: Literal["affine", "adaln"] = "affine"
    fusion_layers: PositiveInt = 2
    head_layers: NonNegativeInt = 2
    dropout: Rate = 0.1
    branch_dropout: Rate = 0.1

    reach: PositiveFloat = 4.0  # R: level l answers for moments whose farther end lies within R × 2^l of its point.
    box_loss: Literal["diou", "iou"] = "diou"
    box_weight: NonNegativeFloat = 1.0  # λ
    first_normaliser: PositiveFloat = 100.0  # N

    candidates: PositiveInt = 2000
    shortest: NonNegativeFloat = 0.1  # In the lowest level's steps.
    nms_sigma: PositiveFloat = 0.9
    voting_overlap: float = Field(0.95, gt=0, le=1)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name, size in (("hidden_size", self.hidden_size), ("text_size", self.text_size)):
            if size % self.heads or size % 2:
                raise ValueError(f"{name} ({size}) must be even, and a multiple of heads ({self.heads})")
        return self

    def video_input(self) -> VideoInput:
        rows = self.points * self.stem_stride
        if self.own_rate:
            return VideoInput(rows, "whole", self.input_scaling, self.least_crop)
        return VideoInput(rows, "resize", self.input_scaling)

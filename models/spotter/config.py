"""Spotter's settings."""

from typing import Annotated, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from ..base import ModelConfig, VideoInput

Rate = Annotated[float, Field(ge=0, lt=1)]
Depth = Annotated[int, Field(ge=0, le=12)]


class SpotterConfig(ModelConfig):
    decoding = ("nms", "voting")

    snippets: int = Field(256, ge=2, le=4096)
    frames_per_snippet: int = Field(2, ge=1, le=16)  # Averaged, so that a long video's frames are not skipped.
    hidden_size: PositiveInt = 256
    curves: PositiveInt = 4
    video_layers: Depth = 1
    head_size: PositiveInt = 64
    head_layers: Depth = 6

    novelty: bool = True
    position_prior: bool = True
    head_features: bool = True

    noise: NonNegativeFloat = 0.7  # Added to the features in training, as a multiple of their spread within the video.
    warp: float = Field(0.3, ge=0, le=2)  # How far training varies a video's pace.
    dropout: Rate = 0.1
    # Under glance supervision: the length of the moment assumed around a glance, as a fraction of the video.
    glance_length: float = Field(0.06, gt=0, le=1)

    nms: float = Field(0.5, ge=0, le=1)
    voting: bool = True

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.hidden_size % self.curves:
            raise ValueError(f"hidden_size ({self.hidden_size}) must be a multiple of curves ({self.curves})")
        return self

    def video_input(self) -> VideoInput:
        return VideoInput(self.snippets * self.frames_per_snippet, "interpolate", "unit_variance")

"""Moment-DETR's settings. The defaults are the authors' QVHighlights recipe."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from ..base import ModelConfig, VideoInput


class MomentDETRConfig(ModelConfig):
    decoding = ("round_to",)

    input_length: int = Field(75, ge=2, le=4096)
    long_videos: Literal["cut", "average_longer"] = "cut"
    most_words: PositiveInt = 32
    hidden_size: int = Field(256, ge=4, multiple_of=4)  # d
    heads: PositiveInt = 8
    feed_forward_size: PositiveInt = 1024
    encoder_layers: int = Field(2, ge=1, le=64)
    decoder_layers: int = Field(2, ge=1, le=64)
    slots: int = Field(10, ge=1, le=256)  # The paper's moment queries.
    dropout: float = Field(0.1, ge=0, lt=1)
    input_dropout: float = Field(0.5, ge=0, lt=1)

    # These three weigh both the costs of matching and the losses.
    l1_weight: NonNegativeFloat = 10.0
    giou_weight: NonNegativeFloat = 1.0
    class_weight: NonNegativeFloat = 4.0
    background_weight: PositiveFloat = 0.1
    saliency_weight: NonNegativeFloat = 1.0
    margin: NonNegativeFloat = 0.2

    round_to: PositiveFloat | None = 2.0  # Seconds, of which a start and an end are multiples.

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.hidden_size % self.heads:
            raise ValueError(f"hidden_size ({self.hidden_size}) must be a multiple of heads ({self.heads})")
        return self

    def video_input(self) -> VideoInput:
        return VideoInput(self.input_length, self.long_videos)

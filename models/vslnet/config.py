"""VSLNet's settings. The defaults are the authors' recipe."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from ..base import ModelConfig, Scaling, VideoInput


class VSLNetConfig(ModelConfig):
    decoding = ("nms",)

    input_length: int = Field(128, ge=2, le=1024)  # L. It limits the words too.
    input_scaling: Scaling = "none"
    hidden_size: PositiveInt = 128  # d
    heads: PositiveInt = 8
    dropout: float = Field(0.2, ge=0, lt=1)
    predictor: Literal["rnn", "transformer"] = "rnn"

    letter_size: NonNegativeInt = 50  # With 0, or under a text encoder, it reads no letters.
    alphabet: str | None = None  # The letters that have vectors, in their order. Unset, a to z and the digits.

    highlight_weight: NonNegativeFloat = 5.0
    extension: NonNegativeFloat = 0.1  # Of the highlight past each end of the moment, as a share of its length.
    nms: float = Field(0.5, ge=0, le=1)  # For the spans after the best, which the authors do not give.

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.hidden_size % self.heads:
            raise ValueError(f"hidden_size ({self.hidden_size}) must be a multiple of heads ({self.heads})")
        return self

    def video_input(self) -> VideoInput:
        return VideoInput(self.input_length, "average_longer", self.input_scaling)

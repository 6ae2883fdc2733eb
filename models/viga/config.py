"""ViGA's settings. The defaults are the authors' TACoS recipe."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from ..base import ModelConfig, Scaling, VideoInput


class ViGAConfig(ModelConfig):
    decoding = ("inference", "length_factors")

    input_length: int = Field(512, ge=2, le=4096)  # L
    input_scaling: Scaling = "none"
    hidden_size: int = Field(512, ge=2, multiple_of=2)  # d
    heads: PositiveInt = 8
    layers: int = Field(2, ge=1, le=64)
    dropout: float = Field(0.1, ge=0, lt=1)

    sigma: PositiveFloat = 1.0  # σ in equation 6
    clip_length: PositiveInt = 32
    clip_stride: PositiveInt | None = None  # Half the clip when unset, as in every recipe.
    temperature: PositiveFloat = 0.07
    nce: Literal["gaussian", "clip", "video"] = "gaussian"
    qag_kl: bool = True

    inference: Literal["attention", "sliding_window"] = "attention"
    length_factors: tuple[Annotated[float, Field(gt=0, le=1)], ...] = Field(
        (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4), min_length=1
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.hidden_size % self.heads:
            raise ValueError(f"hidden_size ({self.hidden_size}) must be a multiple of heads ({self.heads})")
        if self.clip_length > self.input_length:
            raise ValueError(f"clip_length ({self.clip_length}) must not exceed input_length")
        return self

    @property
    def stride(self) -> int:
        return self.clip_stride or max(1, self.clip_length // 2)

    def video_input(self) -> VideoInput:
        return VideoInput(self.input_length, "subsample", self.input_scaling)

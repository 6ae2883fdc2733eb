"""Spotter's settings."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from ..base import ModelConfig, VideoInput

Rate = Annotated[float, Field(ge=0, lt=1)]
Depth = Annotated[int, Field(ge=0, le=12)]


class SpotterConfig(ModelConfig):
    decoding = ("nms", "nms_sigma", "voting", "voting_overlap", "snap")

    snippets: int = Field(256, ge=2, le=4096)
    frames_per_snippet: int = Field(2, ge=1, le=16)  # Averaged, so that a long video's frames are not skipped.
    own_rate: bool = False  # A video with more frames than those is taken in pieces, and not squeezed into them.
    hidden_size: PositiveInt = 256
    curves: PositiveInt = 4
    video_layers: Depth = 1
    head_size: PositiveInt = 64
    head_layers: Depth = 6

    # Where features and sentences share a space, `auto` reads their raw likeness. Elsewhere a match is always learned.
    match: Literal["auto", "learned", "both"] = "auto"
    hedge: bool = True  # There, `auto` also learns a match, and trusts it as far as it holds on unseen videos.
    all_windows: bool = True  # Learn from all of a query's moments, and not only the first.
    absent: bool = False  # Learn from queries that have no moment too, and say whether there is one.
    novelty: bool = True
    position_prior: bool = True
    head_features: bool = True

    noise: NonNegativeFloat = 0.7  # Added to the features in training, as a multiple of their spread within the video.
    noise_kind: Literal["uniform", "normal"] = "uniform"  # Uniform noise is several times cheaper to draw.
    warp: float = Field(0.3, ge=0, le=2)  # How far training varies a video's pace.
    extent_weight: NonNegativeFloat = 2.0  # Of the IoU loss, beside the loss for where the moment is.
    dropout: Rate = 0.1
    # Under glance supervision, the length of all moments as a fraction of the video. Unset, each one's is inferred.
    glance_length: float | None = Field(None, gt=0, le=1)
    same_scene: float = Field(0.9, gt=0, le=1)  # From this cosine of the video at two glances, they may share a moment.

    nms: float = Field(0.5, ge=0, le=1)
    nms_sigma: PositiveFloat | None = None  # If it is set, soft-NMS takes the place of `nms`.
    voting: bool = True
    voting_overlap: float = Field(0.5, ge=0, le=1)  # A moment is averaged with those that overlap it by more.
    snap: bool = False  # Round moments to whole snippets, for labels that are whole clips.

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.hidden_size % self.curves:
            raise ValueError(f"hidden_size ({self.hidden_size}) must be a multiple of curves ({self.curves})")
        return self

    def takes_absent(self) -> bool:
        return self.absent

    def video_input(self) -> VideoInput:
        frames = self.snippets * self.frames_per_snippet
        return VideoInput(frames, "pieces" if self.own_rate else "interpolate", "unit_variance")

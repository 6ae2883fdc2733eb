"""The contract between a model and the harness.

Tensors are (batch, time, channels). B counts queries, V the distinct videos among them, T frames
and W words. Times are fractions of the video.
"""

from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Literal, NamedTuple, Self

import torch
from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn

from .checkpoints import load_weights

Supervision = Literal["full", "glance", "relaxed"]
TextInput = Literal["words", "parses"]
Scaling = Literal["none", "unit_length", "unit_variance"]


@dataclass(frozen=True)
class VideoInput:
    """How a video is resampled before the model sees it.

    `interpolate` stretches every video linearly to `length` frames. `subsample` pads a shorter one
    with zeros, and cuts a longer one into `length` parts and keeps each part's middle frame.
    `scaling` applies to each frame beforehand: to length 1, or to length √D.
    """

    length: int
    resampling: Literal["interpolate", "subsample"] = "interpolate"
    scaling: Scaling = "unit_length"


@dataclass(frozen=True)
class DataShape:
    """What a model learns of the data when it is built."""

    feature_size: int
    word_size: int
    # Set when the protocol only accepts spans of this many equal chunks (DiDeMo's official one).
    chunks: int | None = None
    sentence_size: int | None = None  # Set under `data.text_encoder`.


@dataclass(frozen=True)
class Batch:
    """Queries with their videos. Labels are present only in training, and only those allowed."""

    video: Tensor  # (V, T, D), zero past each video's end
    frame_counts: Tensor  # (V,)
    video_index: Tensor  # (B,) each query's row in `video`
    words: Tensor  # (B, W, E), zero past each query's end
    word_counts: Tensor  # (B,)
    edges: Tensor | None = None  # (B, W, W) dependency edges, for a model that asks for parses
    moment: Tensor | None = None  # (B, 2) start and end, under full or relaxed supervision
    glance: Tensor | None = None  # (B,) one instant of the moment, under glance supervision
    sentence: Tensor | None = None  # (B, S) of unit length, under `data.text_encoder`

    def __len__(self) -> int:
        return len(self.video_index)

    @property
    def word_mask(self) -> Tensor:
        """(B, W), true on real words."""
        return torch.arange(self.words.shape[1], device=self.words.device) < self.word_counts[:, None]

    @property
    def frame_mask(self) -> Tensor:
        """(V, T), true on real frames."""
        return torch.arange(self.video.shape[1], device=self.video.device) < self.frame_counts[:, None]

    def per_query(self, per_video: Tensor) -> Tensor:
        """Spread (V, …) to (B, …), so that work on a video alone is done once."""
        return per_video.index_select(0, self.video_index)

    def to(self, device: torch.device) -> Self:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        moved = {k: v.to(device, non_blocking=True) for k, v in values.items() if v is not None}
        return replace(self, **moved)


class Ranking(NamedTuple):
    """Each query's moments, best first. A score of -inf marks a place left empty."""

    moments: Tensor  # (B, K, 2)
    scores: Tensor  # (B, K)


class ModelConfig(BaseModel):
    """A model's settings: the `model` section of a spec."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    # Settings that `rank` reads and training does not; one trained model is scored under each.
    decoding: ClassVar[tuple[str, ...]] = ()

    def video_input(self) -> VideoInput | None:
        return VideoInput(length=128)

    def text_input(self) -> TextInput | None:
        return "words"


class Model(nn.Module):
    """A grounding model: subclass it, and write `__init__`, `loss` and `rank`."""

    Config: ClassVar[type[ModelConfig]] = ModelConfig
    # The labels it can learn from; the first is its default. `full` also admits `relaxed`.
    supervisions: ClassVar[tuple[Supervision, ...]] = ("full",)
    # Defaults for a spec's `train` section: its optimizer and schedule.
    train_defaults: ClassVar[dict[str, Any]] = {}
    # Laid over a spec by --demo: small `model` sizes, `train` values, and `search` ranges.
    demo: ClassVar[dict[str, dict[str, Any]]] = {}
    # True promises that `loss` is tensor operations on the batch's device and nothing else (no Python counter, no
    # random number from the host), and that it ignores padding and videos which no query names. A GPU then records a
    # training step once and replays it. Each class promises for itself: a subclass does not inherit this.
    replayable: ClassVar[bool] = False

    def __init__(self, config: Any, shape: DataShape) -> None:
        super().__init__()
        self.config = config
        self.shape = shape

    def loss(self, batch: Batch) -> Tensor:
        """The scalar to minimise."""
        raise NotImplementedError

    def rank(self, batch: Batch, k: int) -> Ranking:
        """Up to `k` moments for each query."""
        raise NotImplementedError

    def candidate_moments(self, frames: int) -> Tensor | None:
        """(N, 2): all that `rank` can answer for a video of so many real frames. None if it can answer any moment."""
        return None

    def warm_start(self) -> None:
        """Load pretrained parts. Called before training only, never when weights are restored."""

    def load_released(self, weights: dict[str, Tensor]) -> None:
        """Load a checkpoint of the model's own authors; raise ValueError if it does not fit."""
        load_weights(self, weights)

    @staticmethod
    def released_word_table(weights: dict[str, Tensor]) -> Tensor | None:
        """Such a checkpoint's own word vectors: padding, the unknown word, then the sorted training words."""
        return None

    def explain(self, batch: Batch) -> Tensor | None:
        """What the report draws under a query's timeline: (B, T) or, per word, (B, T, W)."""
        return None

"""The contract between a model and the harness.

Tensors are (batch, time, channels). B counts queries, V the distinct videos among them, T frames
and W words. Times are fractions of the video.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Literal, NamedTuple, Self

import torch
from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn

from .checkpoints import load_weights

Supervision = Literal["full", "glance", "relaxed", "none"]
TextInput = Literal["words", "parses"]
Scaling = Literal["none", "unit_length", "unit_variance"]
Resampling = Literal["interpolate", "subsample", "average", "average_longer", "resize", "cut", "pieces", "whole"]
ExtraBy = Literal["query", "video", "frame", "query_frame"]
Loss = Tensor | dict[str, Tensor]

# A batch has at most this many edges for each of its B × W words. A parse has three, and denser ones get more padding.
EDGES_PER_WORD = 4


@dataclass(frozen=True)
class VideoInput:
    """How a video is resampled before the model sees it.

    `interpolate` stretches every video linearly to `length` frames. `subsample` pads a shorter one
    with zeros, and cuts a longer one into `length` parts and keeps each part's middle frame.
    `average` cuts every video into `length` parts and takes each part's mean. `average_longer` does that to a longer
    one, and pads a shorter one. `cut` pads a shorter one, and drops the rest of a longer one: the model takes what it
    sees for the whole video.
    `pieces` stretches a shorter one, and shows a longer one at its own rate, `length` frames at a time.
    Each piece is then a video to the model, and its scores must compare from piece to piece.
    `resize` stretches every video to the next multiple of `length` frames, and then takes the mean of each part.
    `whole` keeps a video's own rate, and pads a batch only to its longest video. Ranking sees all of a video. Training
    sees a crop of `length` frames around the moment, or of a shorter video a random share of at least `least_crop`.
    `scaling` applies to each frame beforehand: to length 1, or to length √D.
    """

    length: int
    resampling: Resampling = "interpolate"
    scaling: Scaling = "unit_length"
    least_crop: float = 1.0


@dataclass(frozen=True)
class ExtraShape:
    """What a model learns of one of `data.extras` when it is built."""

    by: ExtraBy
    sizes: tuple[int | None, ...]  # Of one entry. The first is None if it is time, or if entries differ in it.
    classes: int | None = None  # For whole numbers, one more than the largest.
    training_only: bool = False

    @property
    def is_per_query(self) -> bool:
        return self.by in ("query", "query_frame")

    @property
    def is_timed(self) -> bool:
        return self.by in ("frame", "query_frame")


@dataclass(frozen=True)
class DataShape:
    """What a model learns of the data when it is built."""

    feature_size: int
    word_size: int
    # Set when the protocol only accepts spans of this many equal chunks (DiDeMo's official one).
    chunks: int | None = None
    sentence_size: int | None = None  # Set under `data.text_encoder`.
    # Set when `sentence_size` channels of the features, from this one on, lie in the same space as sentences.
    shared_from: int | None = None
    extras: dict[str, ExtraShape] = field(default_factory=dict, hash=False)
    shared_words: bool = True  # False if the words lie in another space than the sentence, even at an equal size.
    streams: int = 1  # How many kinds of features were joined, each at length 1.

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        """From what `dataclasses.asdict` made of one, after a trip through JSON."""
        stored = record.get("extras", {})
        extras = {name: ExtraShape(**own | {"sizes": tuple(own["sizes"])}) for name, own in stored.items()}
        whole: dict[str, Any] = record | {"extras": extras}
        return cls(**whole)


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
    durations: Tensor | None = None  # (V,) in seconds
    texts: tuple[str, ...] | None = None  # Each query's sentence, as it was written
    windows: Tensor | None = None  # (B, M, 2) all of a query's moments, wherever there is `moment`
    window_counts: Tensor | None = None  # (B,) the rest of `windows` is zeros
    saliency: Tensor | None = None  # (B, T) from 0 to 1, under full supervision where the labels grade it
    other_glances: Tensor | None = None  # (B, G) those of the video's other queries, wherever there is `glance`
    other_glance_counts: Tensor | None = None  # (B,) the rest of `other_glances` is zeros
    query_ids: tuple[str, ...] | None = None  # B of them
    video_ids: tuple[str, ...] | None = None  # V of them
    dataset: str | None = None  # The name of the data set that the whole batch comes from
    extras: dict[str, Tensor] = field(default_factory=dict)  # (B, …) or (V, …), by name
    extra_counts: dict[str, Tensor] = field(default_factory=dict)  # (B,) or (V,): the rest of an extra is zeros
    exists: Tensor | None = None  # (B,) a label, if the config `takes_absent`. Where it is false, the others are zeros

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

    def tensors(self) -> dict[str, Tensor]:
        """The fields that hold one, by name. An extra is named as extras/NAME."""
        found = {}
        for each in fields(self):
            if isinstance(value := getattr(self, each.name), Tensor):
                found[each.name] = value
            elif isinstance(value, dict):
                found |= {f"{each.name}/{name}": tensor for name, tensor in value.items()}
        return found

    def with_tensors(self, tensors: dict[str, Tensor]) -> Self:
        """With these in place of those that `tensors` names alike."""
        changes: dict[str, Any] = {}
        for key, tensor in tensors.items():
            own, _, name = key.partition("/")
            changes[own] = changes.get(own, getattr(self, own)) | {name: tensor} if name else tensor
        return replace(self, **changes)

    def to(self, device: torch.device) -> Self:
        return self.with_tensors({name: value.to(device, non_blocking=True) for name, value in self.tensors().items()})


class _MomentsAndScores(NamedTuple):
    moments: Tensor  # (B, K, 2)
    scores: Tensor  # (B, K)


class Ranking(_MomentsAndScores):
    """Each query's moments, best first. A score of -inf marks a place left empty. It unpacks as those two.

    `saliency` is (B, T): how well each frame shows the sentence, on any scale.
    `exists` is (B,): the probability that the video has such a moment at all.
    """

    saliency: Tensor | None = None
    exists: Tensor | None = None

    def __new__(
        cls, moments: Tensor, scores: Tensor, saliency: Tensor | None = None, exists: Tensor | None = None
    ) -> Self:
        ranking = super().__new__(cls, moments, scores)
        ranking.saliency, ranking.exists = saliency, exists
        return ranking

    def _replace(self, **changes: Any) -> Self:
        fields: dict[str, Any] = self._asdict() | {"saliency": self.saliency, "exists": self.exists}
        return type(self)(**fields | changes)


class ModelConfig(BaseModel):
    """A model's settings: the `model` section of a spec."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    # Settings that `rank` reads and training does not; one trained model is scored under each.
    decoding: ClassVar[tuple[str, ...]] = ()

    def video_input(self) -> VideoInput | None:
        return VideoInput(length=128)

    def text_input(self) -> TextInput | None:
        return "words"

    def takes_absent(self) -> bool:
        """Whether `loss` is also given queries that have no moment."""
        return False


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

    def loss(self, batch: Batch) -> Loss:
        """The scalar to minimise, or its terms by name, which are summed."""
        raise NotImplementedError

    def rank(self, batch: Batch, k: int) -> Ranking:
        """Up to `k` moments for each query."""
        return self.rank_each(batch, k, [self.config])[0]

    def rank_each(self, batch: Batch, k: int, configs: Sequence[Any]) -> list[Ranking]:
        """Write this in place of `rank` to run the network once for several values of the `decoding` settings.

        It returns a ranking for each config. Those settings must then be read from `configs`, and nowhere else.
        """
        raise NotImplementedError("a model needs a method rank(batch, k)")

    def candidate_moments(self, frames: int) -> Tensor | None:
        """(N, 2): all that `rank` can answer for a video of so many real frames. None if it can answer any moment."""
        return None

    def parameter_groups(self, lr: float) -> list[dict[str, Any]]:
        """For the optimizer, as PyTorch takes them. `lr` is the spec's, and holds for a group that sets none."""
        return [{"params": [parameter for parameter in self.parameters() if parameter.requires_grad]}]

    def build_optimizer(self, lr: float, weight_decay: float) -> torch.optim.Optimizer | None:
        """An optimizer to use in place of `train.optimizer`. The spec's schedule and warm-up still apply."""
        return None

    def start_epoch(self, epoch: int, epochs: int) -> None:
        """Called before each epoch, counted from 1, and again when training resumes within one."""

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

"""The `train` section of a spec, and the whole configuration of one training run."""

from dataclasses import dataclass
from typing import Literal, cast

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from momentbench.models.base import DataShape, Model, ModelConfig

from ..inputs.config import DataConfig
from ..systems.contract import System, SystemConfig


class TrainConfig(BaseModel):
    """A model's `train_defaults` replace these defaults."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    epochs: int = Field(20, ge=1, le=100_000)
    steps_per_epoch: PositiveInt | None = None  # Ends each epoch early.
    batch_size: PositiveInt = 32
    accumulate: PositiveInt = 1  # Batches whose gradients make up one step.
    queries_per_video: PositiveInt = 1
    drop_last: bool = False
    eval_batch_size: PositiveInt = 128

    init_from: str | None = None  # A row or an export, whose weights training starts from.

    optimizer: Literal["adam", "adamw"] = "adam"
    lr: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.0
    clip_norm: PositiveFloat | None = None
    average: float | None = Field(None, gt=0, lt=1)  # Decay of a moving average of the weights, which is scored.

    schedule: Literal["constant", "step", "plateau", "cosine", "linear"] = "constant"
    warmup_steps: NonNegativeInt = 0  # Over which the learning rate rises evenly to the schedule's.
    warmup_epochs: NonNegativeFloat = 0.0  # Their steps are added to those.
    decay: float = Field(0.1, gt=0, lt=1)
    step_epochs: PositiveInt = 20
    patience: NonNegativeInt = 3

    precision: Literal["auto", "float32", "bfloat16"] = "auto"  # Of training. Ranking is always in float32.
    compile: bool = False
    cuda_graphs: bool = False  # On a GPU, replay the steps of a model that is `replayable`. No real card has run it.


@dataclass(frozen=True)
class RunConfig:
    model_class: type[Model]
    model: ModelConfig
    data: DataConfig
    train: TrainConfig
    objective: tuple[str, ...]

    @property
    def is_trained(self) -> bool:
        """If it is not, `model_class` is a System."""
        return issubclass(self.model_class, Model)

    def build_model(self, shape: DataShape) -> Model:
        return self.model_class(self.model, shape)

    @property
    def system_config(self) -> SystemConfig:
        assert isinstance(self.model, SystemConfig)
        return self.model

    @property
    def is_deterministic(self) -> bool:
        return not self.is_trained and self.system_config.is_deterministic()

    def build_system(self, shape: DataShape) -> System:
        return cast(System, self.model_class(self.model, shape))

"""A spec, and the run that it describes under a set of dotted settings."""

import itertools
import math
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from momentbench.models.base import Model

from ..data.config import DataConfig
from ..errors import UserError, did_you_mean
from ..settings import SECTIONS, Settings, from_sections, plain, to_sections
from ..training.config import RunConfig, TrainConfig
from ..training.registry import model_class
from .space import Dimension
from .validation import validated

MAX_CELLS = 1000


class Resources(BaseModel):
    """What each trial asks of Ray. Unset, it is a GPU where there are any, and a fair share of cores."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    cpus: PositiveFloat | None = None
    gpus: NonNegativeFloat | None = Field(None, le=1)
    parallel: PositiveInt | None = None  # The most trials at once.


class Pruner(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Literal["halving", "hyperband", "none"] = "halving"
    min_epochs: PositiveInt | None = None  # The first rung; a tenth of the epochs when unset.
    reduction: int = Field(3, ge=2)


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    model: dict[str, Any]
    data: dict[str, Any]
    train: dict[str, Any] = {}
    objective: list[str] = []
    seed: int = Field(0, ge=0, lt=2**31)  # Of the sampler and of search trials. Retraining takes the next ones.
    seeds: int = Field(3, ge=1, le=1000)
    resources: Resources = Resources()

    search: dict[str, Dimension] = {}
    decode: dict[str, list[Any]] = {}
    trials: int | None = Field(None, ge=1, le=100_000)
    hours: PositiveFloat | None = None
    sampler: Literal["tpe", "random", "qmc"] = "tpe"
    pruner: Pruner = Pruner()
    keep: NonNegativeInt = 3  # How many of the best search trials keep their weights.

    variants: dict[str, Settings] = {}
    grid: dict[str, list[Any]] = {}
    baseline: str | None = None
    published: str | None = None  # The table in results/published that this grid repeats.

    @property
    def is_grid(self) -> bool:
        return bool(self.variants or self.grid)

    @property
    def fresh_seeds(self) -> list[int]:
        return [self.seed + 1 + index for index in range(self.seeds)]

    @property
    def trial_budget(self) -> int | None:
        """None when only hours limit the search."""
        return 1 if not self.search else self.trials or (None if self.hours else 20)

    def recipe(self) -> Settings:
        return from_sections(dict(self))

    def with_recipe(self, recipe: Settings) -> "Spec":
        return self.model_copy(update=to_sections(recipe))

    def run_config(self, settings: Settings | None = None) -> RunConfig:
        settings = settings or {}
        sections = {section: dict(getattr(self, section)) for section in SECTIONS}
        kind = model_class(str(settings.get("model.name", self.model["name"])))
        if "model.name" in settings:  # Another model takes over the settings that it has too.
            sections["model"] = {k: v for k, v in self.model.items() if k in kind.Config.model_fields}
        for dotted, value in settings.items():
            section, _, key = dotted.partition(".")
            if section not in SECTIONS or not key:
                raise UserError(f"{dotted} is not a setting. {did_you_mean(dotted, self.recipe())}")
            sections[section][key] = value
        sections["model"].pop("name", None)
        data = validated(DataConfig, {"supervision": kind.supervisions[0], **sections["data"]}, "data")
        if data.supervision.replace("relaxed", "full") not in kind.supervisions:
            offered = " or ".join(kind.supervisions).replace("full", "full or relaxed")
            raise UserError(f"data.supervision: this model learns from {offered} labels, not {data.supervision}.")
        model = validated(kind.Config, sections["model"], "model")
        train = validated(TrainConfig, kind.train_defaults | sections["train"], "train")
        return RunConfig(kind, model, data, train, tuple(self.objective))

    def resolved(self, settings: Settings | None = None) -> Settings:
        """Every setting of the run, defaults included."""
        run = self.run_config(settings)
        values = from_sections({section: getattr(run, section).model_dump(mode="json") for section in SECTIONS})
        return {"model.name": (settings or {}).get("model.name", self.model["name"]), **values}

    def separate(self, settings: Settings) -> tuple[Settings, Settings]:
        """What differs from the recipe: in training, and in decoding alone."""
        recipe, decoding = self.recipe(), {f"model.{key}" for key in self.run_config(settings).model.decoding}
        resolved = self.resolved(settings)
        changed = {key: resolved[key] for key in settings if key not in recipe or resolved[key] != recipe[key]}
        return (
            {key: value for key, value in changed.items() if key not in decoding},
            {key: value for key, value in changed.items() if key in decoding},
        )

    def models(self) -> dict[str, type[Model]]:
        """Every model that the spec trains, by name."""
        names = [self.model["name"], *(cell["model.name"] for cell in self.cells().values() if "model.name" in cell)]
        return {name: model_class(name) for name in names}

    def decodings(self) -> list[Settings]:
        """The ways to decode the winner, the recipe's own first."""
        ways = [self.separate(settings)[1] for settings in _product(self.decode, 1, "decode")]
        return [way for index, way in enumerate([{}, *ways]) if way not in [{}, *ways][:index]]

    def cells(self) -> dict[str, Settings]:
        """Every variant at every point of the grid, by name."""
        cells = {}
        for point in _product(self.grid, len(self.variants), "grid"):
            place = [f"{key.partition('.')[2]}={plain(value)}" for key, value in point.items()]
            for variant, settings in (self.variants or {"": {}}).items():
                cells[" ".join([variant, *place]).strip()] = settings | point
        return cells


def _product(axes: dict[str, list[Any]], times: int, section: str) -> list[Settings]:
    if empty := [key for key, values in axes.items() if not values]:
        raise UserError(f"{section}.{empty[0]} lists no values.")
    if (count := math.prod(map(len, axes.values())) * max(times, 1)) > MAX_CELLS:
        raise UserError(f"{section} makes {count:,} combinations; the limit is {MAX_CELLS:,}.")
    return [dict(zip(axes, values)) for values in itertools.product(*axes.values())]

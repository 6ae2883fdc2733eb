"""A spec with every default filled in, and the runs and cells that it stands for."""

import itertools
import math
import os
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    PrivateAttr,
)
from pydantic_core import to_jsonable_python

from momentbench.models.base import Model

from ..benchmarks.catalog import OpenBenchmark, is_users, open_benchmark
from ..errors import UserError, did_you_mean
from ..inputs.config import DataConfig
from ..plugins.plugin import Plugin, Plugins
from ..plugins.source import Source
from ..records.rows import Ancestor
from ..settings import (
    SECTIONS,
    Settings,
    cell_settings,
    from_sections,
    grid_cells,
    to_sections,
    without_repeats,
)
from ..systems.contract import System
from ..training.config import RunConfig, TrainConfig
from ..training.registry import ModelCode, find_model
from ..validation import validated
from .space import Bounds, Budget, Dimension, Pruner, Sampler, SecondObjective

MAX_CELLS = 1000
DEFAULT_TRIALS = 20
ONLY_FOR_SWEEPS = {"hours", "enqueue", "start_from", "second_objective"}
SEARCH_KEYS = {"search", "decode", "trials", "budget", "sampler", "pruner", "keep", "constraints", *ONLY_FOR_SWEEPS}
GRID_KEYS = {"variants", "grid", "baseline", "tune", "published", "recipes"}


def _variable_name(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise ValueError("list the names of variables alone, such as [HF_TOKEN], and set their values in your shell")
    return name


VariableName = Annotated[str, AfterValidator(_variable_name)]


class Resources(BaseModel):
    """What each trial asks of Ray. Unset, it is a GPU where there are any, and a fair share of cores."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    cpus: PositiveFloat | None = None
    gpus: NonNegativeFloat | None = Field(None, le=1)
    parallel: PositiveInt | None = None  # The most trials at once.


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    model: dict[str, Any]
    data: dict[str, Any]
    train: dict[str, Any] = {}
    objective: list[str] = []
    metrics: dict[str, str | None] = {}  # Beside the benchmark's: recalls, and functions as module:function.
    seed: int = Field(0, ge=0, lt=2**31)  # Of the sampler and of search trials. Retraining takes the next ones.
    seeds: int = Field(3, ge=1, le=1000)
    resources: Resources = Resources()
    environment: list[VariableName] = []  # Variables that workers get from the driver. Only their names are stored.
    if_present: dict[str, str] = {}  # Files of the data's folder that these settings take, if they are there.

    search: dict[str, Dimension] = {}
    decode: dict[str, list[Any]] = {}
    trials: int | None = Field(None, ge=1, le=100_000)
    hours: PositiveFloat | None = None
    budget: str | None = None  # Such as 20x or 8h.
    sampler: str | dict[str, Any] = Sampler().name  # A name, or a name with its arguments.
    pruner: Pruner = Pruner()
    keep: NonNegativeInt = 3  # How many of the best search trials keep their weights.
    enqueue: list[Settings] = []  # Points to try before any other.
    start_from: list[str] = []  # Sweeps whose trials inform this search.
    constraints: dict[str, Bounds] = {}
    second_objective: SecondObjective | None = None

    variants: dict[str, Settings] = {}
    grid: dict[str, list[Any]] = {}
    baseline: str | None = None
    tune: bool = False  # Whether each cell gets a search of its own.
    published: str | None = None  # The table in results/published that this grid repeats.
    recipes: dict[str, Settings] = {}  # Of the other models that cells name.

    lineage: list[Ancestor | str] = []  # The sweeps that chose this recipe. A user gives their names.
    # We write these into a winner's spec.
    model_folders: list[str] = []  # Where to look for a user's code that does not lie beside the spec.
    fingerprints: dict[str, str] = {}  # Of the data that a bundled row read.
    shrunk: bool = False  # It has the demo's sizes already, so that --demo only supplies the data.

    _code: dict[str, ModelCode] = PrivateAttr(default_factory=dict)
    _plugins: Plugins = PrivateAttr(default_factory=Plugins)
    _classes: dict[str, type[Model]] = PrivateAttr(default_factory=dict)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spec) and dict(self) == dict(other)

    def with_code(self, code: dict[str, ModelCode], plugins: Plugins) -> Self:
        """Bound to this code of its models, benchmark and metrics, whatever becomes of their files."""
        bound = self.model_copy()
        bound._code, bound._classes, bound._plugins = dict(code), {}, plugins
        return bound

    def code(self, model: str) -> ModelCode:
        if model not in self._code:
            self._code[model] = find_model(model)
        return self._code[model]

    def model_class(self, model: str) -> type[Model]:
        if model not in self._classes:
            with self.code(model).running() as kind:
                self._classes[model] = kind
        return self._classes[model]

    @property
    def plugins(self) -> Plugins:
        return self._plugins

    def benchmark(self) -> OpenBenchmark:
        return open_benchmark(self.data["name"], self.data["protocol"], self.metrics, self._plugins)

    def workers_code(self) -> list[Plugin]:
        """A benchmark's own code runs on the driver alone."""
        return [*self.models().values(), *self.benchmark().scorer.functions.values()]

    def other_benchmarks(self) -> list[Plugin]:
        """The user's own, among those of `data.also_train`."""
        configs = [self.run_config(settings) for settings in ({}, *self.cells().values())]
        names = dict.fromkeys(other.name for config in configs for other in config.data.also_train)
        return [self._plugins.find(name, "data.also_train") for name in names if is_users(name)]

    def sources(self) -> list[Source]:
        """Return the source of all the user's code that the spec runs."""
        used = [*self.models().values(), *self.benchmark().plugins, *self.other_benchmarks()]
        return [plugin.source for plugin in used if plugin.source]

    @property
    def is_grid(self) -> bool:
        return bool(self.variants or self.grid)

    @property
    def steering_metrics(self) -> list[str]:
        """All that a search chooses by. Some may be other measures, such as `parameters`."""
        second = [self.second_objective.measure] if self.second_objective else []
        return [*self.objective, *self.constraints, *second]

    @property
    def fresh_seeds(self) -> list[int]:
        return [self.seed + 1 + index for index in range(self.seeds)]

    @property
    def trial_budget(self) -> int | None:
        """The most trials, or None when only `hours` or `budget` limit the search."""
        if not self.search:
            return 1
        if self.trials is None and self.hours is None and self.budget is None:
            return DEFAULT_TRIALS
        return self.trials

    @property
    def spending_limit(self) -> Budget | None:
        return None if self.budget is None else Budget.parse(self.budget)

    def variables(self) -> dict[str, str]:
        """The values, in this process, of those that `environment` names."""
        return {name: os.environ[name] for name in self.environment if name in os.environ}

    def model_of(self, settings: Settings) -> str:
        return str(settings.get("model.name", self.model["name"]))

    def recipe(self, model: str | None = None) -> Settings:
        """Return the recipe of the spec's own model, or of another that a cell names."""
        if model is None or model == self.model["name"]:
            return from_sections({section: getattr(self, section) for section in SECTIONS})
        return self.recipes[model] | {"model.name": model}

    def over_recipe(self, settings: Settings) -> Settings:
        """These settings, and for the rest the recipe of the model that they train."""
        return self.recipe(self.model_of(settings)) | settings

    def with_recipe(self, recipe: Settings) -> "Spec":
        return self.model_copy(update=to_sections(recipe))

    def run_config(self, settings: Settings | None = None) -> RunConfig:
        settings = settings or {}
        for dotted in settings:
            section, _, key = dotted.partition(".")
            if section not in SECTIONS or not key:
                raise UserError(f"{dotted} is not a setting. {did_you_mean(dotted, self.recipe())}")
        return run_config(self.model_class(self.model_of(settings)), self.over_recipe(settings), self.objective)

    def resolved(self, settings: Settings | None = None) -> Settings:
        """Every setting of the run, defaults included."""
        run = self.run_config(settings)
        values = from_sections({section: getattr(run, section).model_dump(mode="json") for section in SECTIONS})
        return {"model.name": self.model_of(settings or {}), **values}

    def separate(self, settings: Settings) -> tuple[Settings, Settings]:
        """What differs from the recipe: in training, and in decoding alone."""
        recipe = self.recipe(self.model_of(settings)) | {"model.name": self.model["name"]}
        decoding = {f"model.{key}" for key in self.model_class(self.model_of(settings)).Config.decoding}
        resolved = self.resolved(settings)
        changed = {key: resolved[key] for key in settings if key not in recipe or resolved[key] != recipe[key]}
        return (
            {key: value for key, value in changed.items() if key not in decoding},
            {key: value for key, value in changed.items() if key in decoding},
        )

    def is_trained(self, settings: Settings) -> bool:
        return issubclass(self.model_class(self.model_of(settings)), Model)

    def is_deterministic(self, settings: Settings) -> bool:
        return not self.is_trained(settings) and self.run_config(settings).is_deterministic

    def seeds_of(self, settings: Settings) -> list[int]:
        """Return the seeds of a reported row. A system that always gives the same answers needs only one."""
        return self.fresh_seeds[:1] if self.is_deterministic(settings) else self.fresh_seeds

    def models(self) -> dict[str, ModelCode]:
        """Every model that the spec trains, by name."""
        names = [self.model["name"], *(self.model_of(cell) for cell in self.cells().values())]
        return {name: self.code(name) for name in names}

    def decodings(self) -> list[Settings]:
        """The ways to decode the winner, the recipe's own first."""
        _check_size(self.decode, 1, "decode")
        ways = [self.separate(dict(zip(self.decode, values)))[1] for values in itertools.product(*self.decode.values())]
        return without_repeats([{}, *ways])

    def cells(self) -> dict[str, Settings]:
        """Return the settings of every variant at every point of the grid, by the cell's name."""
        _check_size(self.grid, len(self.variants), "grid")
        levels = grid_cells(self.variants, self.grid)
        return {name: cell_settings(self.variants, own) for name, own in levels.items()}


def unused_keys(spec: Spec) -> set[str]:
    """Return the keys that have no effect in a spec of this kind."""
    return ONLY_FOR_SWEEPS if spec.tune else SEARCH_KEYS if spec.is_grid else GRID_KEYS


def default_settings(kind: type[Model]) -> Settings:
    """Return what a spec of this model has where it says nothing."""
    fields = kind.Config.model_fields.items()
    declared = {name: field.get_default(call_default_factory=True) for name, field in fields if not field.is_required()}
    data = DataConfig(name="", supervision=kind.supervisions[0]).model_dump(mode="json", exclude={"name"})
    train = TrainConfig().model_dump(mode="json") | kind.train_defaults
    return from_sections({"model": to_jsonable_python(declared), "data": data, "train": train})


def run_config(kind: type[Model], settings: Settings, objective: list[str]) -> RunConfig:
    sections = to_sections(settings)
    sections["model"].pop("name", None)
    data = validated(DataConfig, {"supervision": kind.supervisions[0], **sections["data"]}, "data")
    data = data.reading(kind.reads if issubclass(kind, System) else "features")
    if data.supervision.replace("relaxed", "full") not in kind.supervisions:
        offered = " or ".join(kind.supervisions).replace("full", "full or relaxed").replace("none", "no")
        raise UserError(f"data.supervision: this model learns from {offered} labels, not {data.supervision}.")
    model = validated(kind.Config, sections["model"], "model")
    train = validated(TrainConfig, kind.train_defaults | sections["train"], "train")
    if train.schedule == "plateau" and (hidden := [name for name, own in data.extras.items() if own.training_only]):
        raise UserError(
            f"train.schedule: plateau needs the loss on validation, which lacks data.extras.{hidden[0]}, since that "
            "is for training only. Choose another schedule."
        )
    return RunConfig(kind, model, data, train, tuple(objective))


def _check_size(axes: dict[str, list[Any]], times: int, section: str) -> None:
    if empty := [key for key, values in axes.items() if not values]:
        raise UserError(f"{section}.{empty[0]} lists no values.")
    if (count := math.prod(map(len, axes.values())) * max(times, 1)) > MAX_CELLS:
        raise UserError(f"{section} makes {count:,} combinations; the limit is {MAX_CELLS:,}.")

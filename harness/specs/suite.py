"""A suite's file: several models on several data sets, under one objective and one budget."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from ..benchmarks.catalog import BUILT_IN, name_as_typed
from ..errors import UserError, did_you_mean, errors_prefixed
from ..files import read_text
from ..inputs.config import DataConfig
from ..settings import Settings
from ..validation import validated
from .files import find_spec, parse_yaml
from .layers import LIMITS, Raw, dotted_settings
from .loading import MAX_SPEC_BYTES
from .resolve import BENCHMARK_SETTINGS, FILE_SETTINGS
from .space import Budget
from .spec import Resources

MAX_SWEEPS = 200
# The suite sets these, so that they are the same for all its models.
SHARED = (*LIMITS, "objective", "seed", "seeds", "resources", *BENCHMARK_SETTINGS)


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    models: dict[str, Any] | list[str] = Field(min_length=1)
    data: dict[str, Any] | list[str] = Field(min_length=1)
    objective: list[str] | str = []
    trials: int | None = Field(None, ge=1)
    budget: str | None = None
    seed: int = 0
    seeds: int = Field(3, ge=1)
    resources: dict[str, Any] = {}
    table: dict[str, Any] = {}


@dataclass(frozen=True)
class SuiteData:
    key: str  # It is part of its sweeps' names.
    label: str  # As tables show it.
    folder: Path | None  # None for the data set's usual one.
    settings: Settings  # Those that the file gives.

    def overrides(self, demo: bool) -> Settings:
        """What the file leaves unsaid about the data takes its default, whatever a model's spec says."""
        defaults = DataConfig(name="").model_dump(mode="json")
        given = self.settings
        if demo:
            given = {
                key: given[key] for key in ("data.name", "data.protocol", "data.folds", "objective") if key in given
            }
        return {key: defaults[key.removeprefix("data.")] for key in FILE_SETTINGS} | given


@dataclass(frozen=True)
class SuiteModel:
    key: str
    label: str
    specs: dict[str, Path]  # By each data set's key.
    overrides: Settings


@dataclass(frozen=True)
class Suite:
    models: list[SuiteModel]
    data: list[SuiteData]
    shared: Settings  # Overrides for every sweep.
    table: Raw


def sweep_name(suite: str, model: SuiteModel, data: SuiteData) -> str:
    return "_".join([suite, *(re.sub(r"[^\w+.]+", "-", key).strip("-").lower() for key in (model.key, data.key))])


def read_suite(path: Path, overrides: Settings) -> Suite:
    """`overrides` are from the command line: the budget, `seeds` and `resources.KEY`."""
    content = parse_yaml(read_text(path, MAX_SPEC_BYTES), str(path))
    with errors_prefixed(path.name):
        if not isinstance(content, dict) or not {"models", "data"} <= content.keys():
            raise UserError("a suite must be a mapping with `models`, `data`, and `trials` or `budget`.")
        content = _without_blanks(content) | {"models": content["models"], "data": content["data"]}
        if overrides.keys() & {"trials", "budget"}:
            content |= {"trials": None, "budget": None}
        for key in ("models", "data"):
            if isinstance(content[key], str):
                content[key] = [content[key]]
        file = validated(_File, content | {key: value for key, value in overrides.items() if "." not in key})
        if len(file.models) * len(file.data) > MAX_SWEEPS:
            raise UserError(f"it makes {len(file.models) * len(file.data):,} sweeps; the limit is {MAX_SWEEPS}.")
        data = [_data(key, entry, path) for key, entry in _entries(file.data, "data").items()]
        models = [_model(key, entry, data, path) for key, entry in _entries(file.models, "models").items()]
        _check_distinct("the label", [model.label for model in models])
        _check_distinct("the label", [each.label for each in data])
        _check_distinct("the sweep's name", [sweep_name("SUITE", model, each) for model in models for each in data])
        resources = {key: value for key, value in overrides.items() if "." in key}
        return Suite(models, data, _shared(file) | resources, _without_blanks(file.table))


def _without_blanks(mapping: Raw) -> Raw:
    """A key with nothing after it, as in `caption:`, counts as left out."""
    return {key: value for key, value in mapping.items() if value is not None}


def _shared(file: _File) -> Settings:
    if (file.trials is None) == (file.budget is None):
        raise UserError("give every search the same budget: either `trials: 40`, or `budget: 20x` or `budget: 8h`.")
    if file.budget is not None:
        Budget.parse(file.budget)
    resources = validated(Resources, _without_blanks(file.resources), "resources").model_dump()
    shared = file.model_dump(include={"objective", "trials", "budget", "seed", "seeds"}) | {"hours": None}
    return shared | {f"resources.{key}": value for key, value in resources.items()}


def _entries(given: dict[str, Any] | list[str], section: str) -> dict[str, Any]:
    """In a list, each is known by its own name. So is a key with no value."""
    if isinstance(given, dict):
        return {key: key if entry is None else entry for key, entry in given.items()}
    keys = [Path(entry).stem if section == "models" else Path(entry).name for entry in given]
    _check_distinct("the name", keys)
    return dict(zip(keys, given))


def _check_distinct(what: str, names: list[str]) -> None:
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise UserError(f"two entries have {what} {twice[0]}. Give each its own.")


def _data(key: str, entry: Any, path: Path) -> SuiteData:
    if isinstance(entry, str):
        entry = (
            {"name": entry} if entry.lower() in BUILT_IN or re.fullmatch(r"[\w.]+:\w+", entry) else {"folder": entry}
        )
    with errors_prefixed(f"data.{key}"):
        if not isinstance(entry, dict):
            raise UserError(f"give a data set's name, a folder, or a mapping, not {entry!r:.60}.")
        own = {name.removeprefix("data."): value for name, value in dotted_settings(key, entry).items()}
        training = {name: own.pop(name) for name in list(own) if name.startswith("train.")}
        label, folder = _label(own.pop("label", None), key), own.pop("folder", None)
        objective = _without_blanks({"objective": own.pop("objective", None)})
        if "name" not in own and folder is None:
            raise UserError("give its `folder`, or the `name` of a data set that `list` shows.")
        own["name"] = name_as_typed(str(own.get("name", "custom")))
        validated(DataConfig, own)
    settings = {f"data.{name}": value for name, value in own.items()} | training | objective
    return SuiteData(key, label, None if folder is None else path.parent / Path(str(folder)).expanduser(), settings)


def _model(key: str, entry: Any, data: list[SuiteData], path: Path) -> SuiteModel:
    with errors_prefixed(f"models.{key}"):
        if isinstance(entry, str):
            entry = {"spec": entry}
        if not isinstance(entry, dict) or entry.get("spec") is None:
            raise UserError("give a spec's name, or a mapping with `spec` and any settings to change.")
        overrides = dotted_settings(key, entry)
        label, spec = _label(overrides.pop("label", None), key), overrides.pop("spec")
        for name in overrides:
            if name in SHARED or name.startswith("resources."):
                raise UserError(f"{name} is the same for all of a suite's models, so it cannot be set for one.")
        keys = [each.key for each in data]
        by_data = spec if isinstance(spec, dict) else dict.fromkeys(keys, spec)
        for name in by_data:
            if name not in keys:
                raise UserError(f"spec: there is no {name} under `data`. {did_you_mean(name, keys)}")
        if lacking := [name for name in keys if name not in by_data]:
            raise UserError(f"spec: it names none for {lacking[0]}.")
        return SuiteModel(key, label, {name: find_spec(str(by_data[name]), path) for name in keys}, overrides)


def _label(given: Any, key: str) -> str:
    return key if given is None else str(given)

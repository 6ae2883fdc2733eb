"""What a launch is asked to do."""

import re
from dataclasses import dataclass
from pathlib import Path

from ..benchmarks.catalog import built_in, default_folder
from ..files import digest
from ..inputs.cache import Prepared, Preparer
from ..inputs.dataset import Dataset, load_dataset
from ..inputs.demo import demo_folder
from ..options.base import WithData
from ..options.launches import LaunchOptions, SweepOptions
from ..records.folder import SweepFolder
from ..records.sweep import Request
from ..settings import Settings
from ..specs.layers import Raw
from ..specs.loading import chosen_keys, load_request
from ..specs.spec import Spec
from ..training.config import RunConfig


@dataclass(frozen=True)
class Order:
    """A resolved spec, the folder that it is to run in, and the options that it runs with."""

    spec: Spec
    request: Request
    folder: SweepFolder
    options: LaunchOptions

    @property
    def command(self) -> str:
        return self.options.command

    @property
    def seeds(self) -> int:
        """How many seeds a reported row gets. `train` trains one, unless the user has asked for more."""
        chosen = chosen_keys(self.request.files, self.request.overrides)
        return self.spec.seeds if self.command != "train" or "seeds" in chosen else 1

    @property
    def work(self) -> str:
        """All that it is to train, in words."""
        spec = self.spec
        if self.command == "train":
            count = 1 if spec.is_deterministic({}) else self.seeds
            return f"{count} trial{'s' * (count > 1)}, in this process"
        if spec.is_grid and not spec.tune:
            trainings = {digest(spec.separate(cell)[0]): spec.seeds_of(cell) for cell in spec.cells().values()}
            return f"{len(spec.cells()):,} cells × {spec.seeds} seeds: {sum(map(len, trainings.values())):,} trials"
        limits = []
        if spec.trial_budget:
            limits.append(f"{spec.trial_budget} trials")
        if spec.spending_limit:
            limits.append(f"trials for {spec.spending_limit}")
        if spec.hours:
            limits.append(f"{spec.hours} hours")
        if spec.tune:
            return (
                f"for each of {len(spec.cells()):,} cells {' or '.join(limits)}, then its winner on {spec.seeds} seeds"
            )
        with_recipe = isinstance(self.options, SweepOptions) and self.options.recipe
        retrained = "the winner and the recipe on {} seeds each" if with_recipe else "the winner on {} seeds"
        return f"{' or '.join(limits)}, then {retrained.format(spec.seeds)}"

    @property
    def encoders(self) -> dict[str, str]:
        """The versions of the text encoders that its folder has run with."""
        return self.folder.last_launch().encoders if self.folder.exists else {}


def default_name(spec_name: str, options: WithData) -> str:
    if options.demo:
        return f"{spec_name}_demo"
    return spec_name.replace("custom", built_in("custom").label("custom", options.data)) if options.data else spec_name


def data_folder(dataset: str, options: WithData) -> Path:
    return demo_folder(dataset, options.results) if options.demo else options.data or default_folder(dataset)


def load_for_data(
    name: str, overrides: Settings, options: WithData, base: str | Raw | None = None
) -> tuple[Spec, Request]:
    """Load a spec, and give each unset key of its `if_present` that file of the data's folder, if it is there."""
    spec, request = load_request(name, overrides, options.demo, base)
    if options.demo or not spec.if_present or isinstance(base, dict):
        return spec, request
    recipe, chosen, found = spec.recipe(), chosen_keys(request.files, request.overrides), {}
    for key, pattern in spec.if_present.items():
        file = re.sub(r"\{([\w.]+)\}", lambda named: str(recipe.get(named[1])), pattern)
        path = data_folder(spec.data["name"], options) / file
        if recipe.get(key, "") is None and key not in chosen and path.exists():
            found[key] = file if key.startswith("data.") else str(path.resolve())  # A model knows no data folder.
    return load_request(name, found | overrides, False, base)[0] if found else spec, request


def open_data(spec: Spec, options: WithData) -> Dataset:
    data = spec.run_config().data
    return load_dataset(data, data_folder(data.name, options), options.cache_folder, benchmark=spec.benchmark())


def prepare_all(spec: Spec, preparer: Preparer) -> dict[str, Prepared]:
    return {name: preparer.prepare(config.model, config.data) for name, config in run_configs(spec).items()}


def fingerprints_by_cell(prepared: dict[str, Prepared]) -> dict[str, str]:
    """Return the recipe's fingerprints, and those of each cell that differ from them."""
    merged = dict(prepared[""].fingerprints)
    for name, own in prepared.items():
        merged |= {f"{key} of {name}": value for key, value in own.fingerprints.items() if value != merged.get(key)}
    return merged


def run_configs(spec: Spec) -> dict[str, RunConfig]:
    return {name: spec.run_config(settings) for name, settings in variations(spec).items()}


def variations(spec: Spec) -> dict[str, Settings]:
    """Return the recipe (under ""), every cell, and every searched choice that may change what is read."""
    found = {"": {}, **spec.cells()} if spec.is_grid else {"": {}}
    for key, dimension in spec.search.items():
        if not dimension.depends_on() and key.startswith("model."):
            found |= {f"{key}={choice}": {key: choice} for choice in dimension.choices or []}
    return found

"""What a launch is asked to do."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..benchmarks.catalog import built_in, default_folder
from ..errors import UserError
from ..inputs.cache import Prepared, Preparer
from ..inputs.dataset import Dataset, load_dataset
from ..inputs.demo import demo_folder
from ..records.folder import SweepFolder
from ..records.sweep import Request
from ..settings import Settings
from ..specs.loading import chosen_keys
from ..specs.spec import Spec
from ..sweeps import STALL_SECONDS
from ..training.config import RunConfig

Command = Literal["sweep", "ablate", "train"]


@dataclass(frozen=True)
class Options:
    results: Path = Path("results")
    data: Path | None = None
    cache: Path | None = None
    demo: bool = False
    address: str | None = None
    wait_for_nodes: float = 0.0
    tracking_uri: str | None = None
    accept_source_change: bool = False
    retry_failed: bool = False
    stall_timeout: float = STALL_SECONDS  # 0 waits for ever.
    recipe: bool = True  # Whether a search reports its recipe beside its winner.

    def __post_init__(self) -> None:
        if self.demo and self.data is not None:
            raise UserError("--demo generates its own data, so it does not go with --data.")
        if self.results.exists() and not self.results.is_dir():
            raise UserError(f"--results {self.results} is not a folder.")

    @property
    def cache_folder(self) -> Path:
        return self.cache or self.results / ".cache"

    def existing_cache(self, otherwise: Path) -> Path:
        """For a dry run, which uses the user's cache but does not create it."""
        return self.cache_folder if self.cache_folder.exists() else otherwise

    @property
    def cluster(self) -> str | None:
        """Return the cluster to join, or None to start Ray here. Under `ray job submit` it is the job's own."""
        of_the_job = "auto" if "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ else None
        address = self.address or of_the_job or os.environ.get("RAY_ADDRESS")
        return None if address in ("", "local") else address

    def data_folder(self, dataset: str) -> Path:
        return demo_folder(dataset, self.results) if self.demo else self.data or default_folder(dataset)


@dataclass(frozen=True)
class Order:
    """A resolved spec, and the folder that it is to run in."""

    command: Command
    spec: Spec
    request: Request
    folder: SweepFolder
    options: Options
    test: bool  # Whether to score the report splits.

    @property
    def seeds(self) -> int:
        """How many a reported row gets. `train` trains one, unless the user has asked for more."""
        chosen = chosen_keys(self.request.files, self.request.overrides)
        return self.spec.seeds if self.command != "train" or "seeds" in chosen else 1

    @property
    def encoders(self) -> dict[str, str]:
        """Those that its folder has run with."""
        return self.folder.last_launch().encoders if self.folder.exists else {}


def default_name(spec_name: str, options: Options) -> str:
    if options.demo:
        return f"{spec_name}_demo"
    return spec_name.replace("custom", built_in("custom").label("custom", options.data)) if options.data else spec_name


def open_data(spec: Spec, options: Options) -> Dataset:
    data = spec.run_config().data
    return load_dataset(data, options.data_folder(data.name), options.cache_folder, benchmark=spec.benchmark())


def prepare_all(spec: Spec, preparer: Preparer) -> dict[str, Prepared]:
    return {name: preparer.prepare(config.model, config.data) for name, config in run_configs(spec).items()}


def fingerprints_by_cell(prepared: dict[str, Prepared]) -> dict[str, str]:
    """The recipe's, and those of each cell that differ from them."""
    merged = dict(prepared[""].fingerprints)
    for name, own in prepared.items():
        merged |= {f"{key} of {name}": value for key, value in own.fingerprints.items() if value != merged.get(key)}
    return merged


def run_configs(spec: Spec) -> dict[str, RunConfig]:
    return {name: spec.run_config(settings) for name, settings in variations(spec).items()}


def variations(spec: Spec) -> dict[str, Settings]:
    """The recipe (under ""), every cell, and every searched choice that may change what is read."""
    found = {"": {}, **spec.cells()} if spec.is_grid else {"": {}}
    for key, dimension in spec.search.items():
        if not dimension.depends_on() and key.startswith("model."):
            found |= {f"{key}={choice}": {key: choice} for choice in dimension.choices or []}
    return found

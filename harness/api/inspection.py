"""`check`, `prepare` and `list`, which look at data and at the results folder without running a model."""

from pathlib import Path
from typing import Any

from momentbench import models

from .. import systems
from ..benchmarks.catalog import BUILT_IN, name_as_typed
from ..errors import UserError
from ..inputs.cache import Preparer
from ..inputs.config import DataConfig
from ..inputs.dataset import load_dataset
from ..inputs.demo import VECTORS
from ..inputs.doubts import summarise
from ..options.base import WithData
from ..options.launches import OfSpec
from ..records.folder import SweepFolder
from ..records.results import read_result
from ..reporting.tables import Table
from ..settings import Settings, with_value
from ..specs.files import shipped_specs
from ..splits import TRAIN
from ..sweeps.order import data_folder, load_for_data, open_data, prepare_all
from ..validation import validated


def check(dataset: str, overrides: Settings, options: WithData) -> dict[str, Any]:
    """Return what is in a data set and what is wrong with it. `dataset` may be a folder of the user's own."""
    if dataset.lower() not in BUILT_IN and options.data is None and Path(dataset).is_dir():
        dataset, options = "custom", options.of(**dict(options) | {"data": dataset})
    settings: Settings = {"vectors": VECTORS} if options.demo else {}
    for key, value in overrides.items():
        settings = with_value(settings, key.removeprefix("data."), value)
    config = validated(DataConfig, settings | {"name": name_as_typed(dataset)}, "data")
    return summarise(load_dataset(config, data_folder(config.name, options), options.cache), config)


def check_table(found: dict[str, Any]) -> Table:
    lines = [[split, *(f"{count:,}" for count in counts.values())] for split, counts in found["splits"].items()]
    sentence = (
        "Features: {path}, size {size}, {fewest_frames:,} to {most_frames:,} frames a video, "
        "{seconds_per_row:.3g} s a row."
    )
    notes = [sentence.format(**found["features"])] if found["features"] else []
    if found["note"]:
        notes.append(f"There is no validation split: {found['note']}.")
    notes += [f"{'Doubt' if each in found['doubts'] else 'Note'}: {each}" for each in found["warnings"]]
    if found["doubts"]:
        notes.append("A command whose figures a doubt bears on stops, with status 2, until that is settled.")
    elif not found["warnings"]:
        notes.append("Nothing is wrong.")
    return Table(found["dataset"], ["split", *found["splits"][TRAIN]], lines, notes)


def prepare(options: OfSpec) -> None:
    spec, _ = load_for_data(options.spec, options.overrides, options)
    prepare_all(spec, Preparer(open_data(spec, options), options.cache_folder))


def choices(results: Path) -> dict[str, list[str]]:
    """Return the names of all that can be run, and of all that has been, under their headings."""
    specs = shipped_specs()
    return {
        "Specs for `sweep` and `train`": [name for name, path in specs.items() if path.parent.name != "ablations"],
        "Specs for `ablate`": [name for name, path in specs.items() if path.parent.name == "ablations"],
        "Models": [*models.BUILT_IN, *systems.BUILT_IN],
        "Data sets": list(BUILT_IN),
        f"In {results}": [f"{folder.name} ({_state_of(folder)})" for folder in SweepFolder.all(results)],
    }


def _state_of(folder: SweepFolder) -> str:
    try:
        read_result(folder)
        return folder.state(folder.live_launch())
    except UserError:
        return "damaged"

"""`sweep`, `ablate` and `train`, from a spec's name to a finished folder."""

import functools
from typing import TYPE_CHECKING

from ..cluster.connection import run_on_cluster
from ..console import say
from ..errors import UserError
from ..options.base import public
from ..options.launches import AblateOptions, LaunchOptions, OnCluster, SweepOptions, TrainOptions
from ..records.folder import SweepFolder
from ..records.results import read_result
from ..records.sweep import Request
from ..reporting.tracking.processes import is_own_store, mirrored, tracking_uri
from ..reporting.winner import winner_spec
from ..specs.continuing import continued
from ..specs.files import find_spec
from ..specs.layers import Raw
from ..specs.loading import read_layer
from ..specs.spec import ONLY_FOR_SWEEPS, SEARCH_KEYS, Spec
from ..sweeps.dispatcher import run_here
from ..sweeps.driver import Runner, drive
from ..sweeps.order import Order, default_name, load_for_data
from ..sweeps.resuming import differences
from ..sweeps.trained_rows import data_folder_of
from ..training.device import choose_device, unused_gpu_note
from .dry_run import dry_run
from .overfit import overfit
from .results import own_rows

if TYPE_CHECKING:
    from pandas import DataFrame


@public()
def sweep(options: SweepOptions) -> "DataFrame | str":
    """Search, retrain the winner and the recipe on fresh seeds, and return their rows. Called again, it resumes.

    A dry run returns the resolved spec as text.

    Example:
        >>> rows = momentbench.sweep("viga_custom", {"train.epochs": 20}, budget="10x", test=False, data="kitchen")
    """
    return _launched(order_for(options))


@public()
def ablate(options: AblateOptions) -> "DataFrame | str":
    """Run or resume a grid, and return its rows, with their paired differences from the baseline.

    A dry run returns the resolved spec as text.

    Example:
        >>> cells = momentbench.ablate("viga_loss", winner="viga_kitchen")
    """
    return _launched(order_for(options))


@public()
def train(options: TrainOptions) -> "DataFrame | str | dict[str, float]":
    """Train a spec's recipe in this process, and return its row. An earlier run of that name is kept.

    A dry run returns the resolved spec as text, and `overfit` the last epoch's figures.

    Example:
        >>> momentbench.train("spotter_custom", {"train.lr": 1e-3}, data="kitchen", seeds=3)["mIoU"]
    """
    order = order_for(options)
    return overfit(order, options.overfit, options.device) if options.overfit else _launched(order)


def _launched(order: Order) -> "DataFrame | str":
    if order.options.dry_run:
        return dry_run(order)
    run(order)
    return own_rows(order.folder)


def order_for(options: LaunchOptions) -> Order:
    """A grid's recipe is the spec that it extends, unless `base` names another spec or `winner` a finished sweep."""
    base, winner = (options.base, options.winner) if isinstance(options, AblateOptions) else (None, None)
    stem, name, command = find_spec(options.spec).stem, options.name, options.command
    recipe: str | Raw | None = base
    if winner:
        recipe, options = _winner_recipe(SweepFolder.open(options.results, winner), options)
    if name is None:
        with_base = f"{stem}_{find_spec(base).stem}" if base else stem
        name = f"{stem}_{winner}" if winner else default_name(with_base, options)
        name += "_tuned" if isinstance(options, AblateOptions) and options.tune else ""
    folder = SweepFolder(options.results, name)
    folder.require_trained_here("it cannot be trained. Choose another --name")
    spec, request = load_for_data(options.spec, options.overrides | options.as_overrides(), options, recipe)
    if spec.is_grid != (command == "ablate"):
        kind, fix = ("is a grid", "ablate") if spec.is_grid else ("has no `variants` or `grid`", "sweep")
        raise UserError(f"{stem} {kind}. Run it with `{fix}`.")
    _refuse_what_has_no_effect(command, spec, request, stem)
    if folder.exists:
        asked, spec = spec, continued(folder, spec, request, recipe if isinstance(recipe, dict) else None)
        if changes := differences(spec, asked):
            note = f"Note: {name} keeps the settings that it began with. Under a new --name it would have:"
            say("\n".join([note, *changes.values()]))
    return Order(spec, request, folder, options)


def _refuse_what_has_no_effect(command: str, spec: Spec, request: Request, stem: str) -> None:
    """A grid may extend a spec that has a search, and `train` may run one. Only a tuned grid searches."""
    on_the_command_line = [key for key, value in request.overrides.items() if value]
    own_file = str(find_spec(request.spec))
    layer = read_layer(request.files[own_file], own_file) if own_file in request.files else {}
    in_own_file = [key for key, value in layer.items() if value and key not in request.overrides]
    given = {"sweep": [], "train": on_the_command_line, "ablate": on_the_command_line + in_own_file}[command]
    if spec.tune and (idle := [key for key in given if key in ONLY_FOR_SWEEPS]):
        raise UserError(f"{idle[0]} is only for `sweep`, and would have no effect on a tuned grid. Leave it out.")
    if not spec.tune and (idle := [key for key in given if key.partition(".")[0] in SEARCH_KEYS]):
        where = "Leave it out" if idle[0] in on_the_command_line else f"Move it from {stem} to a spec that this extends"
        way = ", or pass --tune" if command == "ablate" else ", or run `sweep`"
        raise UserError(f"`{command}` does not search, so {idle[0]} would have no effect. {where}{way}.")


def _winner_recipe(folder: SweepFolder, options: LaunchOptions) -> tuple[Raw, LaunchOptions]:
    """Return the winner as the content of a spec, and options that say where its data is."""
    result = read_result(folder)
    data = {"demo": True} if result.dataset.synthetic else {"data": options.data or data_folder_of(folder)}
    return winner_spec(result), options.of(**dict(options) | data)


def run(order: Order) -> None:
    options = order.options
    uri = tracking_uri(options.results, options.tracking_uri)
    runner: Runner
    if isinstance(options, TrainOptions):
        note = unused_gpu_note() if options.device == "auto" else None
        runner = functools.partial(run_here, device=choose_device(options.device), note=note)
    else:
        assert isinstance(options, OnCluster)
        runner = functools.partial(run_on_cluster, options=options, cache=options.cache_folder)
    # `train` need not wait for the results folder's own store, since `ui` brings that up to date before it shows it.
    wait = order.command != "train" or not is_own_store(uri, options.results)
    drive([order], functools.partial(mirrored, uri=uri, wait=wait), runner)

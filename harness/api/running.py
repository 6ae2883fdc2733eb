"""Sweeps, grids and single runs, from a spec's name to a finished folder."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import torch
import yaml

from ..errors import UserError
from ..files import digest
from ..reporting.tracking.address import tracking_uri
from ..reporting.tracking.mirror import mirrored
from ..specs.loading import load_spec
from ..specs.shipped import find_spec
from ..specs.spec import Spec
from ..sweep.continuity import stored_spec
from ..sweep.driver import Runner, drive
from ..sweep.folder import SweepFolder
from ..sweep.launch import Options, default_name
from ..sweep.resources import request_for, usable_cores
from ..sweep.runners import run_here, run_on_cluster
from ..training.device import choose_device

Command = Literal["sweep", "ablate", "train"]


@dataclass(frozen=True)
class Launch:
    """A checked spec and the folder that it is to run in."""

    command: Command
    spec: Spec
    folder: SweepFolder
    options: Options

    def run(self, test: bool = False, device: str = "auto") -> None:
        mirror = functools.partial(mirrored, uri=tracking_uri(self.options.results, self.options.tracking_uri))
        runner: Runner = functools.partial(run_on_cluster, options=self.options)
        if single := self.command == "train":
            runner = functools.partial(run_here, device=choose_device(device))
        drive(self.spec, self.folder, self.options, mirror, runner, test, single)

    def describe(self) -> str:
        """The resolved spec as YAML that runs as it is, under comments on what a launch would do."""
        spec, wanted = self.spec, self.spec.resources
        if self.command == "train":
            work = "1 trial, in this process"
        elif spec.is_grid:
            trainings = len({digest(spec.separate(cell)[0]) for cell in spec.cells().values()})
            work = f"{len(spec.cells())} cells × {spec.seeds} seeds: {trainings * spec.seeds} trials"
        else:
            limits = [f"{spec.trial_budget} trials" * bool(spec.trial_budget), f"{spec.hours} hours" * bool(spec.hours)]
            work = f"{' or '.join(filter(None, limits))}, then the winner and the recipe on {spec.seeds} seeds each"
        lines = [f"{self.folder.name}: {work}.", f"Folder: {self.folder.path}" + " (exists)" * self.folder.exists]
        if self.command != "train" and self.options.cluster:
            lines.append(f"Resources: on {self.options.cluster}; those unset below follow from its nodes.")
        elif self.command != "train":
            node = {"CPU": float(usable_cores()), "GPU": float(torch.cuda.device_count())}
            request = request_for(wanted, [node])
            slots = min(request.slots(node), wanted.parallel or request.slots(node))
            lines.append(f"Resources: {request} a trial, {slots} at once on this machine.")
        content = spec.model_dump(
            mode="json", exclude={"search"} if spec.is_grid else {"variants", "grid", "baseline", "published"}
        )
        content |= {"search": {key: d.model_dump(exclude_defaults=True) for key, d in spec.search.items()}}
        return "".join(f"# {line}\n" for line in lines) + yaml.safe_dump(content, sort_keys=False, allow_unicode=True)


def plan_launch(
    command: Command,
    spec_name: str,
    overrides: Mapping[str, Any],
    options: Options,
    name: str | None = None,
    base: str | None = None,
    winner: str | None = None,
) -> Launch:
    """A grid's recipe is what it extends, unless `base` names another spec or `winner` a finished sweep."""
    if base and winner:
        raise UserError("Give --base or --winner, not both.")
    if winner:
        content, options = _winner_recipe(SweepFolder.open(options.results, winner), options)
        spec = load_spec(spec_name, overrides, options.demo, content)
    else:
        spec = load_spec(spec_name, overrides, options.demo, base)
    stem = find_spec(spec_name).stem
    if spec.is_grid != (command == "ablate"):
        kind, fix = ("is a grid", "ablate") if spec.is_grid else ("has no `variants` or `grid`", "sweep")
        raise UserError(f"{stem} {kind}. Run it with `{fix}`.")
    if name is None:
        stem += f"_{find_spec(base).stem}" if base else ""
        name = f"{stem}_{winner}" if winner else default_name(stem, options)
    return Launch(command, spec, SweepFolder(options.results, name), options)


def _winner_recipe(folder: SweepFolder, options: Options) -> tuple[dict[str, Any], Options]:
    """The winner as the content of a spec, and where its data is."""
    if not (rows := folder.rows()) or rows[0]["role"] == "cell":
        raise UserError(f"{folder.name} has no winner: it is {'a grid' if rows else 'not finished'}.")
    spec = stored_spec(folder)
    content = spec.with_recipe(spec.resolved(rows[0]["settings"])).model_dump(
        include={"model", "data", "train", "objective", "seed"}
    )
    if folder.manifest["dataset"]["synthetic"]:
        return content, replace(options, demo=True)
    return content, replace(options, data=options.data or Path(folder.last_launch()["data_folder"]))

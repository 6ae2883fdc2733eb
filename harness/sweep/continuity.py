"""What may change under a sweep's name, and the refusal of all else."""

from pathlib import Path
from typing import Any

from ..data.config import PATH_KEYS
from ..errors import UserError
from ..settings import plain
from ..specs.resolve import resolve
from ..specs.spec import Spec
from ..training.registry import model_class, source_fingerprint
from .folder import SweepFolder
from .trials import Record

ANOTHER_NAME = "Undo the change, or start afresh under another --name."


def stored_spec(folder: SweepFolder) -> Spec:
    """The latest launch's spec. Settings added to momentbench since then take their defaults."""
    launch = folder.last_launch()
    for name, place in launch["model_folders"].items():
        model_class(name, (Path(place),))
    return resolve(launch["spec"])


def _fixed(spec: Spec) -> dict[str, Any]:
    values = {key: value for key, value in spec.recipe().items() if key.removeprefix("data.") not in PATH_KEYS}
    values |= spec.model_dump(include={"objective", "seed", "baseline"})
    values |= {f"search.{key}": dimension.model_dump(exclude_defaults=True) for key, dimension in spec.search.items()}
    values |= {f"decode.{key}": choices for key, choices in spec.decode.items()}
    if spec.is_grid:
        return values | {f"cell {name}": settings for name, settings in spec.cells().items()}
    return values | spec.model_dump(include={"sampler", "pruner"})


def check_spec(folder: SweepFolder, spec: Spec) -> None:
    before, now = _fixed(stored_spec(folder)), _fixed(spec)
    added = [key for key in now if key not in before and not key.startswith("cell ")]
    changes = [
        f"  {key}: {plain(before.get(key, 'unset'))} → {plain(now.get(key, 'unset'))}"
        for key in (*before, *added)
        if key not in before or key not in now or before[key] != now[key]
    ]
    if changes:
        raise UserError("\n".join([f"{folder.name} was started with another spec:", *changes, ANOTHER_NAME]))


def check_data(folder: SweepFolder, fingerprints: dict[str, str]) -> None:
    before = folder.last_launch()["fingerprints"]
    if changed := [f"  {k}: {v} → {fingerprints[k]}" for k, v in before.items() if fingerprints.get(k, v) != v]:
        raise UserError("\n".join([f"The data has changed since {folder.name} was started:", *changed, ANOTHER_NAME]))


def sources(spec: Spec) -> dict[str, str]:
    """A fingerprint of each model that the spec trains."""
    return {name: source_fingerprint(kind) for name, kind in spec.models().items()}


def check_sources(folder: SweepFolder, now: Record, accept: bool) -> list[str]:
    """The models whose source has changed, if the user accepts that."""
    before = folder.last_launch()["sources"]
    changed = sorted(name for name in now if before.get(name, now[name]) != now[name])
    if changed and not accept:
        raise UserError(
            f"The source of {', '.join(changed)} has changed since {folder.name} last ran. Pass "
            "--accept-source-change to go on (that is recorded), or start afresh under another --name."
        )
    return changed

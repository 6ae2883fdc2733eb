"""What may change under a sweep's name, and the refusal of all else."""

from typing import Any

from ..errors import UserError, first_few
from ..inputs.cache import ALSO, EXTRA, Preparer
from ..inputs.config import SETTLING_KEYS, without_paths
from ..inputs.dataset import with_only
from ..records.data import DataInfo, label_suffix
from ..records.folder import SEARCH, SweepFolder
from ..records.rows import RowRole
from ..records.sweep import BENCHMARK, Kind
from ..settings import ONLY_SPEED, value_text
from ..specs.spec import Spec
from ..specs.stored import stored_spec
from ..systems.contract import SystemConfig
from .order import fingerprints_by_cell, prepare_all

FREE_SETTINGS = (*ONLY_SPEED, *(f"data.{key}" for key in SETTLING_KEYS))
ANOTHER_NAME = "Undo the change, or start afresh under another --name."


class Changed(UserError):
    """What a sweep refuses, and what `train` answers with a new run."""

    def __init__(self, heading: str, changes: list[str]) -> None:
        super().__init__("\n".join([heading, *changes, ANOTHER_NAME]))
        self.changes = [change.strip() for change in changes]


def _fixed(spec: Spec) -> dict[str, Any]:
    values = without_paths(spec.recipe())
    for model, recipe in spec.recipes.items():
        values |= {f"{key} of {model}": value for key, value in without_paths(recipe).items()}
    configs = [spec.model_class(name).Config for name in (spec.model["name"], *spec.recipes)]
    free = [*FREE_SETTINGS, *(f"model.{key}" for own in configs if issubclass(own, SystemConfig) for key in own.free)]
    values = {key: value for key, value in values.items() if key.split()[0] not in free}
    values |= spec.model_dump(include={"objective", "seed", "baseline"})
    values |= {f"search.{key}": dimension.model_dump(exclude_defaults=True) for key, dimension in spec.search.items()}
    values |= {f"decode.{key}": choices for key, choices in spec.decode.items()}
    if spec.is_grid:
        values |= {"tune": spec.tune} | {f"cell {name}": settings for name, settings in spec.cells().items()}
    return values | (spec.model_dump(include={"sampler", "pruner"}) if spec.tune or not spec.is_grid else {})


def differences(before: Spec, now: Spec) -> dict[str, str]:
    """Return a line to show for each key in which the two specs differ."""
    old, new = _fixed(before), _fixed(now)
    return {
        key: f"  {key}: {value_text(old.get(key, 'unset'))} → {value_text(new.get(key, 'unset'))}"
        for key in old | new
        if key not in old or key not in new or old[key] != new[key]
    }


def check_spec(folder: SweepFolder, spec: Spec) -> None:
    """A sweep may go on to search other ranges and more keys, and a grid may gain cells."""
    launch = folder.last_launch()
    before = stored_spec(launch, {name: spec.code(name) for name in launch.code}, spec.plugins)
    allowed = {f"search.{key}" for key in spec.search}
    allowed |= {f"cell {name}" for name in spec.cells().keys() - before.cells().keys()}
    allowed |= {
        f"{key} of {name}" for name in spec.recipes.keys() - before.recipes.keys() for key in spec.recipes[name]
    }
    if changes := [line for key, line in differences(before, spec).items() if key not in allowed]:
        raise Changed(f"{folder.name} was started with another spec:", changes)


def check_data(folder: SweepFolder, spec: Spec, preparer: Preparer) -> None:
    """A test split may be added or renamed. One name never means two splits, since scores are stored by name."""
    last = folder.last_launch()
    before, ever = (
        last.fingerprints,
        {key: value for each in folder.launches() for key, value in each.fingerprints.items()},
    )
    now = fingerprints_by_cell(prepare_all(spec, preparer)) | {BENCHMARK: preparer.dataset.fingerprint}
    labels = {split: now[f"{split} annotations"] for split in preparer.dataset.roles}
    known = [split for split in labels if f"{split} annotations" in before or labels[split] in before.values()]
    if 0 < len(known) < len(labels):
        as_before = Preparer(
            with_only(preparer.dataset, known), preparer.cache.parent, with_videos=False, encoders=preparer.encoders
        )
        now |= fingerprints_by_cell(prepare_all(spec, as_before))
    recorded = before | {key: value for key, value in ever.items() if key.endswith(" annotations")}
    if changed := [f"  {key}: {value} → {now[key]}" for key, value in recorded.items() if now.get(key, value) != value]:
        changed += [f"  It ran with data.text_encoder={used}" for used in last.encoders.values()]
        refusal = Changed(f"The data has changed since {folder.name} was started:", changed)
        is_benchmarks = any(
            now.get(key, value) != value and not key.startswith((EXTRA, ALSO)) for key, value in recorded.items()
        )
        # Labels or features that change under the same settings may well be an accident.
        if is_benchmarks and all(last.recipe.get(key, value) == value for key, value in spec.recipe().items()):
            raise UserError(str(refusal))
        raise refusal


def scoring_changes(before: DataInfo, now: DataInfo, spec: Spec) -> list[str]:
    """What makes earlier trials' scores mean something else. Other metrics may change: rows are scored again."""
    changes = [name for name in spec.steering_metrics if before.metrics.get(name) != now.metrics.get(name)]
    if (before.protocol_version, before.ties) != (now.protocol_version, now.ties):
        changes.append(f"the {now.protocol} protocol")
    return changes


def check_scoring(folder: SweepFolder, spec: Spec, now: DataInfo) -> None:
    if changes := scoring_changes(folder.last_launch().dataset, now, spec):
        raise UserError(f"{folder.name} has chosen by another definition of {' and '.join(changes)}. {ANOTHER_NAME}")


def kept_label(folder: SweepFolder, now: DataInfo) -> str:
    """A sweep's data keeps its name when its folder is renamed."""
    first = folder.manifest.dataset
    return first.label.removesuffix(label_suffix(first.features)) + label_suffix(now.features)


def check_trials(folder: SweepFolder) -> None:
    """A search's trial can be trained again from its record. One with no record at all cannot be drawn again."""
    if folder.manifest.kind is Kind.GRID and not folder.last_launch().spec.get("tune"):
        return
    standings, known = folder.stored_standings(), folder.trial_records(SEARCH)
    counts = [row.cost.trials for row in standings.rows if row.role is RowRole.WINNER] if standings else []
    if missing := [f"{n:04}" for n in range(max([folder.next_number(SEARCH), *counts])) if n not in known]:
        raise UserError(
            f"{folder.path / SEARCH} lacks {first_few(missing)}, and no record is left of what that trial tried. "
            "Restore it from a copy of the results folder, or start afresh under another --name."
        )

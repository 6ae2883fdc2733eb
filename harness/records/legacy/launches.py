"""Launching beside a sweep of an older format, or going on with one: its defaults, and its kinds of fingerprint.

Unlike the other records, this reads data and runs models.
"""

import hashlib
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from types import ModuleType

import numpy as np

from momentbench import models

from ...errors import UserError
from ...files import digest, read_json
from ...inputs.cache import Prepared, Preparer
from ...inputs.ragged import Ragged
from ...inputs.words import EDGES, TOKENS, VECTORS
from ...plugins.source import fingerprint_of, imported_names
from ...splits import TEST, TRAIN, USUAL_ROLES, VALIDATION
from ...training.config import RunConfig
from ...training.registry import ModelCode
from ..base import FORMAT
from ..folder import RETRAINS, SEARCH, SweepFolder
from ..sweep import Code, Defaults

TRAINED_ON = ("video_row", "text_row", "sentence", "label")
SCORED_ON = ("video_row", "text_row", "sentence", "qid", "video", "duration", "windows")
# What format 1 hashed of each split's table in the cache.
HASHED = {TRAIN: TRAINED_ON, VALIDATION: (*TRAINED_ON, *SCORED_ON), TEST: SCORED_ON}


def upgrade(folder: SweepFolder) -> None:
    """Enter the trials in the ledger, and raise the format so that an older release keeps out. All else stays."""
    if folder.exists and folder.manifest.format < FORMAT:
        for group in (SEARCH, RETRAINS):
            for trial in folder.trials(group):
                folder.add_trial(group, trial.record)
        folder.write_manifest(folder.manifest)


def unrecorded_defaults() -> Defaults:
    """Format 1 stored none. These are the ones of the release that wrote it."""
    defaults = read_json(Path(__file__).with_name("format_1_defaults.json"))
    defaults["spec"]["data"]["lengths"] = "labels"
    return Defaults.model_validate(defaults)


def models_with_kept_recipes(folder: SweepFolder) -> set[str]:
    """Format 1 trained a grid's other models with the first one's defaults. Its grids go on as they began."""
    return {name for launch in folder.launches() if launch.format == 1 for name in launch.code}


def aliases(results: Path, preparer: Preparer, configs: Iterable[RunConfig]) -> dict[str, str]:
    """Today's fingerprints of this data by format 1's, if a sweep here still goes by those."""
    dataset = preparer.dataset
    if dataset.roles != USUAL_ROLES or dataset.folds or not any(map(_needs_aliases, SweepFolder.all(results))):
        return {}
    found: dict[str, str] = {}
    for config in configs:
        prepared = preparer.prepare(config.model, config.data, test=True)
        old = data_fingerprints(prepared) | {"features": preparer.of(config.data).dataset.features.fingerprint}
        found |= {old[key]: prepared.fingerprints[key] for key in old}
    return found


def _needs_aliases(folder: SweepFolder) -> bool:
    with suppress(UserError, OSError):
        return folder.last_launch().format == 1
    return False


def data_fingerprints(prepared: Prepared) -> dict[str, str]:
    """They were hashes of the cache's files of the time. What this returns must never change."""
    found = {"words": prepared.fingerprints["words"]}
    for split, keys in HASHED.items():
        table = read_json(prepared.splits[split] / "queries.json")
        found[f"{split} annotations"] = f"split-{digest({key: table[key] for key in keys})}"
    if prepared.text and not prepared.encoder:  # Format 1 had no encoders.
        parts = {VECTORS: np.float32, TOKENS: np.int32, EDGES: np.int16}
        stored = [np.asarray(Ragged(prepared.text / name).rows(), kind) for name, kind in parts.items()]
        found["words"] = digest(*(hashlib.sha256(array.tobytes()).hexdigest()[:16] for array in stored))
    return found


def is_part_of(folder: SweepFolder, copy: ModelCode, today: ModelCode) -> bool:
    """Format 2 did not copy what a model imports from other folders on sys.path. What it copied must be the same."""
    if folder.last_launch().format > 2 or not copy.source or not today.source:
        return False
    shared = [today.source.files.get(path, b"") for path in copy.source.files]
    return fingerprint_of(filter(None, shared)) == copy.fingerprint


def is_same_uncopied_code(today: ModelCode, recorded: Code) -> bool | None:
    """Format 1 kept no copy of a user's model, only a fingerprint over the modules that importing it loads.

    None if some of those are ours: they have changed since, so it cannot be computed again.
    """
    modules = _modules(today)
    if fingerprint_of(Path(module.__file__ or "").read_bytes() for module in modules) == recorded.fingerprint:
        return True
    return None if any(module.__name__.startswith(f"{models.__name__}.") for module in modules) else False


def _modules(code: ModelCode) -> list[ModuleType]:
    own = code.source.modules if code.source else {}
    with code.running() as kind:
        found = {kind.__module__: sys.modules[kind.__module__]}
        waiting = list(found.values())
        while waiting:
            module = waiting.pop()
            path = Path(module.__file__ or "")
            for name in imported_names(path.read_bytes(), module.__package__ or "", str(path)):
                belongs = name in own or name.startswith(f"{models.__name__}.")
                file = getattr(sys.modules.get(name), "__file__", None)
                if belongs and name not in found and file and Path(file).is_file():
                    found[name] = sys.modules[name]
                    waiting.append(found[name])
    return list(found.values())

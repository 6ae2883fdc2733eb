"""From the JSON of earlier formats to today's, one record at a time.

What a format did not store at all is worked out from the rest of the folder, in `results.py`.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...splits import TEST, USUAL_ROLES, VALIDATION

Json = dict[str, Any]

FIRST_READING = "+1"  # Of an encoder: how formats 1 and 2 turned its outputs into vectors.


def migrated(record: str, content: Json) -> Json:
    """`record` is the name of its class."""
    if content.setdefault("format", 1) == 1 and record in FROM_FORMAT_1:
        content = FROM_FORMAT_1[record](content)
    return FROM_FORMAT_2[record](content) if content["format"] <= 2 and record in FROM_FORMAT_2 else content


def with_reading(version: str) -> str:
    """An encoder's stored revision, or NAME@REVISION. One that names no reading has the first."""
    return version if re.search(r"\+[0-9]$", version) else version + FIRST_READING


def record_within(trial: Path) -> Path:
    """Format 1 had no ledger, and kept a trial's record in the trial's own folder."""
    return trial / "trial.json"


def _epoch(flat: Json) -> Json:
    own = {key: flat[key] for key in ("epoch", "seconds", "time")}
    return own | {"figures": {name: value for name, value in flat.items() if name not in own}}


def _manifest(old: Json) -> Json:
    counts = old["dataset"]["queries"]
    splits = {name: {"role": role, "queries": counts[name]} for name, role in USUAL_ROLES.items()}
    return old | {"dataset": old["dataset"] | {"splits": splits, "protocol_version": 1}}


def _launch(old: Json) -> Json:
    code = {}
    for name, fingerprint in old["sources"].items():
        if ":" in name:
            code[name] = {"fingerprint": fingerprint, "folder": old["model_folders"].get(name)}
        else:  # The fingerprint of a built-in model covered other files than today's.
            code[name] = {"fingerprint": "", "version": 1}
    return old | {"code": code, "lineage": None}


def _trial(old: Json) -> Json:
    return old | {"launch": None, "origin": None}


def _progress(old: Json) -> Json:
    facts = old if "parameters" in old else None
    return old | {"history": [_epoch(epoch) for epoch in old["history"]], "facts": facts}


def _row(old: Json) -> Json:
    cost = {key: old[key] for key in ("trials", "epochs", "device_seconds", "failed")} | {"tests": old["times_tested"]}
    figures = {split: old[split] for split in (VALIDATION, TEST) if old.get(split)}
    return old | {"cost": cost, "figures": figures, "old_intervals": True}


def _standings(old: Json) -> Json:
    return old | {"rows": [_row(row) for row in old["rows"]], "cost": None}


def _launch_of_format_2(old: Json) -> Json:
    """A table's lengths outranked those that `extract` recorded."""
    spec, request = old["spec"], old.get("request")
    spec["data"]["lengths"] = "labels"
    for recipe in spec.get("recipes", {}).values():
        recipe["data.lengths"] = "labels"
    if request:
        request["defaults"]["spec"]["data"]["lengths"] = "labels"
    return old | {"encoders": {asked: with_reading(used) for asked, used in old.get("encoders", {}).items()}}


def _export(old: Json) -> Json:
    encoder = old["recipe"].get("data.text_encoder")
    if encoder and "@" in encoder:
        old["recipe"]["data.text_encoder"] = with_reading(encoder)
    return old


FROM_FORMAT_2: dict[str, Callable[[Json], Json]] = {"Launch": _launch_of_format_2, "Export": _export}

# By the record's class. Those that are not listed read as they are.
FROM_FORMAT_1: dict[str, Callable[[Json], Json]] = {
    "Manifest": _manifest,
    "Launch": _launch,
    "TrialRecord": _trial,
    "TrialProgress": _progress,
    "Outcome": _progress,
    "Standings": _standings,
}

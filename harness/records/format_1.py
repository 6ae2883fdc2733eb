"""From the JSON of format 1 to that of format 2, one record at a time.

What format 1 did not store at all is worked out from the rest of the folder, in `old_rows.py`.
"""

from collections.abc import Callable
from typing import Any

from ..splits import TEST, USUAL_ROLES, VALIDATION

Json = dict[str, Any]


def flat_epoch(flat: Json) -> Json:
    """An epoch whose figures lie beside its number and times, as the trainer gives it too."""
    own = {key: flat[key] for key in ("epoch", "seconds", "time")}
    return own | {"figures": {name: value for name, value in flat.items() if name not in own}}


def _manifest(old: Json) -> Json:
    counts = old["dataset"]["queries"]
    splits = {name: {"role": role, "queries": counts[name]} for name, role in USUAL_ROLES.items()}
    return old | {"dataset": old["dataset"] | {"splits": splits, "protocol_version": 1}}


def _launch(old: Json) -> Json:
    code = {}
    for name, fingerprint in old["sources"].items():
        # A user's model is named module:Class. Every built-in one had version 1.
        version = None if ":" in name else 1
        code[name] = {"fingerprint": fingerprint, "version": version, "folder": old["model_folders"].get(name)}
    return old | {"code": code}


def _trial(old: Json) -> Json:
    return old | {"launch": None, "origin": None}


def _progress(old: Json) -> Json:
    facts = old if "parameters" in old else None
    return old | {"history": [flat_epoch(epoch) for epoch in old["history"]], "facts": facts}


def _row(old: Json) -> Json:
    cost = {key: old[key] for key in ("trials", "epochs", "device_seconds", "failed")} | {"tests": old["times_tested"]}
    figures = {split: old[split] for split in (VALIDATION, TEST) if old.get(split)}
    return old | {"cost": cost, "figures": figures, "old_intervals": True}


def _standings(old: Json) -> Json:
    return old | {"rows": [_row(row) for row in old["rows"]], "cost": None}


# By the record's class. Those that are not listed read as they are.
MIGRATIONS: dict[str, Callable[[Json], Json]] = {
    "Manifest": _manifest,
    "Launch": _launch,
    "TrialRecord": _trial,
    "TrialProgress": _progress,
    "Outcome": _progress,
    "Standings": _standings,
}

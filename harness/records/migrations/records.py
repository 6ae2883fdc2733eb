"""Converting the JSON of one record from an earlier format to today's.

What a format did not store at all is worked out from the rest of the folder, in `folders.py`.
"""

import re
from collections.abc import Callable
from typing import Any

from ...splits import TEST, USUAL_ROLES, VALIDATION

Json = dict[str, Any]
SUCCESSORS = {"gp": "curves", "rungs": "learning"}  # Of the sampler and the pruner that are gone.


def migrated(record: str, content: Json) -> Json:
    """`record` is the name of the record's class. Each later format's conversion is applied in turn."""
    for conversions in CONVERSIONS[content.setdefault("format", 1) - 1 :]:
        content = conversions[record](content) if record in conversions else content
    return content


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
    return old | {"code": code, "fingerprints": {}}  # Its fingerprints were of files that no longer exist.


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


def _with_reading(version: str) -> str:
    """Until format 3 there was one way to turn an encoder's outputs into vectors, so its revision named none."""
    return version if re.search(r"\+[0-9]$", version) else f"{version}+1"


def _with_readings(old: Json) -> Json:
    """Name the reading of the encoders that made the features of this record's data."""
    for stream in (old.get("dataset") or {}).get("extracted", []):
        stream["encoder"] = _with_reading(stream["encoder"])
    return old


def _launch_of_format_2(old: Json) -> Json:
    """A table's lengths outranked those that `extract` recorded."""
    spec = old["spec"]
    spec["data"]["lengths"] = "labels"
    for recipe in spec.get("recipes", {}).values():
        recipe["data.lengths"] = "labels"
    return old | {"encoders": {asked: _with_reading(used) for asked, used in old.get("encoders", {}).items()}}


def _export(old: Json) -> Json:
    encoder = old["recipe"].get("data.text_encoder")
    if encoder and "@" in encoder:
        old["recipe"]["data.text_encoder"] = _with_reading(encoder)
    return _with_readings(old)


def _launch_of_format_3(old: Json) -> Json:
    spec = old["spec"]
    if isinstance(spec.get("sampler"), str):
        spec["sampler"] = SUCCESSORS.get(spec["sampler"], spec["sampler"])
    if "pruner" in spec:
        spec["pruner"]["name"] = SUCCESSORS.get(spec["pruner"]["name"], spec["pruner"]["name"])
    return old | {"lineage": old.get("lineage") or []}


def _standings_of_format_3(old: Json) -> Json:
    for row in old["rows"]:
        row["reads_features"] = row["role"] not in ("prior", "imported")
        row["is_deterministic"] = row["role"] == "prior" or row["supervision"] == "none"
    return old


# For formats 1, 2 and 3, by the record's class. A record that is not listed reads as it is.
CONVERSIONS: list[dict[str, Callable[[Json], Json]]] = [
    {
        "Manifest": _manifest,
        "Launch": _launch,
        "TrialRecord": _trial,
        "TrialProgress": _progress,
        "Outcome": _progress,
        "Standings": _standings,
    },
    {"Manifest": _with_readings, "Launch": _launch_of_format_2, "Export": _export},
    {"Launch": _launch_of_format_3, "Standings": _standings_of_format_3},
]

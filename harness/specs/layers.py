"""Laying a spec's parts over one another: a file over what it extends, --demo's sizes, and overrides."""

import copy
from collections.abc import Collection, Mapping
from typing import Any

from ..benchmarks.catalog import as_metrics
from ..errors import UserError, did_you_mean
from ..inputs.demo import VECTORS
from ..settings import SECTIONS, Settings, from_sections, with_value
from .spec import Spec

# These are merged key by key. Others are replaced whole.
MERGED = (*SECTIONS, "search", "decode", "resources", "sampler", "pruner", "constraints", "metrics")
# These describe a user's own files, so --demo leaves them out.
REAL_FILES = (
    "text_encoder",
    "shared_space",
    "streams",
    "layout",
    "thin",
    "stride",
    "pad",
    "fit",
    "tests",
    "columns",
    "fps",
)
DEMO_TRIALS, DEMO_EPOCHS, DEMO_BATCH_SIZES = 12, 15, [16, 32]
LIMITS = ("trials", "hours", "budget")

Raw = dict[str, Any]


def long_form(key: str, value: Any) -> Any:
    """Spell out a top-level value, so that `pruner: none` becomes `pruner: {name: none}`."""
    if key in ("model", "data", "sampler", "pruner") and isinstance(value, str):
        return {"name": value}
    if key in ("objective", "start_from", "lineage", "model_folders", "environment") and isinstance(value, str):
        return [value]
    if key == "metrics" and isinstance(value, str | list):
        return as_metrics(value)
    if key == "enqueue" and isinstance(value, dict | list):
        return [dotted_settings("enqueue", point) for point in (value if isinstance(value, list) else [value])]
    if key in (*MERGED, "variants", "grid", "recipes"):
        if not isinstance(value, dict | None):
            raise UserError(f"{key} must be a mapping of keys to values, not {value!r:.60}.")
        if key in ("variants", "recipes"):
            return {name: dotted_settings(f"{key}.{name}", settings) for name, settings in (value or {}).items()}
        return value or {}
    return value


def dotted_settings(place: str, settings: Any) -> Settings:
    if not isinstance(settings, dict | None):
        raise UserError(f"{place} must be a mapping such as {{train.lr: 1e-3}}, not {settings!r:.60}.")
    flat: Settings = {}
    for key, value in (settings or {}).items():
        nested = key in SECTIONS and isinstance(value, dict)
        flat |= {f"{key}.{inner}": v for inner, v in value.items()} if nested else {key: value}
    return flat


def merge(parent: Raw, child: Raw) -> Raw:
    both = [key for key in MERGED if key in parent and key in child]
    merged = parent | child | {key: long_form(key, parent[key]) | long_form(key, child[key]) for key in both}
    for key in {"sampler", "pruner"}.intersection(both):
        # One class's arguments are not another's.
        names = [long_form(key, each[key]).get("name") for each in (parent, child)]
        if names[1] not in (None, names[0]) and ":" in str(names[0]):
            merged[key] = long_form(key, child[key])
    for section in ("search", "decode", "constraints"):
        # `key: null` stops searching an inherited key, and an empty section stops it for all.
        entries = {} if child.get(section) == {} else merged.get(section, {})
        merged[section] = {key: value for key, value in entries.items() if value is not None}
    # A limit in one unit takes the place of an inherited one in another. `hours` only caps the others.
    if any(child.get(key) is not None for key in ("trials", "budget")):
        for key in {"trials", "budget"} - child.keys():
            merged.pop(key, None)
    return merged


def overridden(raw: Raw, overrides: Mapping[str, Any]) -> Raw:
    raw = merge(raw, {key: value for key, value in overrides.items() if key in LIMITS})
    for dotted, value in overrides.items():
        if dotted not in LIMITS:
            raw = _override(raw, dotted, value)
    return raw


def _override(raw: Raw, dotted: str, value: Any) -> Raw:
    section, _, key = dotted.partition(".")
    if section not in Spec.model_fields:
        known = [*Spec.model_fields, *from_sections(raw), "train.epochs", "train.lr"]
        full = [name for name in known if name.endswith(f".{dotted}")]
        raise UserError(f"{dotted} is not a setting. {did_you_mean(full[0] if full else dotted, known)}")
    if key and section in ("variants", "grid", "recipes"):
        return raw | {section: raw.get(section, {}) | long_form(section, {key: value})}
    if key and section not in MERGED:
        raise UserError(f"{dotted} is not a setting: {section} has no parts.")
    if section in SECTIONS and "." in key:  # Such as data.extras.tags.path.
        key, _, inner = key.partition(".")
        value = with_value(raw.get(section, {}).get(key), inner, value)
    change = long_form(section, {key: value} if key else value)
    raw = merge(raw, {section: change})
    if section in SECTIONS:
        for name, pinned in change.items():
            _pin(raw, f"{section}.{name}", pinned)
    return raw


def _pin(raw: Raw, key: str, value: Any) -> None:
    raw["decode"].pop(key, None)
    dimension = raw["search"].pop(key, None)
    lower = raw["search"].get(dimension.get("above")) if isinstance(dimension, dict) else None
    # The key that this one had to stay above must now stay below it.
    if isinstance(lower, dict) and all(isinstance(end, int | float) for end in (value, lower.get("high"))):
        lower["high"] = min(lower["high"], round(0.99 * value, 9))


def keys_in(raw: Raw) -> set[str]:
    """Return the keys that one layer sets. In a section that is merged they are dotted, unless it is emptied."""
    sections = {key: value for key, value in raw.items() if key in MERGED and value}
    return {*raw.keys() - sections.keys(), *(f"{key}.{inner}" for key, value in sections.items() for inner in value)}


def shrink(raw: Raw, demo: dict[str, dict[str, Any]], given: Collection[str]) -> None:
    """Lay a model's demo sizes over the spec. They are pinned, unless it has a demo range for them too.

    `given` are the keys that the user's own files set. Those stay, apart from the data's.
    """

    def others(section: str, values: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in values.items() if f"{section}.{key}" not in given}

    ranges = others("search", {"train.batch_size": DEMO_BATCH_SIZES} | demo.get("search", {}))
    for key, value in others("model", demo.get("model", {})).items():
        raw.setdefault("model", {})[key] = value
        if f"model.{key}" not in ranges and not {f"search.model.{key}", f"decode.model.{key}"} & set(given):
            _pin(raw, f"model.{key}", value)
    raw["search"] |= {key: value for key, value in copy.deepcopy(ranges).items() if key in raw["search"]}
    if "search.train.epochs" not in given:
        raw["search"].pop("train.epochs", None)
    raw["train"] = raw.get("train", {}) | others("train", {"epochs": DEMO_EPOCHS} | demo.get("train", {}))
    raw["data"] = raw.get("data", {}) | {"vectors": VECTORS, "query_features": None}
    for key in REAL_FILES:
        raw["data"].pop(key, None)
    if "/" in str(raw["data"].get("features")) or "." in str(raw["data"].get("features")):
        del raw["data"]["features"]
    if "trials" not in given and "budget" not in given:
        raw |= {"trials": DEMO_TRIALS, "budget": None}
    if "hours" not in given:
        raw["hours"] = None
    if "pruner.min_epochs" not in given:
        raw.get("pruner", {}).pop("min_epochs", None)
    raw["shrunk"] = True

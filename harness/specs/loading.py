"""Reading a spec: what it extends, then --demo, then the command line's overrides."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..data.demo import VECTORS
from ..errors import UserError, did_you_mean
from ..files import read_text
from ..settings import SECTIONS, Settings, from_sections
from ..training.registry import model_class
from .resolve import resolve, within
from .shipped import find_spec
from .spec import Spec
from .yaml_text import parse_yaml

MAX_SPEC_BYTES = 256 * 1024
MERGED = (*SECTIONS, "search", "decode", "resources", "pruner")  # Key by key; the rest is replaced whole.
DEMO_TRIALS, DEMO_EPOCHS, DEMO_BATCH_SIZES = 12, 15, [16, 32]

Raw = dict[str, Any]


def parse_overrides(words: Sequence[str]) -> Settings:
    overrides = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not equals or not key.strip():
            raise UserError(f"{word} is not an override. Write key=value, such as train.lr=3e-4.")
        overrides[key.strip()] = parse_yaml(value, word)
    return overrides


def load_spec(
    name: str, overrides: Mapping[str, Any] | None = None, demo: bool = False, base: str | Raw | None = None
) -> Spec:
    """`base` replaces what the spec extends: another spec's name, or its content."""
    path = find_spec(name)
    raw, paths = _read(path, base, ())
    with within(str(path.name)):
        overrides = dict(overrides or {})
        names = [overrides.get("model.name", raw.get("model", {}).get("name"))]
        names += [settings.get("model.name") for settings in raw.get("variants", {}).values()]
        folders = tuple(read.parent for read in paths)
        kinds = [model_class(str(model), folders) for model in names if model is not None]
        if demo and kinds and not isinstance(base, dict):
            _shrink(raw, kinds[0].demo)
        for key, value in overrides.items():
            _override(raw, key, value)
        return resolve(raw)


def _read(path: Path, base: str | Raw | None, children: tuple[Path, ...]) -> tuple[Raw, tuple[Path, ...]]:
    """The spec laid over all that it extends, and their files."""
    if any(path.samefile(child) for child in children):
        raise UserError(f"Specs extend one another in a circle: {' → '.join(p.name for p in (*children, path))}.")
    content = parse_yaml(read_text(path, MAX_SPEC_BYTES), str(path))
    with within(str(path)):
        if not isinstance(content, dict):
            raise UserError("a spec must be a mapping with at least `model` and `data`, or `extends`.")
        parent = content.pop("extends", None)
        raw = {key: _section(key, value) for key, value in content.items()}
        parent_path = None if parent is None or base is not None else find_spec(str(parent), path)
    paths = (*children, path)
    if isinstance(base, dict):
        return _merge(copy.deepcopy(base), raw), paths
    parent_path = find_spec(base) if base else parent_path
    inherited, paths = _read(parent_path, None, paths) if parent_path else ({}, paths)
    return _merge(inherited, raw), paths


def _section(key: str, value: Any) -> Any:
    """A top-level value in its long form: `pruner: none` is `pruner: {name: none}`."""
    if key in ("model", "data", "pruner") and isinstance(value, str):
        return {"name": value}
    if key == "objective" and isinstance(value, str):
        return [value]
    if key in (*MERGED, "variants", "grid"):
        if not isinstance(value, dict | None):
            raise UserError(f"{key} must be a mapping of keys to values, not {value!r:.60}.")
        if key == "variants":
            return {name: _dotted(name, settings) for name, settings in (value or {}).items()}
        return value or {}
    return value


def _dotted(variant: str, settings: Any) -> Settings:
    if not isinstance(settings, dict | None):
        raise UserError(f"variants.{variant} must be a mapping such as {{train.lr: 1e-3}}, not {settings!r:.60}.")
    flat: Settings = {}
    for key, value in (settings or {}).items():
        nested = key in SECTIONS and isinstance(value, dict)
        flat |= {f"{key}.{inner}": v for inner, v in value.items()} if nested else {key: value}
    return flat


def _merge(parent: Raw, child: Raw) -> Raw:
    merged = parent | child | {key: parent[key] | child[key] for key in MERGED if key in parent and key in child}
    for section in ("search", "decode"):
        # `key: null` stops searching an inherited key, and an empty section stops it for all.
        entries = {} if child.get(section) == {} else merged.get(section, {})
        merged[section] = {key: value for key, value in entries.items() if value is not None}
    if "hours" in child and "trials" not in child:
        merged.pop("trials", None)
    return merged


def _override(raw: Raw, dotted: str, value: Any) -> None:
    section, _, key = dotted.partition(".")
    if section not in Spec.model_fields:
        known = [
            *Spec.model_fields,
            *from_sections(raw),
            "train.epochs",
            "train.lr",
        ]
        full = [name for name in known if name.endswith(f".{dotted}")]
        raise UserError(f"{dotted} is not a setting. {did_you_mean(full[0] if full else dotted, known)}")
    if key and section in ("variants", "grid"):
        raw[section] = raw.get(section, {}) | _section(section, {key: value})
    elif key and section not in MERGED:
        raise UserError(f"{dotted} is not a setting: {section} has no parts.")
    else:
        change = {section: _section(section, {key: value} if key else value)}
        merged = _merge(raw, change)
        raw.clear()
        raw |= merged
    if section in SECTIONS:
        for name, pinned in ({key: value} if key else change[section]).items():
            _pin(raw, f"{section}.{name}", pinned)


def _pin(raw: Raw, key: str, value: Any) -> None:
    raw["decode"].pop(key, None)
    dimension = raw["search"].pop(key, None)
    lower = raw["search"].get(dimension.get("above")) if isinstance(dimension, dict) else None
    # The key that this one had to stay above must now stay below it.
    if isinstance(lower, dict) and all(isinstance(end, int | float) for end in (value, lower.get("high"))):
        lower["high"] = min(lower["high"], round(0.99 * value, 9))


def _shrink(raw: Raw, demo: dict[str, dict[str, Any]]) -> None:
    """Lay a model's demo sizes over the spec. They are pinned, unless it has a demo range for them too."""
    ranges = {"train.batch_size": DEMO_BATCH_SIZES} | demo.get("search", {})
    for key, value in demo.get("model", {}).items():
        raw.setdefault("model", {})[key] = value
        if f"model.{key}" not in ranges:
            _pin(raw, f"model.{key}", value)
    raw["search"] |= {key: value for key, value in copy.deepcopy(ranges).items() if key in raw["search"]}
    raw["search"].pop("train.epochs", None)
    raw["train"] = raw.get("train", {}) | {"epochs": DEMO_EPOCHS} | demo.get("train", {})
    raw["data"] = raw.get("data", {}) | {"vectors": VECTORS, "query_features": None}
    if "/" in str(raw["data"].get("features")) or "." in str(raw["data"].get("features")):
        del raw["data"]["features"]
    raw |= {"trials": DEMO_TRIALS, "hours": None}
    raw.get("pruner", {}).pop("min_epochs", None)

"""Reading a spec: defaults, then what it extends, then the spec, then --demo, then the command line's overrides."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import UserError, did_you_mean, errors_prefixed
from ..files import read_text
from ..plugins.plugin import Plugins
from ..records.sweep import Request
from ..settings import SECTIONS, Settings, from_sections, to_sections
from ..training.registry import ModelCode, find_model
from .files import find_spec, parse_yaml, shipped_name
from .layers import Raw, keys_in, long_form, merge, overridden, shrink
from .resolve import resolve
from .spec import Spec, default_settings

MAX_SPEC_BYTES = 256 * 1024
WINNER = "a winner"


def load_spec(
    name: str, overrides: Mapping[str, Any] | None = None, demo: bool = False, base: str | Raw | None = None
) -> Spec:
    """`base` replaces what the spec extends. It is another spec's name, or a winner's spec."""
    return load_request(name, overrides or {}, demo, base)[0]


def load_request(name: str, overrides: Mapping[str, Any], demo: bool, base: str | Raw | None) -> tuple[Spec, Request]:
    """Return the resolved spec, and the record of what it was resolved from."""
    path, winner = find_spec(name), base if isinstance(base, dict) else None
    reader = _Reader(dict(overrides), demo and not winner, builds_on=[WINNER] if winner else [])
    written = reader.read(path, base, is_named=True)
    with errors_prefixed(path.name):
        spec = reader.resolve(written, winner)
    given = {key: str(value) if isinstance(value, Path) else value for key, value in overrides.items()}
    return spec, Request(spec=name, files=reader.files, overrides=given, demo=demo, builds_on=reader.builds_on)


def read_layer(text: str, place: str) -> Raw:
    """Return what one spec file says, with each key in its long form."""
    content = parse_yaml(text, place)
    with errors_prefixed(place):
        if not isinstance(content, dict):
            raise UserError("a spec must be a mapping with at least `model` and `data`, or `extends`.")
        return {key: long_form(key, value) for key, value in content.items()}


def chosen_keys(files: Mapping[str, str], overrides: Settings) -> set[str]:
    """Return the keys that the user has set, in their own files or on the command line."""
    chosen = {key for place, text in files.items() for key in keys_in(read_layer(text, place))}
    for dotted, value in overrides.items():
        section, _, key = dotted.partition(".")
        key = key.partition(".")[0] if section in SECTIONS else key
        own = keys_in({section: {key: value} if key else long_form(section, value)})
        pinned = {f"{where}.{name}" for name in own for where in ("search", "decode") if section in SECTIONS}
        chosen |= own | pinned
    return chosen


@dataclass
class _Reader:
    overrides: Settings
    shrinks: bool
    # The rest is filled in as files are read.
    builds_on: list[str]
    paths: list[Path] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)

    def read(self, path: Path, base: str | Raw | None, is_named: bool) -> Raw:
        """Return the spec laid over all the files that it extends. `is_named` says that the user named this file."""
        if any(path.samefile(child) for child in self.paths):
            raise UserError(f"Specs extend one another in a circle: {' → '.join(p.name for p in (*self.paths, path))}.")
        self.paths.append(path)
        text, shipped = read_text(path, MAX_SPEC_BYTES), shipped_name(path)
        if not shipped:
            self.files[str(path)] = text
        elif is_named:
            self.builds_on.append(shipped)
        raw = read_layer(text, str(path))
        parent = raw.pop("extends", None)
        if isinstance(base, str):
            return merge(self.read(find_spec(base), None, is_named=True), raw)
        if parent is None or base is not None:
            return merge({}, raw)
        with errors_prefixed(str(path)):
            parent_path = find_spec(str(parent), path)
        return merge(self.read(parent_path, None, is_named=not shipped), raw)

    def resolve(self, written: Raw, winner: Raw | None) -> Spec:
        whole = merge(winner, written) if winner else written
        asked = overridden(copy.deepcopy(whole), self.overrides)
        if (main := asked.get("model", {}).get("name")) is None:
            return resolve(asked, {}, Plugins())  # It says what is missing.
        beside, listed = [path.parent for path in self.paths], _listed(asked.get("model_folders"))
        folders = [*beside, *map(Path, listed), *(parent / folder for parent in beside for folder in listed)]
        code = {name: find_model(name, folders) for name in dict.fromkeys([str(main), *_models_of_cells(asked)])}
        own, *others = code.values()
        raw = self._completed(whole, own)
        given = raw.get("recipes", {})
        for name in given:
            if name not in code or name == own.name:
                raise UserError(f"recipes: no cell names the other model {name}. {did_you_mean(name, code)}")
        shared = merge(self._without_defaults(winner, own), written) if winner else written
        raw["recipes"] = {other.name: self._recipe_of(other, shared) | given.get(other.name, {}) for other in others}
        return resolve(raw, code, Plugins(folders))

    def _completed(self, written: Raw, code: ModelCode) -> Raw:
        """Return the spec as it is for one model, under that model's demo sizes and the overrides."""
        raw = copy.deepcopy(written)
        if self.shrinks and not raw.get("shrunk"):
            with code.running() as kind:
                shrink(raw, kind.demo, chosen_keys(self.files, {}))
        return overridden(raw, self.overrides)

    def _recipe_of(self, other: ModelCode, written: Raw) -> Settings:
        """Another model takes over what the spec itself sets, as far as it has those settings."""
        raw = self._completed(written, other)
        with other.running() as kind:
            raw["model"] = {key: value for key, value in raw["model"].items() if key in kind.Config.model_fields}
            return default_settings(kind) | from_sections(raw)

    def _without_defaults(self, content: Raw, code: ModelCode) -> Raw:
        """A winner's spec spells out its model's defaults, which are not meant for any other model."""
        with code.running() as kind:
            defaults = default_settings(kind)
        settings = from_sections(content)
        return content | to_sections(
            {key: value for key, value in settings.items() if (key, value) not in defaults.items()}
        )


def _models_of_cells(raw: Raw) -> list[str]:
    names = [settings["model.name"] for settings in raw.get("variants", {}).values() if "model.name" in settings]
    return [*map(str, names), *_listed(raw.get("grid", {}).get("model.name"))]


def _listed(value: Any) -> list[str]:
    """Anything but a list is refused later, with the rest of the spec's faults."""
    return [str(item) for item in value] if isinstance(value, list) else []

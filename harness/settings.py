"""Settings by dotted key, such as train.lr: to and from a spec's sections, and as a person would type them."""

import itertools
import json
from collections.abc import Mapping
from typing import Any

Settings = dict[str, Any]

ONLY_SPEED = ("train.cuda_graphs",)  # They change no score, and their defaults differ between releases.
SECTIONS = ("model", "data", "train")


def from_sections(spec: Mapping[str, Any]) -> Settings:
    return {f"{section}.{key}": value for section in SECTIONS for key, value in spec.get(section, {}).items()}


def to_sections(settings: Settings) -> dict[str, dict[str, Any]]:
    sections: dict[str, dict[str, Any]] = {section: {} for section in SECTIONS}
    for dotted, value in settings.items():
        section, dot, key = dotted.partition(".")
        if dot and section in sections:
            sections[section][key] = value
    return sections


def with_value(mapping: Any, dotted: str, value: Any) -> dict[str, Any]:
    """A copy with one value set, which may lie several mappings deep."""
    own = dict(mapping) if isinstance(mapping, dict) else {}
    key, _, rest = dotted.partition(".")
    return own | {key: with_value(own.get(key), rest, value) if rest else value}


def without_repeats(values: list[Any]) -> list[Any]:
    """In their order. They may be lists or mappings, which a set cannot hold."""
    distinct = []
    for value in values:
        if value not in distinct:
            distinct.append(value)
    return distinct


def value_text(value: Any, digits: int = 12) -> str:
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    return value if isinstance(value, str) else json.dumps(value, default=str)


def short_settings(settings: Settings) -> str:
    return ", ".join(f"{key.partition('.')[2]}={value_text(value, 3)}" for key, value in settings.items())


VARIANT = "variant"  # The name of the factor that a grid's `variants` make.


def grid_cells(variants: Mapping[str, Settings], grid: Mapping[str, list[Any]]) -> dict[str, Settings]:
    """Return, by each cell's name, its level of each factor: its value of each key of `grid`, and its variant."""
    cells = {}
    for values in itertools.product(*grid.values()):
        point = dict(zip(grid, values))
        place = [f"{key.partition('.')[2]}={value_text(value)}" for key, value in point.items()]
        for variant in variants or [""]:
            cells[" ".join([variant, *place]).strip()] = ({VARIANT: variant} if variants else {}) | point
    return cells


def cell_settings(variants: Mapping[str, Settings], levels: Settings) -> Settings:
    """Return what a cell with these levels sets."""
    return variants.get(levels.get(VARIANT, ""), {}) | {key: levels[key] for key in levels if key != VARIANT}

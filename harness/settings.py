"""Settings by dotted key, such as train.lr: to and from a spec's sections, and as a person would type them."""

import json
from collections.abc import Mapping
from typing import Any

Settings = dict[str, Any]
SECTIONS = ("model", "data", "train")


def from_sections(spec: Mapping[str, Any]) -> Settings:
    return {f"{section}.{key}": value for section in SECTIONS for key, value in spec.get(section, {}).items()}


def to_sections(settings: Settings) -> dict[str, dict[str, Any]]:
    return {s: {k.partition(".")[2]: v for k, v in settings.items() if k.startswith(f"{s}.")} for s in SECTIONS}


def plain(value: Any, digits: int = 12) -> str:
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    return value if isinstance(value, str) else json.dumps(value, default=str)


def short_settings(settings: Settings) -> str:
    return ", ".join(f"{key.partition('.')[2]}={plain(value, 3)}" for key, value in settings.items())

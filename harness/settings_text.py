"""Settings as a person would type them."""

import json
from typing import Any


def plain(value: Any, digits: int = 12) -> str:
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    return value if isinstance(value, str) else json.dumps(value, default=str)


def short_settings(settings: dict[str, Any]) -> str:
    return ", ".join(f"{key.partition('.')[2]}={plain(value, 3)}" for key, value in settings.items())

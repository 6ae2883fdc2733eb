"""What the commands share in how they print."""

import json
from typing import Annotated, Any

from typer import Argument, Option

Json = Annotated[bool, Option("--json", help="Print JSON.")]
Overrides = Annotated[list[str] | None, Argument(metavar="KEY=VALUE", help="Settings by dotted key.")]


def print_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False))


def print_metrics(metrics: dict[str, float], as_json: bool) -> None:
    if as_json:
        print_json(metrics)
        return
    for name, value in metrics.items():
        text = f"{value:,}" if name == "queries" else f"{value:.2f}"
        print(f"{name:<{max(11, *map(len, metrics))}} {text:>8}")

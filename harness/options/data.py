"""The options of `get`."""

from pathlib import Path

from .base import OnDevice, argument, option


class GetOptions(OnDevice):
    name: str = argument("NAME", "A data set, such as tacos.")
    features: str | None = option(
        None, "Which of its sources of features, or videos. Default: the first.", metavar="KIND"
    )
    checkpoints: bool = option(False, "Also fetch the checkpoints that the models' authors released.")
    data: Path | None = option(None, "The folder to fill. Default: data/NAME.")
    mirror: str | None = option(None, "A server that has each source as URL/HOST/PATH.", metavar="URL")
    dry_run: bool = option(False, "Show the sizes, the hosts and the terms, and stop.")
    yes: bool = option(False, "Accept the terms, and download without asking.")

"""How a worker reaches the driver's files: weights, checkpoints and prepared data."""

from pathlib import Path
from typing import Any

from ..data.prepared import Prepared
from ..training import checkpoints


class Storage:
    """For a worker that sees the sweep's folder and the cache."""

    def save(self, path: Path, state: dict[str, Any]) -> None:
        checkpoints.save(path, state)

    def load(self, path: Path) -> dict[str, Any] | None:
        """None if the file is gone or damaged."""
        return checkpoints.load(path)

    def remove(self, path: Path) -> None:
        path.unlink(missing_ok=True)

    def prepared(self, prepared: Prepared) -> Prepared:
        """The same data, at paths that this process can read."""
        return prepared

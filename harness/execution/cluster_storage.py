"""How a worker reaches the driver's files on a cluster, whose nodes need not share a disk."""

import io
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..data.prepared import Prepared
from ..files import build_once
from ..training import checkpoints
from .relay import Driver, node_cache
from .storage import Storage


class ClusterStorage(Storage):
    """What the node cannot see travels through Ray."""

    def __init__(self, driver: Driver, sees_results: bool) -> None:
        self.driver, self.sees_results = driver, sees_results

    def save(self, path: Path, state: dict[str, Any]) -> None:
        if self.sees_results:
            super().save(path, state)
        else:
            self.driver.upload(path, checkpoints.as_file(state))

    def load(self, path: Path) -> dict[str, Any] | None:
        if self.sees_results:
            return super().load(path)
        content = io.BytesIO()
        try:
            self.driver.download(path, content)
        except FileNotFoundError:
            return None
        return checkpoints.load(content)

    def remove(self, path: Path) -> None:
        if self.sees_results:
            super().remove(path)
        else:
            self.driver.call("remove", path)

    def prepared(self, prepared: Prepared) -> Prepared:
        return replace(
            prepared,
            splits={name: self._on_this_node(folder) for name, folder in prepared.splits.items()},
            videos=self._on_this_node(prepared.videos) if prepared.videos else None,
            text=self._on_this_node(prepared.text) if prepared.text else None,
        )

    def _on_this_node(self, folder: Path) -> Path:
        """A prepared folder appears only when whole, and its name says what it holds. So any copy will do."""
        if folder.is_dir():
            return folder

        def download(target: Path) -> None:
            for name in self.driver.call("names", folder):
                with (target / name).open("wb") as file:
                    self.driver.download(folder / name, file)

        return build_once(node_cache() / folder.parent.name / folder.name, download)

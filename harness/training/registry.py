"""Finding a model by its name in a spec: one of ours, or the user's `module:Class`."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from momentbench import models
from momentbench.models.base import Model

from .. import systems
from ..errors import UserError, did_you_mean
from ..files import PACKAGE_ROOT, digest
from ..plugins.loader import runs_source
from ..plugins.plugin import Plugin, find_plugin
from ..systems.contract import System

OURS = {name: part.__name__ + address for part in (models, systems) for name, address in part.BUILT_IN.items()}


@dataclass(frozen=True)
class ModelCode(Plugin):
    """A user's model, or one of ours, which has no source to carry."""

    @property
    def built_in(self) -> bool:
        return self.source is None and self.live is None

    @property
    def version(self) -> int | None:
        return models.VERSIONS.get(self.name, 1) if self.built_in else None

    @functools.cached_property
    def fingerprint(self) -> str:
        return built_in_checksum() if self.built_in else super().fingerprint

    @property
    def address(self) -> str:
        return OURS.get(self.name, self.name)

    @contextmanager
    def running(self) -> Iterator[Any]:
        """Give the class, which is a Model or a System. Use it within the block, since its methods may import too."""
        with self.loaded() as found:
            if not (isinstance(found, type) and issubclass(found, Model | System)):
                raise UserError(f"model.name: {self.name} is no subclass of momentbench.Model or momentbench.System.")
            yield found

    def checksum(self) -> str:
        """Return a checksum of the code that this process runs as the model. A worker shows it to the driver."""
        with self.running():
            is_loaded = self.source is None or runs_source(self.source)
        return digest(built_in_checksum(), self.source.checksum if self.source else None, is_loaded)


@functools.cache
def built_in_checksum() -> str:
    """Return a checksum of our models' files, as they were when this process first asked."""
    folder = PACKAGE_ROOT / "models"
    return digest({path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in folder.rglob("*.py")})


def find_model(name: str, folders: Sequence[Path] = ()) -> ModelCode:
    if name in OURS or name.startswith(f"{models.__name__}."):
        return ModelCode(name)
    if ":" not in name:
        raise UserError(f"There is no model {name}. {did_you_mean(name, OURS)} Name one of your own as module:Class.")
    found = find_plugin(name, folders, "model.name")
    return ModelCode(name, found.source, found.live)


def model_class(name: str, folders: Sequence[Path] = ()) -> type[Model]:
    with find_model(name, folders).running() as kind:
        return kind

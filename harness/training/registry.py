"""Finding a model by its name in a spec: one of ours, or the user's `module:Class`."""

import functools
import importlib.util
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from momentbench import models
from momentbench.models.base import Model

from ..errors import UserError, did_you_mean
from ..files import PACKAGE_ROOT, digest
from ..plugins.loader import importing_from, runs_source
from ..plugins.source import Source, file_of, fingerprint_of, read_source


@dataclass(frozen=True)
class ModelCode:
    """All that any process needs in order to have one model's class."""

    name: str
    source: Source | None = None  # A user's model's.
    # A class that no file gives, such as one defined in the running script. It travels to workers by value.
    live_class: type[Model] | None = None

    @property
    def built_in(self) -> bool:
        return self.source is None and self.live_class is None

    @property
    def version(self) -> int | None:
        return models.VERSIONS.get(self.name, 1) if self.built_in else None

    @functools.cached_property
    def fingerprint(self) -> str:
        if self.source:
            return self.source.fingerprint
        if self.live_class:
            script = getattr(sys.modules.get(self.live_class.__module__), "__file__", None)
            return fingerprint_of([Path(script).read_bytes()]) if script else digest(self.name)
        return built_in_checksum()

    @contextmanager
    def running(self) -> Iterator[type[Model]]:
        """The class. Build and run the model within the block, since its methods may import too."""
        if self.live_class:
            yield self.live_class
            return
        module_name, _, class_name = models.BUILT_IN.get(self.name, self.name).partition(":")
        with importing_from(self.source) if self.source else nullcontext():
            try:
                module = importlib.import_module(module_name, models.__name__)
            except (ImportError, SyntaxError) as error:
                raise _cannot_import(module_name, error) from None
            yield _class_in(module, module_name, class_name)

    def checksum(self) -> str:
        """Of the code that this process really runs under the model's name. A worker shows it to the driver."""
        with self.running():
            is_loaded = self.source is None or runs_source(self.source)
        return digest(built_in_checksum(), self.source.checksum if self.source else None, is_loaded)


@functools.cache
def built_in_checksum() -> str:
    """Of our models' files, as they were when this process first asked."""
    folder = PACKAGE_ROOT / "models"
    return digest({path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in folder.rglob("*.py")})


def find_model(name: str, folders: Sequence[Path] = ()) -> ModelCode:
    """A user's module is looked for in `folders` and the working directory, then among packages."""
    if name in models.BUILT_IN:
        return ModelCode(name)
    if ":" not in name:
        raise UserError(
            f"There is no model {name}. {did_you_mean(name, models.BUILT_IN)} Name one of your own as module:Class."
        )
    module_name, _, class_name = name.partition(":")
    if not all(part.isidentifier() for part in module_name.split(".")) or module_name.endswith(".py"):
        raise UserError(f"model.name: {name} must be module:Class, such as my_model:MyModel for my_model.py.")
    if module_name.startswith(f"{models.__name__}."):
        return ModelCode(name)
    try:
        if folder := _folder_of(module_name, folders):
            if str(folder) not in sys.path:
                sys.path.append(str(folder))  # So that the user's own code can import it too.
            return ModelCode(name, read_source(module_name, folder))
        module = importlib.import_module(module_name)
    except (ImportError, SyntaxError) as error:
        raise _cannot_import(module_name, error) from None
    return ModelCode(name, live_class=_class_in(module, module_name, class_name))


def model_class(name: str, folders: Sequence[Path] = ()) -> type[Model]:
    with find_model(name, folders).running() as kind:
        return kind


def _folder_of(module_name: str, folders: Sequence[Path]) -> Path | None:
    if module_name == "__main__":
        return None
    for folder in map(Path.resolve, (*folders, Path.cwd())):
        if file_of(module_name, folder):
            return folder
    top = module_name.partition(".")[0]
    loaded = sys.modules.get(top)
    found = getattr(loaded, "__spec__", None) if loaded else importlib.util.find_spec(top)
    places = list(found.submodule_search_locations or filter(None, [found.origin])) if found else []
    parents = (Path(place).resolve().parent for place in places)
    return next((parent for parent in parents if file_of(module_name, parent)), None)


def _cannot_import(module_name: str, error: Exception) -> UserError:
    hint = " Put it beside the spec." if getattr(error, "name", None) == module_name.partition(".")[0] else ""
    return UserError(f"model.name: cannot import {module_name} ({error}).{hint}")


def _class_in(module: object, module_name: str, class_name: str) -> type[Model]:
    found = getattr(module, class_name, None)
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise UserError(f"model.name: {module_name} has no subclass of momentbench.Model called {class_name}.")
    return found

"""A class or function of the user's: finding it by its name, and running it in any process."""

import importlib.util
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..files import digest
from .loader import forget, importing_from, watch_of, whole_source
from .reads import Watch, changed_on_disk, path_of
from .source import Source, file_of, fingerprint_of


@dataclass(frozen=True)
class Plugin:
    """All that any process needs in order to have it."""

    name: str  # module:Name
    source: Source | None = None
    # What no file gives, such as a class that the running script defines. It travels to workers by value.
    live: Any = None
    setting: str = "model.name"  # Where the user named it, for messages.

    def __post_init__(self) -> None:
        """It starts from today's files, whatever its modules have kept of earlier ones."""
        if self.source and changed_on_disk(reads := self.watch.reads, self.source.folder):
            forget(self.source, {path_of(key, self.source.folder).absolute() for key in reads})
            reads.clear()

    @property
    def watch(self) -> Watch:
        """What it has opened in this process."""
        return watch_of(self.source) if self.source else self._own_watch

    @cached_property
    def _own_watch(self) -> Watch:
        return Watch([self.live.__module__] if self.live else [], None)

    @cached_property
    def fingerprint(self) -> str:
        if self.source:
            return self.source.fingerprint
        script = getattr(sys.modules.get(self.live.__module__), "__file__", None)
        return fingerprint_of([Path(script).read_bytes()]) if script else digest(self.name)

    @contextmanager
    def loaded(self) -> Iterator[Any]:
        """Use it within the block, since its code may import too."""
        with importing_from(self.source) if self.source else nullcontext(), self.watch.watching():
            yield self.live or imported(self.address, self.setting)

    @property
    def address(self) -> str:
        """Where it is imported from, as module:Name."""
        return self.name

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """What goes wrong in the block is the user's to mend, and they are told at which of their lines."""
        try:
            yield
        except UserError:
            raise
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if self.source and frame.filename in self.source.origins.values()]
            last = (own or frames)[-1]
            cause = f"{type(error).__name__}: {error}"
            raise UserError(f"{self.name} failed at {last.filename}, line {last.lineno}, with {cause}") from None


@dataclass
class Plugins:
    """Finds each once, so that an edit during a launch changes nothing."""

    folders: Sequence[Path] = ()
    found: dict[str, Plugin] = field(default_factory=dict)

    def find(self, name: str, setting: str, kind: str = "Class") -> Plugin:
        if name not in self.found:
            self.found[name] = find_plugin(name, self.folders, setting, kind)
        return replace(self.found[name], setting=setting)


def find_plugin(name: str, folders: Sequence[Path], setting: str, kind: str = "Class") -> Plugin:
    """Its module is looked for in `folders` and the working directory, then among packages."""
    module_name, _, own_name = name.partition(":")
    parts = module_name.split(".")
    if not own_name or not all(part.isidentifier() for part in parts) or module_name.endswith(".py"):
        raise UserError(f"{setting}: {name} must be module:{kind}, where the module of my_file.py is my_file.")
    try:
        if folder := _folder_of(module_name, folders):
            if str(folder) not in sys.path:
                sys.path.append(str(folder))  # So that the user's own code can import it too.
            return Plugin(name, whole_source(module_name, folder), setting=setting)
    except (ImportError, SyntaxError) as error:
        raise _cannot_import(module_name, error, setting) from None
    return Plugin(name, live=imported(name, setting), setting=setting)


def imported(name: str, setting: str) -> Any:
    module_name, _, own_name = name.partition(":")
    try:
        module = importlib.import_module(module_name)
    except (ImportError, SyntaxError) as error:
        raise _cannot_import(module_name, error, setting) from None
    if not callable(found := getattr(module, own_name, None)):
        raise UserError(f"{setting}: {module_name} has no class or function called {own_name}.")
    return found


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


def _cannot_import(module_name: str, error: Exception, setting: str) -> UserError:
    hint = " Put it beside the spec." if getattr(error, "name", None) == module_name.partition(".")[0] else ""
    return UserError(f"{setting}: cannot import {module_name} ({error}).{hint}")

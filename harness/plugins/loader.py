"""Importing a user's modules from a given source, whatever files or modules of those names there are.

So a worker runs the recorded code and not a namesake, old weights meet old code, and an edit takes effect
in a process that has imported the file before.
"""

import importlib.abc
import importlib.util
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

import momentbench

from .reads import Watch
from .source import Source, import_roots, is_installed, read_source

_imported: dict[tuple[str, str], dict[str, ModuleType]] = {}  # By a source's checksum and folder.
_watches: dict[tuple[str, str], Watch] = {}  # Likewise.
_put_ahead: dict[tuple[str, Path], list[Path]] = {}  # What a module has put before its own folder on sys.path.
_added_late: set[Path] = set()  # What was put there after an import. A new process would not know of it.


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """A module keeps its file's original path, so that it finds the data that lies beside it."""

    def __init__(self, source: Source) -> None:
        self.source = source

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if (relative := self.source.modules.get(name)) is None:
            return None
        origin = Path(self.source.origins[relative])
        package_folders = [str(origin.parent)] if origin.name == "__init__.py" else None
        return importlib.util.spec_from_file_location(
            name, origin, loader=self, submodule_search_locations=package_folders
        )

    def exec_module(self, module: ModuleType) -> None:
        content = self.source.files[self.source.modules[module.__name__]]
        exec(compile(content, module.__file__ or "", "exec", dont_inherit=True), vars(module))


def _is_on_disk(source: Source, relative: str) -> bool:
    path = Path(source.origins[relative])
    return (path.read_bytes() if path.is_file() else b"") == source.files[relative]


def _runs(module: ModuleType, source: Source) -> bool:
    """Whether a module is known to have been made from this source."""
    loader = getattr(module, "__loader__", None)
    if isinstance(loader, _Importer):
        return loader.source == source and loader.source.folder == source.folder
    if (relative := source.modules.get(module.__name__)) is None:
        return True  # It is no part of the source.
    # Python imported it for the user. That was from this text, if the file has not been written since we started.
    path = Path(source.origins[relative])
    same_file = path.is_file() and Path(getattr(module, "__file__", None) or "").resolve() == path
    return same_file and path.stat().st_ctime < momentbench._IMPORT_TIME and _is_on_disk(source, relative)


def _take_modules(source: Source) -> dict[str, ModuleType]:
    """Take out of sys.modules, and return, all the modules under the source's top-level names."""
    tops = {name.partition(".")[0] for name in source.modules} & sys.modules.keys()
    packages = tuple(f"{top}." for top in tops if hasattr(sys.modules[top], "__path__"))
    within = [name for name in list(sys.modules) if name.startswith(packages)] if packages else []
    return {name: sys.modules.pop(name) for name in (*tops, *within)}


@contextmanager
def importing_from(source: Source) -> Iterator[None]:
    """Within the block, the source's names import from it. Afterwards, they are again what they were."""
    key, importer = (source.checksum, source.folder), _Importer(source)
    outer = _take_modules(source)
    for known in (outer, _imported.get(key, {})):
        if known and all(_runs(module, source) for module in known.values()):
            sys.modules.update(known)
            break
    path_before = list(sys.path)
    sys.meta_path.insert(0, importer)
    sys.path.insert(0, source.folder)  # For what the model imports by a computed name.
    try:
        yield
    finally:
        sys.path.remove(source.folder)
        sys.meta_path.remove(importer)
        _added_late.update(Path(entry).resolve() for entry in sys.path if entry not in path_before)
        own = _imported[key] = _take_modules(source)
        # Where the user's own `import` would give the same, leave ours, so that both mean one class.
        is_current = all(_is_on_disk(source, relative) for relative in source.files)
        keeps_ours = is_current and outer.keys() <= own.keys() and all(outer[name] is own[name] for name in outer)
        sys.modules.update(own if keeps_ours else outer)


def forget(source: Source, other_files: Collection[Path] = ()) -> None:
    """Have the source's modules, and those made from the other files, run anew when they are next imported."""
    _imported.pop((source.checksum, source.folder), None)
    _take_modules(source)
    for name, module in list(sys.modules.items()) if other_files else []:
        if Path(vars(module).get("__file__") or "") in other_files:
            del sys.modules[name]


def whole_source(module: str, folder: Path) -> Source:
    """With what it imports from any folder that it puts on sys.path, which only importing it can show."""
    ahead = _put_ahead.setdefault((module, folder), [])

    def read() -> Source:
        others = sorted(
            (root for root in import_roots() if root not in _added_late), key=lambda root: root != Path.cwd()
        )
        return read_source(module, folder, [*ahead, folder, *others])

    source = read()
    with importing_from(source), watch_of(source).watching():
        before = list(sys.path)
        with suppress(Exception):  # If that is more than a wrong guess at its folders, it fails again when it is used.
            importlib.import_module(module)
        added = [(place, entry) for place, entry in enumerate(sys.path) if sys.path.count(entry) > before.count(entry)]
        own_place = sys.path.index(source.folder)
    if not added:
        return source
    _added_late.difference_update(Path(entry).resolve() for _, entry in added)
    ahead[:0] = [Path(entry).resolve() for place, entry in added if place < own_place and not is_installed(entry)]
    if (whole := read()) != source:
        forget(whole)
    return whole


def watch_of(source: Source) -> Watch:
    new = Watch(source.modules, source.folder, set(source.origins.values()))
    return _watches.setdefault((source.checksum, source.folder), new)


def runs_source(source: Source) -> bool:
    """Within `importing_from`: whether every module of the source that is loaded came from its text."""
    return all(_runs(sys.modules[name], source) for name in source.modules if name in sys.modules)

"""The source of a user's plug-in: its module, and the user's other modules that it imports."""

import ast
import functools
import importlib.util
import os
import site
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from ..files import digest

DYNAMIC_IMPORTERS = {"importlib", "pkgutil"}


@dataclass(frozen=True)
class Source:
    """Files by their path within the folder from which they import, such as nets/head.py."""

    files: dict[str, bytes]
    origins: dict[str, str] = field(compare=False)  # Where each file was read, by the same paths.
    folder: str = field(compare=False)  # From which the model's own module imports.

    @cached_property
    def modules(self) -> dict[str, str]:
        """Each file's path, by the name of its module."""
        return {module_name(path): path for path in self.files}

    @cached_property
    def checksum(self) -> str:
        """A hash of the exact text."""
        return digest({path: content.hex() for path, content in self.files.items()})

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_of(content for content in self.files.values() if content)

    @property
    def roots(self) -> set[Path]:
        """The folders from which its files were imported."""
        return {Path(origin.removesuffix(relative)) for relative, origin in self.origins.items()}

    def top_level_paths(self) -> set[Path]:
        """The original files and packages."""
        tops = [relative for name, relative in self.modules.items() if "." not in name]
        origins = [Path(self.origins[relative]) for relative in tops]
        return {path.parent if path.name == "__init__.py" else path for path in origins}


def fingerprint_of(contents: Iterable[bytes]) -> str:
    """Hash Python files. The wording of comments and docstrings, and the layout, do not count."""
    trees = [ast.parse(content) for content in contents]
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = None
    return digest(sorted(map(ast.unparse, trees)))


def module_name(path: str) -> str:
    return ".".join(PurePosixPath(path).with_suffix("").parts).removesuffix(".__init__")


def imported_names(content: bytes, package: str, filename: str) -> Iterator[str]:
    """Every module that a file may import, in a function or not. Some of the names are not modules."""
    for node in ast.walk(ast.parse(content, filename)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package.split(".") if package else []):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield base
            yield from (f"{base}.{alias.name}" for alias in node.names)


def file_of(module: str, folder: Path) -> Path | None:
    stem = folder.joinpath(*module.split("."))
    return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)


def is_installed(path: Path | str) -> bool:
    """Whether it belongs to Python, or to an installed package."""
    in_packages = not {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)
    return in_packages or Path(path).is_relative_to(Path(os.__file__).parent)


def import_roots() -> list[Path]:
    """The folders on sys.path that hold the user's own code, in the order in which Python searches them."""
    folders = dict.fromkeys(Path(entry).resolve() for entry in sys.path)
    return [folder for folder in folders if not is_installed(folder) and str(folder) not in _installed_in_place()]


@functools.cache
def _installed_in_place() -> set[str]:
    """The folders that `pip install -e` has put on sys.path."""
    lists = [path for folder in site.getsitepackages() for path in Path(folder).glob("*.pth")]
    return {line for path in lists for line in path.read_text(errors="replace").splitlines()}


def read_source(module: str, folder: Path, roots: Sequence[Path]) -> Source:
    """Follow imports from the module in `folder`. Of installed packages, only the model's own belongs to it."""
    own_package = module.partition(".")[0]
    files, origins = {}, {}
    waiting, seen = [module], set()
    while waiting:
        name = waiting.pop()
        top = name.partition(".")[0]
        if name in seen or (top != own_package and (is_installed(folder) or _is_library(top))):
            continue
        seen.add(name)
        root = next((root for root in ([folder, *roots] if top == own_package else roots) if file_of(name, root)), None)
        if root is None or (path := file_of(name, root)) is None:
            continue
        relative = path.relative_to(root)
        content = files[relative.as_posix()] = path.read_bytes()
        origins[relative.as_posix()] = str(path)
        for parent in relative.parents[:-1]:
            waiting.append(".".join(parent.parts))
            if not (root / parent / "__init__.py").exists():  # A package need not have one.
                files[f"{parent.as_posix()}/__init__.py"] = b""
                origins[f"{parent.as_posix()}/__init__.py"] = str(root / parent / "__init__.py")
        names = list(imported_names(content, ".".join(relative.parent.parts), str(path)))
        waiting += names
        if relative.parent.parts and not DYNAMIC_IMPORTERS.isdisjoint(name.partition(".")[0] for name in names):
            # It may import any module of its package by a computed name.
            waiting += [module_name(other.relative_to(root).as_posix()) for other in path.parent.rglob("*.py")]
    return Source(dict(sorted(files.items())), origins, str(folder))


def _is_library(top: str) -> bool:
    """A file of the user's by this name is not what `import` gives."""
    loaded_from = getattr(sys.modules.get(top), "__file__", None)
    return top == "momentbench" or top in sys.stdlib_module_names or bool(loaded_from and is_installed(loaded_from))

"""Finding a model by its name in a spec: one of ours, or the user's `module:Class`."""

import ast
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from momentbench import models
from momentbench.models.base import Model

from ..errors import UserError, did_you_mean
from ..files import digest


def model_class(name: str, folders: tuple[Path, ...] = ()) -> type[Model]:
    """A user's module is looked for in `folders` and the working directory, then among packages."""
    if name not in models.BUILT_IN and ":" not in name:
        raise UserError(
            f"There is no model {name}. {did_you_mean(name, models.BUILT_IN)} Name one of your own as module:Class."
        )
    module_name, _, class_name = models.BUILT_IN.get(name, name).partition(":")
    if name not in models.BUILT_IN:
        if not all(part.isidentifier() for part in module_name.split(".")) or module_name.endswith(".py"):
            raise UserError(f"model.name: {name} must be module:Class, such as my_model:MyModel for my_model.py.")
        top = module_name.partition(".")[0]
        for folder in map(Path.resolve, (*folders, Path.cwd()) if module_name not in sys.modules else ()):
            if (folder / f"{top}.py").is_file() or (folder / top).is_dir():
                if sys.path[0] != str(folder):
                    sys.path.insert(0, str(folder))
                break
    try:
        module = importlib.import_module(module_name, models.__name__)
    except (ImportError, SyntaxError) as error:
        raise UserError(f"model.name: cannot import {module_name} ({error}). Put it beside the spec.") from None
    found = getattr(module, class_name, None)
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise UserError(f"model.name: {module_name} has no subclass of momentbench.Model called {class_name}.")
    return found


def is_built_in(model: type[Model]) -> bool:
    return model.__module__.startswith(f"{models.__name__}.")


def _root(module: ModuleType) -> Path:
    """The file, or the top package, from which a module imports."""
    path = Path(module.__file__ or "").resolve()
    depth = module.__name__.count(".") + (path.name == "__init__.py")
    return path.parents[depth - 1] if depth else path


def source_root(model: type[Model]) -> Path:
    return _root(sys.modules[model.__module__])


def _modules(model: type[Model]) -> list[ModuleType]:
    """The model's module and all that it imports from our models/, or from the folder that it lies in."""
    root = source_root(model)
    installed = "site-packages" in root.parts

    def belongs(module: ModuleType) -> bool:
        if not (getattr(module, "__file__", None) or "").endswith(".py") or module.__name__ == "__main__":
            return False
        if module.__name__.partition(".")[0] == "momentbench":
            return module.__name__.startswith(f"{models.__name__}.")
        return not is_built_in(model) and (_root(module) == root if installed else _root(module).parent == root.parent)

    found = {model.__module__: sys.modules[model.__module__]}
    waiting = list(found.values())
    while waiting:
        for module in _imports(waiting.pop()):
            if module.__name__ not in found and belongs(module):
                found[module.__name__] = module
                waiting.append(module)
    return list(found.values())


def _imports(module: ModuleType) -> list[ModuleType]:
    names = []
    for node in ast.walk(ast.parse(Path(module.__file__ or "").read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), module.__package__)
            names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    return [sys.modules[name] for name in names if name in sys.modules]


def user_code(model: type[Model]) -> set[Path]:
    """The user's files and packages that a worker needs in order to import the model."""
    return {_root(module) for module in _modules(model) if module.__name__.partition(".")[0] != "momentbench"}


def source_fingerprint(model: type[Model]) -> str:
    """Of the model's code. Comments, docstrings and layout do not count."""
    trees = [ast.parse(Path(module.__file__ or "").read_bytes()) for module in _modules(model)]
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = None
    return digest(sorted(map(ast.unparse, trees)))

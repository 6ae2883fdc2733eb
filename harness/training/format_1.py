"""Format 1 kept no copy of a user's model, only a fingerprint, which it computed over other files than ours does."""

import sys
from pathlib import Path
from types import ModuleType

from momentbench import models

from ..plugins.source import fingerprint_of, imported_names
from .registry import ModelCode


def format_1_fingerprint(code: ModelCode) -> str:
    """Over the class's module and the modules of the user's, or of our models, that importing it loads."""
    return fingerprint_of(Path(module.__file__ or "").read_bytes() for module in _modules(code))


def builds_on_our_models(code: ModelCode) -> bool:
    """Then its fingerprint covered files of ours that have changed since, and cannot be computed again."""
    return any(module.__name__.startswith(f"{models.__name__}.") for module in _modules(code))


def _modules(code: ModelCode) -> list[ModuleType]:
    own = code.source.modules if code.source else {}
    with code.running() as kind:
        found = {kind.__module__: sys.modules[kind.__module__]}
        waiting = list(found.values())
        while waiting:
            module = waiting.pop()
            path = Path(module.__file__ or "")
            for name in imported_names(path.read_bytes(), module.__package__ or "", str(path)):
                belongs = name in own or name.startswith(f"{models.__name__}.")
                file = getattr(sys.modules.get(name), "__file__", None)
                if belongs and name not in found and file and Path(file).is_file():
                    found[name] = sys.modules[name]
                    waiting.append(found[name])
    return list(found.values())

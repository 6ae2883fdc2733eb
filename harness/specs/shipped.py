"""The specs that come with the package."""

from pathlib import Path

from ..errors import UserError, did_you_mean
from ..files import PACKAGE_ROOT

SUFFIXES = (".yaml", ".yml")


def shipped_specs() -> dict[str, Path]:
    return {path.stem: path for path in sorted((PACKAGE_ROOT / "search_spaces").rglob("*.yaml"))}


def find_spec(name: str, beside: Path | None = None) -> Path:
    """A file (relative to `beside`, the spec that names it, if there is one), or else a shipped spec."""
    folder = beside.parent if beside else Path()
    for path in (folder / Path(name).expanduser(), *(folder / f"{name}{suffix}" for suffix in SUFFIXES if beside)):
        if path.is_file() and not (beside and path.samefile(beside) and name in shipped_specs()):
            return path
    short = name.lower().removeprefix("ablations/")
    if short in shipped_specs():
        return shipped_specs()[short]
    if name.lower().endswith(SUFFIXES):
        raise UserError(f"There is no file {folder / name}.")
    raise UserError(f"There is no spec {name}. {did_you_mean(name, shipped_specs())}")

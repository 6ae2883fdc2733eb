"""The names of a sweep's folder and of what lies in it."""

from pathlib import Path

SEARCH, RETRAINS = "trials", "retrains"

LAUNCHES, STANDINGS, EARLIER, SOURCE, LEDGER = "launches", "standings", "earlier", "source", "ledger"

TESTED = "tested"

RESERVED = ("published", "mlartifacts", "mlflow.db")


def is_sweep_name(name: str) -> bool:
    fits = 0 < len(name.encode(errors="replace")) <= 200 and name.isprintable()
    return fits and not name.startswith(".") and "/" not in name and name not in RESERVED


def numbered_paths(folder: Path, pattern: str) -> dict[int, Path]:
    """In order. A number is a file's own, and never a count of the files that happen to be there."""
    return dict(sorted((int(path.stem), path) for path in folder.glob(pattern) if path.stem.isdecimal()))

"""What a launch ran with."""

import importlib.metadata
import platform
import shutil
import subprocess
from contextlib import suppress
from typing import Any

from ..files import PACKAGE_ROOT

PACKAGES = ("momentbench", "torch", "ray", "optuna", "mlflow", "spacy", "numpy")


def provenance() -> dict[str, Any]:
    versions = {"python": platform.python_version()}
    for package in PACKAGES:
        with suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    return {"git_commit": _commit(), "versions": versions, "platform": platform.platform()}


def _commit() -> str | None:
    """The checkout's, marked if it has changes; None once installed."""
    if not (PACKAGE_ROOT / ".git").exists() or not shutil.which("git"):
        return None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    return subprocess.run(command, cwd=PACKAGE_ROOT, capture_output=True, text=True).stdout.strip() or None

"""What every launch records: its spec, its data, the user's code, and the versions that it ran with."""

import importlib.metadata
import platform
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..files import PACKAGE_ROOT
from ..inputs.dataset import Dataset
from ..plugins.plugin import Plugin
from ..records.data import DataInfo
from ..records.sweep import Launch
from ..specs.spec import Spec
from .changes import code_record

PACKAGES = ("momentbench", "torch", "ray", "optuna", "mlflow", "spacy", "numpy")


def launch_record(
    spec: Spec, dataset: Dataset, data: DataInfo, others: Sequence[Plugin] = (), **what_ran: Any
) -> Launch:
    """`others` are the user's benchmarks beside the data set's own, and `what_ran` further fields of the record."""
    versions = {"python": platform.python_version()}
    for package in PACKAGES:
        with suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    return Launch(
        time=time.time(),
        spec=spec.model_dump(mode="json"),
        dataset=data,
        plugins={each.name: code_record(each, each.fingerprint) for each in (*dataset.benchmark.plugins, *others)},
        data_folder=str(dataset.folder.resolve()),
        git_commit=_commit(),
        versions=versions,
        packages=_installed(),
        platform=platform.platform(),
        **what_ran,
    )


def _installed() -> list[str]:
    """List the packages by the names of their folders, since reading every package's metadata takes a second."""
    found: dict[str, str] = {}
    for path in (path for folder in sys.path for path in Path(folder).glob("*-*.dist-info")):
        name, _, version = path.stem.partition("-")
        found.setdefault(name.lower(), version)
    return [f"{name}=={version}" for name, version in sorted(found.items())]


def _commit() -> str | None:
    """Return the checkout's commit, marked if it has changes. An installed package has none."""
    if not (PACKAGE_ROOT / ".git").exists() or not shutil.which("git"):
        return None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    return subprocess.run(command, cwd=PACKAGE_ROOT, capture_output=True, text=True).stdout.strip() or None

"""Imports point one way, as the architecture page says."""

import ast
import importlib.util
import re
import subprocess
import sys
from collections import Counter

from support import ROOT


def imported_by(path):
    package = ".".join(["momentbench", *path.relative_to(ROOT).parts[:-1]])
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_each_part_imports_only_those_above_it_in_the_table():
    rows = re.findall(r"^\| `([\w/*.]+)` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    files = [list(ROOT.glob(f"{row}**/*.py" if row.endswith("/") else row)) for row in rows]
    level = {path: number for number, paths in enumerate(files) for path in paths}
    assert level.keys() == {*ROOT.glob("models/**/*.py"), *ROOT.glob("harness/**/*.py")}
    modules = {".".join(["momentbench", *path.relative_to(ROOT).with_suffix("").parts, ""]): path for path in level}
    upward = [
        (str(path), name)
        for path in level
        for name in imported_by(path)
        if any(f"{name}.".startswith(module) and level[other] > level[path] for module, other in modules.items())
    ]
    assert not upward


def test_records_need_no_heavy_package_and_reports_only_records():
    def packages(folder):
        paths = set((ROOT / "harness" / folder).rglob("*.py")) - {ROOT / "harness/records/legacy/launches.py"}
        names = {name for path in paths for name in imported_by(path)}
        return {name.removeprefix("momentbench.").removeprefix("harness.").partition(".")[0] for name in names}

    assert not packages("records") & {"torch", "ray", "optuna", "inputs", "training", "specs"}
    assert "records" in packages("reporting") and not packages("reporting") & {"torch", "search", "sweeps", "specs"}


def test_models_and_the_trainer_import_without_the_rest():
    code = (
        "import sys, models.vlgnet.plus, models.viga.model;"
        "assert not [m for m in sys.modules if 'harness' in m];"
        "import momentbench.harness.training.trainer, momentbench.harness.api.bench;"
        "print(sorted({'ray', 'mlflow', 'spacy', 'optuna'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True).stdout == "[]\n"


def test_no_class_name_means_two_things():
    trees = [ast.parse(path.read_text()) for path in ROOT.glob("harness/**/*.py")]
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []

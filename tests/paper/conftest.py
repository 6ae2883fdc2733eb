import shutil
import sys

import pytest
from support import run_inline, toy_spec

from momentbench.harness.inputs.demo import generate


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """Toy's sweep `a` and grid `g` on the folder kitchen/, and its sweep `b` on garage/. Read only."""
    home = tmp_path_factory.mktemp("trained")
    generate("custom", home / "kitchen")
    generate("custom", home / "garage", {"train": 130, "val": 14, "test": 20})
    spec = toy_spec(home, trials=3, decode={"model.width": [0.15, 0.3]})
    grid = toy_spec(home, "grid", variants={"fast": {}, "slow": {"train.lr": 1e-3}, "wide": {"model.width": 0.5}})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", list(sys.path))  # Or later tests would import this toy.py.
        run_inline(spec, home / "results", name="a", data=home / "kitchen", overrides={"trials": 3})
        run_inline(spec, home / "results", name="b", data=home / "garage", overrides={"trials": 2})
        run_inline(grid, home / "results", name="g", data=home / "kitchen", test=True)
    return home


@pytest.fixture
def here(trained, tmp_path, monkeypatch):
    """A working directory with a copy of those results, which still name the data where it was."""
    shutil.copytree(trained / "results", tmp_path / "results")
    monkeypatch.chdir(tmp_path)
    return tmp_path

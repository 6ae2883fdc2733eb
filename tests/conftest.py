import gc
import importlib.util
import os
import shutil
import sys

import pytest
import torch
from support import ROOT, launch, require, run_inline

from momentbench.harness.process import collect_garbage_seldom

torch.set_num_threads(1)
collect_garbage_seldom()
os.fsync = lambda descriptor: None  # No test cuts the power, and a command in its own process still syncs.
for name in ("MLFLOW_TRACKING_URI", "RAY_ADDRESS"):  # Tests never write to a developer's own store or cluster.
    os.environ.pop(name, None)


def pytest_collection_finish():
    gc.freeze()  # A collection then skips all that the libraries have made as they loaded.


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a GPU")


@pytest.fixture(autouse=True)
def forget_users_modules(monkeypatch, tmp_path_factory):
    """Each test writes its own toy.py."""
    monkeypatch.setattr(
        sys, "path", [path for path in sys.path if not path.startswith(str(tmp_path_factory.getbasetemp()))]
    )
    yield
    for name in (
        "toy",
        "rigged",
        "oracle",
        "moving",
        "reading",
        "unlucky",
        "kitchen",
        "measures",
        "listening",
        "watched",
    ):
        sys.modules.pop(name, None)


@pytest.fixture(scope="session")
def shared():
    """The folder of real annotations, features and parity vectors beside the checkout."""
    folder = ROOT.parent / "shared"
    require(folder.is_dir(), "the reference data beside the checkout")
    return folder


@pytest.fixture(scope="session")
def spacy_pipeline():
    require(importlib.util.find_spec("en_core_web_lg"), "spaCy's en_core_web_lg")


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A results folder to read: a small VLG-Net sweep that the real command ran on Ray, and a ViGA grid."""
    from filelock import FileLock

    base = tmp_path_factory.getbasetemp()
    results = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "finished"
    with FileLock(f"{results}.lock"):
        if not (results / ".done").exists():
            common = "--demo", "--results", results, "train.epochs=4"
            launch("sweep", "vlgnet_tacos", "--trials", 6, "--seeds", 2, *common)
            run_inline("viga_inference", results, {"train.epochs": 4}, "=1+1 <b>a_b & 50%", test=True)
            launch("ui", "--sync-only", "--results", results)
            (results / ".done").touch()
    return results


@pytest.fixture
def moved(finished, tmp_path):
    """A copy of that folder elsewhere, free to change."""
    return shutil.copytree(finished, tmp_path / "moved here")


@pytest.fixture
def full_precision(monkeypatch):
    """cuDNN has no backward pass in eval mode, and uses TF32."""
    monkeypatch.setattr("torch.backends.cudnn.enabled", False)

import json
import subprocess
import sys

import pytest
import torch
from support import ROOT, call

from momentbench.harness.training import checkup
from momentbench.models import BUILT_IN


@pytest.mark.slow
def test_this_machine_is_fit(tmp_path, capsys):
    report = json.loads(call(capsys, "doctor", "--json", "--results", tmp_path / "new").out)
    statuses = {check["name"]: check["status"] for check in report["checks"]}
    assert report["fit"] and not list(tmp_path.iterdir())
    assert {statuses[name] for name in ("versions", "spaCy", "encoders", "device", *BUILT_IN)} == {"ok"}


@pytest.mark.slow
def test_a_missing_gpu_or_a_file_for_a_folder_is_not_fit(tmp_path, capsys):
    (tmp_path / "file").touch()
    printed = call(capsys, "doctor", "--device", "cuda:99", "--results", tmp_path / "file/results", code=1).out
    assert "failed   device" in printed and "failed   disk" in printed and "It is not fit" in printed
    call(capsys, "doctor", "--device", "gpu", code=2)


@pytest.mark.parametrize("part", ["loss", "gradient", "ranking"])
def test_a_device_that_computes_something_else_is_named(monkeypatch, part):
    outputs, calls = checkup._outputs, []

    def off_the_second_time(*arguments):
        calls.append(found := outputs(*arguments))
        return found | {part: found[part] * (1.1 if len(calls) == 2 else 1)}

    monkeypatch.setattr(checkup, "_outputs", off_the_second_time)
    check = checkup._against_the_cpu("spotter", torch.device("cpu"))
    assert check.status == "failed" and check.finding.startswith(f"its {part} is off by 10.0%")


@pytest.mark.slow
def test_the_check_of_a_device_needs_only_four_packages():
    script = """
import sys
absent = "ray mlflow optuna spacy h5py scipy pandas rich typer transformers plotly matplotlib"
sys.modules.update(dict.fromkeys(absent.split()))
import torch
from momentbench.harness.training import checkup
checkup.BUILT_IN = ["spotter"]
assert [check.status for check in checkup.device_checks(torch.device("cpu"))] == ["ok", "ok"]
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

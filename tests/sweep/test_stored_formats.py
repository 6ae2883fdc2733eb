"""Folders as released versions wrote them. Never regenerate one: add a folder for each new format."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from support import call, call_json, edit_json, outcomes, run_inline

import momentbench
from momentbench.harness.data.demo import generate
from momentbench.harness.sweep.folder import SweepFolder


@pytest.fixture
def results(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "results")


def test_format_1_opens_and_resumes(results, tmp_path, capsys):
    assert [t["state"] for t in call_json(capsys, "status", "stored", "--json", "--results", results)["trials"]] == [
        "complete"
    ] * 2
    assert set(momentbench.leaderboard(results)["name"]) == {"stored", "stored:recipe", "prior"}
    assert len(momentbench.load("stored", results).predict(np.ones((9, 16)), 30, "anything")) == 5
    call(capsys, "report", "stored", "--results", results)

    generate("custom", tmp_path / "kitchen", {"train": 4, "val": 2, "test": 2})
    written, overrides = outcomes(SweepFolder(results, "stored")), {"search.model.snippets": [8, 16], "trials": 3}
    folder = run_inline(
        "prior_custom", results, overrides, "stored", data=tmp_path / "kitchen", accept_source_change=True
    )
    assert written.items() < outcomes(folder).items()


def test_a_newer_format_is_refused(results, capsys):
    edit_json(results / "stored/sweep.json", lambda manifest: manifest.update(format=99))
    assert "newer momentbench" in call(capsys, "status", "stored", "--results", results, code=2).err

"""The tutorial as a reader follows it: each file is saved under the name in its first line, and each command runs."""

import os
import re
import shlex
import subprocess
import sys

import pytest
from support import ROOT, command, compiled_pdf, result_of

import momentbench
from momentbench.harness.records.folder import SweepFolder


@pytest.mark.slow
def test_the_tutorial_goes_from_data_to_a_table(tmp_path, spacy_pipeline):
    (programs := tmp_path / "bin").mkdir()
    for name, words in (("momentbench", command()), ("python", [sys.executable])):
        (programs / name).write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
        (programs / name).chmod(0o755)
    environment, printed = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}, ""
    for language, text in re.findall(r"```(\w*)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL):
        if language in ("python", "yaml"):
            (tmp_path / text.splitlines()[0].removeprefix("# ")).write_text(text)
        elif language == "sh":
            done = subprocess.run(["sh", "-ec", text], cwd=tmp_path, env=environment, capture_output=True, text=True)
            assert done.returncode == 0 and "Warning" not in done.stderr, text + done.stdout + done.stderr
            printed += done.stdout

    results = tmp_path / "results"
    search, grid = (result_of(SweepFolder(results, name)) for name in ("edges", "parts_edges"))
    assert [search.manifest.dataset.splits[split].queries for split in ("train", "val", "test")] == [280, 60, 60]
    assert momentbench.compare("edges", "edges:recipe", results).loc["mIoU", "mean"] > 10
    assert [row.difference["val"]["mIoU"].high < 0 for row in grid.rows[1:3]] == [True, True]
    assert "Nothing is wrong" in printed and re.search(r"s to +[\d.]+ s +score", printed)
    assert "a budget of 12 trials" in (tmp_path / "paper/table.tex").read_text()
    assert "Overfull" not in compiled_pdf(tmp_path / "paper")

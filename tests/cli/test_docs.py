"""The docs' examples, as written."""

import importlib
import re

from support import ROOT, rows_of, run_inline

import momentbench
from momentbench.harness.reporting.report.page import report_html
from momentbench.harness.specs.loading import load_spec


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_example_model_keeps_the_contract_and_learns(tmp_path):
    code, spec = blocks("extending.md", "python")[0], blocks("extending.md", "yaml")[0]
    assert len(code.splitlines()) + len(spec.splitlines()) < 60
    (tmp_path / "windows.py").write_text(code)
    (tmp_path / "windows_custom.yaml").write_text(spec)
    winner, _, prior = rows_of(run_inline(tmp_path / "windows_custom.yaml", tmp_path, {"trials": 2, "seeds": 1}))
    assert winner["test"]["mIoU"]["mean"] > 2 * prior["test"]["mIoU"]["mean"]
    momentbench.check_model(importlib.import_module("windows").Windows)


def test_the_detr_example_keeps_the_contract_and_learns_and_its_losses_are_drawn(tmp_path):
    (tmp_path / "detr.py").write_text(blocks("detr.md", "python")[0])
    (tmp_path / "detr_custom.yaml").write_text(blocks("detr.md", "yaml")[0])
    folder = run_inline(tmp_path / "detr_custom.yaml", tmp_path, {"trials": 1, "seeds": 1})
    winner, _, prior = rows_of(folder)
    assert winner["test"]["mIoU"]["mean"] > 2 * prior["test"]["mIoU"]["mean"]
    assert all(f'"name": "{loss}"' in report_html(folder) for loss in ("span", "found", "saliency"))
    momentbench.check_model(importlib.import_module("detr").Detr)


def test_the_example_specs_are_valid(tmp_path):
    loaded = []
    for text in blocks("specs.md", "yaml"):
        (tmp_path / "example.yaml").write_text(text)
        loaded.append(load_spec(str(tmp_path / "example.yaml")))
    assert "model.tied_blocks" not in loaded[0].search and len(loaded[1].cells()) == 4


def test_every_public_name_exists_and_is_documented():
    page = (ROOT / "docs/extending.md").read_text()
    assert all(getattr(momentbench, name).__name__ == name and name in page for name in momentbench.__all__)

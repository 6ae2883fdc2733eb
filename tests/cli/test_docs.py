"""The docs' examples, as written."""

import importlib
import inspect
import re

import pytest
from support import ROOT, blocks, call, rows_of, run_inline

import momentbench
from momentbench.harness.cli import COMMANDS
from momentbench.harness.reporting.report.page import report_html
from momentbench.harness.specs.loading import load_spec


def test_the_example_model_keeps_the_contract_and_learns(tmp_path):
    code, spec = blocks("extending.md", "python")[0], blocks("extending.md", "yaml")[0]
    assert len(code.splitlines()) + len(spec.splitlines()) < 60
    (tmp_path / "windows.py").write_text(code)
    (tmp_path / "windows_custom.yaml").write_text(spec)
    winner, _, prior = rows_of(run_inline(tmp_path / "windows_custom.yaml", tmp_path, {"trials": 2, "seeds": 1}))
    assert winner["test"]["mIoU"]["mean"] > 2 * prior["test"]["mIoU"]["mean"]
    momentbench.check_model(importlib.import_module("windows").Windows)


@pytest.mark.slow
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


def test_every_public_function_describes_its_arguments_and_gives_an_example():
    public = [getattr(momentbench, name) for name in momentbench.__all__]
    for function in [*filter(inspect.isfunction, public), momentbench.TrainedModel.predict]:
        described = set(re.findall(r"^    (\w+): ", inspect.getdoc(function), re.MULTILINE))
        assert described == set(inspect.signature(function).parameters) - {"self"}, function.__name__
        assert "Example:" in function.__doc__, function.__name__


def test_the_example_suite_is_valid(tmp_path, capsys):
    (tmp_path / "paper.yaml").write_text(blocks("paper.md", "yaml")[0])
    printed = call(capsys, "suite", tmp_path / "paper.yaml", "--demo", "--dry-run", "--results", tmp_path).out
    assert printed.count("the epochs of 10 full trainings") == 6


def test_every_command_is_listed_and_every_link_leads_somewhere():
    assert set(re.findall(r"`(\w+)", (ROOT / "docs/commands.md").read_text())) >= set(COMMANDS)
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
        for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings], (
                    page.name,
                    anchor,
                )

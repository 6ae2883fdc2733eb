"""The docs' examples, as written."""

import importlib
import inspect
import re

import numpy as np
import pytest
from support import ROOT, blocks, call, rows_of, run_inline, write_spec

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
    spec = write_spec(tmp_path, model="plugins.detr:Detr", data="custom", search={"model.slots": [4, 6]})
    folder = run_inline(spec, tmp_path, {"train.epochs": 30, "trials": 1, "seeds": 1})
    winner, _, prior = rows_of(folder)
    assert winner["test"]["mIoU"]["mean"] > 2 * prior["test"]["mIoU"]["mean"]
    assert all(f'"series": "{loss}"' in report_html(folder) for loss in ("span", "found", "saliency"))
    momentbench.check_model(importlib.import_module("plugins.detr").Detr)


@pytest.mark.slow
def test_the_example_fine_tunes_its_encoder_and_its_row_says_so(tmp_path):
    (tmp_path / "windows.py").write_text(blocks("extending.md", "python")[0])
    (tmp_path / "tuned.py").write_text(blocks("extending.md", "python", "Fine-tune a text encoder")[0])
    spec = write_spec(tmp_path, model="tuned:Tuned", data="custom")
    folder = run_inline(spec, tmp_path, {"train.epochs": 3, "train.lr": 0.01}, command="train")
    run, prior = rows_of(folder)
    assert run["words"] == "all-MiniLM-L6-v2 (trained)"
    assert run["val"]["mIoU"]["mean"] > 1.5 * prior["val"]["mIoU"]["mean"]
    model = momentbench.load("s", tmp_path)
    assert model.predict(np.ones((30, 16)), 30, "she cuts onions")
    tuned = model.module.encoder.encoder.layer[0].output.dense.weight.clone()
    model.module.warm_start()
    assert 0 < (tuned - model.module.encoder.encoder.layer[0].output.dense.weight).abs().max() < 0.01


THEIRS = """
from torch import nn

class Network(nn.Module):
    def __init__(self, features, words):
        super().__init__()
        self.match, self.edges = nn.Linear(words, features), nn.Conv1d(1, 2, 9, padding=4)

    def forward(self, video, words, mask):
        return self.edges(self.match(words.sum(1))[:, None] @ video.mT).unbind(1)
"""


def test_the_example_wraps_another_repositorys_model(tmp_path):
    (tmp_path / "their_repository/theirs").mkdir(parents=True)
    (tmp_path / "their_repository/theirs/network.py").write_text(THEIRS)
    (tmp_path / "wrapped.py").write_text(blocks("extending.md", "python", "Wrap another repository's model")[0])
    spec = write_spec(tmp_path, model="wrapped:Wrapped", data="custom")
    folder = run_inline(spec, tmp_path, {"train.epochs": 1}, command="train")
    assert "train/loss_start" in folder.trials()[0].history[0].figures
    momentbench.check_model(importlib.import_module("wrapped").Wrapped)


def test_the_example_specs_are_valid(tmp_path):
    loaded = []
    for text in [blocks(page, "yaml")[0] for page in ("sweeps.md", "grids.md")]:
        (tmp_path / "example.yaml").write_text(text)
        loaded.append(load_spec(str(tmp_path / "example.yaml")))
    for text in blocks("extending.md", "yaml", "Try an idea"):
        (tmp_path / "example.yaml").write_text(f"model: spotter\n{text}")
        load_spec(str(tmp_path / "example.yaml"))
    assert "model.tied_blocks" not in loaded[0].search and len(loaded[1].cells()) == 4


def test_every_public_name_exists_and_is_documented():
    page = (ROOT / "docs/commands.md").read_text()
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
    for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")):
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

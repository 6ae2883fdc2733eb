import json
import shutil

import numpy as np
import pytest
from support import call, call_inline, edit_json, launch, run_inline, toy_spec

import momentbench
from momentbench.harness.inputs.demo import generate

VIDEO = np.random.default_rng(0).normal(size=(30, 16)).astype(np.float32)
QUERY = VIDEO, 30.0, "she cuts onions"


@pytest.mark.slow
@pytest.mark.parametrize("model", ["toy", "vlgnet_custom"])
def test_it_predicts_once_the_sweep_the_data_and_the_source_are_gone(tmp_path, model, spacy_pipeline):
    work = tmp_path / "work"
    generate("custom", work / "kitchen", {"train": 12, "val": 4, "test": 4})
    spec = toy_spec(work) if model == "toy" else model
    run_inline(spec, work / "results", {"train.epochs": 1}, command="train", data=work / "kitchen")
    expected = momentbench.load("s", work / "results").predict(*QUERY)
    momentbench.export("s", tmp_path / "out", work / "results")
    assert str(work) not in (tmp_path / "out/export.json").read_text()
    shutil.rmtree(work)
    (tmp_path / "out").rename(tmp_path / "moved")
    np.save(tmp_path / "video.npy", VIDEO)
    trust = ["--trust-code"] if model == "toy" else []
    arguments = "predict", "moved", "--features", "video.npy", "--duration", 30, QUERY[2], "--json", *trust
    found = json.loads(launch(*arguments, cwd=tmp_path).stdout)
    assert np.allclose([list(moment.values()) for moment in found], expected, atol=1e-5)


def test_source_runs_only_when_it_is_trusted_and_as_it_was(here, capsys):
    assert "--trust-code" in call(capsys, "export", "g:wide", "--output", "out").out
    assert momentbench.load("out", trust_code=True).predict(*QUERY) == momentbench.load("g:wide").predict(*QUERY)
    with (here / "out/source/toy.py").open("a") as file:
        file.write("open('ran', 'w')\n")
    edit_json(here / "out/export.json", lambda record: record["code"].update(version=1))  # It claims to be ours.
    with pytest.raises(momentbench.UserError, match="trust_code=True"):
        momentbench.load(here / "out")
    with pytest.raises(momentbench.UserError, match="no longer the code"):
        momentbench.load("out", trust_code=True)
    assert not (here / "ran").exists()


def test_its_spec_trains_the_model_again(here, trained, capsys):
    call(capsys, "export", "a", "--output", "out")
    call_inline(capsys, "train", "out/spec.yaml", "--data", trained / "kitchen", "--name", "again")
    again, exported = momentbench.load("again").module, momentbench.load("out", trust_code=True).module
    assert again.config.model_dump() == exported.config.model_dump()


def test_nothing_is_overwritten_or_left_half_written(here, capsys):
    (here / "out").mkdir()
    (here / "out/notes.txt").write_text("mine")
    assert "not an empty folder" in call(capsys, "export", "a", "--output", "out", code=2).err
    assert "--data" in call(capsys, "export", "a", "--output", "new", "--data", "nowhere", code=2).err
    assert sorted(path.name for path in here.iterdir()) == ["out", "results"]
    (here / "out/notes.txt").unlink()
    call(capsys, "export", "a", "--output", "out")
    (here / "out/weights.pt").write_bytes(b"cut short")
    with pytest.raises(momentbench.UserError, match="damaged"):
        momentbench.load("out", trust_code=True)

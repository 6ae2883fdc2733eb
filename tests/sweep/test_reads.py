"""A row knows all that its model read: other folders' modules, side files, and our own models' code."""

import json
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest
import torch
from support import (
    ROOT,
    call,
    call_inline,
    call_json,
    rows_of,
    run_inline,
    run_jobs,
    run_small,
    stopping_after,
    story,
    toy_spec,
)

import momentbench
from momentbench import DataShape, SweepStopped, UserError
from momentbench.harness.records.folder import SweepFolder
from momentbench.harness.specs.loading import load_spec
from momentbench.harness.sweeps.jobs import Attempt
from momentbench.harness.training.proof import holds, prove
from momentbench.models import BUILT_IN

SHIFTING = """
import functools, sys
from pathlib import Path
import h5py, numpy as np
from toy import Toy
from momentbench import Ranking

HERE = Path(__file__).parent
{head}

class Shifting(Toy):
    def rank(self, batch, k):
        moments, scores = super().rank(batch, k)
        return Ranking(moments + float(shift()), scores)
"""
VENDORED = "sys.path.insert(0, str(HERE / 'third_party/repo'))\n"
WAYS = {
    "imported": VENDORED + "from vendored.table import shift",
    "imported late": "def shift():\n    " + VENDORED + "    from late.table import shift\n    return shift()",
    "opened": "def shift(): return np.load(HERE / 'shift.npy')",
    "opened once": "@functools.cache\ndef shift(): return np.load(HERE / 'shift.npy')",
    "opened on import": "SHIFT = np.load(HERE / 'shift.npy')\ndef shift(): return SHIFT",
    "opened in C": "def shift():\n    with h5py.File(HERE / 'shift.h5') as file: return file['shift'][()]",
}


@pytest.fixture(autouse=True)
def own_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] in ("late", "vendored")]:
        del sys.modules[name]


def set_shift(project, shift):
    for package in ("vendored", "late"):
        (project / "third_party/repo" / package).mkdir(parents=True, exist_ok=True)
        (project / "third_party/repo" / package / "table.py").write_text(f"def shift(): return {shift}\n")
    np.save(project / "shift.npy", shift)
    with h5py.File(project / "shift.h5", "w") as file:
        file["shift"] = shift


def shifting_spec(folder, way, **more):
    (project := folder / "project").mkdir()
    (project / "shifting.py").write_text(SHIFTING.format(head=WAYS[way]))
    set_shift(project, 0.0)
    return toy_spec(project, model={"name": "shifting:Shifting"}, **more)


@pytest.mark.parametrize("way", WAYS)
def test_train_and_evaluate_agree_whatever_the_model_reads(tmp_path, capsys, way):
    spec, results = shifting_spec(tmp_path, way), ("--results", tmp_path / "results")

    def trained():
        call_inline(capsys, "train", spec, "--demo", "--test", *results)
        return rows_of(SweepFolder(tmp_path / "results", "toy_demo"))[0]["test"]["mIoU"]["mean"]

    def evaluated(name):
        return call_json(capsys, "evaluate", name, "--json", *results)["mIoU"]

    first = trained()
    set_shift(spec.parent, 0.0)  # Written again, with the same content.
    assert trained() == first == pytest.approx(evaluated("toy_demo")) and not (tmp_path / "results/toy_demo~1").exists()
    set_shift(spec.parent, 0.25)
    if way == "imported":  # The sweep has a copy.
        assert evaluated("toy_demo") == pytest.approx(first)
    else:
        assert "no longer gives the outputs" in call(capsys, "evaluate", "toy_demo", *results, code=2).err
        call(capsys, "export", "toy_demo", "--output", tmp_path / "export", *results, code=2)
    second = trained()
    assert second == pytest.approx(evaluated("toy_demo")) and second < first / 2
    assert rows_of(SweepFolder(tmp_path / "results", "toy_demo~1"))[0]["test"]["mIoU"]["mean"] == first
    assert momentbench.leaderboard(tmp_path / "results").set_index("name").loc["toy_demo", "times_tested"] == 2


@pytest.mark.slow
@pytest.mark.parametrize("way", ["imported", "imported late", "opened"])
def test_an_export_carries_what_the_model_reads(tmp_path, capsys, way):
    spec, results = shifting_spec(tmp_path, way), tmp_path / "results"
    set_shift(spec.parent, 0.125)
    run_small(spec, results, command="train")
    expected = momentbench.load("s", results).predict(np.eye(30, 16), 30, "she cuts onions")
    assert "Warning" not in call(capsys, "export", "s", "--output", tmp_path / "export", "--results", results).err
    shutil.rmtree(spec.parent)
    script = (
        "import json, sys, numpy, momentbench; model = momentbench.load(sys.argv[1], trust_code=True);"
        "print(json.dumps(model.predict(numpy.eye(30, 16), 30, 'she cuts onions')))"
    )
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "export"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0 and np.allclose(json.loads(done.stdout), expected), done.stderr


def test_a_sweep_goes_on_after_a_file_has_changed_only_if_told_to_and_then_says_so(tmp_path):
    spec = shifting_spec(tmp_path, "opened")
    with pytest.raises(KeyboardInterrupt):
        run_small(spec, tmp_path / "results", runner=stopping_after(2))  # No trial has a proof yet.
    set_shift(spec.parent, 0.25)
    with pytest.raises(UserError, match=r"it reads .*shift\.npy, whose content is not what it was"):
        run_small(spec, tmp_path / "results")
    folder = run_small(spec, tmp_path / "results", accept_source_change=True)
    assert story(folder) == story(run_small(spec, tmp_path / "results", name="fresh"))
    assert rows_of(folder)[0]["code"][0].endswith("+1")


def test_a_file_that_changes_under_a_running_sweep_stops_it(tmp_path):
    spec = shifting_spec(tmp_path, "opened")

    def runner(dispatcher):
        job = dispatcher.next_job()
        attempt = Attempt(job, torch.device("cpu"))
        while not dispatcher.on_report(job.trial, attempt.advance()):
            pass
        set_shift(spec.parent, 0.25)
        run_jobs(dispatcher)

    with pytest.raises(SweepStopped, match=r"has read another .*shift\.npy than earlier trials did"):
        run_small(spec, tmp_path / "results", runner=runner)


def test_a_file_that_the_model_writes_is_no_input(tmp_path):
    head = """def shift():
    with open(HERE / "calls.txt", "a") as file: file.write("x")
    return 0 * len((HERE / "calls.txt").read_text())"""
    spec = shifting_spec(tmp_path, "opened")
    (spec.parent / "shifting.py").write_text(SHIFTING.format(head=head))
    before = story(run_small(spec, tmp_path / "results"))
    assert story(run_small(spec, tmp_path / "results")) == before


@pytest.mark.slow
@pytest.mark.parametrize("method", ["rank", "loss"])
def test_an_edit_to_one_of_our_models_is_noticed_if_it_computes_something_else(tmp_path, monkeypatch, capsys, method):
    from momentbench.harness.training import registry
    from momentbench.models.viga.model import ViGA

    settings = {"trials": 1, "seeds": 1, "train.epochs": 1}
    before = story(run_inline("viga_custom", tmp_path, settings, test=False))
    monkeypatch.setattr(registry, "built_in_checksum", lambda: "edited")
    assert story(run_inline("viga_custom", tmp_path, settings, test=False)) == before
    assert "changed" not in capsys.readouterr().err

    rank, loss = ViGA.rank, ViGA.loss
    edits = {
        "rank": lambda self, batch, k: momentbench.Ranking(rank(self, batch, k)[0] / 2, rank(self, batch, k)[1]),
        "loss": lambda self, batch: (
            2 * (lambda found: sum(found.values()) if isinstance(found, dict) else found)(loss(self, batch))
        ),
    }
    monkeypatch.setattr(ViGA, method, edits[method])
    with pytest.raises(UserError, match=r"viga has changed since s last ran.*no longer gives the same outputs"):
        run_inline("viga_custom", tmp_path, settings, test=True)
    assert not (tmp_path / "s/tested").exists()
    if method == "rank":
        with pytest.raises(UserError, match="no longer gives the outputs"):
            momentbench.load("s", tmp_path)
    row = rows_of(run_inline("viga_custom", tmp_path, settings, test=True, accept_source_change=True))[0]
    assert row["code"] == ["v1+1"] and row["mixed_code"] == {"v1": 1, "v1+1": 1}


@pytest.mark.parametrize("name", [name for name in BUILT_IN if name != "prior"])
@pytest.mark.parametrize("seed", range(3))
def test_a_proof_withstands_rounding_and_no_more(name, seed):
    config, shape = load_spec(f"{name}_custom", {}, True).run_config(), DataShape(16, 12)
    torch.manual_seed(seed)
    weights, before = config.build_model(shape).state_dict(), torch.get_rng_state()
    proof = prove(config, shape, weights, ["one", "two", "three", "four"], loss=True)
    assert torch.equal(before, torch.get_rng_state()) and proof.outputs["loss"] != [None]

    def noisy(size):
        return {
            key: value * (1 + size * torch.randn_like(value)) if value.is_floating_point() else value
            for key, value in weights.items()
        }

    assert holds(proof, config, shape, noisy(1e-7), loss=True)
    assert not holds(proof, config, shape, noisy(0.2), loss=True)


def test_the_batch_of_a_proof_never_changes():
    """Stored proofs rest on it."""
    from momentbench.harness.training.proof import _batch

    batch = _batch(load_spec("vlgnet_custom", {}, True).run_config(), DataShape(16, 12, None, 6), list("abcd"), 0)
    sums = {name: round(float(tensor.double().sum()), 3) for name, tensor in batch.tensors().items()}
    assert sums == pytest.approx(
        {
            "video": -45.024,
            "frame_counts": 64.0,
            "video_index": 2.0,
            "words": 1.099,
            "word_counts": 19.0,
            "edges": 49.0,
            "moment": 2.879,
            "sentence": -1.152,
            "durations": 70.0,
            "windows": 2.879,
            "window_counts": 4.0,
            "saliency": 26.0,
        },
        abs=0.002,
    )


def test_a_models_own_hdf5_file_is_on_record(tmp_path):
    spec = shifting_spec(tmp_path, "opened in C")
    with pytest.raises(KeyboardInterrupt):
        run_small(spec, tmp_path / "results", runner=stopping_after(2))
    set_shift(spec.parent, 0.25)
    with pytest.raises(UserError, match=r"it reads .*shift\.h5, whose content is not what it was"):
        run_small(spec, tmp_path / "results")


@pytest.mark.parametrize("command", ["bundle", pytest.param("export", marks=pytest.mark.slow)])
def test_a_private_file_is_taken_only_when_it_is_named(tmp_path, capsys, command):
    spec, results = shifting_spec(tmp_path, "opened"), tmp_path / "results"
    (secret := spec.parent / ".env").write_text("KEY=abc")
    with (spec.parent / "shifting.py").open("a") as source:
        source.write("\nKEY = (HERE / '.env').read_text() if (HERE / '.env').exists() else ''\n")
    run_small(spec, results, command="train", test=True)
    said = call(capsys, command, "s", "--output", tmp_path / "plain", "--results", results).err
    assert f"--include {secret}" in said and f"\n  {spec.parent / 'shift.npy'}" in said
    assert list((tmp_path / "plain").rglob("shift.npy")) and not list((tmp_path / "plain").rglob(".env"))
    assert not [path for path in (tmp_path / "plain").rglob("*") if path.is_file() and b"KEY=abc" in path.read_bytes()]
    call(capsys, command, "s", "--output", tmp_path / "whole", "--results", results, "--include", secret)
    assert [path.read_text() for path in (tmp_path / "whole").rglob(".env")] == ["KEY=abc"]

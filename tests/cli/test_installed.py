"""The wheel, installed on its own and run from a researcher's directory."""

import json
import subprocess
import sys
import sysconfig
import venv

import pytest
from extraction.making import write_encoder, write_video
from support import PLUGINS, ROOT


@pytest.mark.slow
def test_it_runs_beside_a_models_package_and_uses_a_model_from_it(tmp_path):
    def run(*arguments, cwd=tmp_path):
        done = subprocess.run(arguments, cwd=cwd, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    venv.create(tmp_path / "env", symlinks=True)
    python, momentbench = tmp_path / "env/bin/python", tmp_path / "env/bin/momentbench"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", *tmp_path.glob("*.whl"))
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    assert sorted(path.name.partition("-")[0] for path in site.iterdir()) == ["momentbench", "momentbench"]
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))  # Spares a download of gigabytes.
    installed = {path for path in site.rglob("*") if "__pycache__" not in path.parts}

    (work := tmp_path / "work").mkdir()
    for package in ("models", "harness"):
        (work / package).mkdir()
        (work / package / "__init__.py").touch()
    (work / "models/base.py").write_text("raise RuntimeError('not ours')")
    (work / "models/mine.py").write_bytes((PLUGINS / "toy.py").read_bytes())
    (work / "both.yaml").write_text(
        "extends: vlgnet_tacos\nvariants: {vlgnet: {}, mine: {model.name: 'models.mine:Toy'}}"
    )
    run(momentbench, "ablate", "both.yaml", "train.epochs=1", "--demo", "--seeds", "1", cwd=work)
    rows = json.loads(run(momentbench, "leaderboard", "--format", "json", "--dataset", "tacos", cwd=work))
    assert {"vlgnet", "models.mine:Toy", "VLG-Net"} <= {row["model"] for row in rows}
    assert (work / "results/mlflow.db").exists()
    assert run(python, "-c", "import momentbench as m; print(len(m.leaderboard()))", cwd=work) == "3\n"
    video, options = write_video(work / "a.mp4", ["red", "blue"]), ("--encoder", write_encoder(work / "tiny"), "--json")
    (moment,) = json.loads(run(momentbench, "find", video, "red", *options, "--cache", "cache", cwd=work))
    assert moment["end"] - moment["start"] == 1
    assert installed == {path for path in site.rglob("*") if "__pycache__" not in path.parts}


@pytest.mark.slow
def test_an_editable_install_runs_the_checkout(tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    python, (site,) = tmp_path / "env/bin/python", tmp_path.glob("env/lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    install = python, "-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation", "--editable", ROOT
    code = "import importlib.util as u, momentbench.models.base as b; print(b.__file__, u.find_spec('harness'))"
    printed = []
    for arguments in (install, (python, "-c", code), (tmp_path / "env/bin/momentbench", "list")):
        done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, done.stdout + done.stderr
        printed.append(done.stdout)
    path, foreign = printed[1].split()
    assert (ROOT / "models/base.py").samefile(path) and foreign == "None" and "vlgnet_tacos" in printed[2]

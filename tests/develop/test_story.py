"""From an idea to a bundle, through the commands alone."""

import json
import re
import shlex
import shutil
import sys

import numpy as np
import pytest
from develop.developing import HINT, listening_spec
from support import call, call_inline, call_json, listed_rows, read_csv


@pytest.mark.slow
def test_pretrain_fine_tune_compare_draw_and_hand_over(home, capsys, monkeypatch):
    spec = listening_spec(home)
    (home / "scale.txt").write_text("10")
    source = (home / "listening.py").read_text().replace("10 * self.trust", "SCALE * self.trust")
    scale = "from pathlib import Path\nSCALE = float(Path(__file__).with_name('scale.txt').read_text())\n"
    (home / "listening.py").write_text(scale + source)
    call_inline(capsys, "train", spec, "--data", "garage", "--name", "pre")

    train = {"init_from": "pre", "epochs": 3, "batch_size": 16, "lr": 0.05}
    grid = listening_spec(home, "tuned", {"extras": HINT}, train=train, grid={"data.fraction": [0.1, 1.0]})
    call_inline(capsys, "ablate", grid, "--data", "kitchen", "--test")
    few, whole = "tuned:fraction=0.1", "tuned:fraction=1"
    call(capsys, "report", "tuned", "--charts", "charts")
    curve = [point for point in read_csv((home / "charts/fractions-test.csv").read_text()) if point["low"]]
    rows = listed_rows(capsys)
    assert [(float(point["x"]), float(point["y"])) for point in curve[:2]] == [
        (share, rows[name]["test"]["R1_IoU0.3"]["mean"]) for share, name in ((10, few), (100, whole))
    ]

    labels = json.loads((home / "kitchen/test.json").read_text())
    for entry in labels.values():
        entry["Who"] = [sentence.split()[0] for sentence in entry["sentences"]]
    (home / "kitchen/test.json").write_text(json.dumps(labels))
    compared = call_json(capsys, "compare", whole, few, "--by", "who", "--json")
    groups = compared["groups"].values()
    assert list(compared["groups"]) == ["he", "she", "someone"]
    means = [group["mIoU"]["mean"] for group in groups]
    assert np.average(means, weights=[group["queries"] for group in groups]) == pytest.approx(compared["mIoU"]["mean"])

    call(capsys, "show", f"All={whole}", f"A tenth={few}", "prior", "--query", "test003-1", "--output", "query.svg")
    assert "A tenth (IoU" in (home / "query.svg").read_text()

    table = f"Few={few}", f"All={whole}", "Prior=prior", "--metric", "mIoU"
    printed = call(capsys, "table", *table, "--format", "md").out
    call(capsys, "bundle", *table, "--output", "elsewhere/bundle")
    assert not list(home.glob("elsewhere/**/best.pt"))
    shutil.move("kitchen", "elsewhere/bundle/data/kitchen")
    for gone in ("results", "garage"):
        shutil.rmtree(gone)
    for gone in ("listening.py", "scale.txt", "elsewhere/bundle/data/kitchen/hints.npz"):
        (home / gone).unlink()
    sys.modules.pop("listening", None)
    monkeypatch.chdir("elsewhere/bundle")
    readme = (home / "elsewhere/bundle/README.md").read_text()
    rebuild, again, _ = map(shlex.split, re.findall(r"^    momentbench (.*)", readme, re.MULTILINE))
    assert call(capsys, *rebuild).out == printed
    assert "not the data" not in call_inline(capsys, *again).err
    assert listed_rows(capsys, "--results", "again")["tuned_fraction=0_1"]["test"] == rows[few]["test"]
    assert "torch==" in (home / "elsewhere/bundle/rows/tuned_fraction=0_1/requirements.txt").read_text()

    vectors = home / "elsewhere/bundle/data/kitchen/glove.txt"
    vectors.write_text(vectors.read_text().replace("0.", "1."))
    assert "These differ: words." in call_inline(capsys, *again, "--name", "other", "--dry-run").err

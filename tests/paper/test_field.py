"""The field's table in the docs is what its stored predictions score."""

import pytest
import yaml
from support import ROOT, call, listed_rows

from momentbench.harness.specs.loading import load_spec
from momentbench.harness.specs.suite import read_suite

KEPT = ROOT / "results/published/field"
SUITE = read_suite(ROOT / "search_spaces/suites/field.yaml", {})
LEARNS_FROM = {"full": "whole moments", "glance": "one instant", "relaxed": "a random 3 s"}


def cells_of_lines(text):
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in text.splitlines() if line[:1] == "|"]


def lines_of_table(label):
    """The cells of each line under that data set's heading, by the name in backticks that begins it."""
    section = (ROOT / "docs/results.md").read_text().split(f"\n### {label}\n")[1].split("\n#")[0]
    lines = cells_of_lines(section)
    return {cells[0].strip("`"): dict(zip(lines[0], cells)) for cells in lines if cells[0].startswith("`")}


def headline_cell(model, labels, data):
    text = (ROOT / "README.md").read_text().split("\n## Results\n")[1].split("\n#")[0]
    header, *lines = cells_of_lines(text)
    (cells,) = [cells for cells in lines if cells[:2] == [model, LEARNS_FROM[labels]]]
    return cells[header.index(data)]


@pytest.mark.slow
@pytest.mark.parametrize("data", SUITE.data, ids=lambda data: data.key)
def test_the_docs_show_the_figures_of_the_stored_predictions(data, shared, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = lines_of_table(data.label)
    assert table.keys() == {model.key for model in SUITE.models}
    assert table.keys() == {folder.name for folder in (KEPT / data.key).iterdir()}
    labels = ["--labels", shared / "data" / data.key, "--benchmark", data.settings["data.name"]]
    for name in table:
        call(capsys, "import", *(KEPT / data.key / name).glob("*.gz"), "--name", name, *labels)
    rows = listed_rows(capsys)
    for name, cells in table.items():
        winner = KEPT / data.key / name / "winner.yaml"
        for metric in load_spec(str(winner)).objective:
            assert cells[metric] == "{mean:.1f} [{low:.1f}, {high:.1f}]".format(**rows[name]["test"][metric])
        (search,) = yaml.safe_load(winner.read_text())["lineage"]
        assert (int(cells["trials"]), rows[name]["seeds"]) == (search["cost"]["trials"], 3)
        assert headline_cell(cells["model"], cells["labels"], data.label) == cells["R1_IoU0.5"].split()[0]

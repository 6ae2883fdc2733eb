import json
import shutil

import numpy as np
import pytest
from support import call, call_json, listed_rows, read_csv, run_inline, toy_spec

import momentbench


def test_a_grids_cells_differ_as_its_table_says(here, capsys):
    found, rows = call_json(capsys, "compare", "g:slow", "g:fast", "--json"), listed_rows(capsys)
    assert found.keys() == rows["g:slow"]["difference"]["test"].keys()
    for metric, difference in rows["g:slow"]["difference"]["test"].items():
        assert found[metric] == pytest.approx(difference)
    assert found["mIoU"]["high"] < 0
    assert momentbench.compare("g:slow", "g:fast").loc["mIoU"].to_dict() == found["mIoU"]


@pytest.mark.parametrize(("first", "second"), [("a", "g:slow"), ("a", "prior"), ("g:wide", "a:recipe")])
@pytest.mark.parametrize("split", ["val", "test"])
def test_any_two_rows_of_a_board_compare_either_way(here, capsys, first, second, split):
    rows = listed_rows(capsys, "--dataset", "kitchen")
    forward = call_json(capsys, "compare", first, second, "--split", split, "--json")["mIoU"]
    backward = call_json(capsys, "compare", second, first, "--split", split, "--json")["mIoU"]
    assert forward["mean"] == pytest.approx(rows[first][split]["mIoU"]["mean"] - rows[second][split]["mIoU"]["mean"])
    assert forward["low"] < forward["mean"] < forward["high"]
    assert (backward["low"], backward["high"]) == pytest.approx((-forward["high"], -forward["low"]))


def test_the_queries_add_up_to_the_difference_and_the_largest_are_shown(here, capsys):
    printed = call(capsys, "compare", "a", "prior", "--queries", "queries.csv", "--top", 2).out
    queries = read_csv((here / "queries.csv").read_text())
    differences = [float(query["difference"]) for query in queries]
    assert len(queries) == 96 and differences == sorted(differences, reverse=True)
    assert np.mean(differences) == pytest.approx(call_json(capsys, "compare", "a", "prior", "--json")["mIoU"]["mean"])
    assert [query["qid"] in printed for query in queries[:3]] == [True, True, False]
    assert "better" in printed


def test_rows_pair_by_video_whatever_the_order_in_their_files(here, trained, capsys):
    shuffled = shutil.copytree(trained / "kitchen", here / "shuffled")
    content = json.loads((shuffled / "test.json").read_text())
    (shuffled / "test.json").write_text(json.dumps(dict(reversed(content.items()))))
    run_inline(toy_spec(here, variants={"fast": {}}), here / "results", name="same", data=shuffled, test=True)
    assert call_json(capsys, "compare", "same:fast", "g:fast", "--json")["mIoU"] == {"mean": 0, "low": 0, "high": 0}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a", "b"], "do not compare"),
        (["a", "untested"], "untested was not scored on test"),
        (["a", "g"], "is a grid"),
        (["a", "a:recipes"], "Did you mean a:recipe?"),
        (["a", "prior", "--metric", "mAP"], "No row has the metric mAP"),
        (["prior", "prior"], "--dataset"),
    ],
)
def test_rows_that_do_not_compare_are_refused(here, trained, capsys, arguments, message):
    if "untested" in arguments:
        run_inline(toy_spec(here), here / "results", name="untested", command="train", data=trained / "kitchen")
    assert message in call(capsys, "compare", *arguments, code=2).err

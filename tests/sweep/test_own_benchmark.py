"""A user's benchmark and metrics, starting from the example in the docs."""

import json
import shutil
import statistics

import pytest
from support import (
    call,
    call_inline,
    call_json,
    kitchen_project,
    listed_rows,
    outcomes,
    read_lines,
    result_of,
    toy_spec,
    write_lines,
)

import momentbench
from momentbench.harness.records.folder import SweepFolder
from momentbench.harness.records.scores import Scoring

SMALL = "--data", "data", "--trials", 2, "--seeds", 2, "train.epochs=2"
METRICS = """
def start_error(predicted, truth):
    return -abs(predicted[0, 0] - truth[0, 0]) / 100

def long_hit(predicted, truth):
    return None if truth[0, 1] - truth[0, 0] < 8 else bool(abs(predicted[0] - truth[0]).max() < 4)
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kitchen_project(tmp_path)
    (tmp_path / "measures.py").write_text(METRICS)
    return tmp_path


def sweep(capsys, *more, code=0):
    return call_inline(capsys, "sweep", "toy.yaml", *SMALL, *more, code=code)


def lines_by_seed(project, name="toy"):
    result = result_of(SweepFolder(project / "results", name))
    return [trial.predictions(Scoring("test", {})) for trial in result.runs(result.rows[0])]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_example_reads_scores_and_chooses_in_its_own_way(project, capsys):
    assert (
        "Nothing is wrong" in call(capsys, "check", "kitchen:Kitchen", "data.vectors=glove.txt", "--data", "data").out
    )
    printed = sweep(capsys).out
    assert "Kitchen" in printed and printed.index("on_time") < printed.index("R1_IoU0.25") < printed.index(
        "R10_IoU0.75"
    )
    lines = [line for seed in lines_by_seed(project) for line in seed]
    hits = [abs(line.pred_relevant_windows[0][0] - line.relevant_windows[0][0]) <= 2 for line in lines]
    figure = listed_rows(capsys)["toy"]["test"]["on_time"]
    assert figure["low"] < figure["mean"] == pytest.approx(100 * statistics.mean(hits))
    assert all(len(line.pred_relevant_windows) == 8 for line in lines)  # All that the toy has, and more than five.
    for epoch in SweepFolder(project / "results", "toy").trials()[0].history:
        assert epoch.objective == epoch.figures["val/on_time"]
    call(capsys, "report", "toy")


def test_a_sweep_outlives_the_benchmarks_file(project, capsys):
    sweep(capsys)
    theirs = call_json(capsys, "evaluate", "toy", "--output", "out.jsonl", "--json")
    scored = call_json(capsys, "score", "data/test.lines", "out.jsonl", "--benchmark", "kitchen:Kitchen", "--json")
    assert scored == pytest.approx(theirs, abs=0.01) and "on_time" in scored
    (project / "kitchen.py").unlink()
    assert call_json(capsys, "evaluate", "toy", "--json") == theirs
    call(capsys, "import", "out.jsonl", "--name", "theirs", "--board", "toy")
    assert listed_rows(capsys)["theirs"]["test"]["on_time"]["mean"] == pytest.approx(theirs["on_time"])
    assert "on_time" in call_json(capsys, "compare", "toy", "theirs", "--json")
    momentbench.export("toy", "model")
    shutil.rmtree("results")
    model = momentbench.load("model", trust_code=True)
    assert model.predict("data/features.hdf5", 30, "he pours water", video="test000")


def test_a_number_gets_an_interval_with_no_bounds_and_none_leaves_a_query_out(project, capsys):
    metrics = "metrics={start_error: 'measures:start_error', long_hit: 'measures:long_hit'}"
    sweep(capsys, metrics, "objective=[start_error, r1@.05]")
    row, lines = listed_rows(capsys)["toy"], [line for seed in lines_by_seed(project) for line in seed]
    errors = [-abs(line.pred_relevant_windows[0][0] - line.relevant_windows[0][0]) / 100 for line in lines]
    figure = row["test"]["start_error"]
    assert figure["low"] < figure["mean"] == pytest.approx(statistics.mean(errors)) and figure["high"] < 0
    assert figure["high"] - figure["mean"] == pytest.approx(figure["mean"] - figure["low"])
    pairs = [(line.pred_relevant_windows[0], line.relevant_windows[0]) for line in lines]
    long = [max(abs(p[0] - t[0]), abs(p[1] - t[1])) < 4 for p, t in pairs if t[1] - t[0] >= 8]
    assert len(long) < len(lines) and row["test"]["long_hit"]["mean"] == pytest.approx(100 * statistics.mean(long))
    assert "R1_IoU0.05" in row["test"]
    assert f"{figure['mean']:.3f}" in call(capsys, "table", "toy", "--metric", "start_error").out


def test_a_metric_that_is_added_or_corrected_later_is_scored_without_training(project, capsys):
    sweep(capsys)
    written = outcomes(SweepFolder(project / "results", "toy"))
    sweep(capsys, "metrics.start_error=measures:start_error")
    first = listed_rows(capsys)["toy"]["test"]["start_error"]["mean"]
    edit(project / "measures.py", "/ 100", "/ 10")
    sweep(capsys, "metrics.start_error=measures:start_error")
    row = listed_rows(capsys)["toy"]
    assert row["test"]["start_error"]["mean"] == pytest.approx(10 * first) and row["times_tested"] == 1
    assert outcomes(SweepFolder(project / "results", "toy")) == written


def test_two_definitions_of_a_metric_never_meet(project, capsys):
    sweep(capsys, "--name", "old")
    edit(project / "kitchen.py", "    return bool(", "    tidied = True\n    return tidied and bool(")
    sweep(capsys, "--name", "old")
    edit(project / "kitchen.py", "<= 2", "<= 2.1")
    assert "another definition of on_time" in sweep(capsys, "--name", "old", code=2).err
    sweep(capsys, "--name", "new")
    rows = listed_rows(capsys)
    assert "on_time" in rows["new"]["test"] and "on_time" not in rows["old"]["test"] and "mIoU" in rows["old"]["test"]
    assert "on_time is left out for old" in " ".join(call(capsys, "table", "old", "new").out.split())
    assert "on_time" not in call_json(capsys, "compare", "old", "new", "--json")
    assert "definition differs" in call(capsys, "compare", "old", "new", "--metric", "on_time", code=2).err


def test_a_protocol_of_its_own_keeps_rows_apart_and_validation_may_be_held_out(project, capsys):
    sweep(capsys, "--name", "usual")
    edit(project / "kitchen.py", '"val": "val.lines", ', "")
    edit(project / "kitchen.py", "Benchmark, Query", "Benchmark, Protocol, Query")
    edit(
        project / "kitchen.py", "    objective =", '    protocols = [Protocol("strict", ties="miss")]\n    objective ='
    )
    assert "a fixed tenth" in " ".join(sweep(capsys, "--name", "strict").out.split())
    assert "protocols differ (recall against strict)" in call(capsys, "compare", "usual", "strict", code=2).err
    (project / "data/test.lines").write_text("v|30|0|10|a dog\n")
    write_lines("tie.jsonl", [{"qid": 0, "pred_relevant_windows": [[0, 5, 1]]}])
    arguments = "score", "data/test.lines", "tie.jsonl", "--benchmark", "kitchen:Kitchen", "--json"
    assert call_json(capsys, *arguments)["R1_IoU0.5"] == 0
    assert call_json(capsys, *arguments, "--ties", "hit")["R1_IoU0.5"] == 100


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(Benchmark)", "", "no subclass of momentbench.Benchmark"),
        ('split("|")', 'split(";")', "kitchen.py, line 18, with ValueError"),
        ("float(length)", "-1", 'query 0: "duration"'),
        ("[(float(start), float(end))]", "(float(start), float(end))", "a moment must be [start, end]"),
        ("yield Query(", "yield (", "must give momentbench.Query objects"),
        ("Query(number,", "Query(7,", "qid 7 is used more than once"),
        ('"val":', '"dev":', "must be val, test or test_NAME"),
        ('"test.lines"', '"labels/exam.lines"', "data/labels/exam.lines"),
        ('["on_time"]', '["on_tyme"]', "Did you mean on_time?"),
        ('["on_time", ', '["on_tyme", ', "Did you mean on_time?"),
        ('{"on_time"', '{"mIoU": starts_on_time, "on_time"', "The name mIoU is taken"),
        ('{"on_time"', '{"<b>": starts_on_time, "on_time"', "cannot name a metric"),
        ('"on_time": starts_on_time', '"on_time": lambda predicted, truth: 1', "give it a name at the top level"),
        ("return bool(", "return str(", "must give one finite number"),
        ("predicted[0, 0]", "predicted[0, 0, 0]", "kitchen.py, line 7, with IndexError"),
    ],
)
def test_a_mistake_is_named_before_anything_is_recorded(project, capsys, old, new, message):
    edit(project / "kitchen.py", old, new)
    assert message in sweep(capsys, code=2).err
    assert not SweepFolder(project / "results", "toy").exists


def test_any_spec_takes_any_recall_and_so_does_score(project, capsys):
    toy_spec(project, data={"name": "custom", "vectors": "glove.txt"}, metrics=["r10_iou.750"])
    sweep(capsys, "objective=R1_IoU0.05")
    assert {"R10_IoU0.75", "R1_IoU0.05"} <= listed_rows(capsys)["toy"]["test"].keys()
    assert {"R10_IoU0.75", "R1_IoU0.05"} <= set(call(capsys, "leaderboard").out.split())
    truth = {"v": {"duration": 100, "timestamps": [[0, 100]], "sentences": ["a dog"]}}
    (project / "truth.json").write_text(json.dumps(truth))
    windows = [[0, 7, 9], *[[0, 1, 8]] * 8, [0, 76, 1]]
    write_lines("out.jsonl", [{"qid": "v-0", "pred_relevant_windows": windows}])
    asked = ["R1_IoU0.05", "R9_IoU0.75", "R10_IoU0.75", "R10_IoU0.8", "error=measures:start_error"]
    found = call_json(capsys, "score", "truth.json", "out.jsonl", "--json", *(f"--metric={name}" for name in asked))
    assert [found[name.partition("=")[0]] for name in asked] == [100, 0, 100, 0, 0] and found["R1_IoU0.1"] == 0
    assert len(read_lines("out.jsonl")) == found["queries"]

"""Scores by group, and figures of single queries."""

import shutil

import pytest
from develop.developing import listening_spec
from support import call, call_inline, call_json, write_lines

import momentbench
from momentbench.harness.api.show import show_queries


@pytest.fixture
def files(tmp_path):
    """Twelve queries on six videos. The first four are hit."""
    labels = [
        {
            "qid": n,
            "vid": f"v{n // 2}",
            "query": f"Step {n}",
            "duration": 120,
            "relevant_windows": [[9 * n, 10 * n + 1]],
        }
        | {"Kind": "cut" if n < 6 else "pour", "tags": ["a", "b"][: n % 3], "noise": n * 1.5}
        for n in range(12)
    ]
    lines = [
        {"qid": n, "pred_relevant_windows": labels[n]["relevant_windows"] if n < 4 else [[0, 1]]} for n in range(12)
    ]
    return write_lines(tmp_path / "truth.jsonl", labels), write_lines(tmp_path / "pred.jsonl", lines)


def grouped(capsys, files, by):
    groups = call_json(capsys, "score", *files, "--by", by, "--json")["groups"]
    return {name: (group["queries"], round(group["R1_IoU0.5"]["mean"])) for name, group in groups.items()}


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        ("kind", {"cut": (6, 67), "pour": (6, 0)}),
        ("TAGS", {"a": (8, 25), "b": (4, 25), "(none)": (4, 50)}),
        ("position", {"first third": (5, 80), "middle third": (4, 0), "last third": (3, 0)}),
        ("length", {"1–3 s": (3, 100), "4–5 s": (2, 50), "6–8 s": (3, 0), "9–10 s": (2, 0), "11–12 s": (2, 0)}),
        ("noise", {"0–3": (3, 100), "4.5–6": (2, 50), "7.5–10.5": (3, 0), "12–13.5": (2, 0), "15–16.5": (2, 0)}),
    ],
)
def test_groups_by_a_field_or_by_the_moment(capsys, files, by, expected):
    assert list(grouped(capsys, files, by).items()) == list(expected.items())


@pytest.mark.parametrize(
    "text",
    [
        "qid,difficulty\n0,easy\n1,Easy\n4,hard\n5,hard\n77,hard\n",
        "\ufeffMy categories\r\n\r\nVideo ID;Category;note\r\nv0.mp4;easy;x\r\nv2;hard;y\r\n",
        "qid,difficulty\n0.0,easy\n1.0,easy\n4.0,hard\n5.0,hard\n",
        "qid,difficulty\n0,easy\n1,\uff45asy\n4,hard\n5,hard\n",
        "sentence\tkind\nstep 0.\teasy\nSTEP 1\teasy\nStep 4\thard\nStep 5\thard\n",
    ],
)
def test_groups_by_a_table_of_the_users(capsys, files, tmp_path, text):
    (tmp_path / "mine.csv").write_bytes(text.encode())
    assert grouped(capsys, files, tmp_path / "mine.csv") == {"easy": (2, 100), "hard": (2, 0), "(none)": (8, 25)}


def test_every_group_gets_every_metric_with_its_interval_and_mistakes_are_named(capsys, files, tmp_path):
    found = call_json(capsys, "score", *files, "--by", "kind", "--json", "--protocol", "qvhighlights")
    cut = found.pop("groups")["cut"]
    assert cut.keys() == found.keys() - {"mAP_middle"} and cut["mAP"]["low"] < cut["mAP"]["mean"] < cut["mAP"]["high"]
    assert "66.7 [" in call(capsys, "score", *files, "--by", "kind").out
    assert "Did you mean kind?" in call(capsys, "score", *files, "--by", "knd", code=2).err
    for text, message in (("qid,a,b\n0,x,y\n", "one column of categories"), ("qid,a\nq0,x\n", "names none of")):
        (tmp_path / "bad.csv").write_text(text)
        assert message in call(capsys, "score", *files, "--by", tmp_path / "bad.csv", code=2).err


@pytest.fixture
def trained(home, capsys):
    call_inline(capsys, "train", listening_spec(home), "--data", "kitchen", "--name", "mine", "--test")


def test_one_group_of_all_is_the_whole_comparison_and_needs_no_data(home, trained, capsys):
    shutil.rmtree("kitchen")
    (home / "all.csv").write_text("video,group\n" + "".join(f"test{n:03},all\n" for n in range(8)))
    frame = momentbench.compare("mine", "prior", by="all.csv").loc["all"]
    assert frame.to_numpy() == pytest.approx(momentbench.compare("mine", "prior").to_numpy())
    assert "middle third" in call(capsys, "compare", "mine", "prior", "--by", "position").out
    assert "pass --data" in call(capsys, "compare", "mine", "prior", "--by", "who", code=2).err


def test_show_puts_frames_above_their_times(home, trained, capsys, shared):
    (home / "kitchen/videos").mkdir()
    shutil.copy(shared / "data/videos/car-detection.mp4", home / "kitchen/videos/val001.mp4")
    chart = show_queries(home / "results", ["mine", "Prior=prior"], ["val001-2", "val002-0"], home / "a.png", top=3)
    assert sum("picture" in record for record in chart.records()) == 1
    pictures, timeline = chart.spec["vconcat"][0]["vconcat"]
    assert pictures["mark"]["width"] == timeline["width"] and timeline["encoding"]["x"]["scale"]["domain"] == [0, 30]
    assert "video val002 gets no frames" in capsys.readouterr().err
    for words, message in (
        (["--query", "val001-9", "--output", "a.pdf"], "Did you mean val001-"),
        (["--query", "val001-0", "--output", "a.doc"], "must end in"),
        (["--query", "val001-0", "--output", "a.pdf", "--seed", 4], "no seed 4"),
    ):
        assert message in call(capsys, "show", "mine", *words, code=2).err


def test_a_sample_query_keeps_its_whole_title_on_several_lines():
    from momentbench.harness.records.scores import Sample
    from momentbench.harness.reporting.report.accuracy import OnSplit, timelines

    about = {"qid": "1", "vid": "v", "query": "a rather long sentence " * 9, "duration": 30, "iou": 0.5}
    sample = Sample(**about, relevant_windows=[[1, 5]], pred_relevant_windows=[[3, 5, 1]], explanation=None)
    (chart,) = timelines([sample], "mine", OnSplit("val", "validation split", {})).charts
    assert chart.rendered("svg").count(b"<tspan") > 1
    assert " ".join(chart.spec["vconcat"][0]["title"]).count("long") == 9


def test_a_group_within_one_video_gets_no_verdict_and_the_cause_is_named(capsys, files, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")  # So that each group has one line.
    truth, answers = files
    results = "--results", tmp_path / "results"
    misses = write_lines(tmp_path / "misses.jsonl", [{"qid": n, "answer": "From 118 to 120 s"} for n in range(12)])
    for name, file in (("a", answers), ("b", misses)):
        call(capsys, "import", file, "--name", name, "--labels", truth, "--supervision", "none", *results)
    (tmp_path / "one.csv").write_text("video,group\nv0,solo\n")
    printed = call(capsys, "compare", "a", "b", "--by", tmp_path / "one.csv", *results).out
    assert printed.count("too few videos to tell") == printed.count(" solo ")
    assert "too few videos to tell" in printed and "too few seeds" not in printed

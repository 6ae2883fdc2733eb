"""Video LLMs' answers: layouts, matching, units, sets, and the published figures."""

import json
import shlex
import shutil

import numpy as np
import pytest
from support import blocks, call, call_inline, call_json, listed_rows, read_lines, toy_spec, write_lines

from momentbench.harness.evaluation.metrics import pad_spans
from momentbench.harness.evaluation.sets import set_overlaps
from momentbench.harness.inputs.demo import generate


def scored(capsys, *arguments):
    printed = call(capsys, "score", *arguments, "--json")
    return json.loads(printed.out), printed.err


@pytest.mark.parametrize(("system", "published"), [("vidi2", [48.88, 48.75, 38.75]), ("gpt5", [17.18, 17.15, 12.50])])
def test_vue_trs_published_figures(shared, capsys, system, published):
    files = (shared / f"data/answers/vue_tr_v2_{name}.json" for name in ("truth", system))
    found, _ = scored(capsys, *files, "--protocol", "vue_tr", "--by", "duration_category")
    longest = found["groups"]["ultra-long"]["set_IoU"]["mean"]
    assert [round(value, 2) for value in (found["set_IoU"], found["set_IoU_AUC"], longest)] == published


def test_distimes_figures(shared, capsys):
    files = shared / "data/annotations/charades/charades_sta_test.txt", shared / "data/answers/charades_distime_8b.json"
    found, _ = scored(capsys, *files, "--clip", "none")
    names = "R1_IoU0.3", "R1_IoU0.5", "R1_IoU0.7", "mIoU"
    assert [round(found[name], 2) for name in names] == [81.05, 60.32, 30.83, 53.54]


def test_soccer_gmrs_figures(shared, capsys):
    files = [shared / f"data/soccer_gmr/{name}.jsonl" for name in ("test", "predictions")]
    assert "35 unknown qid(s)" in call(capsys, "score", *files, code=2).err
    found, said = scored(capsys, *files, "--unknown", "skip")
    assert (round(found["exists_AUROC"], 2), round(found["mIoU"], 2)) == (
        72.09,
        12.42,
    ) and "492 queries have no" in said


def test_sets_against_a_count_of_seconds():
    generator = np.random.default_rng(0)
    answers = [generator.uniform(0, 40, (generator.integers(5), 2)).tolist() for _ in range(200)]
    truths = [np.sort(generator.choice(41, (3, 2), replace=False)).tolist() for _ in answers]

    def seconds(spans):
        return {second for start, end in spans for second in range(int(start), int(np.ceil(end)))}

    expected = [len(seconds(a) & seconds(t)) / len(seconds(a) | seconds(t)) for a, t in zip(answers, truths)]
    assert set_overlaps(pad_spans(answers), pad_spans(truths))["set_IoU"] == pytest.approx(100 * np.array(expected))


@pytest.mark.parametrize("name", ["clock.jsonl", "lmms_eval.json", "timelens.jsonl", "one_null.jsonl"])
def test_the_layouts_of_llm_predictions(shared, capsys, name):
    found, said = scored(capsys, *(shared / "cases/llm-predictions" / file for file in ("truth.json", name)))
    assert found.pop("queries") == 3 and {round(value, 2) for value in found.values()} == {
        66.67 if "null" in name else 100
    }
    assert ("1 queries have no window" in said and "vidB-0: null" in said) == ("null" in name)


def test_a_grid_of_frames_is_noticed_and_can_be_declared(shared, capsys):
    case = shared / "cases/predictions-32-frame-grid"
    assert "grid of 32 steps" in call(capsys, "score", case / "truth.jsonl", case / "pred.jsonl", code=2).err
    for arguments in ([case / "pred.jsonl", "--times", "1..32"], [case / "pred_seconds.jsonl"]):
        found, _ = scored(capsys, case / "truth.jsonl", *arguments)
        assert found["mIoU"] == pytest.approx(93.63, abs=0.01) and found["R1_IoU0.7"] == 100


@pytest.mark.parametrize("name", ["timelens", "mad", "nlq", "youcook"])
def test_newer_benchmarks_layouts(shared, capsys, name):
    found, _ = scored(capsys, *(shared / "cases/newer-benchmarks" / file for file in (f"{name}.json", "pred.jsonl")))
    assert found.pop("queries") == 3 and set(found.values()) == {100} and ("R100_IoU0.5" in found) == (name == "mad")


def test_newer_benchmarks_own_ids_splits_and_refusal(shared, capsys, tmp_path):
    case = shared / "cases/newer-benchmarks"
    assert "not one that is read" in call(capsys, "score", case / "nextgqa.json", case / "pred.jsonl", code=2).err
    (tmp_path / "mad.json").write_text(json.dumps({"0": [4, 20], "1": "30 to 50", "2": [[0, 1]]}))
    assert scored(capsys, case / "mad.json", tmp_path / "mad.json")[0]["mIoU"] == pytest.approx(200 / 3)
    result = {"clip_uid": "vidA", "annotation_uid": "a", "query_idx": 1, "predicted_times": [[30, 40]]}
    (tmp_path / "nlq.json").write_text(json.dumps({"version": "1.0", "results": [result]}))
    found, _ = scored(capsys, case / "nlq.json", tmp_path / "nlq.json", "--missing", "miss")
    assert (round(found["R1_IoU0.3"]), found["R1_IoU0.5"]) == (33, 0)  # There a tie is a miss.
    assert (
        scored(capsys, case / "youcook.json", case / "pred.jsonl", "--split", "val", "--unknown", "skip")[0]["queries"]
        == 1
    )
    shutil.copy(case / "youcook.json", tmp_path / "youcookii_annotations_trainval.json")
    (tmp_path / "features").mkdir()
    for video, seconds in (("vidA", 60), ("vidB", 90)):
        np.save(tmp_path / f"features/{video}.npy", np.random.default_rng(0).normal(size=(seconds, 4)))
    (tmp_path / "glove.txt").write_text("a 1 2\n")
    splits = call_json(capsys, "check", "youcook2", "data.vectors=glove.txt", "--data", tmp_path, "--json")["splits"]
    assert {split: own["queries"] for split, own in splits.items()} == {"train": 2, "val": 1}


@pytest.mark.parametrize("name", ["ego4d_nlq", "mad", "youcook2", "charades_timelens", "qvhighlights_timelens"])
def test_a_model_trains_on_each_newer_benchmark(capsys, tmp_path, name):
    call_inline(
        capsys, "train", toy_spec(tmp_path, data=name), "train.epochs=1", "--demo", "--results", tmp_path, "--test"
    )
    row = listed_rows(capsys, "--results", tmp_path)["toy_demo"]
    assert row["dataset"].startswith(name) and bool(row["test"]) == (name != "youcook2")


@pytest.fixture
def labels(tmp_path, monkeypatch):
    """One sentence is asked twice of one video."""
    monkeypatch.chdir(tmp_path)
    entry = {
        "duration": 50,
        "timestamps": [[5, 10], [30, 40], [20, 25]],
        "sentences": ["A dog runs.", "A dog runs.", "He sits"],
    }
    (tmp_path / "labels.json").write_text(json.dumps({"v": entry}))
    return "labels.json"


@pytest.mark.parametrize(
    ("records", "options", "hits"),
    [
        (
            [
                {"video": "/x/v.mp4", "query": s, "response": a}
                for s, a in (("he sits.", "20-25"), ("a dog runs", "5-10"), ("A dog runs", "30-40"))
            ],
            [],
            3,
        ),
        ([{"v": {"A dog runs.": {"start": 5, "end": 10}, "He sits": {"start": 20, "end": 25}}}], [], 2),
        (
            [
                {"doc_id": n, "target": "x", "submission": {f"v.mp4>>>{s}>>>{w}": str(w)}}
                for n, (s, w) in enumerate([("A dog runs.", [30, 40]), ("A dog runs.", [5, 10]), ("He sits", [20, 25])])
            ],
            [],
            3,
        ),
        (
            [{"QID": "v-0", "Answer": "0.1 to 0.2"}, {"qid": "v-1", "answer": None}],
            ["--times", "fractions", "--missing", "miss"],
            1,
        ),
        ([{"qid": f"v-{n}", "answer": "10% to 20%"} for n in range(4)], ["--times", "Percent", "--unknown", "skip"], 1),
        (
            [{"qid": f"v-{n}", "answer": text} for n, text in enumerate(["5+5", "30+10", "?"])],
            ["--parser", "mine:parse"],
            2,
        ),
    ],
)
def test_matching_units_and_a_parser(labels, capsys, tmp_path, records, options, hits):
    parser = "def parse(text):\n    a, plus, b = text.partition('+')\n"
    parser += "    return (int(a), int(a) + int(b)) if plus else None\n"
    (tmp_path / "mine.py").write_text(parser)
    found, _ = scored(capsys, labels, write_lines(tmp_path / "answers.jsonl", records), *options)
    assert found["R1_IoU0.7"] == pytest.approx(100 * hits / 3)


def test_a_subset_of_the_labels_is_matched_by_its_sentences_where_its_ids_have_moved(labels, capsys, tmp_path):
    answers = [("A dog runs.", [5, 10]), ("A dog runs.", [30, 40]), ("He sits", [20, 25])]
    lines = [
        {"qid": f"v-{n}", "vid": "v", "query": s, "pred_relevant_windows": [w]} for n, (s, w) in enumerate(answers)
    ]
    (tmp_path / "subset.json").write_text(
        json.dumps({"v": {"duration": 50, "timestamps": [[20, 25]], "sentences": ["He sits"]}})
    )
    arguments = "subset.json", write_lines(tmp_path / "all.jsonl", lines), "--unknown", "skip"
    assert 'qid v-0 asks "He sits", but its answer "A dog runs."' in call(capsys, "score", *arguments, code=2).err
    assert scored(capsys, *arguments, "--match", "sentence")[0]["mIoU"] == 100
    assert scored(capsys, *arguments, "--match", "id")[0]["mIoU"] == 0


@pytest.mark.parametrize(
    ("records", "options", "message"),
    [
        ([{"qid": "v-0", "answer": "1-2"}], [], "2 missing qid(s): v-1, v-2. --missing miss"),
        ([{"qid": "w", "answer": "1-2"}], ["--missing", "miss", "--unknown", "skip"], "1 unknown qid(s): w"),
        (
            [{"vid": "v", "query": "He sits", "answer": answer} for answer in ("1-2", "3-4")],
            ["--missing", "miss"],
            '1 duplicate qid(s): "He sits" in v',
        ),
        ([{"qid": "v-0", "text": "1-2"}], [], "It has qid, text"),
        ([{"qid": "v-0", "answer": "1-2"}], ["--times", "frames"], "as in 1..32"),
    ],
)
def test_what_is_refused(labels, capsys, tmp_path, records, options, message):
    assert message in call(capsys, "score", labels, write_lines(tmp_path / "a.jsonl", records), *options, code=2).err
    assert "layout is not read" in call(capsys, "score", labels, labels, code=2).err


def test_from_raw_answers_to_a_table_with_a_verdict(tmp_path, monkeypatch, capsys):
    """The docs' commands, with no sweep and no features. A sweep on the same labels then joins their board."""
    monkeypatch.chdir(tmp_path)
    generate("custom", tmp_path / "kitchen")
    shutil.copy("kitchen/test.json", "test.json")
    labels = json.loads((tmp_path / "test.json").read_text())
    moments = {f"{video}-{n}": own for video, entry in labels.items() for n, own in enumerate(entry["timestamps"])}
    for name, late in (("large", 0.5), ("small", 4)):
        lines = [
            {"qid": qid, "answer": f"From {start + late} to {end + late} s."} for qid, (start, end) in moments.items()
        ]
        write_lines(tmp_path / f"{name}.jsonl", lines)
    write_lines(tmp_path / "small.jsonl", [{"qid": "test000-0", "answer": "Sorry."}, *read_lines("small.jsonl")[3:]])
    printed = [
        call(capsys, *shlex.split(line)[2:])
        for line in blocks("llms.md", "sh", "Another tool's answers")[0].splitlines()
    ]
    assert "1 of 96 answers give no times" in printed[2].err and "'Sorry.'" in printed[2].err
    assert " better" in printed[3].out and "too few seeds" not in printed[3].out
    assert "small on test: 1 unreadable answer(s) count as misses; 2 missing" in printed[4].out
    assert listed_rows(capsys)["small"]["answers"] == {"test": [{"unreadable": 1, "missing": 2, "unknown": 0}]}

    spec = toy_spec(tmp_path, data={"name": "custom", "vectors": "glove.txt"})
    call_inline(capsys, "train", spec, "train.epochs=1", "--data", "kitchen", "--test")
    (tmp_path / "kitchen/features.hdf5").unlink()
    call(capsys, "import", "large.jsonl", "--name", "again", "--board", "toy")
    assert "--supervision none" in call(capsys, "compare", "again", "small", "--by", "length").out
    assert call(capsys, "leaderboard").out.count("recall protocol") == 1
    for words in (
        ["table", "toy", "large", "prior"],
        ["report", "large"],
        ["bundle", "large", "small", "--output", "b"],
    ):
        call(capsys, *words)

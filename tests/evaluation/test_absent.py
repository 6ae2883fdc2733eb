"""Queries that have no moment."""

import json

import numpy as np
import pytest
from support import call, call_inline, call_json, listed_rows, rows_of, run_inline, toy_spec, write_lines, write_spec

import momentbench
from momentbench.harness.evaluation.existence import existence
from momentbench.harness.inputs.demo import ACTIONS, generate
from momentbench.harness.records.figures import figures, score_of
from momentbench.harness.training.registry import model_class


def test_the_area_counts_pairs_and_its_interval_covers():
    generator, covered = np.random.default_rng(0), []
    videos = np.arange(160) // 4
    for _ in range(300):
        exists = generator.random(160) < 0.7
        skill = generator.normal(1, 1, 40)[videos]  # Some videos are easy.
        beliefs = generator.normal(size=160) + skill * exists
        area = figures([score_of(existence(beliefs, exists), videos)])["exists_AUROC"]
        covered.append(area.low < 71.81 < area.high)  # Φ(1 / √3)
    assert 0.92 < np.mean(covered) < 0.99
    ties = beliefs.round()
    pairs = np.sign(ties[exists, None] - ties[~exists])
    assert existence(ties, exists)["exists_AUROC"].mean() == pytest.approx(50 + 50 * pairs.mean())


def test_saying_none_is_right_and_saying_nothing_is_wrong(tmp_path, capsys):
    (tmp_path / "truth.csv").write_text(
        "qid,video,sentence,start,end,duration\n0,a,Run,1,5,9\n1,a,Fly,none,None,9\n2,b,Dig,none,,9\n"
    )

    def score(last):
        answers = [{"qid": n, "answer": text} for n, text in enumerate(["1 to 5", "No such moment.", last])]
        return call_json(capsys, "score", tmp_path / "truth.csv", write_lines(tmp_path / "a.jsonl", answers), "--json")

    assert [score(last)["exists_AUROC"] for last in ("[]", "2 to 3", "Hm.")] == [100, 75, 50]
    assert score("[]")["mIoU"] == 100 and score([-1, -1]) == score("[]")


def test_beliefs_on_any_scale_rank_above_having_none_and_two_scales_are_refused(tmp_path, capsys):
    (truth := tmp_path / "truth.csv").write_text(
        "qid,video,sentence,start,end,duration\n0,a,Run,1,5,9\n1,a,Fly,2,6,9\n2,b,Dig,none,,9\n"
    )

    def score(*windows, code=0):
        lines = [{"qid": qid, "pred_relevant_windows": own} for qid, own in enumerate(windows)]
        return call(capsys, "score", truth, write_lines(tmp_path / "a.jsonl", lines), "--json", code=code)

    assert json.loads(score([[1, 5, -7.5]], [[2, 6, -0.5]], []).out)["exists_AUROC"] == 100
    assert "a score for their windows" in score([[1, 5, 0.4]], [[2, 6]], [[0, 3, 0.1]], code=2).err


def test_an_answer_that_says_nothing_is_wrong_whether_or_not_there_is_a_moment(tmp_path, capsys):
    (truth := tmp_path / "truth.csv").write_text(
        "qid,video,sentence,start,end,duration\n0,a,Run,1,5,9\n1,b,Dig,none,,9"
    )
    lines = [{"qid": 0, "answer": "Hm."}, {"qid": 1, "answer": "No such moment."}]
    assert call_json(capsys, "score", truth, write_lines(tmp_path / "a.jsonl", lines), "--json")["exists_AUROC"] == 0


@pytest.fixture
def data(tmp_path):
    """Each video is also asked for the two actions that it lacks."""
    generate("custom", tmp_path / "data")
    for split in ("train", "val", "test"):
        labels = json.loads((path := tmp_path / f"data/{split}.json").read_text())
        for entry in labels.values():
            lacking = [action for action in ACTIONS if not any(action in sentence for sentence in entry["sentences"])]
            entry["sentences"] += [f"she {action}" for action in lacking]
            entry["timestamps"] += [[], []]
            del entry["glance"], entry["syntactic_dependencies"]
        path.write_text(json.dumps(labels))
    return tmp_path / "data"


def test_a_released_plug_in_trains_as_if_they_were_not_there(data, tmp_path, capsys):
    spec = toy_spec(tmp_path, data={"name": "custom", "vectors": "glove.txt"}, train={"schedule": "plateau"})
    generate("custom", tmp_path / "plain")
    for name in ("data", "plain"):
        call_inline(
            capsys,
            "train",
            spec,
            "train.epochs=2",
            "--data",
            tmp_path / name,
            "--name",
            name,
            "--results",
            tmp_path / "results",
            "--test",
        )
    rows = listed_rows(capsys, "--results", tmp_path / "results")
    assert "exists_AUROC" not in rows["plain"]["test"] and rows["data"]["test"].pop("exists_AUROC")["low"] > 0
    assert rows["data"]["test"] == rows["plain"]["test"] and rows["data"]["training_queries"] == 384
    for words in (["report", "data"], ["evaluate", "data"], ["compare", "data", "/prior", "--by", "position"]):
        printed = call(capsys, *words, "--results", tmp_path / "results").out
    assert "exists_AUROC" in printed


@pytest.mark.slow
def test_spotter_learns_to_say_that_nothing_fits(data, tmp_path, capsys):
    spec = write_spec(
        tmp_path, model={"name": "spotter", "absent": True}, data="custom", objective=["mIoU", "exists_AUROC"]
    )
    row, _ = rows_of(run_inline(spec, tmp_path, {"train.epochs": 12, "train.lr": 0.01}, command="train", data=data))
    assert row["val"]["exists_AUROC"]["mean"] > 80 and row["val"]["mIoU"]["mean"] > 50
    model, said = momentbench.load("s", tmp_path), {True: [], False: []}
    for video, entry in json.loads((data / "test.json").read_text()).items():
        for sentence, moment in zip(entry["sentences"], entry["timestamps"]):
            found = model.predict(data / "features.hdf5", 30, sentence, video=video)
            said[bool(moment)].append(bool(found))
            if not found:
                nothing = video, sentence
    assert np.mean(said[True]) > 0.75 and np.mean(said[False]) < 0.5
    asking = "predict", "s", nothing[1], "--features", data / "features.hdf5", "--video", nothing[0], "--duration", 30
    assert "Nothing in the video fits" in call(capsys, *asking, "--results", tmp_path).out
    assert "score" in call(capsys, *asking, "--results", tmp_path, "--anyway").out


@pytest.mark.parametrize("settings", [{}, {"own_rate": True}, {"glance_length": 0.2}])
def test_spotter_keeps_the_contract_with_them(settings):
    momentbench.check_model(model_class("spotter"), absent=True, **settings)

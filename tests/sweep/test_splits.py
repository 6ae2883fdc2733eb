"""Several test splits, a test split without labels, cross-validation, and QVHighlights."""

import json
import shutil

import numpy as np
import pytest
import torch
from support import (
    call,
    call_inline,
    call_json,
    edit_json,
    rows_of,
    run_inline,
    stopping_after,
    story,
    summary,
    toy_spec,
)

import momentbench
from momentbench.harness.inputs.demo import generate
from momentbench.harness.records.scores import Scoring
from momentbench.harness.reporting.report.page import report_html
from momentbench.harness.reporting.tracking.writer import sync_results
from momentbench.harness.training.learner import Learner

QUICK = {"trials": 2, "seeds": 1, "train.epochs": 2}


@pytest.fixture
def data(tmp_path):
    generate("custom", tmp_path / "kitchen", {"train": 9, "val": 3, "test": 6})
    return tmp_path / "kitchen"


def test_charades_cd_shows_its_two_tests_side_by_side(tmp_path, capsys):
    folder = run_inline("spotter_charades_cd", tmp_path, QUICK)
    assert [name for name in summary(folder).header if name.endswith("0.5")] == [
        "test_iid R1_IoU0.5",
        "test_ood R1_IoU0.5",
    ]
    winner = rows_of(folder)[0]
    assert winner["test_iid"] != winner["test_ood"] and winner["times_tested"] == 1
    listed = call(capsys, "leaderboard", "--results", tmp_path, "--format", "csv").out
    assert listed.count("\n") == 4 and "test_ood/R1_IoU0.5" in listed
    assert "Sample queries: test_ood" in report_html(folder)


def test_test_splits_are_found_or_named(data, capsys):
    content = json.loads((data / "test.json").read_text())
    for name, videos in (("test-near", list(content)[:2]), ("Shifted", list(content)[2:])):
        (data / f"{name}.json").write_text(json.dumps({video: content[video] for video in videos}))

    def tests(*more):
        return list(call_json(capsys, "check", data, "--json", "data.vectors=glove.txt", *more)["splits"])[2:]

    assert tests() == ["test", "test_near"] and tests("data.tests=[]") == []
    assert tests("data.tests=[test, Shifted.json]") == ["test", "test_shifted"]
    (data / "test.json").unlink()
    assert tests() == ["test_near"]
    assert "cannot be a test split" in call(capsys, "check", data, "data.tests=val", code=2).err


@pytest.mark.parametrize("placeholder", [None, [[0, 0]] * 4])
def test_a_withheld_test_gets_predictions_and_no_score(data, tmp_path, capsys, placeholder):
    labelled = shutil.copy(data / "test.json", tmp_path / "truth.json")
    edit_json(
        data / "test.json", lambda content: [e.update(timestamps=placeholder, glance=None) for e in content.values()]
    )
    arguments = "sweep", toy_spec(tmp_path), "data.vectors=glove.txt", "train.epochs=2", "--trials", 1, "--seeds", 1
    printed = call_inline(capsys, *arguments, "--data", data, "--results", tmp_path / "results")
    assert "the test split has no labels" in printed.err
    path = printed.out.partition("Predictions for a split without labels: ")[2].splitlines()[0]
    assert call_json(capsys, "score", labelled, path, "--json")["queries"] == 24
    rows = call_json(capsys, "leaderboard", "--results", tmp_path / "results", "--format", "json")
    assert rows and all(row["val"] and not row["test"] for row in rows)
    if placeholder:
        assert any(
            "validation only" in name for name in sync_results(tmp_path / "results", f"sqlite:///{tmp_path}/m.db")
        )


def test_no_fold_is_judged_by_a_model_that_learnt_its_videos(data, tmp_path, monkeypatch):
    from momentbench.harness.training import inference

    def videos(batch):
        return {video.numpy().tobytes() for video in batch.video}

    learnt, judged, step, rank = {}, {}, Learner.step, inference.rank_each
    monkeypatch.setattr(
        Learner, "step", lambda self, b: (learnt.setdefault(self.model, set()).update(videos(b)), step(self, b))[1]
    )
    monkeypatch.setattr(
        inference,
        "rank_each",
        lambda m, b, *more: (judged.setdefault(m, set()).update(videos(b)), rank(m, b, *more))[1],
    )
    folder = run_inline(
        toy_spec(tmp_path), tmp_path, {"data.folds": 3, "train.epochs": 2}, command="train", test=True, data=data
    )
    whole, *folds = list(learnt)[:4]
    assert len(learnt[whole]) == 12 and whole not in judged
    assert all(len(judged[model]) == 4 and learnt[model] == learnt[whole] - judged[model] for model in folds)

    (trial,) = folder.trials()
    score = trial.score(Scoring("val", {}))
    assert score.queries == [4] * 12 and score.metrics["mIoU"] == pytest.approx(trial.measures["mIoU"])
    line = trial.predictions(Scoring("test", {}))[0]
    moments = momentbench.load("s", results=tmp_path).predict(data / "features.hdf5", 30, line.query, video=line.vid)
    assert moments[0] == pytest.approx(line.pred_relevant_windows[0], abs=1e-4)


def test_cross_validation_resumes_and_has_a_board_of_its_own(data, tmp_path, capsys):
    overrides = QUICK | {"data.folds": 4, "train.epochs": 3, "sampler": "random", "pruner": "none"}
    with pytest.raises(KeyboardInterrupt):
        run_inline("viga_custom", tmp_path, overrides, test=False, runner=stopping_after(2), data=data)
    torch.seed()
    resumed = run_inline("viga_custom", tmp_path, overrides, test=False, data=data)
    assert story(resumed) == story(run_inline("viga_custom", tmp_path, overrides, "calm", test=False, data=data))
    run_inline("viga_custom", tmp_path, QUICK, "plain", test=False, data=data)
    listed = call(capsys, "leaderboard", "--results", tmp_path, "--format", "md").out
    assert listed.count("4-fold cross-validation (not tested)") == listed.count("validation split (not tested)") == 1


@pytest.mark.parametrize("layout", ["moment_detr", "lighthouse"])
def test_qvhighlights_in_its_two_layouts(tmp_path, layout):
    generate("qvhighlights", root := tmp_path / layout, {"train": 6, "val": 3, "test": 3})
    (text := root / "features/clip_text_features").mkdir()
    for path in root.glob("data/*.jsonl"):
        for line in map(json.loads, path.read_text().splitlines()):
            np.savez(text / f"qid{line['qid']}", last_hidden_state=np.ones((3, 5)), pooler_output=np.ones(5))
    if layout == "lighthouse":
        for parent in ("data", "features"):
            (root / parent).rename(root / "moving")
            (root / parent).mkdir()
            (root / "moving").rename(root / parent / "qvhighlight")
        for path in root.glob("features/qvhighlight/*_features"):
            path.rename(path.with_name(path.name.removesuffix("_features")))
    folder = run_inline("spotter_qvhighlights", tmp_path, QUICK | {"data.query_features": "clip"}, data=root)
    assert [folder.trials()[0].facts.shape[size] for size in ("feature_size", "word_size")] == [32, 5]
    figures = rows_of(folder)[0]["test"]
    assert figures["mAP_IoU0.5"]["mean"] >= figures["mAP"]["mean"] > 0 and "mAP_long" not in figures
    assert set(momentbench.leaderboard(results=tmp_path).query("published")["name"]) == {
        "Moment-DETR",
        "QD-DETR",
        "SG-DETR",
        "UniTime",
    }


@pytest.mark.slow
def test_the_real_files_of_charades_cd_and_qvhighlights(shared, tmp_path, capsys):
    from momentbench.harness.benchmarks.catalog import read_annotations

    paths = sorted((shared / "data/annotations/charades_cd").iterdir())
    assert [len(read_annotations(path)[0]) for path in paths] == [823, 3375, 11071, 859]
    encoder = "data.text_encoder=sentence-transformers/all-MiniLM-L6-v2"
    found = call_json(capsys, "check", "qvhighlights", encoder, "--data", shared / "data/qvhighlights", "--json")
    assert [split["queries"] for split in found["splits"].values()] == [1269, 281, 1542]
    assert found["dataset"] == "qvhighlights_captions" and found["features"]["seconds_per_row"] == 2
    assert not [warning for warning in found["warnings"] if "features.hdf5" in warning]


def test_a_sweeps_highlight_figures_are_those_that_score_gives_its_predictions(tmp_path, capsys):
    generate("qvhighlights", root := tmp_path / "data", {"train": 24, "val": 4, "test": 4})
    for path in root.glob("data/*.jsonl"):
        lines = list(map(json.loads, path.read_text().splitlines()))
        for line in lines:
            line["relevant_clip_ids"] = list(range(*(time // 2 for time in line["relevant_windows"][0])))
            line["saliency_scores"] = [[4, 2, 4]] * len(line["relevant_clip_ids"])
        path.write_text("\n".join(map(json.dumps, lines)))
    folder = run_inline("spotter_qvhighlights", tmp_path, {"objective": "HL_mAP"}, command="train", data=root)
    files = root / "data/highlight_val_release.jsonl", *folder.path.glob("trials/*/scores/val-*.jsonl")
    scored = call_json(capsys, "score", *files, "--protocol", "qvhighlights", "--json")
    figures = rows_of(folder)[0]["val"]
    assert figures["HL_Hit1"]["mean"] > 60
    assert all(figures[name]["mean"] == pytest.approx(scored[name]) for name in ("HL_mAP", "HL_Hit1", "mAP"))

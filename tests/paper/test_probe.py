"""`probe` perturbs a row's inputs, and shows which of them the row uses."""

import shutil

import numpy as np
import pytest
from support import ROOT, call, call_inline, call_json, listed_rows, run_inline, toy_spec, write_spec

import momentbench
from momentbench.harness.inputs.config import DataConfig
from momentbench.harness.inputs.dataset import load_dataset, narrowed
from momentbench.harness.inputs.demo import generate
from momentbench.harness.inputs.features import reading_videos
from momentbench.harness.inputs.perturbing import PROBES, perturbed


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("probe")
    variants = {"toy": {}, "prior": {"model.name": "prior"}}
    run_inline(toy_spec(folder, variants=variants, search={}), folder, name="grid")
    return folder


def changes(capsys, row, *options):
    found = call_json(capsys, "probe", row, "--json", *options)
    return {name: metrics["mIoU"] for name, metrics in found.items()}


def test_a_bag_of_words_needs_the_video_and_the_sentence_but_not_their_order(results, capsys):
    found = changes(capsys, "grid:toy", "--results", results)
    assert list(found) == ["blank_video", "shuffled_video", "shifted_video", "shuffled_words", "other_sentence"]
    assert all(found[name]["high"] < -10 for name in ("blank_video", "shuffled_video", "other_sentence"))
    assert found["shuffled_words"]["mean"] == pytest.approx(0, abs=0.1)
    assert found["shifted_video"]["mean"] > 0.7 * found["shuffled_video"]["mean"]
    assert not list((results / ".cache").glob("probe-*"))


def test_the_prior_notices_only_a_shift_and_a_test_is_counted(results, capsys):
    found = momentbench.probe("grid:prior", results=results).query("metric == 'mIoU'").set_index("probe")["mean"]
    assert found.pop("shifted_video") != 0 and not found.any()
    assert listed_rows(capsys, "--results", results)["grid:prior"]["times_tested"] == 0
    printed = call(capsys, "probe", "grid:prior", "--split", "test", "--results", results).out
    assert "on the test split" in printed and "clean" in printed
    assert listed_rows(capsys, "--results", results)["grid:prior"]["times_tested"] == 1


def test_a_system_that_is_not_trained_is_probed_and_evaluated(tmp_path, capsys, monkeypatch):
    labels = shutil.copytree(ROOT / "tests/fixtures/format_2/screens", tmp_path / "screens") / "labels.csv"
    labels.write_text("".join(line for line in labels.read_text().splitlines(True) if "clip7" not in line))
    spec = write_spec(tmp_path, model="similarity", data={"name": "custom", "text_encoder": "encoder"})
    monkeypatch.chdir(tmp_path)
    call_inline(capsys, "train", spec, "--data", "screens")
    assert {"blank_video", "shuffled_video", "shuffled_words"} <= changes(capsys, "spec").keys()
    assert momentbench.evaluate("spec", split="val")["mIoU"] == listed_rows(capsys)["spec"]["val"]["mIoU"]["mean"]
    assert "has no weights" in call(capsys, "export", "spec", "--output", "out", code=2).err


def features_of(dataset):
    with reading_videos(list(dataset.streams)) as read:
        return {video: read(video, dataset.durations[video]) for video in dataset.features.frames}


def test_each_probe_changes_just_what_it_says(tmp_path):
    generate("custom", tmp_path, {"train": 3, "val": 5, "test": 2})
    clean = narrowed(load_dataset(DataConfig(name="custom"), tmp_path), "val")
    copies, before = {name: perturbed(clean, name) for name in PROBES}, features_of(clean)
    blank, shuffled, shifted = (features_of(copies[f"{name}_video"]) for name in ("blank", "shuffled", "shifted"))
    for video, rows in before.items():
        assert blank[video].shape == rows.shape and not blank[video].any()
        assert sorted(map(bytes, shuffled[video])) == sorted(map(bytes, rows)) and (shuffled[video] != rows).any()
        assert not {bytes(row) for row in shifted[video][: len(rows) // 3 - 1]} & set(map(bytes, rows))
    for query, moved, jumbled, other in zip(*(each.queries for each in (clean, *list(copies.values())[2:]))):
        rows, longer = before[query.video], shifted[query.video]
        place, new_place = (np.mean(each.windows[0]) / each.duration for each in (query, moved))
        shown = bytes(longer[int(new_place * len(longer))])
        assert abs(list(map(bytes, rows)).index(shown) - int(place * len(rows))) <= 1
        assert sorted(jumbled.sentence.split()) == sorted(query.sentence.split()) and jumbled.sentence != query.sentence
        assert other.sentence not in [own.sentence for own in clean.queries if own.video == query.video]
        assert (other.video, other.windows) == (query.video, query.windows)

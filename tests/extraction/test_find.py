"""`find`, and the row of a board that needs no training."""

import itertools
import json
import random
import shutil

import pytest
from extraction.making import COLOURS, extract, stored, write_video
from support import call, call_inline, call_json, launch, toy_spec

import momentbench
from momentbench.harness.inputs.encoders import open_encoder
from momentbench.harness.inputs.snapshots import find_encoder


def test_it_finds_a_stretch_of_one_colour_and_looks_at_the_video_once(tmp_path, encoder, capsys):
    video = write_video(tmp_path / "a b.mp4", ["red"] * 3 + ["blue"] * 4)
    options = "--encoder", encoder, "--cache", tmp_path / "cache", "--json"
    first = call(capsys, "find", video, "a red screen", *options)
    (moment,) = json.loads(first.out)  # The encoder's weights are random, so it may be either colour.
    assert [moment["start"], moment["end"]] in ([0, 3], [3, 7]) and "Looking at a b.mp4" in first.err
    assert "Looking at" not in call(capsys, "find", video, "blue", *options).err
    assert (
        momentbench.find(video, "a red screen", encoder=str(encoder), cache=tmp_path / "cache")[0]._asdict() == moment
    )

    write_video(video, ["red"] * 2 + ["blue"] * 2)
    assert call_json(capsys, "find", video, "blue", *options)[0]["end"] in (2, 4)
    video.write_text("not a video")
    assert "cannot be read as a video" in call(capsys, "find", video, "blue", *options, code=2).err
    assert "no video file" in call(capsys, "find", tmp_path / "b.mp4", "blue", *options, code=2).err


@pytest.mark.slow
def test_a_trained_model_takes_a_video_file_and_its_board_has_the_similarity_row(tmp_path, encoder, capsys):
    encoder = shutil.copytree(encoder, tmp_path / "encoder")
    (videos := tmp_path / "screens/videos").mkdir(parents=True)
    lines = ["video,start,end,sentence"]
    for n, colours in enumerate(random.Random(0).sample(list(itertools.permutations(COLOURS, 3)), 20)):
        write_video(videos / f"{n}.mp4", [colour for colour in colours for _ in range(3)], fps=1)
        lines += [f"{n},{3 * place},{3 * place + 3},a {colour} screen" for place, colour in enumerate(colours)]
    (videos.parent / "labels.csv").write_text("\n".join(lines))
    call(capsys, "extract", videos, "--encoder", encoder, "--stride", 1, "--output", videos.parent / "features.hdf5")
    results, sizes = ("--results", tmp_path / "results"), ("model.snippets=9", "model.match=both", "train.epochs=40")
    train = "train", "spotter_custom", f"data.text_encoder={encoder}", *sizes, "--data", videos.parent, *results
    call_inline(capsys, *train)
    call_inline(capsys, *train, "train.epochs=1", "--name", "again")
    rows = call_json(capsys, "leaderboard", "--format", "json", *results)
    assert sorted(row["name"] for row in rows) == ["again", "prior", "similarity", "spotter_screens"]

    new = write_video(tmp_path / "new.mp4", ["green"] * 3 + ["dark"] * 3 + ["red"] * 3, fps=1)
    find = "find", new, "a dark screen", "--model", "spotter_screens", "--cache", tmp_path / "cache", *results
    best = call_json(capsys, *find, "--json")[0]
    assert [best["start"], best["end"]] == pytest.approx([3, 6], abs=1)
    assert "Leave --encoder and --stride out" in call(capsys, *find, "--stride", 2, code=2).err

    call(capsys, "export", "spotter_screens", "--output", tmp_path / "exported", *results)
    for folder in (encoder, videos.parent, tmp_path / "results", tmp_path / "cache"):
        shutil.rmtree(folder)
    find = "find", new, "a dark screen", "--model", tmp_path / "exported", "--cache", tmp_path / "cache"
    assert json.loads(launch(*find, "--json").stdout)[0] == pytest.approx(best)


@pytest.mark.long
def test_the_red_car(shared, tmp_path):
    """Its time is model-labelled."""
    best = momentbench.find(shared / "data/videos/car-detection.mp4", "a red car", cache=tmp_path)[0]
    assert [best.start, best.end] == pytest.approx([15, 19], abs=2)


def test_it_searches_a_folder_or_a_store_and_names_each_video(tmp_path, encoder, capsys):
    (videos := tmp_path / "videos").mkdir()
    for name, colours in {"a": ["red", "dark", "dark"], "b": ["green", "blue", "blue"], "c": ["dark"] * 3}.items():
        write_video(videos / f"{name}.mp4", colours)
    options = "--cache", tmp_path / "cache", "--json"
    found = call_json(capsys, "find", videos, "a red screen", "--encoder", encoder, *options)
    extract(capsys, videos, encoder, store := tmp_path / "features.hdf5")
    assert call_json(capsys, "find", store, "a red screen", *options) == found
    (sentence,) = open_encoder(find_encoder(str(encoder))).embed(["a red screen"])
    cosines = {video: rows @ sentence.sentence for video, rows in stored(store).items()}
    assert {moment["video"] for moment in found} == set(cosines) and found[0]["video"] in "ab"
    assert found[0]["score"] == pytest.approx(max(own.max() for own in cosines.values()), abs=2e-3)
    assert [moment["score"] for moment in found] == sorted((moment["score"] for moment in found), reverse=True)

    labels = "video,start,end,sentence,split\na,0,1,red,train\nb,0,1,green,val\nc,0,1,dark,test"
    (tmp_path / "labels.csv").write_text(labels)
    results = "--results", tmp_path / "results"
    call_inline(capsys, "train", toy_spec(tmp_path), f"data.text_encoder={encoder}", "--data", tmp_path, *results)
    predict = "predict", "toy", "red", "--features", store, "--video", "b", "--json", *results
    recorded = call_json(capsys, *predict)
    assert recorded == call_json(capsys, *predict, "--duration", 3)
    everywhere = call_json(capsys, "find", store, "red", "--model", "toy", "--top", 99, *options, *results)
    first = next(moment for moment in everywhere if moment["video"] == "b")
    assert (first["start"], first["end"]) == (recorded[0]["start"], recorded[0]["end"])
    (sentence,) = open_encoder(find_encoder(str(encoder))).embed(["red"])
    start = min(round(first["start"]), 2)
    rows = stored(store)["b"][start : max(round(first["end"]), start + 1)]
    assert first["score"] == pytest.approx((rows @ sentence.sentence).mean(), abs=2e-3)

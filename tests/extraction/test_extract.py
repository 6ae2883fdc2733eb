"""`extract`, on real video files."""

import contextlib
import gzip
import importlib.util
import itertools
import json
import random
import shutil

import av
import h5py
import numpy as np
import pytest
import torch
from cluster.namespaces import Cloud
from extraction.making import COLOURS, extract, stored, write_video
from support import call, call_inline, call_json, command, running, wait_for

from momentbench.harness.inputs.encoders import Encoder, open_encoder
from momentbench.harness.inputs.snapshots import find_encoder
from momentbench.harness.readers.video import Pictures

MINILM, SIGLIP = "sentence-transformers/all-MiniLM-L6-v2", "google/siglip-base-patch16-224"


@pytest.mark.parametrize(
    ("name", "fps"), [("a.mp4", 5), ("a.mkv", 1), ("a.avi", 12), ("a.ts", 25), ("http: a?.mov", 3)]
)
def test_a_row_shows_the_middle_of_its_stride(tmp_path, name, fps):
    path = write_video(tmp_path / name, ["red", "green", "blue"] * 3, fps)
    for stride, expected in ((1, [0, 1, 2] * 3), (3, [1, 1, 1]), (0.5, [0, 0, 1, 1, 2, 2] * 3), (60, [2])):
        pictures = Pictures(path, stride)
        assert [picture.mean((0, 1)).argmax() for picture in pictures] == expected
        assert pictures.duration == pytest.approx(9, abs=0.1)


def test_a_phones_upright_video_is_turned(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("mpeg4", 1)
        stream.width, stream.height = 48, 32
        stream.set_display_rotation(-90)  # Clockwise, so its left edge is shown on top.
        picture = np.zeros((32, 48, 3), np.uint8)
        picture[:, :16] = 255
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(picture)), *stream.encode()])
    (shown,) = Pictures(tmp_path / "a.mp4", 1)
    assert shown.shape == (48, 32, 3) and shown[:8].mean() > 200 > 50 > shown[-8:].mean()


def test_broken_files_are_named_and_a_second_run_adds_only_what_is_new(tmp_path, encoder, capsys):
    (videos := tmp_path / "videos").mkdir()
    write_video(videos / "good.MP4", ["red"] * 3)
    whole = write_video(videos / "cut.mkv", ["red", "blue"] * 20).read_bytes()
    (videos / "cut.mkv").write_bytes(whole[: len(whole) // 2])
    (videos / "page.mp4").write_text("<html>")
    (videos / "list.mp4").write_text("ffconcat version 1.0\nfile good.MP4\n")
    (videos / "._good.MP4").write_text("macOS")
    said = extract(capsys, videos, encoder, store := tmp_path / "f.hdf5", code=1).err
    assert "3 left out" in said and "cut.mkv: it ends after" in said and "page.mp4: it cannot be read" in said
    assert list(before := stored(store)) == ["good"]
    (videos / "cut.mkv").write_bytes(whole)
    for name in ("page.mp4", "list.mp4"):
        (videos / name).unlink()
    assert "1 to do, 1 done" in extract(capsys, videos, encoder, store).err
    assert len(stored(store)["cut"]) == 40 and (stored(store)["good"] == before["good"]).all()
    write_video(videos / "good.MP4", ["blue"] * 5)
    assert "1 to do, 1 done" in extract(capsys, videos, encoder, store).err and len(stored(store)["good"]) == 5
    assert "--stride 1. Give the same" in extract(capsys, videos, encoder, store, stride=2, code=2).err
    h5py.File(tmp_path / "mine.hdf5", "w").close()
    assert "did not make it" in extract(capsys, videos, encoder, tmp_path / "mine.hdf5", code=2).err
    assert not list(tmp_path.glob("*.parts"))


def test_it_resumes_within_a_video(tmp_path, encoder, capsys, monkeypatch):
    video = write_video(tmp_path / "a.mp4", random.Random(0).choices(list(COLOURS), k=70))
    extract(capsys, video, encoder, tmp_path / "calm.hdf5")
    look, looked = Encoder.look, []

    def look_or_stop(self, pictures):
        looked.append(len(pictures))
        if len(looked) == 3:
            raise KeyboardInterrupt
        return look(self, pictures)

    monkeypatch.setattr(Encoder, "look", look_or_stop)
    extract(capsys, video, encoder, tmp_path / "f.hdf5", code=130)
    with next(tmp_path.glob("f.hdf5.parts/*.rows")).open("ab") as file:
        file.write(b"half a block")
    extract(capsys, video, encoder, tmp_path / "f.hdf5")
    assert sum(looked) == 70 + 16 and (stored(tmp_path / "f.hdf5")["a"] == stored(tmp_path / "calm.hdf5")["a"]).all()


def test_videos_and_a_table_get_to_a_leaderboard_and_to_predict(tmp_path, encoder, capsys):
    (videos := tmp_path / "screens/videos").mkdir(parents=True)
    rows = ["Video;Start;End;Sentence"]
    for n, colours in enumerate(itertools.permutations(COLOURS)):
        write_video(videos / f"{n}.mp4", np.repeat(colours, 5).tolist(), fps=2)
        rows += [f"{n}.mp4;0:{5 * k:02};{5 * k + 5},0;a {colour} screen" for k, colour in enumerate(colours)]
    (videos.parent / "labels.csv").write_text("\n".join(rows))
    own, store = shutil.copytree(encoder, tmp_path / "own"), videos.parent / "features.hdf5"
    extract(capsys, videos, own, store)
    where = "--results", tmp_path / "results"
    small = (
        "model.snippets=20",
        "model.hidden_size=32",
        "model.match=learned",
        "model.noise=0",
        "train.epochs=25",
        "train.batch_size=8",
    )
    train = "train", "spotter_custom", f"data.text_encoder={own}", *small, "--data", videos.parent, "--test", *where
    assert "Warning" not in call_inline(capsys, *train).err
    rows = {row["role"]: row for row in call_json(capsys, "leaderboard", "--format", "json", *where)}
    run, prior = rows["run"], rows["prior"]
    assert run["test"]["mIoU"]["mean"] > prior["test"]["mIoU"]["mean"] + 20 and run["words"] == "own"
    line = json.loads(next(tmp_path.glob("results/*/trials/*/scores/test-*.jsonl")).read_text().splitlines()[0])
    predict = (
        "predict",
        run["name"],
        line["query"],
        "--features",
        store,
        "--video",
        line["vid"],
        "--duration",
        20,
        *where,
    )
    assert list(call_json(capsys, *predict, "--json")[0].values()) == pytest.approx(
        line["pred_relevant_windows"][0], abs=1e-3
    )

    (own / "config.json").write_text((own / "config.json").read_text() + "\n")
    assert "has changed" in call(capsys, *predict, code=2).err
    assert "has changed: it is revision" in call_inline(capsys, *train, code=2).err


def test_without_the_extra_it_says_what_to_install(tmp_path, encoder, capsys, monkeypatch):
    video, find = write_video(tmp_path / "a.mp4", ["red"]), importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "transformers" else find(name))
    assert "momentbench[encoders]" in extract(capsys, video, encoder, tmp_path / "f.hdf5", code=2).err


def test_real_captions_give_the_released_features(shared, tmp_path, capsys):
    with gzip.open(shared / "data/qvhighlights/val_captions.jsonl.gz", "rt") as file:
        (tmp_path / "captions.jsonl").write_text("".join(file.readlines()[:75]))
    extract(capsys, tmp_path / "captions.jsonl", MINILM, tmp_path / "f.hdf5", stride=2)
    ((video, ours),) = stored(tmp_path / "f.hdf5").items()
    with h5py.File(shared / "data/qvhighlights/features.hdf5") as file:
        assert (ours * file[video][:] / 100).sum(1).min() > 0.95
    assert "does not read pictures" in extract(capsys, shared / "data/videos", MINILM, tmp_path / "v.hdf5", code=2).err


@pytest.mark.long
def test_siglips_sentences_and_pictures_share_a_space(shared, tmp_path, capsys):
    """The cars' times are model-labelled."""
    extract(capsys, shared / "data/videos/car-detection.mp4", SIGLIP, tmp_path / "f.hdf5")
    (red,) = open_encoder(find_encoder(SIGLIP)).embed(["a red car"])
    assert 15 <= (stored(tmp_path / "f.hdf5")["car-detection"] @ red.sentence).argmax() <= 19


@pytest.mark.long
def test_on_a_cluster_that_sees_no_video_and_loses_a_node(tmp_path, encoder, capsys):
    with contextlib.closing(Cloud(tmp_path)) as cloud:
        (videos := cloud.private / "videos").mkdir()
        for n in range(4):
            write_video(videos / f"{n}.mp4", random.Random(n).choices(list(COLOURS), k=1500), fps=1)
        (videos / "broken.mp4").touch()
        cloud.add_node(wait=False)
        lost, store = cloud.add_node(), cloud.private / "f.hdf5"
        arguments = (
            "extract",
            videos,
            "--encoder",
            encoder,
            "--stride",
            1,
            "--output",
            store,
            "--address",
            cloud.address,
        )
        with running(cloud.network.enter(*command(*arguments)), tmp_path / "log", env=cloud.environment) as driver:
            wait_for(lambda: len(list(cloud.private.glob("f.hdf5.parts/*.rows"))) > 1 or driver.poll() is not None)
            cloud.remove_node(lost)
            assert driver.wait(600) == 1 and "1 left out" in (tmp_path / "log").read_text(), (
                tmp_path / "log"
            ).read_text()
    extract(capsys, videos, encoder, tmp_path / "here.hdf5", code=1)
    for video, rows in stored(tmp_path / "here.hdf5").items():
        np.testing.assert_allclose(stored(store)[video], rows, atol=1e-5)


def test_the_next_pictures_are_decoded_while_these_are_encoded(tmp_path, encoder, capsys, monkeypatch):
    (tmp_path / "videos").mkdir()
    for name in "ab":
        write_video(tmp_path / f"videos/{name}.mp4", ["red", "green"], 5)
    decoded, as_input, look = [], Encoder.as_input, Encoder.look
    monkeypatch.setattr(Encoder, "as_input", lambda self, picture: decoded.append(1) or as_input(self, picture))
    monkeypatch.setattr(
        Encoder, "look", lambda self, block: wait_for(lambda: len(decoded) == 4, 60) and look(self, block)
    )
    extract(capsys, tmp_path / "videos", encoder, tmp_path / "features.hdf5")
    assert [len(rows) for rows in stored(tmp_path / "features.hdf5").values()] == [2, 2]


def test_sentences_are_encoded_on_the_cpu_though_there_is_a_gpu(encoder, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert open_encoder(find_encoder(str(encoder))).device.type == "cpu"


def test_sound_with_a_cover_picture_is_left_out(shared, tmp_path, encoder, capsys):
    shutil.copy(shared / "cases/audio-with-cover/podcast.mp4", tmp_path)
    write_video(tmp_path / "real.mp4", ["red"])
    printed = extract(capsys, tmp_path, encoder, tmp_path / "f.hdf5", code=1)
    assert "it has no pictures" in printed.out + printed.err and stored(tmp_path / "f.hdf5").keys() == {"real"}

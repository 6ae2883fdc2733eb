"""`get` against a mirror on loopback that has the sources' layouts, and what people download by hand."""

import errno
import io
import json
import os
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
import yaml
from data.mirror import Mirror, tarred, zipped
from extraction.making import write_video
from support import call, call_inline, call_json, listed_rows, toy_spec

import momentbench
from momentbench.harness.benchmarks import tacos
from momentbench.harness.benchmarks.catalog import BUILT_IN
from momentbench.harness.benchmarks.sources import GLOVE, GTAD, Package, RemoteFile
from momentbench.harness.inputs.demo import generate

SMALL = "model.hidden_size=32 model.lstm_size=32 model.scorer_size=32 model.video_blocks=1 model.lstm_layers=1"
SMALL = [*SMALL.split(), "model.input_length=32", "model.candidate_counts=[7]", "train.epochs=1", "train.batch_size=8"]


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """An empty working folder, and VLG-Net's release of TACoS with generated content."""
    generate("tacos", made := tmp_path / "made", {"train": 4, "val": 3, "test": 3})
    files = {f"tacos/{path.relative_to(made)}": path.read_bytes() for path in made.glob("*/*.*")}
    unpinned = [replace(source, checksum=None) for source in tacos.GLANCES.sources]
    packages = [tacos.VLGNET, replace(tacos.GLANCES, sources=unpinned), GLOVE, GTAD]
    monkeypatch.setitem(tacos.Tacos.downloads, "c3d", packages)
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path / "home")
    with Mirror() as server:
        server.put(tacos.VLGNET.sources[0], zipped(files | {"tacos/padding": os.urandom(2**21)}))
        for source in unpinned:
            server.put(source, files[f"tacos/annotations/{Path(source.to).name}"])
        server.put(GLOVE.sources[0], zipped({"glove.6B.300d.txt": (made / "glove.txt").read_bytes(), "other.txt": b""}))
        server.put(GTAD.sources[0], zipped({"gcnext_warmup/gtad_best_32.pth.tar": gtad_checkpoint()}))
        yield server


def gtad_checkpoint():
    from momentbench.models.vlgnet.config import VLGNetConfig
    from momentbench.models.vlgnet.gcnext import VideoEncoder

    block = VideoEncoder(VLGNetConfig(hidden_size=32), 8).blocks[0].state_dict()
    theirs = {"ordering": "tconvs", "semantic": "sconvs", "reduce": "0", "grouped": "2", "expand": "4"}
    weights = {
        "module.backbone1.2." + ".".join(theirs.get(part, part) for part in key.split(".")): value
        for key, value in block.items()
    }
    torch.save({"state_dict": weights}, content := io.BytesIO())
    return content.getvalue()


def get(capsys, mirror, *more, code=0):
    return call(capsys, "get", "tacos", "--yes", "--mirror", mirror.url, *more, code=code)


def visible_files():
    return sorted(str(path) for path in Path().rglob("*") if path.is_file() and ".downloads" not in path.parts)


def test_get_and_then_the_spec_are_the_whole_way_to_the_papers_experiment(mirror, capsys):
    assert "run `python launch.py get tacos`" in call_inline(capsys, "train", "vlgnet_tacos", code=2).err
    assert "train" in get(capsys, mirror).out and not Path("data/tacos/.downloads").exists()
    call_inline(capsys, "train", "vlgnet_tacos", *SMALL)
    spec = yaml.safe_load(momentbench.winner("vlgnet_tacos"))
    assert spec["data"]["vectors"] == "glove.6B.300d.txt" and spec["model"]["gtad_checkpoint"].endswith("32.pth.tar")
    without = yaml.safe_load(
        call(capsys, "train", "vlgnet_tacos", *SMALL, "model.gtad_checkpoint=null", "--dry-run").out
    )
    assert without["model"]["gtad_checkpoint"] is None and "glove" in listed_rows(capsys)["vlgnet_tacos"]["words"]
    asked = len(mirror.asked)
    assert "has all it needs" in call(capsys, "get", "tacos").out and len(mirror.asked) == asked


def test_nothing_is_fetched_before_the_user_agrees(mirror, capsys, monkeypatch):
    shown = call(capsys, "get", "tacos", "--dry-run").out
    assert all(words in shown for words in ("about 500 MB", "drive.google.com", "non-commercial"))
    for typed in ("n\n", ""):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        assert "--yes" in call(capsys, "get", "tacos", "--mirror", mirror.url, code=2).err
    with pytest.raises(momentbench.UserError, match="yes=True"):
        momentbench.get("tacos", mirror=mirror.url)
    assert not mirror.asked and not list(Path().iterdir())
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    call(capsys, "get", "tacos", "--mirror", mirror.url)


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_a_cut_download_leaves_nothing_and_goes_on(mirror, capsys, takes_ranges):
    mirror.cut_after = 2**20 + 5
    assert "incomplete" in get(capsys, mirror, code=2).err and not visible_files()
    mirror.cut_after, mirror.takes_ranges = None, takes_ranges
    get(capsys, mirror)
    assert any(wanted and int(wanted[6:-1]) >= 2**19 for _, wanted in mirror.asked)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "404"),
        (b"<!DOCTYPE html><title>Quota exceeded</title>", "It is a web page"),
        (zipped({"a": os.urandom(999)})[:500], "It is no whole archive"),
        (tarred({"tall_c3d_features.hdf5": os.urandom(99999)})[:50000], "It is no whole archive"),
    ],
    ids=["dead", "page", "zip", "tar"],
)
def test_a_bad_download_says_how_to_do_it_by_hand(mirror, capsys, content, message):
    (source,), whole = tacos.VLGNET.sources, next(iter(mirror.files.values()))
    mirror.put(source, content)
    said = get(capsys, mirror, code=2).err
    assert message in said and source.url in said and not visible_files()
    Path(said.partition("save it as ")[2].partition(",")[0]).write_bytes(whole)
    get(capsys, mirror)


def test_a_pinned_file_must_have_its_checksum(mirror, capsys):
    mirror.put(tacos.LABELS.sources[0], b"{}")
    assert "checksum" in get(capsys, mirror, "--features", "captions", code=2).err and not visible_files()


def test_a_full_disk_is_named(mirror, capsys, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("shutil.copyfileobj", full)
        assert "is full" in get(capsys, mirror, code=2).err and not visible_files()
    get(capsys, mirror)


def test_an_archive_stays_in_its_folder_and_the_users_files_stay_theirs(mirror, capsys, monkeypatch, tmp_path):
    source = RemoteFile("https://example.org/more.tar.gz", "more.tar.gz", 1, {"*.txt": "more/"})
    tacos.Tacos.downloads["c3d"].append(Package("More", "none", [source]))
    members = {"../../../up.txt": b"1", f"{tmp_path}/absolute.txt": b"2", "link.txt": str(tmp_path), "a/._b.txt": b"3"}
    mirror.put(source, tarred(members, "w"))
    (mine := Path("data/tacos/annotations/val.json")).parent.mkdir(parents=True)
    mine.write_text((tmp_path / "made/annotations/val.json").read_text() + "\n\n")
    assert f"{mine} was there already" in get(capsys, mirror).err and mine.read_text().endswith("\n\n")
    assert sorted(os.listdir("data/tacos/more")) == ["absolute.txt", "up.txt"]
    assert sorted(os.listdir(tmp_path)) == ["home", "made"]


def test_videos_may_come_in_parts_and_get_their_labels_names(mirror, capsys, tmp_path):
    get(capsys, mirror)
    labels = [json.loads(Path(f"data/tacos/annotations/{split}.json").read_text()) for split in ("val", "test")]
    video = write_video(tmp_path / "one.mp4", ["red"] * 30).read_bytes()
    packed = tarred({f"videos_3fps/{name}-cam-002.mp4": video for own in labels for name in own})
    for suffix, part in ((".00", packed[:999]), (".01", packed[999:])):
        mirror.put(tacos.Tacos.downloads["videos"][1].sources[0], part, suffix)
    for path in tacos.LABELS.paths:
        Path("data/tacos", path).touch()
    get(capsys, mirror, "--features", "videos")
    assert Path("data/tacos/videos/val000.mp4").read_bytes() == video and not Path("data/tacos/.downloads").exists()


def test_every_source_is_pinned_or_cannot_be():
    packages = [
        own for each in BUILT_IN.values() for group in (*each.downloads.values(), each.checkpoints) for own in group
    ]
    unpinned = {source.name for package in packages for source in package.sources if not source.checksum}
    assert {name for name in unpinned if name.startswith("data-")} == {
        "data-train_data.json",
        "data-activitynetcaptions-annotations-glance-train.json",
    }


def snag_layout(folder, name, splits, features, rows=120):
    """Each video lasts 30 s, and has one query, whose tokens lie under its sentence's id."""
    random, labels = np.random.default_rng(0), {}
    for part in ("annotations", features, "bert_features"):
        (folder / part).mkdir(parents=True)
    for split in splits:
        for video in (f"{split}{n}" for n in range(4)):
            query = {"segment": [3.0, 12.5], "sentence": f"open {video}", "sentence_id": f"id-{video}"}
            entry = {"fps": 30.0, "num_frames": 900, "duration": 30.0, "num_clips": rows, "annotations": [query]}
            labels.setdefault(split, {})[video] = entry
            np.save(folder / features / video, random.normal(size=(rows, 8)))
            np.save(folder / f"bert_features/id-{video}", random.normal(size=(3, 6)))
    (folder / "annotations" / name).write_text(json.dumps(labels))


@pytest.mark.parametrize(
    ("benchmark", "name", "splits", "features"),
    [
        ("tacos", "tacos.json", ["train", "val", "test"], "c3d_features"),
        ("charades", "charades_sta.json", ["train", "test"], "c3d_features"),
        ("activitynet", "anet_1.3.json", ["train", "val_1", "val_2"], "c3d_features"),
        ("ego4d_nlq", "ego4d_slowfast.json", ["train", "val"], "slowfast_features"),
    ],
)
def test_snags_archives_work_as_they_unpack(tmp_path, capsys, benchmark, name, splits, features):
    snag_layout(tmp_path, name, splits, features)
    settings = "data.thin=4", "data.query_features=bert_features"
    found = call_json(capsys, "check", benchmark, "--data", tmp_path, *settings, "--json")
    assert (found["features"]["most_frames"], found["doubts"], len(found["splits"])) == (30, [], len(splits))
    spec = toy_spec(tmp_path, data={"name": benchmark}, train={"epochs": 1})
    call_inline(capsys, "train", spec, *settings, "--data", tmp_path, "--results", tmp_path / "results")


def test_mads_text_features_are_one_file_with_its_own_ids(tmp_path, capsys):
    random = np.random.default_rng(0)
    with (
        h5py.File(tmp_path / "CLIP_B32_frames_features_5fps.h5", "w") as frames,
        h5py.File(tmp_path / "CLIP_B32_language_tokens_features.h5", "w") as words,
    ):
        for number, split in enumerate(("train", "val", "test")):
            frames[split], words[str(number)] = random.normal(size=(150, 8)), np.full((2 + number, 6), 1.0 + number)
            entry = {"movie": split, "movie_duration": 30, "sentence": "He runs.", "ext_timestamps": [1, 5]}
            (tmp_path / f"MAD_{split}.json").write_text(json.dumps({str(number): entry}))
    spec = toy_spec(tmp_path, data={"name": "mad", "query_features": "clip"})
    call(capsys, "prepare", spec, "--data", tmp_path, "--results", tmp_path / "results")
    (stored,) = tmp_path.glob("results/.cache/*/words-*/vectors.bin")
    assert np.fromfile(stored, np.float32)[::6].tolist() == [1, 1, 2, 2, 2, 3, 3, 3, 3]


def test_ego4ds_withheld_split_is_written_as_its_server_takes_it(tmp_path, capsys):
    (tmp_path / "clips").mkdir()
    for number, name in enumerate(("train", "val", "test_unannotated")):
        times = {} if number == 2 else {"clip_start_sec": 2, "clip_end_sec": 9}
        annotation = {"annotation_uid": f"a_{number}", "language_queries": [{}, {"query": "Where is it?", **times}]}
        clip = {"clip_uid": name, "video_start_sec": 10, "video_end_sec": 40, "annotations": [annotation]}
        (tmp_path / f"nlq_{name}.json").write_text(json.dumps({"videos": [{"clips": [clip]}]}))
        np.save(tmp_path / "clips" / name, np.random.default_rng(number).normal(size=(30, 8)))
    (tmp_path / "glove.txt").write_text("where 1 2\nis 3 4\n")
    where, spec = (
        ("--results", tmp_path / "results"),
        toy_spec(tmp_path, data={"name": "ego4d_nlq", "vectors": "glove.txt"}),
    )
    call_inline(capsys, "train", spec, "train.epochs=1", "--data", tmp_path, *where)
    call(capsys, "evaluate", "toy", "--output", tmp_path / "submission.json", *where)
    written = json.loads((tmp_path / "submission.json").read_text())
    (result,) = written.pop("results")
    assert written == {"version": "1.0", "challenge": "ego4d_nlq_challenge"}
    assert np.shape(result.pop("predicted_times")) == (5, 2)
    assert result == {"clip_uid": "test_unannotated", "annotation_uid": "a_2", "query_idx": 1}

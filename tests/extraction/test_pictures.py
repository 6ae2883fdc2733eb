"""A picture is what a player shows, at the time that it shows it."""

import shutil
from fractions import Fraction

import av
import h5py
import numpy as np
import pytest
from extraction.making import COLOURS, extract, stored, write_video
from PIL import Image
from support import call, call_json

from momentbench.harness.inputs.encoders import Encoder
from momentbench.harness.readers.video import Pictures


def write_picture(path, picture, prepare=lambda stream: None, options=()):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 1, options={"qp": "0", **dict(options)})
        stream.height, stream.width = picture.shape[:2]
        prepare(stream)
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(picture)), *stream.encode()])
    (shown,) = Pictures(path, 1)
    return shown.astype(int)


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
@pytest.mark.parametrize("mirrored", [False, True])
def test_every_orientation(tmp_path, degrees, mirrored):
    picture = np.zeros((32, 48, 3), np.uint8)
    picture[:8, :16] = 255
    shown = write_picture(
        tmp_path / "a.mp4", picture, lambda stream: stream.set_display_rotation(degrees, hflip=mirrored)
    )
    turned = np.rot90(picture, degrees // 90)
    assert np.abs(shown - (turned[:, ::-1] if mirrored else turned)).max() < 10


def test_wide_pixels_and_fields(tmp_path):
    picture = np.zeros((32, 48, 3), np.uint8)
    picture[::2] = 200

    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    assert write_picture(tmp_path / "wide.mp4", picture, widen).shape == (32, 64, 3)
    one_field = write_picture(tmp_path / "fields.mp4", picture, options={"qp": "1", "x264-params": "tff=1"})
    assert one_field.shape == (32, 48, 3) and np.abs(one_field - 200).max() < 10


def test_the_cases_of_mirrors_and_hdr(shared):
    def shown(name):
        return next(iter(Pictures(shared / f"cases/{name}.mp4", 1))).astype(int)

    assert np.abs(shown("mirrored-video/mirrored") - shown("mirrored-video/plain")).mean() < 1
    for name, most in (("plain", 0), ("hlg", 16), ("hdr10", 6)):
        assert np.abs(shown(f"hdr-phone-video/{name}")[9, 9] - (198, 57, 38)).max() <= most


@pytest.mark.parametrize("name", ["restarts", "leaps"])
def test_a_clock_that_breaks_is_joined(shared, name):
    pictures = Pictures(shared / f"cases/ts-clock-restarts/{name}.ts", 2)
    colours = ["".join(np.array(list("RGB"))[picture[9, 9] > 100]) for picture in pictures]
    assert colours == ["R", "G", "RGB", "B", "RG", ""] and pictures.duration == pytest.approx(12)
    assert "breaks at 6.0 s" in pictures.notes[0]


def test_one_damaged_frame_is_named_and_the_rest_kept(shared, tmp_path, encoder, capsys):
    said = extract(capsys, shared / "cases/one-damaged-frame", encoder, tmp_path / "f.hdf5", stride=2).err
    with h5py.File(tmp_path / "f.hdf5") as file:
        assert (len(file["camera"]), file["camera"].attrs["duration"]) == (6, 12)
    assert "1 damaged frame(s), near 5." in said


def test_a_folder_of_frames_is_a_video(tmp_path, encoder, capsys):
    colours = ["red", "green", "blue", "dark"] * 2
    (frames := tmp_path / "all/clip").mkdir(parents=True)
    for number, colour in enumerate(np.repeat(colours, 3)):
        Image.new("RGB", (48, 32), COLOURS[colour]).save(frames / f"img{number}.png")
    (frames / "img4.png").write_bytes(b"damaged")
    assert "Say with --fps" in extract(capsys, frames.parent, encoder, tmp_path / "f.hdf5", code=2).err
    write_video(tmp_path / "all/file.mp4", colours)
    options = "--encoder", encoder, "--fps", 3
    said = call(capsys, "extract", frames.parent, *options, "--stride", 1, "--output", tmp_path / "f.hdf5").err
    rows = stored(tmp_path / "f.hdf5")
    assert "img4.png is damaged" in said and rows["clip"] == pytest.approx(rows["file"], abs=0.02)
    assert call_json(capsys, "find", frames, "red", *options, "--cache", tmp_path, "--json")[0]["end"] <= 8


def test_two_videos_of_one_name_never_replace_each_other_in_silence(shared, tmp_path, encoder, capsys):
    cards, store = shutil.copytree(shared / "cases/same-name-second-run", tmp_path / "cards"), tmp_path / "f.hdf5"
    extract(capsys, cards / "card1", encoder, store)
    assert "is another of that name" in extract(capsys, cards / "card2", encoder, store, code=2).err
    assert len(stored(store)["0001"]) == 4
    (cards / "card1").rename(cards / "moved")
    assert "0 to do" in extract(capsys, cards / "moved", encoder, store).err
    assert "video 0001 is replaced by" in extract(capsys, cards / "card2", encoder, store).err


def test_a_second_source_keeps_the_interrupted_first_ones_work(tmp_path, encoder, capsys, monkeypatch):
    for name in ("one/a", "one/b", "two/c"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_video(tmp_path / f"{name}.mp4", ["red", "blue"])
    look, looked, store = Encoder.look, [], tmp_path / "f.hdf5"

    def look_or_stop(self, pictures):
        looked.append(pictures)
        if len(looked) == 2:
            raise KeyboardInterrupt
        return look(self, pictures)

    monkeypatch.setattr(Encoder, "look", look_or_stop)
    extract(capsys, tmp_path / "one", encoder, store, code=130)
    assert "keeps the work of a run over other files" in extract(capsys, tmp_path / "two", encoder, store).err
    assert "1 to do, 1 done" in extract(capsys, tmp_path / "one", encoder, store).err
    assert list(stored(store)) == ["a", "b", "c"] and not list(tmp_path.glob("*.parts"))

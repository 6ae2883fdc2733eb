"""Subtitles and captions."""

import gzip

import numpy as np
import pytest
from extraction.making import extract, stored

from momentbench import UserError
from momentbench.harness.inputs.encoders import open_encoder
from momentbench.harness.inputs.snapshots import find_encoder
from momentbench.harness.readers.timed_text import read_timed_text
from momentbench.harness.readers.video_sources import items_of

SAID = ["first we fill the kettle", "now slice the onion thinly", "then park the red car", "finally water the garden"]
TIMED = {
    "a.srt": "\ufeff1\r\n00:00:00,000 --> 00:00:03,000\r\n<i>a red</i>\r\nscreen\r\n\r\n\r\n"
    "2\r\n00:00:03,000 --> 00:00:04,000\r\n{\\an8}blue & 2\r\n"
    "3\r\n00:00:06,000 --> 00:00:07,500\r\n7\r\n",
    "a.en-US.vtt": "WEBVTT\n\nNOTE mine\n\nintro\n00:00.000 --> 00:03.000 align:start\n<v Ann>a red screen\n\n"
    "NOTE more\n\nsecond\n00:03.000 --> 00:04.000\nblue &amp; <00:03.500>2\n\n"
    "00:00:06.000 --> 00:00:07.500\n7",
    "a.jsonl": '{"vid": "a", "start": 6, "end": 7.5, "text": "7"}\n'
    '{"vid": "a", "start": 0, "end": 3, "text": "a red screen"}\n\n'
    '{"Vid": "a.mp4", "start": 3, "end": 4, "text": "blue & 2"}',
}
TIMED["a.ass"] = (
    "[Script Info]\n[Events]\nFormat: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
    "Dialogue: 0,0:00:00.00,0:00:03.00,,,0,0,0,,{\\i1}a red\\Nscreen\n"
    "Dialogue: 0,0:00:03.00,0:00:04.00,,,0,0,0,,blue & 2\nDialogue: 0,0:00:06.00,0:00:07.50,,,0,0,0,,7\n"
)
TIMED["a.eng.SDH.srt"] = (
    "1\n0:00 --> 0:03\na red screen\n\n2\n00:00:03.0-->00:00:04\nblue &amp; 2\n\n3\n0:06,0 --> 0:07,5\n7"
)


@pytest.mark.parametrize("name", TIMED)
def test_timed_text_in_every_form(tmp_path, name):
    (tmp_path / name).write_bytes(TIMED[name].encode())
    assert read_timed_text(tmp_path / name)["a"].cues == [(0, 3, "a red screen"), (3, 4, "blue & 2"), (6, 7.5, "7")]


def test_a_row_of_timed_text_weighs_its_cues(tmp_path, encoder, capsys):
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(TIMED["a.jsonl"].encode()))
    extract(capsys, tmp_path / "a.jsonl.gz", encoder, tmp_path / "f.hdf5", stride=2)
    red, blue, seven = (
        e.sentence for e in open_encoder(find_encoder(str(encoder))).embed(["a red screen", "blue & 2", "7"])
    )
    expected = [red, (red + blue) / np.linalg.norm(red + blue), 0 * red, seven]
    np.testing.assert_allclose(stored(tmp_path / "f.hdf5")["a"], expected, atol=1e-5)


@pytest.mark.parametrize(
    "name",
    [
        "rolling-captions/rolling.en.vtt",
        "rolling-captions/converted.en.srt",
        "stray-lines-in-subtitles/negative.srt",
        "stray-lines-in-subtitles/segments.vtt",
        "subtitle-encodings/utf16.srt",
    ],
)
def test_the_cases_that_say_each_of_four_lines_once(shared, name):
    (text,) = read_timed_text(shared / "cases" / name, notes := []).values()
    assert [cue.text.replace("café ", "") for cue in text.cues] == SAID and not notes
    assert [(cue.start, round(cue.end)) for cue in text.cues] == [(0, 4), (4, 8), (8, 12), (12, 16)]


def test_the_other_cases(shared):
    cues = read_timed_text(shared / "cases/vtt-cue-text/talk.vtt")["talk"].cues
    assert [cue.text for cue in cues] == ["Set the oven to 180", "NOTE the time", "then wait"]
    with pytest.raises(UserError, match="Save it as UTF-8"):
        read_timed_text(shared / "cases/subtitle-encodings/ansi.srt")
    for folder, videos in (("whisper", ["talk"]), ("tags", ["a", "b", "c"])):
        items, faults = items_of(sorted((shared / "cases/subtitle-names" / folder).glob("*t")))
        assert [item.video for item in items] == videos and not faults


@pytest.mark.parametrize("bad", ["00:0x.000 --> 00:04.000", "00:04.000 --> 00:03.000", "this --> that"])
@pytest.mark.parametrize("suffix", ["srt", "vtt"])
def test_one_bad_timing_is_named_and_the_rest_kept(tmp_path, bad, suffix):
    (path := tmp_path / f"a.{suffix}").write_text(
        f"00:00.000 --> 00:02.000\nNo!\n\n{bad}\nlost\n\n00:02.000 --> 00:06.000\nNo!\n"
    )
    assert read_timed_text(path, notes := [])["a"].cues == [(0, 2, "No!"), (2, 6, "No!")]
    assert len(notes) == 1 and f"line 4: {bad!r}" in notes[0]


@pytest.mark.parametrize(
    ("name", "text", "note"),
    [
        (
            "a.jsonl",
            '{"start": 0, "end": 1, "text": "a"}\n{"start": 1, "e\n{"start": 2, "end": 3, "text": "b"}',
            "line 2",
        ),
        ("a.vtt", "00:00.000 --> 00:01.000\na\n\nstray\n\n00:02.000 --> 00:03.000\nb", "'stray' has no timing"),
        ("a.srt", "10:00,000 --> 10:01,000\nb\n\n00:02,000 --> 00:03,000\na", "goes back from 600 s to 2 s"),
        ("a.srt", "10:00:00,000 --> 10:00:01,000\na\n\n10:00:02,000 --> 10:00:03,000\nb", "after 36,000 s"),
    ],
)
def test_what_looks_wrong_is_said(tmp_path, name, text, note):
    (tmp_path / name).write_text(text)
    cues = read_timed_text(tmp_path / name, notes := [])["a"].cues
    assert [cue.text for cue in cues] == ["a", "b"]
    assert len(notes) == 1 and note in notes[0]

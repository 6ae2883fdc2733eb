"""Annotations as people's spreadsheets save them."""

import datetime
import json

import openpyxl
import pytest
from support import call, call_json

from momentbench import UserError
from momentbench.harness.benchmarks.catalog import read_annotations
from momentbench.harness.readers.spreadsheet import TableReading

EXPECTED = [
    ("a-0", 'She says "hi", twice', 4000.5, ((4.5, 83.25),)),
    ("a-1", "A dog runs", 4000.5, ((1234.5, 3723.0),)),
]
SENTENCE = '"She says ""hi"", twice"'
SAVED = {
    "plain": f"video,start,end,sentence,duration\na,4.5,83.25,{SENTENCE},4000.5\na,1234.5,3723,A dog runs,4000.5\n",
    "german": f"\ufeffsep=;\r\nVideo;Start;End;Sentence;Duration\r\na;4,5;83,25;{SENTENCE};4.000,5\r\n;;;;\r\n"
    "a;1.234,5;3.723;A dog runs;4.000,5\r\n",
    "thousands": f'video,start,end,query,duration\na,4.5,83.25,{SENTENCE},"4,000.5"\na,"1,234.5","3,723",A dog runs,\n',
    "clock": f"My labels\n\n\tFile\tStart time (s)\tStop\tCaption\tVideo length\n"
    f"\tvideos\\a.mp4\t0:04.5\t00:01:23,25\t{SENTENCE}"
    "\t1:06:40.5\n\tvideos\\a.mp4\t20:34.5\t1:02:03\t A dog  runs\t4000.5 s",
    "frames too": f"video,start_frame,start_timestamp,stop_frame,stop_timestamp,narration,duration\n"
    f"a,9,4.5,9,83.25,{SENTENCE},4000.5\n"
    "a,9,1234.5,9,3723,A dog runs,4000.5\n",
    "milliseconds": f"sentence,vid,start_ms,end (ms),duration_ms,notes\n{SENTENCE},a,4500,83250,4000500,x\n"
    "A dog runs,a,1234500,3723000,4000500\n",
}
HEADER = "video,start,end,sentence,duration\n"
REFUSED = {
    'video,start,end,sentence,duration\na,"1,234",1300,A dog,2000': "may have decimals or thousands",
    HEADER + "a,1,2,One, two,9": "more cells than the header",
    HEADER + 'a,1,2,"One,9\na,3,4,Two,9': "quotation mark",
    HEADER + "a,1,,One,9": 'both a "start" and an "end"',
    HEADER + "a,1,soon,One,9": "line 2: the end must be seconds",
    HEADER + "a,1,nan,One,9": "line 2: the end must be seconds",
    HEADER + "a,1,2,One,1\na,3,5,Two,2": "length of video a is not given",
    HEADER + "x/a,1,2,One,9\ny/a,1,2,Two,9": "two folders have a video named a",
    "video,file,start,end,sentence,duration\na,b,1,2,One,9": "two columns could be the video",
    "video,start,from,end,sentence,duration\na,1,3,4,One,9": "two columns could be the start",
    "video,start_frame,end_frame,sentence,duration\na,1,2,One,9": "the start 1 is a frame's number",
    "video,t_start,t_end,sentence,duration\na,1,2,One,9": "none of t_start, t_end",
    HEADER + "a.mp4,1,2,One,9\na.mov,1,2,Two,9": "would be one video",
    "movie,words\na,One": "no line names the columns video, sentence",
}


def read(tmp_path, text):
    (tmp_path / "labels.csv").write_bytes(text.encode())
    return [(q.qid, q.sentence, q.duration, q.windows) for q in read_annotations(tmp_path / "labels.csv")[0]]


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_queries(tmp_path, form):
    assert read(tmp_path, SAVED[form]) == EXPECTED


@pytest.mark.parametrize("text", REFUSED)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, text):
    with pytest.raises(UserError, match=REFUSED[text]):
        read(tmp_path, text)


def test_rows_with_one_qid_are_one_query(tmp_path):
    rows = "qid," + HEADER + "7,a,1,2,One,9\n8,a,3,4,Two,9\n7,a,5,6,One,9\n"
    assert read(tmp_path, rows) == [("7", "One", 9, ((1, 2), (5, 6))), ("8", "Two", 9, ((3, 4),))]
    with pytest.raises(UserError, match="qid 7 is another query's too"):
        read(tmp_path, rows + "7,b,1,2,One,9")


def test_one_table_holds_all_splits(folder, capsys):
    before, rows = call_json(capsys, "check", folder, "--json")["splits"], []
    for split, written in (("train", "Training"), ("val", "validation"), ("test", "test")):
        for video, entry in json.loads((folder / f"{split}.json").read_text()).items():
            rows += [
                f"{video},{a},{b},{text},30,{written}" for (a, b), text in zip(entry["timestamps"], entry["sentences"])
            ]
        (folder / f"{split}.json").unlink()
    (folder / "labels.csv").write_text("\n".join([HEADER.strip() + ",split", *rows]))
    after = call_json(capsys, "check", folder, "--json")["splits"]
    assert [(name, split["queries"]) for name, split in after.items()] == [(n, s["queries"]) for n, s in before.items()]
    (folder / "labels.csv").write_text("\n".join([HEADER.strip() + ",remark", *rows]))
    divided = call_json(capsys, "check", folder, "--json")
    assert [split["videos"] for split in divided["splits"].values()] == [8, 2, 2] and "15%" in divided["note"]
    (folder / "labels.csv").write_text("\n".join([HEADER.strip() + ",split", *rows, "train000,1,2,One,30,test"]))
    assert "train and test share 1 video(s)" in call(capsys, "check", folder, code=2).err


def test_the_unit_belongs_to_the_file(tmp_path):
    def windows(**timestamps):
        entry = {"fps": 25, "num_frames": 1000, "duration": 40.0, "sentences": ["One"]}
        (tmp_path / "a.json").write_text(json.dumps({v: entry | {"timestamps": [t]} for v, t in timestamps.items()}))
        return [query.windows[0] for query in read_annotations(tmp_path / "a.json")[0]]

    assert windows(a=[0, 25], b=[10, 30]) == [(0, 25), (10, 30)]
    assert windows(a=[0, 25], b=[250, 750]) == [(0, 1), (10, 30)]
    assert windows(a=[0, 25], b=[10, 30], mistyped=[10, 300]) == [(0, 25), (10, 30), (10, 300)]


@pytest.mark.parametrize(
    "entry",
    [
        {"duration": "40.0", "fps": "25", "num_frames": "1000", "sentences": ["One"], "timestamps": [["10", "30"]]},
        {"duration": 40, "fps": 25, "num_frames": 1000, "sentences": ["One", "No"], "timestamps": [[10, 30], []]},
        {"fps": 25, "num_frames": 1000, "annotations": [{"sentence": "One", "segment": [10, 30]}]},
        {"duration": 40, "fps": 25, "num_frames": 700, "annotations": [{"sentence": "One", "segment": [10, 30]}]},
        {"duration": 40, "annotations": [{"sentence": "One", "segment": [10, 30]}]},
    ],
)
def test_seconds_are_not_taken_for_frames(tmp_path, entry):
    (tmp_path / "a.json").write_text(json.dumps({"s13-d21": entry}))
    query = read_annotations(tmp_path / "a.json")[0][0]
    assert (query.windows, query.duration) == (((10, 30),), 40)


def windows_of(tmp_path, text, **options):
    (tmp_path / "labels.csv").write_text(text)
    queries = read_annotations(tmp_path / "labels.csv", table=TableReading(**options))[0]
    return {query.qid: pytest.approx((*query.windows[0], query.duration)) for query in queries}


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the labels"])
    sheet = book.create_sheet("labels")
    sheet.append(["Video", "Start", "End", "Sentence", "Duration"])
    sheet.append([17.0, 1.234, datetime.time(1, 23), "A dog", datetime.timedelta(seconds=4000.5)])
    sheet["C2"].number_format = "h:mm"
    book.save(path := tmp_path / "labels.xlsx")
    (query,) = read_annotations(path)[0]
    assert (query.video, query.windows, query.duration) == ("17", ((1.234, 83),), 4000.5)
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(UserError, match="2 sheets with such columns"):
        read_annotations(path)
    path.write_text("video,start")
    with pytest.raises(UserError, match="cannot be read as a workbook"):
        read_annotations(path)


@pytest.mark.parametrize(
    ("cells", "fps", "seconds"),
    [
        ("50,00:00:20:12", 25, (2, 20.48)),
        ("0:02,00:10:00;00", 29.97, (2, 600)),
        ("0,00:10:00:00", 29.97, (0, 600.6006)),
    ],
)
def test_frame_numbers_and_time_codes(tmp_path, cells, fps, seconds):
    text = f"video,start,end,sentence,duration (s)\na,{cells},One,900"
    assert windows_of(tmp_path, text, fps=fps) == {"a-0": (*seconds, 900)}


def test_a_named_column_outranks_one_of_our_own_name_and_keeps_its_unit(tmp_path):
    text = "video,start,In (ms),end,text,What,duration\na,9,1500,3,x,One,9"
    assert windows_of(tmp_path, text, columns={"start": "in (MS)", "sentence": "What"}) == {"a-0": (1.5, 3, 9)}


@pytest.mark.parametrize(
    ("row", "message"), [("a,0:01,#REF!,Step,60", "line 3: the end"), ("a,0.04,0.14,Step,60", "line 3 has 0.04")]
)
def test_a_row_that_cannot_be_read_for_sure_stops_the_table(tmp_path, row, message):
    rows = [f"a,0:0{n},0:1{n},Step {n},60" for n in range(6)]
    with pytest.raises(UserError, match=message):
        windows_of(tmp_path, HEADER + "\n".join([rows[0], row, *rows[2:]]))


def test_where_a_recorded_length_is_not_a_tables_the_user_says_which_is_right(tmp_path):
    text, options = HEADER + "a,1,2,One,170\nb,1,2,Two,180", {"recorded_length": lambda video: 180.4}
    with pytest.raises(UserError, match=r"a \(180.4 s, not 170\)"):
        windows_of(tmp_path, text, **options)
    assert windows_of(tmp_path, text, **options, lengths="recorded") == {"a-0": (1, 2, 180.4), "b-0": (1, 2, 180.4)}
    assert windows_of(tmp_path, text, **options, lengths="labels")["a-0"] == (1, 2, 170)

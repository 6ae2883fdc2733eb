import gzip
import json

import pytest
from support import call, call_json, listed_rows, read_lines, result_of, toy_spec, write_lines

from momentbench.harness.readers import json_files
from momentbench.harness.records.folder import SweepFolder
from momentbench.harness.records.scores import Scoring


def as_another_tool_writes(here, split="test"):
    """The predictions of a's three seeds, in reverse order and without scores."""
    result = result_of(SweepFolder(here / "results", "a"))
    paths = []
    for trial in result.runs(result.rows[0]):
        lines = read_lines(trial.predictions_path(Scoring(split, result.rows[0].decoding)))[::-1]
        bare = [{"qid": q["qid"], "pred_relevant_windows": [w[:2] for w in q["pred_relevant_windows"]]} for q in lines]
        paths.append(write_lines(here / f"{split}{trial.seed}.jsonl", bare))
    return paths


def test_a_rows_own_predictions_get_its_figures_and_intervals(here, capsys):
    files = [*as_another_tool_writes(here), *as_another_tool_writes(here, "val")]
    assert "theirs (imported)" in call(capsys, "import", *files, "--name", "theirs", "--board", "g").out
    rows = listed_rows(capsys)
    for split in ("val", "test"):
        for metric, figure in rows["a"][split].items():
            assert rows["theirs"][split][metric] == pytest.approx(figure)
    facts = {key: rows["theirs"][key] for key in ("imported", "seeds", "trials", "times_tested", "benchmark")}
    assert facts == {
        "imported": True,
        "seeds": 3,
        "trials": None,
        "times_tested": 1,
        "benchmark": rows["a"]["benchmark"],
    }
    assert call_json(capsys, "compare", "theirs", "a", "--json")["mIoU"]["mean"] == pytest.approx(0)
    assert "‡ Another tool made the predictions" in call(capsys, "table", "a", "theirs").out


def test_a_packed_file_is_read_and_a_damaged_or_endless_one_is_refused(here, capsys, monkeypatch):
    plain, packed = as_another_tool_writes(here)[0], here / "theirs.jsonl.GZ"
    whole = gzip.compress(b"\xef\xbb\xbf" + plain.read_bytes().replace(b"\n", b"\r\n"))
    packed.write_bytes(whole)
    for path in (plain, packed):
        call(capsys, "import", path, "--name", path.suffix[1:], "--board", "a")
    assert listed_rows(capsys)["GZ"]["test"] == listed_rows(capsys)["jsonl"]["test"]

    monkeypatch.setattr(json_files, "MAX_ANNOTATION_BYTES", 2**20)
    for content, message in (
        (whole[:-20], "cannot be unpacked"),
        (whole[:20] + bytes(20) + whole[40:], "cannot be unpacked"),
        (plain.read_bytes(), "cannot be unpacked"),
        (gzip.compress(b" " * 2**21), "unpacks to more than the limit of 1 MiB"),
    ):
        packed.write_bytes(content)
        assert message in call(capsys, "import", packed, "--name", "bad", "--board", "a", code=2).err


def test_every_new_file_under_one_name_counts_as_a_test(here, capsys):
    first, second, _ = as_another_tool_writes(here)
    counts = []
    for path in (first, first, second):
        call(capsys, "import", path, "--name", "theirs", "--board", "a")
        counts.append(listed_rows(capsys)["theirs"]["times_tested"])
    assert counts == [1, 1, 2]


@pytest.mark.slow
def test_every_command_copes_with_an_imported_row(here, capsys):
    call(capsys, "import", *as_another_tool_writes(here), "--name", "theirs", "--board", "a")
    for arguments in (["status", "theirs"], ["report", "theirs"], ["list"], ["logs", "theirs"], ["ui", "--sync-only"]):
        call(capsys, *arguments)
    spec = toy_spec(here)
    for arguments in (
        ["winner", "theirs"],
        ["evaluate", "theirs"],
        ["export", "theirs", "--output", "out"],
        ["train", spec, "--name", "theirs", "--demo"],
        ["sweep", spec, "--start-from", "theirs", "--demo", "--dry-run"],
    ):
        assert "holds imported predictions" in call(capsys, *arguments, code=2).err


def test_bad_files_are_refused_and_leave_nothing(here, trained, capsys):
    first, second, _ = as_another_tool_writes(here)
    short = write_lines(here / "short.jsonl", read_lines(first)[1:])
    (here / "list.json").write_text(json.dumps(read_lines(first)))
    for arguments, message in (
        ([short], "1 missing qid(s)"),
        ([first, here / "list.json"], "not two seeds"),
        ([first, second, as_another_tool_writes(here, "val")[0]], "2 for test, 1 for val"),
        ([first, "--split", "train"], "scores no split train"),
        ([first, "--data", trained / "garage"], "no longer holds the data"),
    ):
        assert message in call(capsys, "import", *arguments, "--name", "theirs", "--board", "a", code=2).err
    assert not (here / "results/theirs").exists()
    assert "already names a sweep" in call(capsys, "import", first, "--name", "b", "--board", "a", code=2).err


def test_times_rounded_in_a_file_give_no_row_a_lead(here, capsys):
    files = as_another_tool_writes(here)
    for path in files:
        lines = read_lines(path)
        for line in lines:
            line["pred_relevant_windows"] = [[start + 4e-4, end] for start, end in line["pred_relevant_windows"]]
        write_lines(path, lines)
    call(capsys, "import", *files, "--name", "theirs", "--board", "a")
    assert "leads" not in call(capsys, "compare", "a", "theirs").out
    assert "A leads by a point or more" in call(capsys, "compare", "a", "prior").out

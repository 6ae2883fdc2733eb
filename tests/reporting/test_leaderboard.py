import csv
import io
import shutil
import subprocess

import pytest
from support import call, call_json, edit_json, require, run_inline, summary, toy_spec

import momentbench
from momentbench.harness.inputs.demo import generate
from momentbench.harness.reporting.boards import boards
from momentbench.harness.reporting.rows import published_rows
from momentbench.harness.reporting.tables import Table, column_groups, csv_text, latex, markdown

GRID = "=1+1 <b>a_b & 50%"
HOSTILE = [r"\input{/etc/passwd} $x^2$ #1 ~", "[1] a|b *c* `d` <i>", 'é ñ σ 日本 -- "q"', "*"]


def test_json_has_every_row_with_its_interval_and_budget(finished, capsys):
    rows = call_json(capsys, "leaderboard", "--format", "json", "--results", finished)
    assert {(row["name"], row["dataset"], row["supervision"], row["trials"], row["seeds"]) for row in rows} == {
        ("vlgnet_tacos_demo", "tacos (synthetic)", "full", 6, 2),
        ("vlgnet_tacos_demo:recipe", "tacos (synthetic)", "full", 1, 2),
        ("prior", "tacos (synthetic)", "full", 1, 1),
        (f"{GRID}:attention", "activitynet (synthetic)", "glance", 1, 3),
        (f"{GRID}:sliding_window", "activitynet (synthetic)", "glance", 1, 3),
        ("prior", "activitynet (synthetic)", "full", 1, 1),
    }
    for row in rows:
        assert all(0 <= value["low"] <= value["mean"] <= value["high"] <= 100 for value in row["test"].values())
        assert (row["times_tested"], row["failed"], row["published"]) == (1, 0, False) and row["epochs"]


def test_filters(finished, capsys):
    arguments = "leaderboard", "--results", finished, "--format", "json"
    rows = call_json(capsys, *arguments, "--dataset", "ActivityNet", "--metric", "miou")
    ours = [row for row in rows if not row["published"]]
    assert len(ours) == 3 and all(list(row["test"]) == ["mIoU"] for row in rows)
    assert ours == sorted(ours, key=lambda row: -row["test"]["mIoU"]["mean"])
    assert {(row["name"], row["test"]["mIoU"]["mean"]) for row in rows} >= {("ViGA", 40.12), ("LGI", 41.13)}
    assert "Did you mean tacos" in call(capsys, *arguments, "--dataset", "taco", code=2).err
    assert "Did you mean mIoU" in call(capsys, *arguments, "--metric", "mIU", code=2).err


def test_only_rows_on_the_same_data_share_a_board_with_published_figures_beneath(tmp_path, capsys):
    generate("tacos", data := tmp_path / "tacos", {"train": 4, "val": 2, "test": 2})
    spec, overrides = toy_spec(tmp_path, data={"name": "tacos"}), {"trials": 1, "seeds": 1}
    run_inline(spec, tmp_path, overrides, "first", data=data)
    run_inline(spec, tmp_path, overrides | {"data.blind": True}, "second", data=data)
    edit_json(data / "annotations/test.json", lambda content: content.popitem())
    run_inline(spec, tmp_path, overrides, "other", data=data)
    found = boards(tmp_path)
    names = sorted(sorted(row.name for row in board.ours) for board in found)
    assert names == [["first", "first:recipe", "prior", "second", "second:recipe"], ["other", "other:recipe", "prior"]]
    listed = [row.as_json() for row in found[0].rows]
    published = [row for row in listed if row["published"]]
    assert listed[-len(published) :] == published
    assert [(row["name"], row["test"]["R1_IoU0.5"]["mean"]) for row in published[:3]] == [
        ("UniTime", 55.14),
        ("SnAG", 45.14),
        ("VLG-Net", 34.19),
    ]
    table = call(capsys, "leaderboard", "--results", tmp_path).out
    assert all(text in table for text in ("VLG-Net (published", "Table 3", "second (blind)", "over videos alone"))


def test_csv_and_the_data_frame_hold_the_same_and_formulas_stay_text(finished, capsys):
    rows = list(csv.DictReader(io.StringIO(call(capsys, "leaderboard", "--format", "csv", "--results", finished).out)))
    frame = momentbench.leaderboard(finished)
    assert f"'{GRID}:attention" in [row["name"] for row in rows] and f"{GRID}:attention" in list(frame["name"])
    assert [float(row["mIoU_low"]) for row in rows] == list(frame["mIoU_low"])
    assert csv_text([{"a": "@x", "b": -1.5, "c": " -2+3"}]) == "a,b,c\n'@x,-1.5,' -2+3\n"


def test_a_wide_table_is_split_and_not_squeezed():
    table = Table("t", ["name", "a", "b", "c"], [["row", "1" * 10, "2" * 10, "3" * 10]])
    assert [column_groups(table, width) for width in (40, 39)] == [[[0, 1, 2, 3]], [[0, 1, 2], [0, 3]]]


def test_markdown_keeps_names_as_text():
    text = markdown(Table("t", ["name"], [["a|b <i> [x](y) _z_ snake_case"]]))
    assert r"| a\|b \<i\> [x\](y) \_z\_ snake_case |" in text


def test_latex_compiles(finished, tmp_path, capsys):
    require(shutil.which("pdflatex"), "pdflatex")
    arguments = "leaderboard", "--format", "latex", "--results", finished
    tables = [call(capsys, *arguments, *more).out for more in ([], ["--dataset", "charades"], ["--name", GRID])]
    tables.append(latex(Table(HOSTILE[0], ["name", "Δ"], [[name, name] for name in HOSTILE], HOSTILE)))
    document = "\\documentclass{article}\\usepackage{booktabs}\\begin{document}\n" + "".join(tables) + "\\end{document}"
    (tmp_path / "paper.tex").write_text(document, encoding="ascii")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
    )
    assert done.returncode == 0, done.stdout
    assert r"\input" not in document and r"=1+1 \textless{}b\textgreater{}a\_b \& 50\%" in document


@pytest.mark.parametrize("command", ["status", "report"])
def test_an_unknown_sweep_suggests_a_name(finished, capsys, command):
    assert "Did you mean vlgnet_tacos_demo?" in call(capsys, command, "vlgnet_tacos", "--results", finished, code=2).err


@pytest.mark.parametrize(("decay", "note"), [(0, "nothing better than the recipe"), (1e4, "winner less the recipe")])
def test_a_sweep_says_what_tuning_gained(tmp_path, decay, note):
    spec = toy_spec(tmp_path, train={"weight_decay": decay}, search={"train.weight_decay": [0]}, objective="mIoU")
    assert note in summary(run_inline(spec, tmp_path, {"seeds": 1, "trials": 2})).notes[0]


def test_each_published_row_of_a_benchmark_has_a_name_of_its_own():
    names = [(listed.dataset, listed.full_name) for listed in published_rows()]
    assert len(set(names)) == len(names) > 20


@pytest.mark.parametrize("command", [["leaderboard"], ["leaderboard", "--name", GRID], ["status", "vlgnet_tacos_demo"]])
def test_a_table_fits_100_columns(finished, capsys, monkeypatch, command):
    monkeypatch.delenv("COLUMNS", raising=False)
    rules = [line for line in call(capsys, *command, "--results", finished).out.splitlines() if "───" in line]
    assert rules and max(map(len, rules)) <= 100


def test_an_empty_leaderboard_says_how_to_fill_it(tmp_path, capsys):
    assert "sweep vlgnet_tacos --demo" in call(capsys, "leaderboard", "--results", tmp_path).err

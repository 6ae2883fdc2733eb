import statistics

import pytest
from support import call, compiled_pdf, listed_rows, read_csv, result_of, run_inline, toy_spec

from momentbench.harness.records.folder import SweepFolder
from momentbench.harness.records.scores import Scoring

ROWS = "Ours=a", "Ours=b", "Slow=g:slow", "Prior=prior"


def test_chosen_rows_and_columns_stand_side_by_side_with_the_best_in_bold(here, capsys):
    options = "--metric", "Mean IoU=miou", "--dataset", "Cars=garage", "--dataset", "Food=kitchen", "--caption", "Hi"
    rows, text = listed_rows(capsys), call(capsys, "table", *ROWS, *options, "--format", "md").out
    header, _, ours, slow, prior = (line.strip("| ").split(" | ") for line in text.splitlines() if line.startswith("|"))
    assert header == ["Model", "Cars Mean IoU", "Food Mean IoU"]
    shown = {name: "{mean:.1f} [{low:.1f}, {high:.1f}]".format(**row["test"]["mIoU"]) for name, row in rows.items()}
    assert ours == ["Ours", f"**{shown['b']}**", f"**{shown['a']}**"]
    assert slow == ["Slow", "–", shown["g:slow"]] and prior[0] == "Prior" and prior[1] != prior[2]
    assert "Hi. Percentages on the test split: means over 3 seeds" in text and "Ours, 2 to 3 trials" in text


def test_plus_minus_is_what_the_caption_says(here, capsys):
    result = result_of(SweepFolder(here / "results", "a"))
    scoring, figure = Scoring("test", result.rows[0].decoding), result.rows[0].figures["test"]["mIoU"]
    deviation = statistics.stdev(trial.score(scoring).metrics["mIoU"] for trial in result.runs(result.rows[0]))
    longer = max(figure.high - figure.mean, figure.mean - figure.low)
    for spread, value, words in (("std", deviation, "standard deviation"), ("pm", longer, "95% interval")):
        text = call(capsys, "table", "a", "--metric", "mIoU", "--spread", spread).out
        assert f"{figure.mean:.1f} ±{value:.1f}" in text and words in text and "a budget of 3 trials" in text


@pytest.mark.parametrize("width", ["page", "column"])
def test_a_wide_table_with_any_text_in_it_compiles_and_fits(here, capsys, width):
    metrics = [word for name in listed_rows(capsys)["a"]["test"] for word in ("--metric", name)]
    odd = r"\input{x} 50% & $σ_1^2$ #{é}~"
    options = "--width", width, "--caption", odd, "--dataset", f"{odd}=garage", "--label", "tab:main", "--output", "out"
    call(capsys, "table", f"{odd}=a", f"{odd}=b", "=1+1=g:slow", "prior", *metrics, *options)
    assert "Overfull" not in compiled_pdf(here / "out")
    records = read_csv((here / "out/table.csv").read_text())
    assert {record["model"] for record in records} == {odd, "'=1+1", "prior"} and len(records) == 5 * 9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["X=a", "X=g:slow"], "cannot share a line"),
        (["prior"], "at least one row of a sweep"),
        (["a", "--dataset", "garage"], "None of these rows is on garage"),
        (["a", "--label", "}"], "only letters"),
    ],
)
def test_a_table_that_would_mislead_is_refused(here, capsys, arguments, message):
    assert message in call(capsys, "table", *arguments, code=2).err


def test_one_data_set_under_two_protocols_is_told_apart_by_them(here, trained, capsys):
    spec = toy_spec(here, seeds=1, variants={"fast": {}})
    overrides = {"data.protocol": "qvhighlights"}
    run_inline(spec, here / "results", name="q", data=trained / "kitchen", overrides=overrides, test=True)
    text = call(capsys, "table", "Ours=a", "Ours=q:fast", "--format", "md").out
    assert "kitchen (recall protocol)" in text and "kitchen (qvhighlights protocol)" in text

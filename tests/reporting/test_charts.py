"""The report's charts agree with its tables."""

import json
import re

import pytest
from support import call, read_csv, result_of, run_inline, summary, toy_spec

from momentbench.harness.records.folder import SweepFolder
from momentbench.harness.records.scores import Prediction
from momentbench.harness.reporting.report.accuracy import OnSplit, by_length
from momentbench.harness.reporting.report.page import report_sections
from momentbench.harness.reporting.summary import front_table


def charts_of(folder):
    return {chart.name: chart for section in report_sections(result_of(folder)) for chart in section.charts}


def points(chart, **where):
    found = {}
    for record in chart.records():
        if where.items() <= record.items():
            found.setdefault(record["series"], []).append(record["x"])
    return found


def colours_in(spec):
    """Each pair of a series and its colour, in any part of a chart's description."""
    if isinstance(spec, dict) and spec.get("color", {}) and "scale" in spec["color"]:
        yield from zip(spec["color"]["scale"]["domain"], spec["color"]["scale"]["range"])
    for part in spec.values() if isinstance(spec, dict) else spec if isinstance(spec, list) else []:
        yield from colours_in(part)


@pytest.fixture(scope="module")
def recipe_wins(tmp_path_factory):
    """Its learning rate lies far above the range."""
    home = tmp_path_factory.mktemp("recipe_wins")
    spec = toy_spec(home, search={"train.lr": {"low": 1e-6, "high": 1e-5, "log": True}}, objective="mIoU")
    return run_inline(spec, home, {"trials": 6, "seeds": 1})


def test_a_slice_shows_a_winning_recipe_outside_the_range_and_marks_pruned_trials(recipe_wins):
    shown = points(charts_of(recipe_wins)["slices"])
    pruned = [trial.params["train.lr"] for trial in recipe_wins.trials() if trial.state(None) == "pruned"]
    assert shown["winner = recipe"] == [0.03] and pruned and shown["pruned"] == pruned


def test_when_the_recipe_wins_no_line_hides_another_and_no_chart_is_empty(recipe_wins):
    sections = {section.title: section for section in report_sections(result_of(recipe_wins))}
    assert not sections["Differences"].charts and "There are none" in sections["Differences"].caption
    assert list(points(charts_of(recipe_wins)["recall-test"])) == ["winner = recipe"]


def test_slices_show_the_values_that_the_tables_show(finished):
    folder = SweepFolder(finished, "vlgnet_tacos_demo")
    drawn = points(charts_of(folder)["slices"], panel="model.iou_high")
    shown = [value for values in drawn.values() for value in values]
    assert sorted(shown) == sorted(trial.params["model.iou_high"] for trial in folder.trials())


def test_every_chart_names_its_split_and_epochs_get_whole_ticks(finished):
    for folder in SweepFolder.all(finished):
        charts = charts_of(folder)
        for chart in charts.values():
            assert re.search("(test|validation|training) split|on validation", json.dumps(chart.spec)), chart.name
        ticks = re.findall(r">([\d.]+)</text>", charts["learning-curves"].rendered("svg").decode())
        assert ticks[:4] == ["1", "2", "3", "4"]


def test_a_cell_has_one_colour_and_one_that_only_decodes_is_in_the_curves(tmp_path):
    variants = {"base": {}, "wide": {"model.width": 0.5}, "slow": {"train.lr": 1e-3}}
    folder = run_inline(toy_spec(tmp_path, variants=variants), tmp_path, {"seeds": 2})
    colours = {
        (series.partition(" = ")[0], colour)
        for name, chart in charts_of(folder).items()
        for series, colour in colours_in(chart.spec)
        if not name.startswith("query")
    }
    assert sorted(name for name, _ in colours) == ["base", "slow", "wide"]
    curves = report_sections(result_of(folder))[0]
    assert "base = wide" in points(curves.charts[0]) and "only their decoding differs" in curves.caption


def test_noise_in_the_last_digits_makes_no_length_group():
    lengths = [5.99 + 1e-9 * n for n in range(8)] + [12.0, 14.0]
    line = {"qid": "", "vid": "", "query": "", "duration": 30, "pred_relevant_windows": [], "iou": 0.5}
    lines = [Prediction(relevant_windows=[[0, length]], **line) for length in lengths]
    section = by_length({"row": lines}, OnSplit("test", "test split", {"row": "red"}), "")
    assert points(section.charts[0])["row"] == ["6", "12–14"]


def test_many_tied_cells_get_one_short_entry_in_a_legend(tmp_path):
    variants = {f"a cell with a long name, number {number}": {} for number in range(5)}
    folder = run_inline(toy_spec(tmp_path, variants=variants), tmp_path, {"seeds": 1})
    (recall,) = (section for section in report_sections(result_of(folder)) if section.title.startswith("Recall"))
    assert list(points(recall.charts[0])) == ["a cell with a long name, number 0 and 4 more"]
    assert all(name in recall.caption for name in variants)


def test_importance_is_drawn_only_from_enough_trials(recipe_wins, tmp_path):
    (section,) = (each for each in report_sections(result_of(recipe_wins)) if each.title == "Parameter importance")
    assert not section.charts and "It takes 20 ended trials" in section.caption
    search = {"train.lr": {"low": 1e-5, "high": 0.1, "log": True}, "train.weight_decay": {"low": 0.0, "high": 1e-9}}
    sizes = {"trials": 20, "seeds": 1, "train.epochs": 1, "sampler": "random"}
    first, second = charts_of(run_inline(toy_spec(tmp_path, search=search), tmp_path, sizes))["importance"].records()
    assert first["series"] == "train.lr" and first["x"] > second["x"] and first["low"] < first["high"]


def test_the_front_rings_its_tables_trials_and_a_higher_score_that_lost_is_explained(tmp_path):
    steering = {"constraints": {"mIoU": {"high": 40}}, "second_objective": "R1_IoU0.7", "pruner": "none"}
    spec = toy_spec(tmp_path, search={"train.lr": {"low": 1e-5, "high": 1e-3, "log": True}}, **steering)
    folder = run_inline(spec, tmp_path, {"trials": 4, "seeds": 1})
    records = charts_of(folder)["front"].records()
    ringed = [f"{record['y']:.2f}" for record in records if record["series"] == "front"]
    assert sorted(ringed) == sorted(line[2] for line in front_table(result_of(folder)).rows)
    assert max(records, key=lambda record: record["y"])["series"] == "breaks a limit"
    assert any("Trial 0 scored" in note and "limit on mIoU" in note for note in summary(folder).notes)


def test_each_chart_can_be_had_as_a_pdf_with_the_tables_figures_as_csv(finished, tmp_path, capsys):
    folder = SweepFolder(finished, "vlgnet_tacos_demo")
    call(capsys, "report", folder.name, "--results", finished, "--output", tmp_path / "r.html", "--charts", tmp_path)
    for name in charts_of(folder):
        content = (tmp_path / f"{name}.pdf").read_bytes()
        assert content.startswith(b"%PDF") and b"/Type3" not in content
        assert read_csv((tmp_path / f"{name}.csv").read_text())
    recall = read_csv((tmp_path / "recall-test.csv").read_text())
    (drawn,) = (float(point["y"]) for point in recall if point["x"] == "0.5" and point["series"].startswith("winner"))
    assert drawn == pytest.approx(result_of(folder).rows[0].figures["test"]["R1_IoU0.5"].mean)

"""The report's charts agree with its tables."""

import re

import numpy as np
import pytest
from support import call, read_csv, result_of, run_inline, toy_spec

from momentbench.harness.records.folder import SweepFolder
from momentbench.harness.records.scores import Prediction
from momentbench.harness.reporting.charts.chart import even_ticks, log_ticks, scales_of
from momentbench.harness.reporting.report.accuracy import OnSplit, by_length
from momentbench.harness.reporting.report.page import report_sections


def charts_of(folder):
    return {chart.name: chart for section in report_sections(result_of(folder)) for chart in section.charts}


def points(panel):
    return {series.name: list(series.x) for series in panel.series}


@pytest.fixture(scope="module")
def recipe_wins(tmp_path_factory):
    """Its learning rate lies far above the range."""
    home = tmp_path_factory.mktemp("recipe_wins")
    spec = toy_spec(home, search={"train.lr": {"low": 1e-6, "high": 1e-5, "log": True}}, objective="mIoU")
    return run_inline(spec, home, {"trials": 6, "seeds": 1})


def test_a_slice_shows_a_winning_recipe_outside_the_range_and_marks_pruned_trials(recipe_wins):
    shown = points(charts_of(recipe_wins)["slices"].panels[0])
    pruned = [trial.params["train.lr"] for trial in recipe_wins.trials() if trial.state(None) == "pruned"]
    assert shown["winner = recipe"] == [0.03] and pruned and shown["pruned"] == pruned


def test_when_the_recipe_wins_no_line_hides_another_and_no_chart_is_empty(recipe_wins):
    sections = {section.title: section for section in report_sections(result_of(recipe_wins))}
    assert not sections["Differences"].charts and "There are none" in sections["Differences"].caption
    assert list(points(charts_of(recipe_wins)["recall-test"].panels[0])) == ["winner = recipe"]


def test_slices_show_the_values_that_the_tables_show(finished):
    folder = SweepFolder(finished, "vlgnet_tacos_demo")
    (panel,) = (panel for panel in charts_of(folder)["slices"].panels if panel.x.title == "model.iou_high")
    shown = [value for values in points(panel).values() for value in values]
    assert sorted(shown) == sorted(trial.params["model.iou_high"] for trial in folder.trials())


def test_every_chart_names_its_split_and_epochs_get_whole_ticks(finished):
    for folder in SweepFolder.all(finished):
        charts = charts_of(folder)
        for chart in charts.values():
            titles = " ".join(text for panel in chart.panels for text in (panel.title, panel.x.title, panel.y.title))
            assert re.search("(test|validation|training) split|on validation", titles), chart.name
        assert list(scales_of(charts["learning-curves"].panels[0])[0].ticks) == [1, 2, 3, 4]


def test_a_cell_has_one_colour_and_one_that_only_decodes_is_in_the_curves(tmp_path):
    variants = {"base": {}, "wide": {"model.width": 0.5}, "slow": {"train.lr": 1e-3}}
    folder = run_inline(toy_spec(tmp_path, variants=variants), tmp_path, {"seeds": 2})
    colours = {
        (series.name.partition(" = ")[0], series.colour)
        for name, chart in charts_of(folder).items()
        for panel in chart.panels
        for series in panel.series
        if not name.startswith("query")
    }
    assert sorted(name for name, _ in colours) == ["base", "slow", "wide"]
    curves = report_sections(result_of(folder))[0]
    assert "base = wide" in points(curves.charts[0].panels[0]) and "only their decoding differs" in curves.caption


def test_noise_in_the_last_digits_makes_no_length_group():
    lengths = [5.99 + 1e-9 * n for n in range(8)] + [12.0, 14.0]
    line = {"qid": "", "vid": "", "query": "", "duration": 30, "pred_relevant_windows": [], "iou": 0.5}
    lines = [Prediction(relevant_windows=[[0, length]], **line) for length in lengths]
    section = by_length({"row": lines}, OnSplit("test", "test split", {"row": "red"}), "")
    assert section.charts[0].panels[0].x.categories == ["6", "12–14"]


def test_ticks_are_few_round_and_within_any_range():
    random = np.random.default_rng(0)
    for low, factor in zip(10 ** random.uniform(-7, 3, 300), 10 ** random.uniform(0.05, 6, 300)):
        ticks = log_ticks(low, low * factor)
        assert 2 <= len(ticks) <= 4 and low <= min(ticks) and max(ticks) <= low * factor
        assert all(float(f"{tick:.3g}") == tick for tick in ticks)
    assert even_ticks(1, 2, whole=True) == [1, 2]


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

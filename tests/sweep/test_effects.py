"""Grids with planted effects, which `effects`, `table` and the report must find."""

import shutil

import pytest
from support import PLUGINS, call, call_inline, call_json, read_csv, run_inline, write_spec

import momentbench
from momentbench.harness.inputs.demo import generate
from momentbench.harness.records.folder import SweepFolder
from momentbench.harness.records.results import read_result
from momentbench.harness.reporting import traits
from momentbench.harness.reporting.report.factors import factor_sections
from momentbench.harness.reporting.rows import rows_of

METRIC = "R1_IoU0.5"
GRID = {"model.useful": [0, 1, 2], "model.idle": [0, 1], "model.helper": [False, True]}


def rigged_spec(folder, model=(), **more):
    shutil.copy(PLUGINS / "rigged.py", folder)
    if not (folder / "data").exists():
        generate("custom", folder / "data", {"train": 4, "val": 60, "test": 4})
    settings = {"name": "rigged:Rigged", "data": str(folder / "data"), **dict(model)}
    return write_spec(folder, model=settings, data="custom", objective=[METRIC], **more)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("effects")
    run_inline(rigged_spec(folder, grid=GRID), folder, name="grid", data=folder / "data")
    return folder


def effects_by_level(capsys, results):
    found = call_json(capsys, "effects", "grid", "--json", "--results", results)
    return {(effect["factor"].replace("model.", ""), effect["level"]): effect for effect in found}


def test_planted_effects_are_found_and_no_others(results, capsys):
    planted = {("useful", 1): 25, ("useful", 2): 40, ("helper", True): 40 / 3}
    planted |= {("useful x helper", "1 x true"): 20, ("useful x helper", "2 x true"): 20}
    found = effects_by_level(capsys, results)
    assert len(found) == 9
    for key, effect in found.items():
        figure = effect["metrics"][METRIC]
        assert figure["mean"] == pytest.approx(planted.get(key, 0), abs=0.75 * (figure["high"] - figure["low"]) + 0.01)
        assert (effect["verdicts"][METRIC] == "better") == (key in planted), key
    frame = momentbench.effects("grid", results, metrics=METRIC)
    assert list(frame["mean"]) == [effect["metrics"][METRIC]["mean"] for effect in found.values()]


def test_the_papers_table_has_a_column_for_each_factor_and_charts(results, capsys, tmp_path):
    header = call(capsys, "table", "grid", "--format", "md", "--output", tmp_path / "out", "--results", results).out
    assert all(name in header for name in ("useful", "idle", "helper", "✓"))
    assert {"model.useful.pdf", "model.useful-model.idle.pdf"} <= {path.name for path in (tmp_path / "out").iterdir()}


def test_rows_that_read_the_same_are_not_compared_in_pairs(results, monkeypatch):
    """A grid may have 1,000 cells, and so half a million pairs."""
    pairs, is_same = [], traits._same_features
    monkeypatch.setattr(traits, "_same_features", lambda *pair: pairs.append(pair) or is_same(*pair))
    rows = [listed for listed in rows_of(read_result(SweepFolder(results, "grid"))) if not listed.row.is_shared]
    assert len(rows) == 12 and traits.varying_columns(rows) == {} and pairs == []


def test_a_line_of_the_papers_table_names_its_variant_without_its_other_levels(tmp_path, capsys):
    variants = {"plain": {}, "helped": {"model.helper": True}}
    spec = rigged_spec(tmp_path, variants=variants, grid={"model.useful": [0, 2]}, seeds=1)
    run_inline(spec, tmp_path, name="grid", data=tmp_path / "data")
    table = call(capsys, "table", "grid", "--format", "md", "--results", tmp_path).out
    assert "| helped | 2 | ✓ |" in table and "useful=" not in table


def test_a_logarithmic_axis_names_each_level_in_full(tmp_path):
    spec = rigged_spec(tmp_path, grid={"train.batch_size": [16, 128]}, seeds=1)
    folder = run_inline(spec, tmp_path, name="grid", data=tmp_path / "data")
    (section,) = factor_sections(read_result(folder), "val", [METRIC])
    assert all(label in section.charts[0].rendered("svg") for label in (b">16<", b">128<"))


def test_the_reports_charts_show_the_cells_means(results, capsys, tmp_path):
    call(capsys, "report", "grid", "--charts", tmp_path, "--results", results)
    means = momentbench.leaderboard(results).set_index("name")[METRIC]
    for square in read_csv((tmp_path / "model.useful-model.idle-val.csv").read_text()):
        cells = [f"grid:useful={square['x']} idle={square['y']} helper={helper}" for helper in ("false", "true")]
        assert float(square["value"]) == pytest.approx(means[cells].mean())


def test_a_grid_ends_with_its_effects_although_cells_have_failed(tmp_path, capsys):
    grid = {"model.useful": [0, 2], "model.idle": [0, 1], "model.breaks": [False, True]}
    spec = rigged_spec(tmp_path, grid=grid)
    done = call_inline(capsys, "ablate", spec, "--name", "grid", "--data", tmp_path / "data", "--results", tmp_path)
    assert "8 cells × 3 seeds: 24 trials" in done.err
    assert "The effects in grid" in done.out and "rest on only some of their cells" in done.out
    assert "each seed" in done.out and "the smallest gain that could have been seen" in done.out
    found = effects_by_level(capsys, tmp_path)
    assert found["useful", 2]["verdicts"][METRIC] == "better" and not found["idle x breaks", "1 x true"]["metrics"]


def test_a_large_grid_prints_a_page(tmp_path, capsys):
    spec = rigged_spec(tmp_path, grid={"model.idle": list(range(32)), "model.useful": [0, 1]}, seeds=1)
    done = call_inline(capsys, "ablate", spec, "--data", tmp_path / "data", "--results", tmp_path)
    assert done.err.count(" complete: ") == 5 and "the best and the worst of 64 cells" in done.out
    assert len(done.out.splitlines()) < 80


def tuned_spec(folder, **more):
    variants = {"suited": {}, "unsuited": {"model.best_knob": 1.0}, "pinned": {"model.knob": 0.5}}
    search = {"model.knob": [0.0, 0.5, 1.0], "model.useful": [0, 1]}
    return rigged_spec(folder, **{"variants": variants, "search": search, "pruner": "none", "sampler": "random"} | more)


def test_tuning_closes_a_gap_that_was_only_tuning(tmp_path, capsys):
    where = (
        tuned_spec(tmp_path, search={"model.knob": [0.0, 0.5, 1.0], "train.lr": [0.1, 0.2]}),
        "--data",
        tmp_path / "data",
    )
    call_inline(capsys, "ablate", where[0], "--tune", "--trials", 2, *where[1:], "--results", tmp_path)
    done = call_inline(capsys, "ablate", where[0], "--tune", "--trials", 7, *where[1:], "--results", tmp_path)
    assert "for each of 3 cells 7 trials, then its winner on 3 seeds" in done.err
    trials = momentbench.trials("spec_tuned", tmp_path)
    rows = {row["name"]: row for row in call_json(capsys, "leaderboard", "--format", "json", "--results", tmp_path)}
    suited, unsuited, pinned = (rows[f"spec_tuned:{cell}"] for cell in ("suited", "unsuited", "pinned"))
    assert [row["settings"].get("model.knob", 0) for row in (suited, unsuited, pinned)] == [0, 1, 0.5]
    assert unsuited["difference"]["val"][METRIC]["mean"] == 0 > pinned["difference"]["val"][METRIC]["high"]
    assert {(row["trials"], row["seeds"]) for row in (suited, unsuited, pinned)} == {(7, 3)}
    assert len(trials[trials["label"].str.contains(": trial")]) == 21
    call(capsys, "report", "spec_tuned", "--charts", tmp_path / "charts", "--results", tmp_path)
    curves = read_csv((tmp_path / "charts/budgets.csv").read_text())
    assert {point["series"]: point["x"] for point in curves} == dict.fromkeys(("suited", "unsuited", "pinned"), "7")


def test_tuned_cells_share_the_workers_and_a_failed_search_leaves_the_others(tmp_path):
    handed_out = []

    def runner(dispatcher):
        from support import run_jobs

        jobs = [dispatcher.next_job() for _ in range(6)]
        handed_out.extend(dispatcher.active[job.trial].cell for job in jobs)
        for job in jobs:
            dispatcher.hand_back(job.trial)
        run_jobs(dispatcher)

    variants = {"sound": {}, "other": {"model.idle": 1}, "broken": {"model.idle": 1, "model.breaks": True}}
    spec = tuned_spec(tmp_path, variants=variants, tune=True, trials=3, seeds=1)
    folder = run_inline(spec, tmp_path, runner=runner, data=tmp_path / "data", test=True)
    assert handed_out == 2 * list(variants)
    assert [(row.seeds, row.cost.trials, row.cost.tests) for row in folder.standings().rows[:3]] == [
        (1, 3, 1),
        (1, 3, 1),
        (0, 3, 0),
    ]


@pytest.mark.parametrize(
    ("more", "arguments", "message"),
    [
        ({}, ["--trials", 3], "pass --tune"),
        ({"search": {"model.knob": [0.0, 1.0]}}, ["--tune"], "cell pinned: it leaves no key of `search` free"),
        ({}, ["--tune", "hours=1"], "hours is only for `sweep`"),
    ],
)
def test_what_tuning_cannot_use_is_refused(tmp_path, capsys, more, arguments, message):
    spec = tuned_spec(tmp_path, **more)
    assert message in call_inline(capsys, "ablate", spec, *arguments, "--dry-run", code=2).err

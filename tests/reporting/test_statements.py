"""What is said about a row comes from what happened, and a name means one row."""

import re
import shutil

import pytest
from support import (
    call,
    call_json,
    edit_json,
    listed_rows,
    result_of,
    rows_of,
    run_small,
    stopping_after,
    summary,
    toy_spec,
)

from momentbench import SweepFailed
from momentbench.harness.records.folder import SweepFolder
from momentbench.harness.reporting.report.page import report_html
from momentbench.harness.reporting.summary import front_table

WIDENED = "nn.Dropout(0.1),", "nn.Dropout(0.1), nn.Linear(shape.word_size, shape.word_size),"


@pytest.fixture
def results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "results"


def caption(capsys, *rows):
    return " ".join(call(capsys, "table", *rows).out.split())


def test_a_caption_names_only_a_budget_that_the_search_used_up(tmp_path, results, capsys):
    spec = toy_spec(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        run_small(spec, results, {"trials": 40}, runner=stopping_after(2))
    run_small(spec, results, {"trials": 3})
    assert "a budget of 3 trials" in caption(capsys, "s")
    with pytest.raises(KeyboardInterrupt):
        run_small(spec, results, {"trials": 40}, runner=stopping_after(2))
    assert "a budget of 3 trials" in caption(capsys, "s")
    run_small(spec, results, {"enqueue": [{"train.lr": lr} for lr in (0.002, 0.004, 0.008)]}, name="queued")
    said = caption(capsys, "queued")
    assert "4 trials" in said and "budget" not in said


def test_a_limit_that_was_added_later_is_not_said_of_the_earlier_winner(tmp_path, results):
    spec = toy_spec(tmp_path)
    folder = run_small(spec, results)
    before = summary(folder)
    with pytest.raises(SweepFailed, match="No complete trial keeps to"):
        run_small(spec, results, {"constraints": {"parameters": {"high": 50}}})
    assert summary(folder) == before and "constraint" not in " ".join(before.notes)


def test_a_winner_that_outgrew_its_limit_is_said_to_break_it(tmp_path, results):
    spec = toy_spec(tmp_path, constraints={"parameters": {"high": 300}})
    assert any("keep to the constraints" in note for note in summary(run_small(spec, results)).notes)
    (tmp_path / "toy.py").write_text((tmp_path / "toy.py").read_text().replace(*WIDENED))
    notes = " ".join(summary(run_small(spec, results, accept_source_change=True)).notes)
    assert "parameters is 544, where at most 300 was asked for" in notes and "keep to" not in notes


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_the_front_is_that_of_the_scores_beside_it(tmp_path, results, seed):
    second = {"measure": "R5_IoU0.7", "direction": "min"}
    folder = run_small(toy_spec(tmp_path, second_objective=second, seed=seed), results, {"trials": 14})
    trials = [trial for trial in folder.trials() if trial.record.repeats is None]
    points = {(round(trial.value, 2), round(trial.measures["R5_IoU0.7"], 2)) for trial in trials}
    expected = {p for p in points if not any(q != p and q[0] >= p[0] and q[1] <= p[1] for q in points)}

    def listed():
        return sorted((float(row[2]), float(row[3])) for row in front_table(result_of(folder)).rows)

    assert listed() == sorted(expected)
    stored = {"format": 2, "front": [trial.number for trial in trials]}
    edit_json(folder.path / "standings/0001.json", lambda standings: standings.update(stored))
    assert listed() == sorted(expected)


def test_latency_has_its_unit(tmp_path, results):
    folder = run_small(toy_spec(tmp_path, second_objective={"measure": "latency"}), results)
    assert front_table(result_of(folder)).header[-1] == "latency (ms per query)"
    assert report_html(folder).count("latency (ms per query)") == 3


def test_a_seed_that_diverged_is_named_and_every_gain_is_the_same(tmp_path, results, capsys):
    (tmp_path / "fragile.py").write_text("""
import numpy as np, torch
from toy import Toy

class Fragile(Toy):
    def __init__(self, config, shape):
        super().__init__(config, shape)
        self.is_second_seed = torch.initial_seed() == int(np.random.SeedSequence([2, 0]).generate_state(1)[0])

    def loss(self, batch):
        if self.config.pause:  # The recipe learns nothing.
            return 0 * super().loss(batch)
        return super().loss(batch) * (torch.nan if self.is_second_seed else 1)
""")
    model, search = {"name": "fragile:Fragile", "pause": 1e-6}, {"model.pause": [0.0, 1e-6]}
    spec = toy_spec(tmp_path, model=model, search=search)
    folder = run_small(spec, results, {"seeds": 3, "train.epochs": 2, "enqueue": [{"model.pause": 0.0}]})

    def check():
        winner, recipe = rows_of(folder)[:2]
        assert (winner["seeds"], winner["failed_seeds"], recipe["seeds"]) == (2, [2], 3)
        gain = winner["difference"]["test"]["mIoU"]
        assert gain["mean"] == pytest.approx(winner["test"]["mIoU"]["mean"] - recipe["test"]["mIoU"]["mean"])
        assert gain == call_json(capsys, "compare", "s", "s:recipe", "--json")["mIoU"]
        for command in (["leaderboard"], ["leaderboard", "--name", "s"], ["compare", "s", "s:recipe"]):
            assert "1 of the 3 seeds of s failed (2)" in " ".join(call(capsys, *command).out.split())
        assert "Seeds that failed are left out: s." in caption(capsys, "s")

    def as_format_2(standings):
        standings["format"] = 2
        del standings["rows"][0]["failed_seeds"]
        standings["rows"][0]["difference"]["test"]["mIoU"]["mean"] += 1

    check()
    edit_json(folder.path / "standings/0001.json", as_format_2)
    check()


def test_two_sweeps_that_start_from_each_other_count_each_once(tmp_path, results, capsys):
    spec = toy_spec(tmp_path)
    a = run_small(spec, results, name="a")
    b = run_small(spec, results, {"start_from": ["a"], "seed": 7}, name="b")
    run_small(spec, results, {"start_from": ["b"]}, name="a")
    row = listed_rows(capsys)["a"]
    assert [each["sweep"] for each in row["lineage"]] == ["b"]
    assert row["trials"] == len(a.trials()) + len(b.trials())


def test_a_sweep_never_shadows_another_row(tmp_path, results, capsys):
    spec = toy_spec(tmp_path)
    run_small(spec, results, name="k")
    for name, epochs in (("prior", 1), ("k:recipe", 2)):
        run_small(spec, results, {"train.epochs": epochs}, name=name, command="train", test=True)
    assert "Write k/:recipe or k:recipe/" in call(capsys, "table", "k", "k:recipe", code=2).err
    for command in (["table", "k", "prior"], ["compare", "k", "prior"], ["evaluate", "k:recipe"]):
        assert "could mean more than one row" in call(capsys, *command, code=2).err
    k = rows_of(SweepFolder(results, "k"))
    expected = {"k/:recipe": k[1], "/prior": k[2]}
    expected |= {f"{name}/": rows_of(SweepFolder(results, name))[0] for name in ("prior", "k:recipe")}
    table, board = call(capsys, "table", *expected, "--metric", "mIoU").out, call(capsys, "leaderboard").out
    for name, row in expected.items():
        line = re.compile(rf"^\W*?{re.escape(name)} .*{row['test']['mIoU']['mean']:.1f}", re.MULTILINE)
        assert line.search(table) and line.search(board)
    for name in ("k/:recipe", "k:recipe/"):
        found = call_json(capsys, "evaluate", name, "--json")["mIoU"]
        assert found == pytest.approx(expected[name]["test"]["mIoU"]["mean"])


def test_a_copy_becomes_a_sweep_of_its_own(tmp_path, results):
    spec = toy_spec(tmp_path)
    original = run_small(spec, results, name="z")
    first = original.manifest.id
    shutil.copytree(original.path, results / "a")
    assert run_small(spec, results, name="z").manifest.id == first != run_small(spec, results, name="a").manifest.id
    original.path.rename(results / "moved")
    assert run_small(spec, results, name="moved").manifest.id == first


@pytest.mark.parametrize("command", [["sweep", "viga_custom"], ["evaluate", "s"], ["prepare", "viga_custom"]])
def test_a_second_data_folder_is_refused(results, capsys, command):
    assert "--data takes one folder" in call(capsys, *command, "--data", "a", "--data=b", code=2).err

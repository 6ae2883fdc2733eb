"""A row counts all that it cost and all that chose it, and rows that can be compared share a board."""

import shutil

import pytest
from support import all_trials, call, call_inline, edit_json, rows_of, run_inline, stopping_after, toy_spec

import momentbench
from momentbench.harness.inputs.demo import generate
from momentbench.harness.records.folder import SweepFolder
from momentbench.harness.reporting.boards import boards
from momentbench.harness.reporting.leaderboard import board_table

# The recipe's learning rate is far too low, so that the winner is another trial.
TUNED = {"trials": 3, "seeds": 1, "pruner": "none", "train.lr": 1e-5, "search.train.lr": {"low": 0.01, "high": 0.1}}


def test_a_winner_counts_the_recipes_retraining_and_lost_epochs(tmp_path):
    spec = toy_spec(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        run_inline(spec, tmp_path, TUNED, runner=stopping_after(3))
    for checkpoint in tmp_path.glob("s/trials/*/*/epoch-*.pt"):
        checkpoint.unlink()
    folder = run_inline(spec, tmp_path, TUNED)
    winner, recipe, _ = rows_of(folder)
    assert (winner["epochs"], recipe["epochs"]) == (5 * 4 + 3, 2 * 4 + 3)
    assert winner["device_seconds"] > sum(trial.seconds for trial in all_trials(folder))


def test_whatever_starts_from_a_winner_counts_its_search(tmp_path, capsys):
    results = tmp_path / "results"
    search = rows_of(run_inline(toy_spec(tmp_path), results, TUNED))[0]
    (tmp_path / "grid.yaml").write_text("variants: {base: {}, narrow: {model.width: 0.1}}")
    call_inline(capsys, "ablate", tmp_path / "grid.yaml", "--winner", "s", "--seeds", 1, "--results", results)
    (tmp_path / "elsewhere").mkdir()
    call(capsys, "winner", "s", "--output", best := tmp_path / "elsewhere/best.yaml", "--results", results)
    call_inline(capsys, "train", best, "--demo", "--test", "--results", results)
    call_inline(capsys, "train", best, "--demo", "--results", tmp_path / "other_results")
    typed = f"train.lr={search['settings']['train.lr']:.3g}", "lineage=s"
    call_inline(capsys, "train", tmp_path / "toy.yaml", *typed, "--demo", "--name", "typed", "--results", results)
    call_inline(capsys, "train", tmp_path / "toy.yaml", "--demo", "--name", "unrelated", "--results", results)

    rows = momentbench.leaderboard(results).set_index("name")
    for name in ("grid_s:base", "best_demo", "typed"):
        assert list(rows.loc[name, ["lineage", "trials", "epochs"]]) == ["s", 4, search["epochs"] + 4]
    assert (rows["trials"]["unrelated"], rows["times_tested"]["best_demo"]) == (1, 3)
    assert rows_of(SweepFolder(tmp_path / "other_results", "best_demo"))[0]["trials"] == 4
    winning_trial = SweepFolder(results, "s").trials()[search["trial"]]
    assert SweepFolder(results, "best_demo").trials()[0].value == winning_trial.value
    totals = rows.loc["s", ["board_sweeps", "board_trials", "board_epochs", "board_times_tested"]]
    assert list(totals) == [5, 3 + 1 + 3, search["epochs"] + 4 * 4, 3]
    assert "builds on s (3 trials)" in call(capsys, "leaderboard", "--results", results).out


def test_a_boards_totals_include_unfinished_sweeps_and_tests_under_every_name(tmp_path):
    spec, overrides = toy_spec(tmp_path), {"trials": 1, "seeds": 1}
    for name in "ab":
        run_inline(spec, tmp_path, overrides, name)
    with pytest.raises(KeyboardInterrupt):
        run_inline(spec, tmp_path, overrides, "c", runner=stopping_after(2))
    (board,) = boards(tmp_path)
    assert (board.totals.sweeps, board.totals.cost.epochs, board.totals.cost.tests) == (3, 2 * 8 + 2, 2)
    assert any("2 configuration(s) tested" in note for note in board_table(board).notes)


def test_data_is_known_by_content_and_what_differs_is_in_sight(tmp_path):
    generate("custom", tmp_path / "kitchen", {"train": 6, "val": 3, "test": 3})
    spec, overrides = toy_spec(tmp_path), {"trials": 1, "seeds": 1}
    run_inline(spec, tmp_path / "r", overrides, "first", data=tmp_path / "kitchen")
    run_inline(spec, tmp_path / "r", overrides, "copy", data=shutil.copytree(tmp_path / "kitchen", tmp_path / "copy"))
    (board,) = boards(tmp_path / "r", "copy")
    assert board.dataset == "kitchen" and sorted(row.name for row in board.rows).count("prior") == 1
    assert "data" in board_table(board).header and "training labels" not in board_table(board).header

    edit_json(tmp_path / "kitchen/train.json", lambda content: content["train001"]["timestamps"].reverse())
    run_inline(spec, tmp_path / "r", overrides, "relabelled", data=tmp_path / "kitchen")
    (board,) = boards(tmp_path / "r")
    table = board_table(board)
    labels = {line[0]: line[table.header.index("training labels")] for line in table.rows}
    assert labels["first"] == labels["copy"] != labels["relabelled"]

"""What MLflow shows stays true as sweeps change, come and go."""

import shutil

import pytest
from mlflow import MlflowClient
from support import (
    answers,
    assert_mlflow_mirrors,
    call,
    call_json,
    free_port,
    mlflow_server,
    result_of,
    run_inline,
    toy_spec,
    wait_for,
)

pytestmark = pytest.mark.slow

BOARD = "custom (synthetic): leaderboard"


def runs_in(client, experiment, **options):
    return client.search_runs([client.get_experiment_by_name(experiment).experiment_id], **options)


def names_in(client, experiment):
    return sorted(run.info.run_name for run in runs_in(client, experiment))


def test_a_sweeps_run_and_its_row_have_the_winners_settings_also_once_it_is_extended(tmp_path, capsys):
    search = {"train.lr": {"low": 1e-4, "high": 0.1, "log": True}, "train.weight_decay": {"low": 0, "high": 1e-4}}
    spec, winners = toy_spec(tmp_path, search=search, objective="mIoU"), []
    points = [{"train.lr": 1e-3}, {"train.lr": 0.05}]
    (tmp_path / "toy.py").write_text((tmp_path / "toy.py").read_text().replace('"lr": 0.03', '"lr": 1e-4'))
    for trials in (2, 3):
        folder = run_inline(spec, tmp_path, {"trials": trials, "seeds": 1, "enqueue": points[: trials - 1]})
        call(capsys, "ui", "--sync-only", "--results", tmp_path)
        client, sweep, _ = assert_mlflow_mirrors(folder)
        winner, (row,) = result_of(folder).rows[0], runs_in(client, BOARD, filter_string="attributes.run_name = 's'")
        assert sweep.data.metrics["test/mIoU"] == winner.figures["test"]["mIoU"].mean
        assert sweep.data.params["train.lr"] == row.data.params["train.lr"] == str(winner.settings["train.lr"])
        assert sweep.data.params["winner_trial"] == row.data.params["trial"] == str(winner.trial)
        winners.append(winner.trial)
    assert winners == [1, 2] and sweep.data.params["recipe.train.lr"] == "0.0001"
    assert '"low": 0' in sweep.data.params["search.train.weight_decay"]


def test_ties_rank_as_on_the_leaderboard(tmp_path, capsys):
    spec = toy_spec(tmp_path)
    for name in ("b", "c", "a"):
        run_inline(spec, tmp_path, name=name, command="train", test=True)
        call(capsys, "ui", "--sync-only", "--results", tmp_path)
    ranked = [row["name"] for row in call_json(capsys, "leaderboard", "--format", "json", "--results", tmp_path)]
    runs = runs_in(MlflowClient(f"sqlite:///{tmp_path}/mlflow.db"), BOARD, order_by=["metrics.`test/R1_IoU0.3` DESC"])
    assert [run.info.run_name for run in runs] == ranked == ["a", "b", "c", "prior"]


@pytest.fixture
def server(tmp_path):
    with mlflow_server(tmp_path, port := free_port()):
        wait_for(lambda: answers(port))
        yield f"http://127.0.0.1:{port}"


def test_a_removed_sweep_leaves_a_shared_server_and_other_folders_runs_stay(tmp_path, server, capsys):
    spec, client, ours, theirs = toy_spec(tmp_path), MlflowClient(server), tmp_path / "ours", tmp_path / "theirs"

    def synced(results):
        call(capsys, "ui", "--sync-only", "--results", results, "--tracking-uri", server)
        sweeps = runs_in(client, "custom (synthetic): sweeps")
        return (
            names_in(client, BOARD),
            sorted(run.info.run_name for run in sweeps if "kind" in run.data.tags),
            len(sweeps),
        )

    for results, name in ((ours, "gone"), (ours, "kept"), (theirs, "gone")):
        run_inline(spec, results, name=name, command="train", test=True)
    synced(theirs)
    assert synced(ours) == (["gone", "gone", "kept", "prior"], ["gone", "gone", "kept"], 6)
    copy = shutil.copytree(ours, tmp_path / "copy")
    shutil.rmtree(ours / "gone")
    assert synced(ours) == synced(theirs) == (["gone", "kept", "prior"], ["gone", "kept"], 4)
    run_inline(spec, ours, {"train.epochs": 1}, name="gone", command="train", test=True)
    assert synced(ours) == (["gone", "gone", "kept", "prior"], ["gone", "gone", "kept"], 6)
    for name in ("gone", "kept"):
        shutil.rmtree(copy / name)
    assert synced(copy)[2] == 6


def test_a_removed_sweep_leaves_a_moved_folders_own_database(moved, capsys):
    shutil.rmtree(moved / "vlgnet_tacos_demo")
    call(capsys, "ui", "--sync-only", "--results", moved)
    client = MlflowClient(f"sqlite:///{moved}/mlflow.db")
    left = names_in(client, "tacos (synthetic): leaderboard") + names_in(client, "tacos (synthetic): sweeps")
    assert not [name for name in left if "vlgnet" in name or name.startswith("trial")]

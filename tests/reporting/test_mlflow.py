from pathlib import Path

import pytest
import torch
from support import assert_mlflow_mirrors, call, call_json, rows_of

from momentbench.harness.records.folder import SweepFolder
from momentbench.harness.specs.loading import load_spec

ARTIFACTS = {"report.html", "table.md", "table.tex", "winner"}


def test_a_sweep_logs_its_trials_its_provenance_and_its_winner(finished, tmp_path, capsys):
    folder = SweepFolder(finished, "vlgnet_tacos_demo")
    client, parent, children = assert_mlflow_mirrors(folder)
    winner = rows_of(folder)[0]
    assert parent.data.metrics["test/mIoU"] == winner["test"]["mIoU"]["mean"]
    assert (
        parent.data.tags["version.torch"].startswith(torch.__version__[:4])
        and "    prior  " in parent.data.tags["mlflow.note.content"]
    )
    for trial in folder.trials():
        run, pruned = children[trial.id], trial.state(None) == "pruned"
        assert float(run.data.params["train.lr"]) == pytest.approx(trial.params["train.lr"])
        assert (run.info.status, run.info.run_name.endswith("(pruned)"), "reason" in run.data.tags) == (
            "KILLED" if pruned else "FINISHED",
            pruned,
            pruned,
        )
    assert "KILLED" in {run.info.status for run in children.values()}

    files = Path(client.download_artifacts(parent.info.run_id, "winner", str(tmp_path)))
    assert winner["settings"].items() <= load_spec(str(files / "config.yaml")).recipe().items()
    assert "scorer.out.weight" in torch.load(files / "weights.pt", weights_only=True)
    scores = [call_json(capsys, "score", path, path, "--json")["mIoU"] for path in files.glob("predictions-test-*")]
    assert sum(scores) / 2 == pytest.approx(winner["test"]["mIoU"]["mean"], abs=0.005)


@pytest.mark.parametrize("database", ["kept", "lost"])
@pytest.mark.slow
def test_a_moved_folder_has_all_its_runs_and_artifacts(moved, capsys, database):
    if database == "lost":
        (moved / "mlflow.db").unlink()
    for _ in range(2):
        call(capsys, "ui", "--sync-only", "--results", moved)
    client, parent, _ = assert_mlflow_mirrors(SweepFolder(moved, "vlgnet_tacos_demo"))
    assert parent.info.artifact_uri.startswith(moved.as_uri())
    assert {artifact.path for artifact in client.list_artifacts(parent.info.run_id)} == ARTIFACTS
    board = client.get_experiment_by_name("tacos (synthetic): leaderboard")
    runs = client.search_runs([board.experiment_id], order_by=["metrics.`test/mIoU` DESC"])
    assert {run.info.run_name: run.data.tags.get("sweep_run_id") for run in runs} == {
        "vlgnet_tacos_demo": parent.info.run_id,
        "vlgnet_tacos_demo:recipe": parent.info.run_id,
        "prior": None,
    }
    assert len(runs) == 3

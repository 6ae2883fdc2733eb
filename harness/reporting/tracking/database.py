"""MLflow's SQLite file: making it safely, and mending it after a move."""

import sqlite3
from contextlib import closing
from pathlib import Path

from mlflow import MlflowClient

from .address import database_uri


def create_database(database: Path) -> None:
    """Under another name first: a kill half way through MLflow's migrations would leave it unusable."""
    partial = database.with_name(f".{database.name}.partial")
    database.parent.mkdir(parents=True, exist_ok=True)
    for leftover in database.parent.glob(".*.partial*"):
        if leftover.name.startswith(partial.name):
            leftover.unlink()
    MlflowClient(database_uri(partial)).search_experiments(max_results=1)
    partial.rename(database)


def follow_move(path: Path, artifacts: Path, key: str) -> None:
    """MLflow stores artifact paths whole and has no call to change them, so a moved folder needs SQL.

    Our experiments are those with the tag `key`.
    """
    with closing(sqlite3.connect(str(path), timeout=60)) as database, database:
        tagged = "experiments JOIN experiment_tags USING (experiment_id) WHERE key = ?"
        ours = f"SELECT experiment_id, artifact_location FROM {tagged}"
        for experiment, before in database.execute(ours, [key]).fetchall():
            now = (artifacts / before.rpartition("/")[2]).as_uri()
            if now != before:
                database.execute(
                    "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?", [now, experiment]
                )
                database.execute(
                    "UPDATE runs SET artifact_uri = ? || substr(artifact_uri, ?) WHERE experiment_id = ?",
                    [now, len(before) + 1, experiment],
                )

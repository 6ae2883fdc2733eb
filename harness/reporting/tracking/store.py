"""An MLflow store, with experiments and runs found by our own keys so that each exists once."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Experiment, Metric, Param, Run, RunTag, ViewType

from ...files import digest
from ...settings import plain
from .address import database_path, database_uri

KEY = "momentbench.key"
NOTE = "mlflow.note.content"
METRICS_PER_CALL, PARAMS_PER_CALL = 800, 100
VIEW, TRAINING_PAGES = "momentbench", "workflowType=machine_learning"


def table_link(experiment: str) -> str:
    return f"#/experiments/{experiment}/runs?{TRAINING_PAGES}&viewStateShareKey={VIEW}"


def run_link(experiment: str, run: str) -> str:
    return f"#/experiments/{experiment}/runs/{run}?{TRAINING_PAGES}"


def turn(results: Path) -> FileLock:
    """Sweeps that share a results folder write to MLflow one at a time."""
    return FileLock(results / ".mlflow.lock")


class Store:
    def __init__(self, uri: str, results: Path) -> None:
        self.database = database_path(uri)
        self.artifacts = results.resolve() / "mlartifacts"
        if self.database:
            if not self.database.exists():
                _create(self.database)
            self._follow_move()
        self.client = MlflowClient(uri)

    def _follow_move(self) -> None:
        """MLflow stores artifact paths whole and has no call to change them, so a moved folder needs SQL."""
        with closing(sqlite3.connect(str(self.database), timeout=60)) as database, database:
            tagged = "experiments JOIN experiment_tags USING (experiment_id) WHERE key = ?"
            ours = f"SELECT experiment_id, artifact_location FROM {tagged}"
            for experiment, before in database.execute(ours, [KEY]).fetchall():
                now = (self.artifacts / before.rpartition("/")[2]).as_uri()
                if now != before:
                    database.execute(
                        "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?", [now, experiment]
                    )
                    database.execute(
                        "UPDATE runs SET artifact_uri = ? || substr(artifact_uri, ?) WHERE experiment_id = ?",
                        [now, len(before) + 1, experiment],
                    )

    def experiment(self, name: str, note: str, columns: list[str], ranked: bool) -> str:
        """With a saved view of its runs that shows these columns, sorted by the first if `ranked`."""
        if (found := self.client.get_experiment_by_name(name)) is None:
            location = (self.artifacts / digest(name)).as_uri() if self.database else None
            tags = {KEY: name, "mlflow.experimentKind": "custom_model_development"}
            found = self.client.get_experiment(self.client.create_experiment(name, location, tags))
        if found.lifecycle_stage != "active":
            self.client.restore_experiment(found.experiment_id)
        selected = ["{}.`{}`".format(*column.split(".", 1)) for column in columns]
        view = {"selectedColumns": selected} | ({"orderByKey": selected[0], "orderByAsc": False} if ranked else {})
        # MLflow opens every experiment on its pages for language models, where only the note shows.
        note = f"[**Open the table.**]({table_link(found.experiment_id)}) {note}"
        for key, value in {NOTE: note, f"mlflow.sharedViewState.{VIEW}": json.dumps(view)}.items():
            if found.tags.get(key) != value:
                self.client.set_experiment_tag(found.experiment_id, key, value)
        return found.experiment_id

    def our_experiments(self) -> list[Experiment]:
        found = [experiment for experiment in self.client.search_experiments() if KEY in experiment.tags]
        return sorted(found, key=lambda experiment: experiment.name)

    def tables(self) -> dict[str, str]:
        """The link to each of our experiments' tables, by name."""
        return {experiment.name: table_link(experiment.experiment_id) for experiment in self.our_experiments()}

    def runs(self, experiment: str, prefix: str, exact: bool = False) -> dict[str, Run]:
        """Our runs, deleted ones too, whose key has this prefix (of letters, digits and slashes)."""
        condition = f"tags.`{KEY}` LIKE '{prefix}{'' if exact else '%'}'"
        return {run.data.tags[KEY]: run for run in self._search(experiment, condition)}

    def _search(self, experiment: str, condition: str) -> Iterator[Run]:
        token = None
        while True:
            page = self.client.search_runs([experiment], condition, ViewType.ALL, page_token=token)
            yield from page
            if not (token := page.token):
                return

    def run(
        self, known: dict[str, Run], experiment: str, key: str, name: str, time: float, tags: dict[str, str]
    ) -> Run:
        """The run under this key: as known, restored if it was deleted, or new."""
        if (run := known.get(key)) is None:
            return self.client.create_run(experiment, int(time * 1000), {KEY: key, **tags}, name)
        if run.info.lifecycle_stage != "active":
            self.client.restore_run(run.info.run_id)
        return run

    def log_params(self, run: Run, values: dict[str, Any]) -> None:
        """Those that the run lacks, since a parameter cannot change."""
        params = [Param(key, plain(value)[:6000]) for key, value in values.items() if key not in run.data.params]
        for first in range(0, len(params), PARAMS_PER_CALL):
            self.client.log_batch(run.info.run_id, params=params[first : first + PARAMS_PER_CALL])

    def log(self, run_id: str, steps: list[tuple[int, float, dict[str, float]]], tags: dict[str, str]) -> None:
        """Each (step, time, metrics), never split between calls; and then the tags."""
        metrics: list[Metric] = []
        for step, time, values in steps:
            if len(metrics) + len(values) > METRICS_PER_CALL:
                self.client.log_batch(run_id, metrics)
                metrics = []
            metrics += [Metric(key, value, int(time * 1000), step) for key, value in values.items()]
        self.client.log_batch(run_id, metrics, tags=[RunTag(key, value[:5000]) for key, value in tags.items()])


def _create(database: Path) -> None:
    """Under another name first: a kill half way through MLflow's migrations would leave it unusable."""
    partial = database.with_name(f".{database.name}.partial")
    database.parent.mkdir(parents=True, exist_ok=True)
    for leftover in database.parent.glob(".*.partial*"):
        if leftover.name.startswith(partial.name):
            leftover.unlink()
    MlflowClient(database_uri(partial)).search_experiments(max_results=1)
    partial.rename(database)

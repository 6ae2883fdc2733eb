"""An MLflow store, with experiments and runs found by our own keys so that each exists once."""

import json
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Experiment, Metric, Param, Run, RunTag, ViewType
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from ...files import digest, write_text
from ...records.folder import SweepFolder
from ...settings import value_text
from .processes import artifact_folder, database_path, database_uri, is_own_store

KEY = "momentbench.key"
OWNER = "momentbench.results"  # On a sweep's run: the results folder that last wrote it.
GENERATION = "momentbench.generation"  # Of runs under one key, the latest counts. The others are deleted.
PLACE = "momentbench.folder"  # On a sweep's run too.
SYNCED = "momentbench.synced"  # What a run was last brought up to; set after all else.
TRIALS_LINK = "momentbench.trials"  # On the run of a search or a grid.
MOST_LINKS = 5  # To trials, for each data set.
REMOVED = "removed"
PARENT = "mlflow.parentRunId"
NOTE = "mlflow.note.content"
METRICS_PER_CALL, PARAMS_PER_CALL = 800, 100
STATUS = {
    "running": "RUNNING", "pending": "SCHEDULED", "complete": "FINISHED", "finished": "FINISHED",
    "pruned": "KILLED", "interrupted": "KILLED", "failed": "FAILED",
}  # fmt: skip
LONGEST_PARAM, LONGEST_TAG = 6000, 5000
# MLflow always shows a run's name and age. At its own width, NAME and NAME:recipe look alike.
FIXED_COLUMNS = {"attributes.`Run Name`": 290, "runDateAndNestInfo": 50}
VIEWS = "mlflow.sharedViewState."  # An experiment has a tag for each saved view.
VIEW, TRAINING_PAGES = "momentbench", "workflowType=machine_learning"


def table_link(experiment: str, view: str = VIEW) -> str:
    return f"#/experiments/{experiment}/runs?{TRAINING_PAGES}&viewStateShareKey={view}"


def saved_view(columns: dict[str, int], order: str | None) -> dict[str, Any]:
    """Return a view of runs that shows these columns at these widths, highest first by `order`."""
    widths = {_column_id(column): width for column, width in columns.items()}
    view: dict[str, Any] = {"selectedColumns": list(widths)}
    view |= {"columnOrder": [*FIXED_COLUMNS, *widths], "columnWidths": FIXED_COLUMNS | widths}
    return view | ({"orderByKey": _column_id(order), "orderByAsc": False} if order else {})


def run_link(experiment: str, run: str) -> str:
    return f"#/experiments/{experiment}/runs/{run}?{TRAINING_PAGES}"


def writing_lock(results: Path) -> FileLock:
    """Sweeps that share a results folder write to MLflow one at a time."""
    return FileLock(results / ".mlflow.lock")


def is_active(run: Run) -> bool:
    return run.info.lifecycle_stage == "active"


def generation(run: Run) -> int:
    return int(run.data.tags.get(GENERATION, 0))


def _results_id(results: Path) -> str:
    path = results / ".mlflow.id"
    if not path.exists():
        write_text(path, uuid.uuid4().hex)
    return path.read_text().strip()


class MlflowStore:
    def __init__(self, uri: str, results: Path) -> None:
        # The id tells apart folders at one path on two machines, and the path tells a folder from its copy.
        self.results_id = _results_id(results)
        self.owner = f"{self.results_id}/{digest(results.resolve())}"
        self.is_private = is_own_store(uri, results)
        self.database = database_path(uri)
        self.artifacts = artifact_folder(uri, results)
        if self.database and self.artifacts:
            if not self.database.exists():
                create_database(self.database)
            follow_move(self.database, self.artifacts, KEY)
        self.client = MlflowClient(uri)

    def owns(self, sweep: Run) -> bool:
        """The results folder's own database moves with it. It may also hold runs from before they named an owner."""
        owner = sweep.data.tags.get(OWNER)
        if self.is_private:
            return owner is None or owner.startswith(self.results_id)
        return owner == self.owner

    def experiment(self, name: str, note: str, columns: dict[str, int], order: str | None = None) -> str:
        """Return the id of the experiment with this name, which gets the note and a saved view of its runs."""
        if (found := self.client.get_experiment_by_name(name)) is None:
            location = (self.artifacts / digest(name)).as_uri() if self.artifacts else None
            tags = {KEY: name, "mlflow.experimentKind": "custom_model_development"}
            found = self.client.get_experiment(self.client.create_experiment(name, location, tags))
        if found.lifecycle_stage != "active":
            # That restores all the runs that it ever had. Those that are still wanted come back as they are written.
            self.client.restore_experiment(found.experiment_id)
            for run in list(self._search(found.experiment_id, "")):
                if KEY in run.data.tags:
                    self.client.delete_run(run.info.run_id)
        # MLflow opens every experiment on its pages for language models, where only the note shows.
        note = _cut_short(f"[**Open the table.**]({table_link(found.experiment_id)}) {note}")
        for key, value in {NOTE: note, VIEWS + VIEW: json.dumps(saved_view(columns, order))}.items():
            if found.tags.get(key) != value:
                self.client.set_experiment_tag(found.experiment_id, key, value)
        return found.experiment_id

    def our_experiments(self) -> list[Experiment]:
        found = [experiment for experiment in self.client.search_experiments() if KEY in experiment.tags]
        return sorted(found, key=lambda experiment: experiment.name)

    def tables(self) -> dict[str, str]:
        """Return links by name: to each of our tables that is not empty, and to the trials of the latest sweeps."""
        filled = [
            each for each in self.our_experiments() if self.client.search_runs([each.experiment_id], max_results=1)
        ]
        links = {experiment.name: table_link(experiment.experiment_id) for experiment in filled}
        for experiment in filled:
            sweeps = self.runs_where(experiment.experiment_id, f"tags.`{TRIALS_LINK}` LIKE '%'").values()
            for run in sorted(filter(is_active, sweeps), key=lambda run: run.info.start_time)[-MOST_LINKS:]:
                links[f"{run.info.run_name}: its trials"] = run.data.tags[TRIALS_LINK]
        return links

    def runs(self, experiment: str, prefix: str, exact: bool = False) -> dict[str, Run]:
        """Our runs, deleted ones too, whose key has this prefix (of letters, digits and slashes)."""
        pattern = prefix if exact else f"{prefix}%"
        return self.runs_where(experiment, f"tags.`{KEY}` LIKE '{pattern}'")

    def runs_where(self, experiment: str, condition: str) -> dict[str, Run]:
        found = [run for run in self._search(experiment, condition) if KEY in run.data.tags]
        return {run.data.tags[KEY]: run for run in sorted(found, key=generation)}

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
        if not is_active(run):
            self.client.restore_run(run.info.run_id)
        return run

    def remove(self, run: Run) -> None:
        """With its artifacts, which MLflow would keep. Only a run that is not deleted can be changed."""
        if not is_active(run):
            self.client.restore_run(run.info.run_id)
        self.clear_artifacts(run)
        self.client.set_tag(run.info.run_id, SYNCED, REMOVED)
        self.client.delete_run(run.info.run_id)

    def clear_artifacts(self, run: Run) -> None:
        if self.client.list_artifacts(run.info.run_id):
            get_artifact_repository(run.info.artifact_uri, self.client.tracking_uri).delete_artifacts()

    def keys_of(self, folder: SweepFolder) -> tuple[str, str]:
        """A sweep's usual key, and that which it takes here if a folder elsewhere has the first."""
        identity = folder.identity
        return identity, digest(identity, self.owner)

    def set_status(self, run_id: str, state: str, name: str, time: float) -> None:
        """`state` is a sweep's or a trial's."""
        if state not in ("running", "pending"):
            self.client.set_terminated(run_id, STATUS[state], int(time * 1000))
        self.client.update_run(run_id, STATUS[state], name)

    def log_params(self, run: Run, values: dict[str, Any]) -> None:
        """Log only the values that the run lacks, since a parameter cannot change."""
        params = [Param(key, param_text(value)) for key, value in values.items() if key not in run.data.params]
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
        self.client.log_batch(run_id, metrics, tags=[RunTag(key, _cut_short(value)) for key, value in tags.items()])


def param_text(value: Any) -> str:
    return value_text(value)[:LONGEST_PARAM]


def _cut_short(text: str) -> str:
    """At the end of a line, so that no figure is cut in two."""
    if len(text) <= LONGEST_TAG:
        return text
    start = text[: LONGEST_TAG - 10]
    return (start.rpartition("\n")[0] or start) + "\n\n…"


def _column_id(column: str) -> str:
    """metrics.NAME as MLflow's pages write it."""
    kind, _, name = column.partition(".")
    return f"{kind}.`{name}`"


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

"""A sweep's own run in MLflow, with its winner's settings, figures and files."""

import tempfile
from pathlib import Path
from typing import Any

from ...files import digest, write_text
from ...records.folder import SweepFolder
from ...records.names import STANDINGS
from ...records.results import Result, read_result
from ...records.rows import Row, RowRole, SweepState
from ...records.scores import Scoring
from ...records.sweep import Kind, Launch
from ...settings import short_settings
from ..board import headline
from ..latex import latex
from ..summary import reported_splits, summary_table
from ..tables import figure, markdown, preformatted
from ..winner import winner_yaml
from .store import GENERATION, NOTE, OWNER, PARENT, Store, generation, is_active, param_text

SYNCED = "momentbench.synced"  # What the run was last brought up to; set after all else.
ARTIFACTS = "momentbench.artifacts"
WINNING_TRIAL = "winner_trial"


def sweep_experiment(store: Store, folder: SweepFolder) -> str:
    note = "Each sweep, grid or single run on this data set, with its trials nested under it."
    data = folder.manifest.dataset
    metrics = headline(data.name, data.protocol)[:2]
    tested = [f"params.{split} {metric}" for split in data.report_splits for metric in metrics]
    columns = [
        "tags.state",
        "params.data.supervision",
        *tested,
        f"params.{WINNING_TRIAL}",
        "params.train.lr",
        "metrics.val_best/objective",
    ]
    return store.experiment(
        f"{data.title}: sweeps", note, dict.fromkeys([*columns, "metrics.epoch", "tags.reason"], 130)
    )


class SweepRun:
    def __init__(self, store: Store, folder: SweepFolder) -> None:
        self.store, self.folder, self.id = store, folder, folder.manifest.id
        self.experiment = sweep_experiment(store, folder)
        self._open(store.runs(self.experiment, self.id, exact=True), 0)
        if self._run.info.run_name != folder.name:  # As when `train` has set it aside.
            store.client.update_run(self.run_id, name=folder.name)

    def _open(self, known: dict[str, Any], number: int) -> None:
        manifest = self.folder.manifest
        tags = {"kind": manifest.kind.value, OWNER: self.store.owner, GENERATION: str(number)}
        self._run = self.store.run(known, self.experiment, self.id, self.folder.name, manifest.time, tags)
        self.run_id: str = self._run.info.run_id

    def sync(self, state: SweepState) -> None:
        folder, launch = self.folder, self.folder.last_launch()
        mark = digest(folder.name, state, launch.time, list(folder.series(STANDINGS)), self.store.owner)
        if self._run.data.tags.get(SYNCED) == mark:
            return
        result = read_result(folder)
        best = _best_row(result)
        params, metrics = _params(launch, best) | _shown_figures(result, best), _metrics(best)
        if self._is_outdated(params, metrics):
            self.store.client.delete_run(self.run_id)
            self._open({}, generation(self._run) + 1)
        if generation(self._run):
            self._adopt_trials()
        self.store.log_params(self._run, params)
        ended = result.standings.time if result.standings else 0
        self.store.set_status(self.run_id, state, folder.name, max(launch.time, ended))
        steps = [(result.standings.launch, ended, metrics)] if result.standings else []
        self.store.log(self.run_id, steps, self._tags(state, launch, result, best) | {SYNCED: mark})
        self._run = self.store.client.get_run(self.run_id)

    def _is_outdated(self, params: dict[str, Any], metrics: dict[str, float]) -> bool:
        """A parameter cannot change, nor a metric go. So a new winner or a new range needs a new run."""
        logged = self._run.data
        changed = any(key in params and param_text(params[key]) != value for key, value in logged.params.items())
        splits = self.folder.manifest.dataset.splits
        return changed or any(key.partition("/")[0] in splits for key in logged.metrics.keys() - metrics.keys())

    def _adopt_trials(self) -> None:
        for trial in self.store.runs(self.experiment, f"{self.id}/").values():
            if is_active(trial) and trial.data.tags.get(PARENT) != self.run_id:
                self.store.client.set_tag(trial.info.run_id, PARENT, self.run_id)

    def _tags(self, state: SweepState, launch: Launch, result: Result, best: Row | None) -> dict[str, str]:
        data = result.manifest.dataset
        tags = {
            "state": state.value,
            "kind": result.manifest.kind.value,
            "dataset": data.title,
            OWNER: self.store.owner,
        }
        tags |= {f"version.{name}": version for name, version in launch.versions.items()}
        tags |= {"data.fingerprint": data.benchmark, "platform": launch.platform}
        if launch.git_commit:
            tags["mlflow.source.git.commit"] = launch.git_commit
        if result.rows:
            tags[NOTE] = preformatted(summary_table(result))
        if best and best.runs:
            tags |= {"winner": short_settings(best.settings) or "the recipe", "device": best.device or ""}
        return tags

    def sync_artifacts(self) -> None:
        result, client = read_result(self.folder), self.store.client
        mark = digest(result.name, [row.model_dump() for row in result.rows])
        if self._run.data.tags.get(ARTIFACTS) == mark and client.list_artifacts(self.run_id):
            return
        texts, files = _artifacts(result)
        with tempfile.TemporaryDirectory() as scratch:
            for name, text in texts.items():
                write_text(Path(scratch, name), text)
            for name, source in files.items():
                if source.exists():
                    Path(scratch, name).symlink_to(source)
            client.log_artifacts(self.run_id, scratch)
        client.set_tag(self.run_id, ARTIFACTS, mark)


def _best_row(result: Result) -> Row | None:
    """The one whose figures stand for the sweep. A grid has none."""
    return result.rows[0] if result.rows and result.manifest.kind is not Kind.GRID else None


def _params(launch: Launch, best: Row | None) -> dict[str, Any]:
    """A setting has the value that gave the run's figures. Until there are any, tuned settings are left out."""
    tuned = [*launch.space, *launch.spec["decode"]]
    params = {key: value for key, value in launch.recipe.items() if key not in tuned}
    params |= {f"recipe.{key}": launch.recipe[key] for key in tuned}
    for key, dimension in launch.space.items():
        params[f"search.{key}"] = {name: value for name, value in dimension.items() if _is_given(value)}
    if best:
        params |= launch.settings_of(best.settings)
    if best and best.trial is not None:
        params[WINNING_TRIAL] = best.trial
    return params | {"objective": launch.objective}


def _shown_figures(result: Result, best: Row | None) -> dict[str, str]:
    """As text, since MLflow neither rounds a metric nor gives it an interval."""
    data, by_split = result.manifest.dataset, best.figures if best else {}
    return {
        f"{split} {metric}": figure(figures.get(metric))
        for split, figures in by_split.items()
        for metric in headline(data.name, data.protocol)
    }


def _is_given(value: Any) -> bool:
    """Of a range's keys. An end of 0 is."""
    return value is not None and value is not False and value != {}


def _metrics(best: Row | None) -> dict[str, float]:
    by_split = best.figures if best else {}
    return {f"{split}/{metric}": value.mean for split, figures in by_split.items() for metric, value in figures.items()}


def _artifacts(result: Result) -> tuple[dict[str, str], dict[str, Path]]:
    """Texts and files, by their names in MLflow."""
    from ..report.page import report_html  # Slow to import, and seldom needed.

    table, best = summary_table(result), result.rows[0]
    texts = {"table.md": markdown(table), "table.tex": latex(table), "report.html": report_html(result.folder)}
    files: dict[str, Path] = {}
    if best.role in (RowRole.WINNER, RowRole.RUN):
        texts["winner/config.yaml"] = winner_yaml(result)
        for trial in result.runs(best):
            files.setdefault("winner/weights.pt", trial.weights)
            for split in (*reported_splits(result), *result.manifest.dataset.withheld_splits):
                path = trial.predictions_path(Scoring(split, best.decoding))
                files[f"winner/predictions-{split}-seed{trial.seed}.jsonl"] = path
    return texts, files

"""A sweep in MLflow: its own run, with its winner's settings, figures and files, and a child run for each trial."""

import tempfile
from pathlib import Path
from typing import Any

from mlflow.entities import Run

from ...files import digest, write_text
from ...records.folder import RETRAINS, SEARCH, STANDINGS, SweepFolder
from ...records.results import Result, read_result
from ...records.rows import Row, RowRole, SweepState
from ...records.scores import Scoring
from ...records.sweep import Kind, Launch
from ...records.trials import State, Trial
from ...settings import Settings, short_settings
from ...splits import VALIDATION
from ..boards import headline
from ..summary import reported_splits, summary_table
from ..tables import figure, latex, markdown, markdown_text, preformatted
from ..winner import winner_yaml
from .store import GENERATION, NOTE, OWNER, PARENT, MlflowStore, generation, is_active, param_text

SYNCED = "momentbench.synced"  # What the run was last brought up to; set after all else.
ARTIFACTS = "momentbench.artifacts"
WINNING_TRIAL = "winner_trial"


def sweep_experiment(store: MlflowStore, folder: SweepFolder) -> str:
    note = "Each sweep, grid or single run on this data set, with its trials nested under it."
    data = folder.manifest.dataset
    metrics = headline(data)[:2]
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
    def __init__(self, store: MlflowStore, folder: SweepFolder) -> None:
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
        data = result.dataset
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
    data, by_split = result.dataset, best.figures if best else {}
    return {
        f"{split} {metric}": figure(figures.get(metric))
        for split, figures in by_split.items()
        for metric in headline(data)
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
            for split in (*reported_splits(result), *result.dataset.withheld_splits):
                path = trial.predictions_path(Scoring(split, best.decoding))
                files[f"winner/predictions-{split}-seed{trial.seed}.jsonl"] = path
    return texts, files


class SweepRuns:
    """Make a new one after any fault: it then reads afresh what MLflow has."""

    def __init__(self, store: MlflowStore, folder: SweepFolder) -> None:
        self.store, self.folder, self.launch = store, folder, folder.last_launch()
        self.parent = SweepRun(store, folder)
        self.known = store.runs(self.parent.experiment, f"{self.parent.id}/")
        self._synced = {key: run.data.tags.get(SYNCED) for key, run in self.known.items()}
        self._epochs = {key: int(run.data.metrics.get("epoch", 0)) for key, run in self.known.items()}
        self._ended: set[Path] = set()  # The records of trials that cannot change any more.

    def sync(self, live_launch: int | None, artifacts: bool) -> None:
        state = self.folder.state(live_launch)
        self.parent.sync(state)
        for group in (SEARCH, RETRAINS):
            for path in self.folder.trial_records(group).values():
                if path in self._ended:
                    continue
                trial = self.folder.read_trial(group, path)
                self._sync_trial(trial, live_launch)
                if trial.outcome and not trial.failed:
                    self._ended.add(path)
        if artifacts and state is SweepState.FINISHED:
            self.parent.sync_artifacts()

    def _sync_trial(self, trial: Trial, live_launch: int | None) -> None:
        key, own_state = f"{self.parent.id}/{trial.id}", trial.state(live_launch)
        state = "interrupted" if own_state is State.PENDING and live_launch is None else own_state.value
        mark, last_mark = f"{state} {len(trial.history)}", self._synced.get(key)
        deleted = key in self.known and not is_active(self.known[key])
        if last_mark == mark and not deleted:
            return
        if deleted or last_mark is None:
            self.known[key] = self._opened(key, trial, deleted)
        run_id = self.known[key].info.run_id
        # After a resume an epoch may be run twice. MLflow keeps the first.
        steps = [
            (epoch.epoch, epoch.time, {"epoch": epoch.epoch, **epoch.figures, "seconds": epoch.seconds})
            for epoch in trial.history[self._epochs.get(key, 0) :]
        ]
        if trial.outcome and trial.best:
            best = {f"{VALIDATION}_best/{name}": trial.measures[name] for name in ("objective", *self.launch.objective)}
            steps.append((0, trial.outcome.time, best))
        if last_mark is None or last_mark.partition(" ")[0] != state:
            name = f"{trial.label} ({state})" if state in ("pruned", "failed", "interrupted") else trial.label
            latest = trial.outcome or (trial.history[-1] if trial.history else trial.record)
            self.store.set_status(run_id, state, name, latest.time)
        self.store.log(run_id, steps, self._tags(trial, state) | {SYNCED: mark})
        self._synced[key] = mark
        self._epochs[key] = max(len(trial.history), self._epochs.get(key, 0))

    def _opened(self, key: str, trial: Trial, deleted: bool) -> Run:
        tags = {PARENT: self.parent.run_id, "role": "retrain" if trial.group == RETRAINS else "trial"}
        run = self.store.run(self.known, self.parent.experiment, key, trial.label, trial.record.time, tags)
        if deleted:
            run = self.store.client.get_run(run.info.run_id)
        self.store.log_params(run, self._varied() | trial.params | {"seed": trial.seed})
        return run

    def _tags(self, trial: Trial, state: str) -> dict[str, str]:
        tags = {"state": state, PARENT: self.parent.run_id}
        if trial.facts:
            tags["device"] = trial.facts.device
        if code := self.folder.code_of(trial):
            tags["code"] = code.label
        if trial.cause:
            tags |= {"reason": trial.cause, NOTE: f"**{state.capitalize()}:** {markdown_text(trial.cause)}"}
        elif len(trial.attempts) > 1:  # It may have failed before.
            tags |= {"reason": "", NOTE: ""}
        return tags

    def _varied(self) -> Settings:
        """The recipe's values of the keys that differ between trials, so that every trial has them all."""
        spec, recipe = self.launch.spec, self.launch.recipe
        keys = [*spec["search"], *spec["grid"], *(key for variant in spec["variants"].values() for key in variant)]
        return {key: recipe.get(key) for key in keys}

"""A sweep in MLflow: a parent run, with a child run for each trial."""

import tempfile
from pathlib import Path

from ...files import digest
from ...records.folder import RETRAINS, SEARCH, STANDINGS, SweepFolder
from ...records.results import Result, read_result
from ...records.rows import RowRole, SweepState
from ...records.scores import Scoring
from ...records.training import State
from ...records.trials import Trial
from ...settings import Settings, plain, short_settings
from ...splits import VALIDATION
from ..boards import headline
from ..summary import reported_splits, summary_table
from ..tables import latex, markdown, markdown_text, preformatted
from ..winner import winner_yaml
from .store import NOTE, Store

SYNCED = "momentbench.synced"  # What the run was last brought up to; set after all else.
STATUS = {
    "running": "RUNNING", "pending": "SCHEDULED", "complete": "FINISHED", "finished": "FINISHED",
    "pruned": "KILLED", "interrupted": "KILLED", "failed": "FAILED",
}  # fmt: skip


def sweep_experiment(store: Store, folder: SweepFolder) -> str:
    note = "Each sweep, grid or single run on this data set, with its trials nested under it."
    data = folder.manifest.dataset
    metrics = headline(data.name, data.protocol)[:2]
    tested = [f"metrics.{split}/{metric}" for split in data.report_splits for metric in metrics]
    columns = ["tags.state", "metrics.val_best/objective", *tested, "metrics.epoch", "params.train.lr", "tags.reason"]
    return store.experiment(f"{data.title}: sweeps", note, columns, ranked=False)


class SweepRuns:
    """Make a new one after any fault: it then reads afresh what MLflow has."""

    def __init__(self, store: Store, folder: SweepFolder) -> None:
        self.store, self.folder, self.id = store, folder, folder.manifest.id
        self.launch = folder.last_launch()
        self.experiment = sweep_experiment(store, folder)
        self.known = store.runs(self.experiment, self.id)
        self.parent = store.run(self.known, self.experiment, self.id, folder.name, folder.manifest.time, {})
        self._synced = {key: run.data.tags.get(SYNCED) for key, run in self.known.items()}
        self._epochs = {key: int(run.data.metrics.get("epoch", 0)) for key, run in self.known.items()}
        self._ended: set[Path] = set()

    def sync(self, live_launch: int | None, artifacts: bool) -> None:
        state = self.folder.state(live_launch)
        self._sync_parent(state)
        for group in (SEARCH, RETRAINS):
            for path in self.folder.trial_records(group).values():
                if path not in self._ended:
                    self._sync_trial(trial := self.folder.read_trial(group, path), live_launch)
                    self._ended.update([path] if trial.outcome and not trial.failed else [])
        if artifacts and state is SweepState.FINISHED:
            self._sync_artifacts(read_result(self.folder))

    def _set_status(self, run_id: str, state: str, name: str, time: float) -> None:
        if state not in ("running", "pending"):
            self.store.client.set_terminated(run_id, STATUS[state], int(time * 1000))
        self.store.client.update_run(run_id, STATUS[state], name)

    def _sync_parent(self, state: SweepState) -> None:
        folder, run_id, launch = self.folder, self.parent.info.run_id, self.launch
        mark = digest(folder.name, state, launch.time, list(folder.series(STANDINGS)))
        if self._synced.get(self.id) == mark:
            return
        result, data = read_result(folder), folder.manifest.dataset
        searched = {f"search.{key}": {k: v for k, v in d.items() if v} for key, d in launch.space.items()}
        self.store.log_params(self.parent, launch.recipe | searched | {"objective": launch.objective})
        tags = {"state": state.value, "kind": folder.manifest.kind.value, "dataset": data.title}
        # A parameter cannot change, and a range can.
        tags |= {f"latest_{key}": plain(dimension) for key, dimension in searched.items()}
        tags |= {f"version.{name}": version for name, version in launch.versions.items()}
        tags |= {"data.fingerprint": data.benchmark, "platform": launch.platform}
        tags |= {"mlflow.source.git.commit": launch.git_commit} if launch.git_commit else {}
        steps = []
        if (standings := result.standings) and standings.rows:
            tags[NOTE], best = preformatted(summary_table(result)), standings.rows[0]
            if best.role is not RowRole.CELL:
                tags |= {"winner": short_settings(best.settings) or "the recipe", "device": best.device or ""}
                means = {
                    f"{split}/{name}": f.mean for split, found in best.figures.items() for name, f in found.items()
                }
                steps = [(standings.launch, standings.time, means)]
        self._set_status(run_id, state, folder.name, max(launch.time, standings.time if standings else 0))
        self.store.log(run_id, steps, tags | {SYNCED: mark})
        self._synced[self.id] = mark

    def _sync_trial(self, trial: Trial, live_launch: int | None) -> None:
        key, own_state = f"{self.id}/{trial.id}", trial.state(live_launch)
        state = "interrupted" if own_state is State.PENDING and live_launch is None else own_state.value
        deleted = key in self.known and self.known[key].info.lifecycle_stage != "active"
        if self._synced.get(key) == (mark := f"{state} {len(trial.history)}") and not deleted:
            return
        if (run := self.known.get(key)) is None or deleted or key not in self._epochs or self._synced.get(key) is None:
            tags = {
                "mlflow.parentRunId": self.parent.info.run_id,
                "role": "retrain" if trial.group == RETRAINS else "trial",
            }
            run = self.store.run(self.known, self.experiment, key, trial.label, trial.record.time, tags)
            run = self.known[key] = self.store.client.get_run(run.info.run_id) if deleted else run
            self.store.log_params(run, self._varied() | trial.params | {"seed": trial.seed})
        # After a resume an epoch may be run twice. MLflow keeps the first.
        steps = [
            (epoch.epoch, epoch.time, {"epoch": epoch.epoch, **epoch.figures, "seconds": epoch.seconds})
            for epoch in trial.history[self._epochs.get(key, 0) :]
        ]
        tags = {"state": state, "mlflow.parentRunId": self.parent.info.run_id}
        tags |= {"device": trial.facts.device} if trial.facts else {}
        tags |= {"code": code.label} if (code := self.folder.code_of(trial)) else {}
        if trial.cause:
            tags |= {"reason": trial.cause, NOTE: f"**{state.capitalize()}:** {markdown_text(trial.cause)}"}
        elif len(trial.attempts) > 1:  # It may have failed before.
            tags |= {"reason": "", NOTE: ""}
        if trial.outcome and trial.best:
            names = "objective", *self.launch.objective
            best = {f"{VALIDATION}_best/{name}": trial.measures[name] for name in names}
            steps.append((0, trial.outcome.time, best))
        if (self._synced.get(key) or "").partition(" ")[0] != state:
            name = trial.label + (f" ({state})" if state in ("pruned", "failed", "interrupted") else "")
            last = trial.outcome or (trial.history[-1] if trial.history else trial.record)
            self._set_status(run.info.run_id, state, name, last.time)
        self.store.log(run.info.run_id, steps, tags | {SYNCED: mark})
        self._synced[key], self._epochs[key] = mark, max(len(trial.history), self._epochs.get(key, 0))

    def _varied(self) -> Settings:
        """The recipe's values of the keys that differ between trials, so that every trial has them all."""
        spec, recipe = self.launch.spec, self.launch.recipe
        keys = [*spec["search"], *spec["grid"], *(key for variant in spec["variants"].values() for key in variant)]
        return {key: recipe.get(key) for key in keys}

    def _sync_artifacts(self, result: Result) -> None:
        run_id, client = self.parent.info.run_id, self.store.client
        mark = digest(result.name, [row.model_dump() for row in result.rows])
        if self.parent.data.tags.get("momentbench.artifacts") == mark and client.list_artifacts(run_id):
            return
        from ..report.page import report_html  # Slow to import, and seldom needed.

        table = summary_table(result)
        texts = {"table.md": markdown(table), "table.tex": latex(table), "report.html": report_html(self.folder)}
        files: dict[str, Path] = {}
        if (best := result.rows[0]).role is not RowRole.CELL:
            texts["winner/config.yaml"] = winner_yaml(result)
            for trial in result.runs(best):
                files.setdefault("winner/weights.pt", trial.weights)
                for split in (*reported_splits(result), *result.manifest.dataset.withheld_splits):
                    path = trial.predictions_path(Scoring(split, best.decoding))
                    files[f"winner/predictions-{split}-seed{trial.seed}.jsonl"] = path
        with tempfile.TemporaryDirectory() as scratch:
            for name in (*texts, *files):
                (path := Path(scratch, name)).parent.mkdir(exist_ok=True)
                if name in texts:
                    path.write_text(texts[name], encoding="utf-8")
                elif files[name].exists():
                    path.symlink_to(files[name])
            client.log_artifacts(run_id, scratch)
        client.set_tag(run_id, "momentbench.artifacts", mark)

"""A sweep in MLflow: a parent run, with a child run for each trial."""

import tempfile
from pathlib import Path

import yaml

from ...files import digest
from ...settings import from_sections, short_settings, to_sections
from ...sweep.folder import RETRAINS, SEARCH, SweepFolder
from ...sweep.trials import Record, Scoring, Trial
from ..leaderboard import dataset_title, headline
from ..summary import summary_table
from ..tables import latex, markdown, markdown_text, preformatted
from .store import NOTE, Store

SYNCED = "momentbench.synced"  # What the run was last brought up to; set after all else.
STATUS = {
    "running": "RUNNING", "pending": "SCHEDULED", "complete": "FINISHED", "finished": "FINISHED",
    "pruned": "KILLED", "interrupted": "KILLED", "failed": "FAILED",
}  # fmt: skip


def sweep_experiment(store: Store, folder: SweepFolder) -> str:
    note = "Each sweep, grid or single run on this data set, with its trials nested under it."
    dataset = folder.manifest["dataset"]
    tested = [f"metrics.test/{metric}" for metric in headline(dataset["name"], dataset["protocol"])[:2]]
    columns = ["tags.state", "metrics.val_best/objective", *tested, "metrics.epoch", "params.train.lr", "tags.reason"]
    return store.experiment(f"{dataset_title(dataset)}: sweeps", note, columns, ranked=False)


class SweepRuns:
    """Make a new one after any fault: it then reads afresh what MLflow has."""

    def __init__(self, store: Store, folder: SweepFolder) -> None:
        self.store, self.folder, self.id = store, folder, folder.manifest["id"]
        self.experiment = sweep_experiment(store, folder)
        self.known = store.runs(self.experiment, self.id)
        self.parent = store.run(self.known, self.experiment, self.id, folder.name, folder.manifest["time"], {})
        self.spec = folder.last_launch()["spec"]
        self.recipe = from_sections(self.spec)
        self._synced = {key: run.data.tags.get(SYNCED) for key, run in self.known.items()}
        self._epochs = {key: int(run.data.metrics.get("epoch", 0)) for key, run in self.known.items()}
        self._ended: set[Path] = set()

    def sync(self, live_launch: int | None, artifacts: bool) -> None:
        state = self.folder.state(live_launch)
        self._sync_parent(state)
        for path in (path for group in (SEARCH, RETRAINS) for path in self.folder.trial_paths(group)):
            if path not in self._ended:
                self._sync_trial(trial := Trial(path), live_launch)
                self._ended.update([path] if trial.outcome else [])
        if artifacts and state == "finished":
            self._sync_artifacts()

    def _set_status(self, run_id: str, state: str, name: str, time: float) -> None:
        if state not in ("running", "pending"):
            self.store.client.set_terminated(run_id, STATUS[state], int(time * 1000))
        self.store.client.update_run(run_id, STATUS[state], name)

    def _sync_parent(self, state: str) -> None:
        folder, run_id, launch = self.folder, self.parent.info.run_id, self.folder.last_launch()
        standings, dataset = folder.standings(), folder.manifest["dataset"]
        if self._synced.get(self.id) == (mark := digest(folder.name, state, launch["time"], standings["launch"])):
            return
        searched = {f"search.{key}": {k: v for k, v in d.items() if v} for key, d in self.spec["search"].items()}
        self.store.log_params(self.parent, self.recipe | searched | {"objective": self.spec["objective"]})
        tags = {"state": state, "kind": folder.manifest["kind"], "dataset": dataset_title(dataset)}
        tags |= {f"version.{name}": version for name, version in launch["versions"].items()}
        tags |= {"data.fingerprint": dataset["benchmark"], "platform": launch["platform"]}
        tags |= {"mlflow.source.git.commit": launch["git_commit"]} if launch["git_commit"] else {}
        steps = []
        if rows := folder.rows():
            tags[NOTE] = preformatted(summary_table(folder))
            if (best := rows[0])["role"] != "cell":
                tags |= {"winner": short_settings(best["settings"]) or "the recipe", "device": best["device"]}
                steps = [
                    (
                        standings["launch"],
                        standings["time"],
                        {
                            f"{split}/{metric}": value["mean"]
                            for split in ("val", "test")
                            for metric, value in best[split].items()
                        },
                    )
                ]
        self._set_status(run_id, state, folder.name, max(launch["time"], standings.get("time", 0)))
        self.store.log(run_id, steps, tags | {SYNCED: mark})
        self._synced[self.id] = mark

    def _sync_trial(self, trial: Trial, live_launch: int | None) -> None:
        key, state = f"{self.id}/{trial.id}", trial.state(live_launch)
        state = "interrupted" if state == "pending" and live_launch is None else state
        deleted = key in self.known and self.known[key].info.lifecycle_stage != "active"
        if self._synced.get(key) == (mark := f"{state} {len(trial.history)}") and not deleted:
            return
        if (run := self.known.get(key)) is None or deleted or key not in self._epochs or self._synced.get(key) is None:
            tags = {
                "mlflow.parentRunId": self.parent.info.run_id,
                "role": "retrain" if trial.group == RETRAINS else "trial",
            }
            run = self.store.run(self.known, self.experiment, key, trial.label, trial.created, tags)
            run = self.known[key] = self.store.client.get_run(run.info.run_id) if deleted else run
            self.store.log_params(run, self._varied() | trial.params | {"seed": trial.seed})
        # After a resume an epoch may be run twice. MLflow keeps the first.
        steps = [
            (epoch["epoch"], epoch["time"], {name: value for name, value in epoch.items() if name != "time"})
            for epoch in trial.history[self._epochs.get(key, 0) :]
        ]
        tags = {"state": state, "mlflow.parentRunId": self.parent.info.run_id}
        tags |= {"device": trial.progress["device"]} if "device" in trial.progress else {}
        if trial.cause:
            tags |= {"reason": trial.cause, NOTE: f"**{state.capitalize()}:** {markdown_text(trial.cause)}"}
        if trial.outcome and trial.best:
            best = {f"val_best/{name}": trial.best[f"val/{name}"] for name in ("objective", *self.spec["objective"])}
            steps.append((0, trial.outcome["time"], best))
        if (self._synced.get(key) or "").partition(" ")[0] != state:
            name = trial.label + (f" ({state})" if state in ("pruned", "failed", "interrupted") else "")
            last = trial.outcome or (trial.history[-1] if trial.history else {"time": trial.created})
            self._set_status(run.info.run_id, state, name, last["time"])
        self.store.log(run.info.run_id, steps, tags | {SYNCED: mark})
        self._synced[key], self._epochs[key] = mark, max(len(trial.history), self._epochs.get(key, 0))

    def _varied(self) -> Record:
        """The recipe's values of the keys that differ between trials, so that every trial has them all."""
        keys = [*self.spec["search"], *self.spec["grid"], *(k for v in self.spec["variants"].values() for k in v)]
        return {key: self.recipe.get(key) for key in keys}

    def _sync_artifacts(self) -> None:
        run_id, client, rows = self.parent.info.run_id, self.store.client, self.folder.rows()
        mark = digest(rows)
        if self.parent.data.tags.get("momentbench.artifacts") == mark and client.list_artifacts(run_id):
            return
        from ..report.page import report_html  # Slow to import, and seldom needed.

        table = summary_table(self.folder)
        texts = {"table.md": markdown(table), "table.tex": latex(table), "report.html": report_html(self.folder)}
        files = {}
        if (best := rows[0])["role"] != "cell":
            texts["winner/config.yaml"] = yaml.safe_dump(self._winner_spec(best), sort_keys=False)
            trials = [Trial(self.folder.path / run) for run in best["runs"]]
            files["winner/weights.pt"] = trials[0].weights
            for trial in trials:
                scoring = Scoring("test" if best["test"] else "val", best["decoding"])
                name = f"winner/predictions-{scoring.split}-seed{trial.seed}.jsonl"
                files[name] = trial.score_path(scoring).with_suffix(".jsonl")
        with tempfile.TemporaryDirectory() as scratch:
            for name in (*texts, *files):
                (path := Path(scratch, name)).parent.mkdir(exist_ok=True)
                if name in texts:
                    path.write_text(texts[name], encoding="utf-8")
                elif files[name].exists():
                    path.symlink_to(files[name])
            client.log_artifacts(run_id, scratch)
        client.set_tag(run_id, "momentbench.artifacts", mark)

    def _winner_spec(self, row: Record) -> Record:
        """A spec that trains the winner, with nothing left to search."""
        return to_sections(self.recipe | row["settings"]) | {"objective": self.spec["objective"]}

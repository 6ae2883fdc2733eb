"""A sweep in MLflow: its own run, with a child run for each trial."""

from pathlib import Path

from mlflow.entities import Run

from ...records.folder import SweepFolder
from ...records.names import RETRAINS, SEARCH
from ...records.rows import SweepState
from ...records.training import State
from ...records.trials import Trial
from ...settings import Settings
from ...splits import VALIDATION
from ..tables import markdown_text
from .store import NOTE, PARENT, Store, is_active
from .sweep_run import SYNCED, SweepRun


class SweepRuns:
    """Make a new one after any fault: it then reads afresh what MLflow has."""

    def __init__(self, store: Store, folder: SweepFolder) -> None:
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

"""A sweep's trials in MLflow: a child run for each, kept in step with the folder."""

from pathlib import Path

from mlflow.entities import Run

from ...files import digest
from ...records.folder import RETRAINS, SEARCH, SweepFolder
from ...records.rows import SweepState
from ...records.trials import State, Trial
from ...settings import Settings
from ..tables import markdown_text
from .store import GENERATION, NOTE, PARENT, SYNCED, MlflowStore, generation, is_active, param_text
from .sweep_runs import BEST, MEASURES, SweepRun, varied_keys


class SweepRuns:
    """Make a new one after any fault: it then reads afresh what MLflow has."""

    def __init__(self, store: MlflowStore, folder: SweepFolder) -> None:
        self.store, self.folder, self.launch = store, folder, folder.last_launch()
        self.parent = SweepRun(store, folder)
        self.known = store.runs(self.parent.experiment, f"{self.parent.id}/")
        self._synced = {key: run.data.tags.get(SYNCED) for key, run in self.known.items()}
        self._logged = {key: dict(run.data.metrics) for key, run in self.known.items()}  # The latest of each.
        self._ended: set[Path] = set()  # The records of trials that cannot change any more.
        self._remove_strangers()

    def _remove_strangers(self) -> None:
        """The folder may have been put back to an earlier copy of itself."""
        groups = (SEARCH, RETRAINS)
        own = {
            f"{self.parent.id}/{group}/{number:04}" for group in groups for number in self.folder.trial_records(group)
        }
        for key, run in self.known.items():
            if key not in own and is_active(run):
                self.store.client.delete_run(run.info.run_id)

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
        summary = self._summary(trial)
        if key in self.known and self._is_contradicted(key, trial, summary):
            self._replace(key, trial)
        mark, last_mark = f"{state} {len(trial.history)} {digest(summary, self.folder.name)}", self._synced.get(key)
        deleted = key in self.known and not is_active(self.known[key])
        if last_mark == mark and not deleted:
            return
        if deleted or last_mark is None:
            self.known[key] = self._opened(key, trial)
        run_id, logged = self.known[key].info.run_id, self._logged.setdefault(key, {})
        steps = [
            (epoch.epoch, epoch.time, {"epoch": epoch.epoch, **epoch.figures, "seconds": epoch.seconds})
            for epoch in trial.history[int(logged.get("epoch", 0)) :]
        ]
        if trial.outcome:
            steps.append((0, trial.outcome.time, summary))
        if last_mark is None or last_mark.partition(" ")[0] != state:
            name = f"{trial.label} ({state})" if state in ("pruned", "failed", "interrupted") else trial.label
            latest = trial.outcome or (trial.history[-1] if trial.history else trial.record)
            self.store.set_status(run_id, state, name, latest.time)
        self.store.log(run_id, steps, self._tags(trial, state) | {SYNCED: mark})
        self._synced[key] = mark
        for _, _, metrics in steps:
            logged |= metrics

    def _summary(self, trial: Trial) -> dict[str, float]:
        """Return an ended trial's figures.

        MLflow draws a missing figure above the best, so a failed one gets the lowest.
        """
        if not trial.outcome:
            return {}
        spec, measures = self.launch.spec, trial.measures
        second = [spec["second_objective"]["measure"]] if spec.get("second_objective") else []
        steering = ("objective", *self.launch.objective, *second, *spec.get("constraints", {}))
        names = [name for name in steering if name not in MEASURES]
        summary = {shown: measures[name] for name, shown in MEASURES.items() if name in measures}
        if not trial.failed:
            return summary | {BEST + name: measures[name] for name in names if name in measures}
        others = [
            logged for key, logged in self._logged.items() if not (self._synced.get(key) or "").startswith("failed")
        ]
        return summary | {BEST + name: min([0, *(each.get(BEST + name, 0) for each in others)]) for name in names}

    def _is_contradicted(self, key: str, trial: Trial, summary: dict[str, float]) -> bool:
        """Whether its run holds what the trial no longer has, as when it was trained again. MLflow forgets nothing."""
        logged, params = self._logged.get(key, {}), self.known[key].data.params
        epochs = int(logged.get("epoch", 0))
        if epochs > len(trial.history) and trial.outcome:
            return True
        figures = trial.history[epochs - 1].figures if 0 < epochs <= len(trial.history) else {}
        now = figures | {name: summary.get(name) for name in logged if name.startswith(BEST)}
        other_params = any(
            params.get(name, param_text(value)) != param_text(value) for name, value in trial.params.items()
        )
        return other_params or any(logged.get(name, value) != value for name, value in now.items())

    def _replace(self, key: str, trial: Trial) -> None:
        old = self.known.pop(key)
        if is_active(old):
            self.store.client.delete_run(old.info.run_id)
        self._synced.pop(key, None)
        self._logged.pop(key, None)
        self.known[key] = self._opened(key, trial, generation(old) + 1)

    def _opened(self, key: str, trial: Trial, number: int = 0) -> Run:
        role = "retrain" if trial.group == RETRAINS else "trial"
        tags = {PARENT: self.parent.run_id, "role": role, GENERATION: str(number)}
        run = self.store.run(self.known, self.parent.experiment, key, trial.label, trial.record.time, tags)
        self.store.log_params(
            run, self._varied() | self.launch.cells.get(trial.cell, {}) | trial.params | {"seed": trial.seed}
        )
        return self.store.client.get_run(run.info.run_id)

    def _tags(self, trial: Trial, state: str) -> dict[str, str]:
        tags = {"sweep": self.folder.name, "state": state, PARENT: self.parent.run_id}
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
        return {key: self.launch.recipe.get(key) for key in varied_keys(self.launch)}

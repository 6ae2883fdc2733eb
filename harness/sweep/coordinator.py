"""The driver's side of trials: hand out jobs, follow them, and deal with those that are lost."""

from ..data.prepared import Preparer
from ..errors import SweepFailed, SweepStopped, UserError
from ..files import write_json
from ..training import checkpoints as stored
from .attempt import Job
from .folder import SEARCH
from .plans import Plan, Task
from .progress import Progress
from .trials import Record, Trial, checkpoints, write_outcome

MAX_LOSSES = 3  # Workers that may die under a trial in a row, with no new checkpoint between them.
EARLY_FAILURES = 5


class Coordinator:
    def __init__(self, plan: Plan, preparer: Preparer, launch: int, progress: Progress) -> None:
        self.plan, self.preparer, self.launch, self.progress = plan, preparer, launch, progress
        self.active: dict[str, Trial] = {}
        self._losses: dict[str, tuple[list[str], int]] = {}
        self._started: dict[str, Trial] = {}
        self._waiting = False  # Nothing can start until a trial ends.
        for trial in (trial for group in plan.trials.values() for trial in group if trial.outcome):
            trial.drop_checkpoints()

    def has_work(self) -> bool:
        return bool(self.active) or next(self.plan.tasks(), None) is not None

    def next_job(self) -> Job | None:
        while not self._waiting:
            task = next((task for task in self.plan.tasks() if task.trial.id not in self.active), None)
            if task is None:
                self._waiting = True
            elif job := self._job(task):
                return job
        return None

    def _job(self, task: Task) -> Job | None:
        trial, spec = task.trial, self.plan.spec
        if not trial.outcome or stored.load(trial.weights) is None:
            trial.new_attempt()
            self._started.setdefault(trial.id, trial)
        self.active[trial.id] = trial
        try:
            config = spec.run_config(trial.params)
        except UserError as error:  # Each range is valid, but not this combination.
            self._end(trial, "failed", f"invalid settings: {error}")
            return None
        prepared = self.preparer.prepare(config.model, config.data, any(s.split == "test" for s in task.scorings))
        scorings = [(s.split, spec.run_config(trial.params | s.decoding), trial.score_path(s)) for s in task.scorings]
        self.progress.update(self.active)
        return Job(trial.id, trial.attempts[-1], self.launch, trial.seed, config, prepared, scorings)

    def on_result(self, trial_id: str, result: Record) -> bool:
        """Whether the job is over."""
        trial = self.active[trial_id]
        if fault := result.get("fault"):
            raise SweepStopped(f"{trial.label} could not go on: {fault}")
        if result["over"]:
            self._settle(trial)
        else:
            trial.read()
            if self.plan.follow(trial):
                self._end(trial, "pruned", f"behind other trials after epoch {len(trial.history)}")
            else:
                self.progress.epoch(trial, self.active)
        return trial_id not in self.active

    def on_lost(self, trial_id: str, cause: str, out_of_memory: bool) -> None:
        """The job's worker or node died. The trial goes on elsewhere, unless that keeps happening."""
        trial = self.active[trial_id]
        saved = [path.name for path in checkpoints(trial.attempts)[-1:]]
        before, count = self._losses.get(trial_id, (saved, 0))
        count = count + 1 if before == saved else 1
        self._losses[trial_id] = saved, count
        ended = bool(trial.outcome)
        trial.read()
        if trial.outcome:
            if ended and count >= MAX_LOSSES:
                raise SweepStopped(f"Scoring {trial.label} lost {count} workers: {cause}")
            self._settle(trial, news=not ended)
        elif out_of_memory or count >= MAX_LOSSES:
            self._end(trial, "failed", f"out of memory: {cause}" if out_of_memory else f"lost {count} workers: {cause}")
        else:
            write_json(trial.attempts[-1] / "lost.json", {"cause": cause})
            self.progress.say(f"{trial.label} lost its worker, and will resume.")
            del self.active[trial_id]
            self._waiting = False

    def _end(self, trial: Trial, state: str, cause: str) -> None:
        facts = {key: value for key, value in trial.progress.items() if key != "history"}
        write_outcome(trial.attempts[-1], state, trial.history, cause=cause, **facts)
        self._settle(trial)

    def _settle(self, trial: Trial, news: bool | None = None) -> None:
        news = not trial.outcome if news is None else news
        trial.read()
        del self.active[trial.id]
        self._waiting = False
        if news and trial.outcome:
            trial.drop_checkpoints()
            self.plan.follow(trial)
            self.progress.ended(trial, self.active)
            self._stop_if_hopeless()

    def _stop_if_hopeless(self) -> None:
        first = [trial for trial, _ in zip(self._started.values(), range(EARLY_FAILURES))]
        all_failed = len(first) == EARLY_FAILURES and all(trial.failed for trial in first)
        if all_failed and not any(trial.complete for trial in self.plan.trials[SEARCH]):
            raise SweepFailed(f"The first {EARLY_FAILURES} trials all failed.\n{failures(first)}")


def failures(trials: list[Trial]) -> str:
    failed = [trial for trial in trials if trial.failed][:EARLY_FAILURES]
    lines = [f"  {trial.label}: {trial.cause}" for trial in failed]
    return "\n".join([*lines, f"The full record is in {failed[0].attempts[-1] / 'outcome.json'}"] if failed else [])

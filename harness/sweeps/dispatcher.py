"""The driver's side of trials: hand out jobs, record what they report, and deal with lost ones and bad nodes."""

import shlex
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice

import torch

from momentbench.models.base import Model

from ..errors import SweepFailed, SweepStopped, UserError
from ..inputs.cache import Preparer
from ..plugins.reads import Reads, differing, merged, path_of
from ..records.export import EXPORTED_WEIGHTS
from ..records.folder import SEARCH
from ..records.times import Activity
from ..records.trials import Outcome, Start, State, Trial, checkpoints
from ..specs.spec import Spec
from ..specs.stored import spec_as_trained
from ..training import checkpoints as stored
from ..training.device import keep_freed_memory
from ..training.stopwatch import stopwatch
from .answering import Answering
from .changes import drift
from .jobs import Attempt, Job, Place, Report
from .plans import Plan, Task
from .progress import LiveView

STRIKES = 3  # Different trials that must fail in a row in one place.

STALLED = "stalled"
# Workers that may die under a trial in a row, with no new checkpoint between them, while other trials' workers live.
MAX_LOSSES = 3
MAX_BLAMELESS_LOSSES = 10  # The same where nothing points to the trial, as on nodes that are often pre-empted.
MAX_STALLS = 2  # Fewer, since each takes long.
MAX_FALSE_STARTS = 10  # Workers that may die in a row before they begin a trial, which is hardly its doing.
EARLY_FAILURES = 5
TIME_RECORD_SECONDS = 5  # How often the record of the workers' time is brought up to date.


class Places:
    """A place is barred when trials keep failing there. They then run elsewhere, which shows who was at fault."""

    def __init__(self) -> None:
        self.barred: dict[Place, set[str]] = {}  # With the trials that failed there, and have not failed elsewhere.
        self.excluded: set[str] = set()  # Nodes whose GPUs PyTorch cannot use.
        self._streaks: dict[Place, set[str]] = {}
        self._moved: set[str] = set()
        self._counts: dict[str, int] = {}

    def recount(self, counts: dict[str, int]) -> None:
        """`counts` has the number of places on each live node. If only barred ones are left, they are used."""
        self._counts = {node: count for node, count in counts.items() if node not in self.excluded}
        if self._open() <= 0:
            self.barred.clear()

    def is_closed(self, place: Place) -> bool:
        return place in self.barred or place.node in self.excluded

    def succeeded(self, place: Place) -> None:
        self._streaks.pop(place, None)

    def failed(self, place: Place, trial: str) -> set[str]:
        """The trials that deserve another run elsewhere."""
        if place in self.barred:
            self.barred[place].add(trial)
            self._moved.add(trial)
            return {trial}
        if trial in self._moved:
            self._clear_of(trial)
            return set()
        streak = self._streaks.setdefault(place, set())
        streak.add(trial)
        if len(streak) < STRIKES or self._open() < 2:
            return set()
        self.barred[place] = self._streaks.pop(place)
        self._moved |= streak
        return set(streak)

    def _clear_of(self, trial: str) -> None:
        for place, trials in list(self.barred.items()):
            trials.discard(trial)
            if not trials:
                del self.barred[place]

    def _open(self) -> int:
        barred = Counter(place.node for place in self.barred)
        return sum(count - barred[node] for node, count in self._counts.items())


class Dispatcher:
    def __init__(self, plan: Plan, preparer: Preparer, progress: LiveView) -> None:
        self.plan, self.preparer, self.progress = plan, preparer, progress
        self.active: dict[str, Trial] = {}
        self.unproven: dict[str, tuple[Trial, Job]] = {}  # Complete trials that wait for the job that proves them.
        self.places = Places()
        self._seconds: dict[Activity, float] = defaultdict(float)
        self._seconds_written = time.monotonic()
        self._jobs: dict[str, Job] = {}  # Of the active trials.
        self._losses: dict[str, tuple[list[str], int]] = {}
        self._bereaved: set[str] = set()  # The trials that have lost a worker through no known fault of their own.
        self._false_starts: Counter[str] = Counter()
        self._started: dict[str, Trial] = {}
        self._waiting = False  # Nothing can start until a trial ends.
        for trial in (trial for group in plan.trials.values() for trial in group if trial.outcome):
            trial.drop_checkpoints()

    def has_work(self) -> bool:
        return bool(self.active) or next(self.plan.tasks(), None) is not None

    def run_systems(self) -> None:
        """Run here, to their ends, all the trials that need no training."""
        spec = self.plan.spec
        if all(issubclass(spec.model_class(name), Model) for name in spec.models()):
            return
        while task := next((task for task in self.plan.tasks() if not spec.is_trained(task.trial.params)), None):
            if job := self._job(task):
                self._jobs[job.trial] = job
                answering = Answering(job, task.trial, self.plan, self.preparer, self.progress.query)
                with closing(answering.reports()) as reports:
                    any(self.on_report(job.trial, report) for report in reports)

    def next_job(self) -> Job | None:
        while not self._waiting:
            busy = self.active.keys() | self.unproven.keys()
            task = next((task for task in self.plan.tasks() if task.trial.id not in busy), None)
            if task is None:
                self._waiting = True
            elif job := self._job(task):
                self._jobs[job.trial] = job
                self.progress.update(self.active)
                return job
        return None

    def _job(self, task: Task) -> Job | None:
        trial = task.trial
        spec = spec_for_scoring(self.plan, task) if trial.outcome else self.plan.spec
        if spec is None:
            self.plan.train_again(trial)
            spec = self.plan.spec
        elif not trial.outcome:
            trial.new_attempt()
        if not trial.outcome:
            self._started.setdefault(trial.id, trial)
        self.active[trial.id] = trial
        try:
            spec.run_config(trial.params)
        except UserError as error:  # Each range is valid, but not this combination.
            self._end(trial, State.FAILED, f"invalid settings: {error}", own_fault=True)
            self._stop_if_hopeless()
            return None
        return job_for(task, spec, self.plan, self.preparer)

    def on_report(self, trial_id: str, report: Report) -> bool:
        """Whether the job is over."""
        trial, job = self.active[trial_id], self._jobs[trial_id]
        self._count_time(report)
        if cause := report.unfit or report.retry:
            self.on_lost(trial_id, cause, False, report.place, report.traceback)
            return True
        for note in report.notes:
            self.plan.note(note)
        if report.fault:
            with suppress(OSError):  # The fault may be a full disk.
                trial.write_loss(report.fault, report.traceback)
            raise SweepStopped(f"{trial.label} could not go on: {report.fault}")
        if report.start:
            del self._false_starts[trial.id]
            self._on_start(trial, job, report.start)
        if report.reads and not (report.outcome and report.outcome.state is State.FAILED):
            self._on_reads(trial, job, report.reads)
        for scored in report.scored:
            trial.write_score(scored.scoring, scored.score, scored.predictions)
        if report.outcome and report.unproven:
            self.unproven[trial_id] = trial, replace(job, trains=False, scorings=[], proves=True)
        if report.outcome:
            self._on_outcome(trial, report.outcome)
        if report.over:
            self._release(trial)
        elif report.progress:
            trial.write_progress(report.progress)
            if self.plan.follow(trial):
                self._end(trial, State.PRUNED, f"behind other trials after {trial.step_name} {len(trial.history)}")
            else:
                self.progress.epoch(trial, self.active)
        over = trial_id not in self.active
        if over and trial.outcome:
            self._judge(report.place, trial, went_well=not trial.failed)
        return over

    def on_proved(self, trial_id: str, reports: list[Report]) -> None:
        """Write a complete trial's outcome, now that the job that proves it has given these reports."""
        (trial, job), last = self.unproven.pop(trial_id), reports[-1]
        assert trial.outcome is not None
        if start := reports[0].start:
            self._on_start(trial, job, start)
        if last.reads:
            self._on_reads(trial, job, last.reads)
        # A search deletes the weights of a trial that others have beaten, and those need no proof.
        if last.proof is None and trial.weights.exists():
            cause = last.fault or last.unfit or last.retry or "its weights could not be read"
            raise SweepStopped(f"The proof of {trial.label} could not be made: {cause}")
        trial.write_outcome(trial.outcome.model_copy(update={"proof": last.proof}))
        trial.drop_checkpoints()
        self._waiting = False

    def _count_time(self, report: Report) -> None:
        for activity, seconds in report.seconds.items():
            self._seconds[activity] += seconds
        if time.monotonic() - self._seconds_written > TIME_RECORD_SECONDS:
            self.write_time_spent()

    def write_time_spent(self) -> None:
        if self._seconds:
            self.plan.folder.write_time_spent(self.plan.launch, self._seconds)
        self._seconds_written = time.monotonic()

    def hand_back(self, trial_id: str) -> None:
        """The job was not begun, and is for another worker."""
        self._release(self.active[trial_id])

    def _on_start(self, trial: Trial, job: Job, start: Start) -> None:
        if start.code != job.code.checksum():
            raise SweepStopped(
                f"A worker on {start.host} does not run the code of {job.code.name} that this launch recorded. "
                "Were momentbench's own models edited meanwhile, or does that node import another copy of it?"
            )
        if job.trains:
            trial.write_start(start)

    def _on_reads(self, trial: Trial, job: Job, reads: Reads) -> None:
        """All trials of one code must have read the same."""
        folder = self.plan.folder
        code = folder.code_of(trial) or folder.launch(job.launch).code[job.code.name]
        recorded = folder.reads(job.code.name, code)
        if files := differing(recorded, reads):
            if job.trains or job.proves:
                trial.start_over()
            raise SweepStopped(
                f"{trial.label} has read another {path_of(files[0], job.code.watch.folder)} than earlier trials did. "
                "It was changed meanwhile, or it differs from node to node."
            )
        if (known := merged(recorded, reads)) != recorded:
            folder.write_reads(job.code.name, code, known)

    def on_lost(
        self, trial_id: str, cause: str, own_fault: bool, place: Place | None = None, details: str | None = None
    ) -> None:
        """The job's worker or node is gone. The trial goes on elsewhere, unless it is to blame or keeps losing."""
        trial = self.active[trial_id]
        saved = [path.name for path in checkpoints(trial.attempts)[-1:]]
        before, count = self._losses.get(trial_id, (saved, 0))
        count = count + 1 if before == saved else 1
        self._losses[trial_id] = saved, count
        trial.write_loss(cause, details)
        is_stalled = cause.startswith(STALLED)
        if not (own_fault or is_stalled):
            self._bereaved.add(trial_id)
        limit = MAX_LOSSES if self._others_live(trial) else MAX_BLAMELESS_LOSSES
        if trial.outcome:
            if count >= (MAX_LOSSES if is_stalled else limit):
                raise SweepStopped(f"Scoring {trial.label} lost {count} workers: {cause}")
            self._release(trial)
        elif own_fault:
            self._end(trial, State.FAILED, cause, own_fault=True)
        elif count >= (MAX_STALLS if is_stalled else limit):
            self._end(trial, State.FAILED, f"lost {count} workers: {cause}", own_fault=False)
        else:
            self.progress.say(f"{trial.label} lost its worker ({cause:.100}), and will resume.")
            self._release(trial)
        self._judge(place, trial, went_well=False)

    def _others_live(self, trial: Trial) -> bool:
        """Whether other trials of this launch have trained, and none that is still sound has lost a worker."""
        others = [other for other in self._started.values() if other.id != trial.id and not other.failed]
        return any(other.history for other in others) and not any(other.id in self._bereaved for other in others)

    def on_false_start(self, trial_id: str, cause: str, details: str | None = None) -> None:
        """The job's worker died before it had begun. That counts as the trial's loss only if it keeps happening."""
        self._false_starts[trial_id] += 1
        if self._false_starts[trial_id] > MAX_FALSE_STARTS:
            self.on_lost(trial_id, cause, False, details=details)
            return
        trial = self.active[trial_id]
        trial.write_loss(cause, details)
        self._bereaved.add(trial_id)
        self.progress.say(f"{trial.label} lost its worker before it began ({cause:.100}), and gets another.")
        self._release(trial)

    def _judge(self, place: Place | None, trial: Trial, went_well: bool) -> None:
        """Count a job's end for or against its place, and run again what a bad place has failed."""
        if place is not None and went_well:
            self.places.succeeded(place)
        elif place is not None and (wronged := self.places.failed(place, trial.id)):
            start = trial.start()
            where = (start.host if start else f"node {place.node:.8}") + (f", GPU {place.gpus}" if place.gpus else "")
            self.progress.say(f"Trials keep failing on {where}. They run again elsewhere, and it gets no more.")
            for other in (self._started[name] for name in sorted(wronged) if name in self._started):
                self._losses.pop(other.id, None)
                if other.failed:
                    self.plan.train_again(other)
        self._stop_if_hopeless()

    def _end(self, trial: Trial, state: State, cause: str, own_fault: bool | None = None) -> None:
        self._release(trial)
        ended = Outcome(
            state=state, history=trial.history, facts=trial.facts, time=time.time(), cause=cause, own_fault=own_fault
        )
        self._on_outcome(trial, ended)

    def _on_outcome(self, trial: Trial, outcome: Outcome) -> None:
        if trial.id in self.unproven:  # The search goes on at once, as it would have if the proof had come along.
            trial.hold_outcome(outcome)
        else:
            trial.write_outcome(outcome)
            trial.drop_checkpoints()
        self.plan.follow(trial)
        self.progress.ended(trial, self.active)

    def _release(self, trial: Trial) -> None:
        del self.active[trial.id]
        self._jobs.pop(trial.id, None)
        self._waiting = False

    def _stop_if_hopeless(self) -> None:
        first = list(islice(self._started.values(), EARLY_FAILURES))
        all_failed = len(first) == EARLY_FAILURES and all(trial.failed for trial in first)
        if all_failed and not any(trial.complete for trial in self.plan.trials[SEARCH]):
            raise SweepFailed(
                f"The first {EARLY_FAILURES} trials all failed.\n{failures(first, self.plan.folder.name)}"
            )


OnEnd = Callable[[Dispatcher, SweepFailed | None], None]  # A sweep has no jobs left, or has been given up.


def failures(trials: list[Trial], name: str, then: str = "pass --retry-failed") -> str:
    failed = [trial for trial in trials if trial.failed][:EARLY_FAILURES]
    lines = [f"  {trial.label}: {trial.cause}" for trial in failed]
    hint = f"`logs {shlex.quote(name)}` shows their output and tracebacks. Once it is mended, {then}."
    return "\n".join([*lines, hint] if failed else [])


def job_for(task: Task, spec: Spec, plan: Plan, preparer: Preparer) -> Job:
    trial = task.trial
    config = spec.run_config(trial.params)
    test = any(scoring.split != plan.dataset.select_split for scoring in task.scorings)
    start = plan.folder.launch(plan.launch).starts.get(config.train.init_from or "")
    return Job(
        trial=trial.id,
        attempt=trial.attempts[-1],
        launch=plan.launch,
        seed=trial.seed,
        code=spec.code(spec.model_of(trial.params)),
        settings=spec.resolved(trial.params),
        objective=spec.objective,
        prepared=preparer.prepare(config.model, config.data, test),
        trains=not trial.outcome,
        scorings=task.scorings,
        checkpoints=checkpoints(trial.attempts),
        proof=trial.proof,
        start=plan.folder.start_path(start) / EXPORTED_WEIGHTS if start else None,
    )


def spec_for_scoring(plan: Plan, task: Task) -> Spec | None:
    """Return the spec with the code that made the trial's weights. If either is gone, it must be trained again."""
    trial, folder = task.trial, plan.folder
    if not plan.spec.is_trained(trial.params):
        return None if plan.is_outdated(trial) else plan.spec
    if stored.load(trial.weights) is None:
        return None
    if not plan.is_outdated(trial) or (launch := folder.launch_of(trial)) is None:
        return plan.spec
    try:
        spec = spec_as_trained(folder, launch, trial.params)
        for scoring in task.scorings:
            spec.run_config(scoring.decoding)
    except UserError:
        return None
    model = spec.model["name"]
    return None if drift(folder, spec.code(model), launch.code[model], [trial]) else spec


def run_here(dispatchers: list[Dispatcher], on_end: OnEnd, device: torch.device, note: str | None = None) -> None:
    """Run the jobs in this process, one after another. The `note` has been said, and goes under the results."""
    keep_freed_memory()
    stopwatch.restart()
    for dispatcher in dispatchers:
        dispatcher.plan.notes += [note] if note else []
        while job := dispatcher.next_job():
            attempt = Attempt(job, device)
            while not dispatcher.on_report(job.trial, report := attempt.advance(dispatcher.progress.step)):
                pass
            if report.spent and report.retry:
                raise SweepStopped(f"This process cannot go on: {report.retry}")
        on_end(dispatcher, None)

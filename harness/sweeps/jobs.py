"""A worker's side of a trial: the job that it gets, its attempt at it, and the reports that it sends back.

A worker writes weights, and never a record.
"""

import errno
import gc
import os
import socket
import time
import traceback
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import cycle
from pathlib import Path, PurePath
from typing import Any, ClassVar, NamedTuple

import torch

from momentbench.models.base import Model

from ..files import digest
from ..inputs.batches import SplitData, split_table
from ..inputs.cache import Prepared
from ..plugins.reads import Reads
from ..records.scores import Score, Scoring
from ..records.times import Activity
from ..records.trials import (
    WEIGHTS,
    Epoch,
    Ids,
    ModelFacts,
    Outcome,
    Proof,
    Start,
    State,
    TrialProgress,
    attempts,
    checkpoint_name,
)
from ..settings import Settings
from ..specs.spec import run_config
from ..splits import Role, splits_with
from ..training import checkpoints
from ..training.device import describe
from ..training.folds import Weights, weights_of_fold
from ..training.gpus import had_its_share, is_out_of_memory, spoils_the_process
from ..training.inference import Diverged
from ..training.learner import shares_decoding
from ..training.proof import holds, prove
from ..training.registry import ModelCode
from ..training.scoring import latency, score_each
from ..training.stopwatch import stopwatch
from ..training.trainer import Trainer

REPORT_SECONDS = 5.0  # A longer epoch pauses this often, to report and perhaps to save.
CHECKPOINT_SHARE = 0.05  # The most of a trial's time that checkpoints take.
CHECKPOINT_RATE = 2e8  # The bytes a second at which a trial expects to write its first checkpoint.
QUICK_CHECKPOINT_SECONDS = 0.1  # A first checkpoint that should take no longer is written at once.
# A proof is slow if it takes both this many seconds and this share of its trial's time.
SLOW_PROOF_SECONDS, SLOW_PROOF_SHARE = 0.5, 0.02
_STORAGE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO, errno.ESTALE)

OnStep = Callable[[int, int], None]


@dataclass(frozen=True)
class Job:
    """It holds settings and source, and no class: unpickling one would import whatever file has its name."""

    trial: str
    attempt: Path
    launch: int
    seed: int
    code: ModelCode
    settings: Settings  # All of them, so that no default of the worker's has a say.
    objective: list[str]
    prepared: Prepared
    trains: bool  # Otherwise the attempt has its weights, and only scorings are left.
    scorings: list[Scoring]
    checkpoints: list[Path]  # Of the trial's earlier attempts, oldest first.
    proof: Proof | None = None  # Of weights that were trained before.
    start: Path | None = None  # The weights of `train.init_from`.
    proves: bool = False  # The job is only to make the proof that an earlier one left out.


class Place(NamedTuple):
    """Where a worker runs, as Ray names it."""

    node: str
    gpus: str


@dataclass(frozen=True)
class Scored:
    scoring: Scoring
    score: Score
    predictions: str


@dataclass(frozen=True)
class Report:
    """One step of a job: its start, an epoch, the end of training, or its scores. An empty one is a sign of life."""

    over: bool = False
    start: Start | None = None
    progress: TrialProgress | None = None
    outcome: Outcome | None = None
    unproven: bool = False  # The outcome lacks its proof, which is left to a process that holds no GPU.
    proof: Proof | None = None  # From a job that only proves.
    scored: list[Scored] = field(default_factory=list)
    seconds: dict[Activity, float] = field(default_factory=dict)  # How the worker's time went since its last report.
    reads: Reads = field(default_factory=dict)  # The files that the model has opened, apart from those reported before.
    fault: str | None = None  # It is not the trial's doing, and stops the sweep.
    traceback: str | None = None  # Of the fault.
    unfit: str | None = None  # Why this worker cannot run any job.
    retry: str | None = None  # Why the job could not go on here and now, through no fault of its own.
    spent: bool = False  # This process is of no further use.
    notes: list[str] = field(default_factory=list)  # For the user, who does not see a worker's output.
    parked: bool = False  # The worker's place is barred, so it leaves its job to another.
    place: Place | None = None


class ReportHolder:
    """Tune keeps every trial's last result for good. So a report travels in this, and is taken out."""

    def __init__(self, report: Report) -> None:
        self._contents = [report]

    def take(self) -> Report:
        return self._contents.pop()


class Storage:
    """For a worker that sees the sweep's folder and the cache."""

    def save(self, path: Path, state: dict[str, Any]) -> None:
        checkpoints.save(path, state)

    def load(self, path: Path) -> dict[str, Any] | None:
        """Return the stored state, or None if the file is gone or damaged."""
        return checkpoints.load(path)

    def remove(self, path: Path) -> None:
        path.unlink(missing_ok=True)

    def prepared(self, prepared: Prepared) -> Prepared:
        """Return the same data, at paths that this process can read."""
        return prepared


class Attempt:
    last_proof_seconds: ClassVar[float] = 0.0  # How long this process's latest proof took.

    def __init__(
        self,
        job: Job,
        device: torch.device,
        gpu_share: float = 1.0,
        storage: Storage | None = None,
        has_prover: bool = False,
    ) -> None:
        """With `has_prover`, the driver can have a proof made in another process."""
        self.job, self.device, self.gpu_share, self.has_prover = job, device, gpu_share, has_prover
        self.storage = storage or Storage()
        self.before_saving: Callable[[], None] = lambda: None
        self.trainer: Trainer | None = None
        self._facts: ModelFacts | None = None
        self._started, self._trained = False, not job.trains
        self._checkpoints = list(job.checkpoints)
        self._next_checkpoint = 0.0
        self._reported: Reads = {}

    def advance(self, on_step: OnStep | None = None, seconds: float = REPORT_SECONDS) -> Report:
        """The next step of the job. Training returns at an epoch's end, or sooner once `seconds` have passed."""
        with stopwatch.timing(Activity.SETTING_UP):
            report = self._advance(on_step, seconds)
        return replace(report, seconds=stopwatch.take())

    def _advance(self, on_step: OnStep | None, seconds: float) -> Report:
        try:
            if self._is_superseded():
                return Report(over=True)
            if not self._started:
                return self._start()
            with self.job.code.running() as kind:
                if self.job.proves:
                    weights = self.storage.load(self.job.attempt / WEIGHTS)
                    report = Report(over=True, proof=None if weights is None else self._prove(kind, weights))
                else:
                    report = self._score(kind) if self._trained else self._train(kind, on_step, seconds)
            return replace(report, reads=self._new_reads())
        except (Exception, SystemExit) as error:
            report = Report(over=True, fault=cause_of(error), traceback=traceback.format_exc())
            if spoils_the_process(error) or is_out_of_memory(error) or isinstance(error, MemoryError):
                report = replace(report, fault=None, retry=report.fault, spent=True)
        self.release()
        return report

    def _is_superseded(self) -> bool:
        """Whether this worker was given up for dead, and another has the trial."""
        return any(attempt > self.job.attempt for attempt in attempts(self.job.attempt.parent))

    def _new_reads(self) -> Reads:
        new = dict(self.job.code.watch.reads.items() - self._reported.items())
        self._reported |= new
        return new

    def _start(self) -> Report:
        self._started = True
        host, code = socket.gethostname(), self.job.code.checksum()
        return Report(start=Start(launch=self.job.launch, host=host, pid=os.getpid(), time=time.time(), code=code))

    def _train(self, kind: type[Model], on_step: OnStep | None, seconds: float) -> Report:
        checkpoint = None if self.trainer else self._newest_checkpoint()
        try:
            trainer = self._trained_for(seconds, kind, checkpoint, on_step)
        except (Exception, SystemExit) as error:
            if isinstance(error, OSError) and error.errno in _STORAGE_FAULTS:
                raise
            failure = self._failure(error)
        else:
            return self._progress(kind, trainer)
        del checkpoint
        # Only now, since the error held every frame of the step, and they its tensors.
        return replace(failure, spent=not self.release() or failure.spent)

    def _trained_for(
        self, seconds: float, kind: type[Model], checkpoint: dict[str, Any] | None, on_step: OnStep | None
    ) -> Trainer:
        trainer = self.trainer = self.trainer or self._resume(kind, checkpoint)
        if not trainer.finished:
            trainer.run_for(seconds, on_step)
        if self._facts is None and not trainer.paused:
            self._facts = self._measure(trainer)
        return trainer

    def _failure(self, error: BaseException) -> Report:
        cause, details = cause_of(error), traceback.format_exc()
        spent = spoils_the_process(error) or isinstance(error, MemoryError)  # Freed blocks stay with the process.
        with suppress(RuntimeError):
            if is_out_of_memory(error) and not had_its_share(self.device, self.gpu_share):
                cause = "out of memory: other processes hold part of its share of the GPU"
                return Report(over=True, retry=cause, traceback=details, spent=spent)
        outcome = self._outcome(State.FAILED, cause=cause, traceback=details, own_fault=True)
        return Report(over=True, outcome=outcome, spent=spent)

    def _progress(self, kind: type[Model], trainer: Trainer) -> Report:
        why = trainer.learner.unused_graphs
        notes = [f"train.cuda_graphs is on, but {self.job.code.name} takes ordinary steps: {why}."] if why else []
        notes += [trainer.start_note] if trainer.start_note else []
        if not trainer.finished:
            self._checkpoint(trainer)
            progress = None if trainer.paused else TrialProgress(history=self._history(), facts=self._facts)
            return Report(progress=progress, notes=notes)
        self._save(self.job.attempt / WEIGHTS, trainer.best_weights)
        unproven = self._leaves_the_proof(trainer)
        outcome = self._outcome(State.COMPLETE, proof=None if unproven else self._prove(kind, trainer.best_weights))
        self.trainer, self._trained = None, True
        return Report(over=not self.job.scorings, outcome=outcome, unproven=unproven, notes=notes)

    def _leaves_the_proof(self, trainer: Trainer) -> bool:
        """A proof runs on the CPU, so a GPU never waits for one. Nor does a CPU whose proofs have turned out slow."""
        slow = max(SLOW_PROOF_SECONDS, SLOW_PROOF_SHARE * sum(epoch["seconds"] for epoch in trainer.history))
        return self.has_prover and (self.device.type == "cuda" or Attempt.last_proof_seconds > slow)

    def _save(self, path: Path, state: dict[str, Any]) -> float:
        """Return the seconds that writing took."""
        self.before_saving()
        started = time.monotonic()
        with stopwatch.timing(Activity.SAVING):
            self.storage.save(path, state)
        return time.monotonic() - started

    def _history(self) -> list[Epoch]:
        return [Epoch.from_flat(epoch) for epoch in self.trainer.history] if self.trainer else []

    def _outcome(self, state: State, **more: str | bool | Proof | None) -> Outcome:
        ended = {"state": state, "history": self._history(), "facts": self._facts, "time": time.time()}
        return Outcome.model_validate(ended | more)

    @property
    def _select_split(self) -> str:
        return splits_with(Role.SELECT, self.job.prepared.roles)[0]

    def _prove(self, kind: type[Model], weights: Weights) -> Proof:
        """The source of a user's model shows any edit to its loss. For ours, which change with releases, this must."""
        job, started = self.job, time.monotonic()
        with stopwatch.timing(Activity.PROVING):
            config, table = run_config(kind, job.settings, job.objective), split_table(job.prepared, self._select_split)
            ids = Ids(query=table["qid"][0], video=table["video"][0], dataset=job.prepared.dataset)
            proof = prove(config, job.prepared.shape, weights, table["sentence"], job.code.built_in, ids)
        Attempt.last_proof_seconds = time.monotonic() - started
        return proof

    def _measure(self, trainer: Trainer) -> ModelFacts:
        return ModelFacts(
            parameters=trainer.parameter_count,
            device=describe(self.device),
            shape=asdict(self.job.prepared.shape),
            text_encoders=_text_encoders(trainer.learner.model),
            latency=latency(trainer.learner.scored, trainer.validation),
        )

    def _newest_checkpoint(self) -> dict[str, Any] | None:
        """Load the newest checkpoint that is not damaged."""
        return next(filter(None, map(self.storage.load, reversed(self._checkpoints))), None)

    def _resume(self, kind: type[Model], checkpoint: dict[str, Any] | None) -> Trainer:
        job = self.job
        config = run_config(kind, job.settings, job.objective)
        start = self.storage.load(job.start) if job.start else None
        if job.start and start is None:
            raise OSError(errno.EIO, f"{job.start} is missing or damaged")
        trainer = Trainer(config, job.prepared, job.seed, self.device, self.gpu_share, start)
        if checkpoint is not None:
            trainer.restore(checkpoint)
        # A checkpoint has each weight four times, in float32: as it is, at its best, and in Adam's two averages.
        expected = 16 * trainer.parameter_count * len(trainer.learners) / CHECKPOINT_RATE
        if expected > QUICK_CHECKPOINT_SECONDS:  # A trial that is pruned within seconds then writes none.
            self._next_checkpoint = time.monotonic() + expected / CHECKPOINT_SHARE
        return trainer

    def _checkpoint(self, trainer: Trainer) -> None:
        if time.monotonic() < self._next_checkpoint:
            return
        path = self.job.attempt / checkpoint_name(len(trainer.history), trainer.paused.steps if trainer.paused else 0)
        seconds = self._save(path, trainer.state())
        self._checkpoints.append(path)
        while len(self._checkpoints) > 2:
            self.storage.remove(self._checkpoints.pop(0))
        self._next_checkpoint = time.monotonic() - seconds + seconds / CHECKPOINT_SHARE

    def _score(self, kind: type[Model]) -> Report:
        job, scored = self.job, []
        weights = self.storage.load(job.attempt / WEIGHTS) or {}
        with stopwatch.timing(Activity.PROVING):
            is_unchanged = holds(job.proof, run_config(kind, job.settings, job.objective), job.prepared.shape, weights)
        if not is_unchanged:
            cause = f"on {socket.gethostname()}, {job.code.name} no longer gives the same outputs with these weights"
            return Report(over=True, fault=f"{cause}. Put back the files and libraries that it was trained with.")
        for scorings in _runs_of_the_model(kind, job.scorings):
            found = None
            if self.device.type == "cuda":
                with suppress(torch.OutOfMemoryError):  # Ranking is in float32, so a CPU gives the same.
                    found = self._scored(kind, weights, scorings, self.device)
            scored += found or self._scored(kind, weights, scorings, torch.device("cpu"))
        return Report(over=True, scored=scored)

    def _scored(
        self, kind: type[Model], weights: Weights, scorings: list[Scoring], device: torch.device
    ) -> list[Scored]:
        """Build the model once, and run it once over each split."""
        job, models, scored = self.job, [], []
        configs = [run_config(kind, job.settings | scoring.decoding, job.objective) for scoring in scorings]
        for fold in (None, *range(job.prepared.folds or 0)):
            models.append(configs[0].build_model(job.prepared.shape).to(device))
            models[-1].load_state_dict(weights_of_fold(weights, fold))
        varies = any(config.model != configs[0].model for config in configs)
        for split in dict.fromkeys(scoring.split for scoring in scorings):
            wanted = [(scoring, config.model) for scoring, config in zip(scorings, configs) if scoring.split == split]
            data, decodings = SplitData(job.prepared, split, device, self.gpu_share), [model for _, model in wanted]
            scores = score_each(models[0], data, configs[0].train, models[1:], decodings if varies else ())
            scored += [Scored(scoring, *score) for (scoring, _), score in zip(wanted, cycle(scores))]
        return scored

    def release(self) -> bool:
        """Give the memory back, since the worker goes on to another trial. False if its GPU no longer answers."""
        self.trainer = None
        gc.collect()
        try:
            if self.device.type == "cuda":
                torch.cuda.synchronize(self.device)
                torch.cuda.empty_cache()
        except RuntimeError:
            return False
        return True


def _runs_of_the_model(kind: type[Model], scorings: list[Scoring]) -> list[list[Scoring]]:
    """Group the scorings that one built model can serve: all of them, or else those with the same decoding."""
    if shares_decoding(kind, {key.removeprefix("model.") for scoring in scorings for key in scoring.decoding}):
        return [scorings]
    groups: dict[str, list[Scoring]] = defaultdict(list)
    for scoring in scorings:
        groups[digest(scoring.decoding)].append(scoring)
    return list(groups.values())


def _text_encoders(module: torch.nn.Module) -> list[str]:
    """The Hugging Face models within it that read text."""
    if getattr(module, "main_input_name", None) != "input_ids":
        return list(dict.fromkeys(name for child in module.children() for name in _text_encoders(child)))
    name = PurePath(getattr(module, "name_or_path", "")).name or type(module).__name__
    return [f"{name} ({'trained' if any(each.requires_grad for each in module.parameters()) else 'frozen'})"]


def cause_of(error: BaseException) -> str:
    message = (str(error).strip().splitlines() or [""])[0][:500]
    if is_out_of_memory(error) or isinstance(error, MemoryError) or "can't allocate memory" in message:
        return f"out of memory: {message}"
    return f"diverged: {message}" if isinstance(error, Diverged) else f"{type(error).__name__}: {message}"

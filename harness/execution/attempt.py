"""A worker's side of a trial: train it an epoch at a time, checkpoint it, end it and score it."""

import errno
import gc
import os
import socket
import time
import traceback
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import torch

from momentbench.models.base import Model

from ..data.batches import SplitData
from ..records.training import Epoch, Facts, Outcome, Start, State, TrialProgress
from ..records.trials import WEIGHTS, attempts, checkpoints
from ..specs.spec import run_config
from ..splits import Role, splits_with
from ..training import checkpoints as stored
from ..training.device import describe
from ..training.evaluate import Diverged
from ..training.scoring import latency, score
from ..training.trainer import Trainer
from .jobs import Job, Report, Scored

CHECKPOINT_SHARE = 0.05  # The most of a trial's time that checkpoints take.
_STORAGE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO, errno.ESTALE)

OnStep = Callable[[int, int], None]


class Attempt:
    def __init__(self, job: Job, device: torch.device, gpu_share: float = 1.0) -> None:
        self.job, self.device, self.gpu_share = job, device, gpu_share
        self.trainer: Trainer | None = None
        self._facts: Facts | None = None
        self._started, self._trained = False, not job.trains
        self._next_checkpoint = 0.0

    def advance(self, on_step: OnStep | None = None) -> Report:
        """The next step of the job."""
        try:
            if attempts(self.job.attempt.parent)[-1] != self.job.attempt:
                return Report(over=True)  # This worker was given up for dead.
            if not self._started:
                return self._start()
            with self.job.code.running() as kind:
                return self._score(kind) if self._trained else self._train(kind, on_step)
        except Exception as error:
            self.trainer = None
            return Report(over=True, fault=cause_of(error))

    def _start(self) -> Report:
        self._started = True
        host, code = socket.gethostname(), self.job.code.checksum()
        return Report(start=Start(launch=self.job.launch, host=host, pid=os.getpid(), time=time.time(), code=code))

    def _train(self, kind: type[Model], on_step: OnStep | None) -> Report:
        try:
            trainer = self.trainer = self.trainer or self._resume(kind)
            if not trainer.finished:
                trainer.run_epoch(on_step)
            self._facts = self._facts or self._measure(trainer)
        except Exception as error:
            if isinstance(error, OSError) and error.errno in _STORAGE_FAULTS:
                raise
            outcome = self._outcome(
                State.FAILED, cause=cause_of(error), traceback=traceback.format_exc(), own_fault=True
            )
            self.release()
            return Report(over=True, outcome=outcome)
        if not trainer.finished:
            self._checkpoint(trainer)
            return Report(progress=TrialProgress(history=self._history(), facts=self._facts))
        stored.save(self.job.attempt / WEIGHTS, trainer.best_weights)
        outcome = self._outcome(State.COMPLETE)
        self.trainer, self._trained = None, True
        return Report(over=not self.job.scorings, outcome=outcome)

    def _history(self) -> list[Epoch]:
        return [Epoch.from_flat(epoch) for epoch in self.trainer.history] if self.trainer else []

    def _outcome(self, state: State, **more: str | bool) -> Outcome:
        ended = {"state": state, "history": self._history(), "facts": self._facts, "time": time.time()}
        return Outcome.model_validate(ended | more)

    def _measure(self, trainer: Trainer) -> Facts:
        prepared = self.job.prepared
        data = SplitData(prepared, splits_with(Role.SELECT, prepared.roles)[0], self.device, self.gpu_share)
        return Facts(
            parameters=trainer.parameter_count,
            device=describe(self.device),
            shape=asdict(prepared.shape),
            latency=latency(trainer.learner.scored, data),
        )

    def _resume(self, kind: type[Model]) -> Trainer:
        job = self.job
        config = run_config(kind, job.settings, job.objective)
        trainer = Trainer(config, job.prepared, job.seed, self.device, self.gpu_share)
        for path in reversed(self._checkpoints()):
            if (state := stored.load(path)) is not None:
                trainer.restore(state)
                break
        return trainer

    def _checkpoints(self) -> list[Path]:
        return checkpoints([attempt for attempt in attempts(self.job.attempt.parent) if attempt <= self.job.attempt])

    def _checkpoint(self, trainer: Trainer) -> None:
        if (started := time.monotonic()) >= self._next_checkpoint:
            stored.save(self.job.attempt / f"epoch-{len(trainer.history):06}.pt", trainer.state())
            for path in self._checkpoints()[:-2]:
                path.unlink(missing_ok=True)
            self._next_checkpoint = started + (time.monotonic() - started) / CHECKPOINT_SHARE

    def _score(self, kind: type[Model]) -> Report:
        job, scored = self.job, []
        weights = stored.load(job.attempt / WEIGHTS) or {}
        for scoring in job.scorings:
            config = run_config(kind, job.settings | scoring.decoding, job.objective)
            model = config.build_model(job.prepared.shape)
            model.load_state_dict(weights)
            data = SplitData(job.prepared, scoring.split, self.device, self.gpu_share)
            scored.append(Scored(scoring, *score(model.to(self.device), data, config.train)))
        return Report(over=True, scored=scored)

    def release(self) -> None:
        """Give the memory back, since the worker goes on to another trial."""
        self.trainer = None
        if self.device.type == "cuda":
            gc.collect()
            torch.cuda.empty_cache()


def cause_of(error: BaseException) -> str:
    message = (str(error).strip().splitlines() or [""])[0][:500]
    if isinstance(error, torch.OutOfMemoryError | MemoryError) or "can't allocate memory" in message:
        return f"out of memory: {message}"
    return f"diverged: {message}" if isinstance(error, Diverged) else f"{type(error).__name__}: {message}"

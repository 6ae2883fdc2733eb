"""A worker's side of a trial: train it an epoch at a time, checkpoint it, end it and score it."""

import errno
import gc
import os
import socket
import time
import traceback
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import torch

from ..data.batches import SplitData
from ..data.prepared import Prepared
from ..files import write_json
from ..training import checkpoints as stored
from ..training.config import RunConfig
from ..training.device import describe
from ..training.evaluate import Diverged
from ..training.trainer import Trainer
from .scoring import write_score
from .trials import Record, attempts, checkpoints, write_outcome

CHECKPOINT_SHARE = 0.05  # The most of a trial's time that checkpoints take.
_STORAGE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO, errno.ESTALE)


@dataclass(frozen=True)
class Job:
    trial: str
    attempt: Path
    launch: int
    seed: int
    config: RunConfig
    prepared: Prepared
    scorings: list[tuple[str, RunConfig, Path]]  # The split, the settings to decode with, and the record's place.


class Attempt:
    def __init__(self, job: Job, device: torch.device, gpu_share: float = 1.0) -> None:
        self.job, self.device, self.gpu_share = job, device, gpu_share
        self.trainer: Trainer | None = None
        self._trained = (job.attempt / "outcome.json").exists()
        self._next_checkpoint = 0.0

    def advance(self, on_step: Callable[[int, int], None] | None = None) -> Record:
        """One more epoch, or the end. A `fault` is not the trial's doing, and stops the sweep."""
        try:
            if attempts(self.job.attempt.parent)[-1] != self.job.attempt:
                return {"over": True}
            if not self._trained and not self._train(on_step):
                return {"over": not self.trainer}
            self._score()
            return {"over": True}
        except Exception as error:
            self.trainer = None
            return {"over": True, "fault": cause_of(error)}

    def _train(self, on_step: Callable[[int, int], None] | None) -> bool:
        """Whether the trial is now complete. If it fails, that is recorded and the trainer let go."""
        try:
            trainer = self.trainer = self.trainer or self._resume()
            if not trainer.finished:
                trainer.run_epoch(on_step)
        except Exception as error:
            if isinstance(error, OSError) and error.errno in _STORAGE_FAULTS:
                raise
            history = self.trainer.history if self.trainer else []
            write_outcome(self.job.attempt, "failed", history, cause=cause_of(error), traceback=traceback.format_exc())
            self.release()
            return False
        facts = {
            "parameters": trainer.parameter_count,
            "device": describe(self.device),
            "shape": asdict(self.job.prepared.shape),
        }
        if trainer.finished:
            stored.save(self.job.attempt / "best.pt", trainer.best_weights)
            write_outcome(self.job.attempt, "complete", trainer.history, **facts)
            self.trainer = None
            return True
        self._checkpoint(trainer)
        write_json(self.job.attempt / "progress.json", {"history": trainer.history, **facts})
        return False

    def _resume(self) -> Trainer:
        job = self.job
        started = {"launch": job.launch, "host": socket.gethostname(), "pid": os.getpid(), "time": time.time()}
        write_json(job.attempt / "started.json", started)
        trainer = Trainer(job.config, job.prepared, job.seed, self.device, self.gpu_share)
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

    def _score(self) -> None:
        for split, config, path in self.job.scorings:
            if not path.exists():
                model = config.build_model(self.job.prepared.shape)
                model.load_state_dict(stored.load(self.job.attempt / "best.pt") or {})
                data = SplitData(self.job.prepared, split, self.device, self.gpu_share)
                write_score(path, model.to(self.device), data, config.train)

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

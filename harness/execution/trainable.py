"""The Ray Tune trainable: a reused actor that runs one job after another."""

import faulthandler
import os
import signal
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ray
import torch
from ray import tune

from ..files import digest
from ..records.trials import LOG
from ..training.device import keep_freed_memory
from . import output
from .attempt import Attempt, cause_of
from .cluster_storage import ClusterStorage
from .jobs import Job, Parcel, Place, Report
from .relay import Driver
from .resources import Request
from .storage import Storage

PARKED_SECONDS = 1


@dataclass(frozen=True)
class WorkerSetup:
    """What is the same for all jobs of a launch."""

    request: Request
    needs_gpu: bool  # A worker whose GPU PyTorch cannot use must not train on the CPU.
    stall_timeout: float | None
    report_seconds: float  # How often a worker reports within an epoch.
    relay: str | None  # On a cluster, the way to the driver.
    record: Path  # A node that sees this file with this content shares the results folder.
    record_digest: str


class Worker(tune.Trainable):
    def setup(self, config: dict[str, Any]) -> None:
        keep_freed_memory()
        # Ray's handler raises SystemExit, which would pass for the model's own.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        self.place = Place(ray.get_runtime_context().get_node_id(), ",".join(map(str, ray.get_gpu_ids())))
        self.attempt: Attempt | None = None
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        if self.attempt is not None:
            self.attempt.release()
        self.attempt = None
        self.job: Job = new_config["job"]
        self.setting: WorkerSetup = new_config["setting"]
        self.parked = self.place in new_config["barred"]
        self.spools = False
        return True

    def step(self) -> dict[str, Any]:
        return {"report": Parcel(replace(self._report(), place=self.place))}

    def _report(self) -> Report:
        if self.parked:
            time.sleep(PARKED_SECONDS)
            return Report(parked=True)
        if self.attempt is None:
            try:
                self.attempt = self._take_up()
            except Exception as error:
                return Report(over=True, unfit=cause_of(error))
        setting = self.setting
        if setting.stall_timeout:  # Shows in the log where it hangs, shortly before the driver ends it.
            faulthandler.dump_traceback_later(setting.stall_timeout + setting.report_seconds / 2, file=2)
        report = self.attempt.advance(seconds=setting.report_seconds)
        faulthandler.cancel_dump_traceback_later()
        output.flush()
        if self.spools and setting.relay:
            output.send_spool(setting.relay, self.job.attempt / LOG, last=report.over)
        return report

    def _take_up(self) -> Attempt:
        """Whatever goes wrong here is this node's fault, and not the trial's."""
        job, setting, request = self.job, self.setting, self.setting.request
        storage, log = Storage(), job.attempt / LOG
        if setting.relay:
            driver = Driver(setting.relay)
            os.environ.update(driver.call("variables"))
            self.spools = not _sees_results(setting, job)
            storage = ClusterStorage(driver, sees_results=not self.spools)
            log = output.spool_of(setting.relay, log) if self.spools else log
        output.print_to(log)
        torch.set_num_threads(request.threads)
        # Ray shows a worker only the GPUs that it was given.
        has_gpu = bool(request.gpus) and torch.cuda.is_available()
        if setting.needs_gpu and not has_gpu:
            raise RuntimeError(f"PyTorch {torch.__version__} cannot use this node's GPU")
        job = replace(job, prepared=storage.prepared(job.prepared))
        return Attempt(job, torch.device("cuda" if has_gpu else "cpu"), request.gpus or 1.0, storage)


def _sees_results(setting: WorkerSetup, job: Job) -> bool:
    """Where NFS does not show the new attempt's folder yet, the job goes the other way, which is only slower."""
    if not (os.access(job.attempt, os.W_OK) and os.access(setting.record, os.R_OK)):
        return False
    return digest(setting.record.read_bytes()) == setting.record_digest

"""The Ray Tune trainable: a reused actor that runs one job after another, and does not wait for the driver."""

import faulthandler
import gc
import os
import signal
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import ray
import torch
from ray import tune

from ..process import collect_garbage_seldom
from ..records.times import Activity
from ..sweeps.jobs import Attempt, Job, Place, Report, ReportHolder, cause_of
from ..training.device import keep_freed_memory
from ..training.gpus import hold_to_share, kernel_fault, spoils_the_process
from ..training.stopwatch import stopwatch
from .memory import MemoryGuard
from .node import WorkerSetup, move_in, pass_output_on
from .resources import usable_cores

PARKED_SECONDS = 1


class Abandoned(BaseException):
    """The driver has ended the trial, so the work that was done ahead is dropped. No model's code may catch this."""


class Permission:
    """Whether the driver wants the report that a worker is working on. Until it says, the worker writes no file."""

    def __init__(self) -> None:
        self._decided, self._is_refused = threading.Event(), False

    def decide(self, wanted: bool) -> None:
        self._is_refused = not wanted
        self._decided.set()

    def check(self, *_: int) -> None:
        if self._is_refused:
            raise Abandoned

    def wait(self) -> None:
        with stopwatch.timing(Activity.WAITING):
            self._decided.wait()
        self.check()


class Worker(tune.Trainable):
    """Jobs run in a thread of their own. While the driver considers one report, that thread works on the next."""

    def setup(self, config: dict[str, Any]) -> None:
        keep_freed_memory()
        collect_garbage_seldom()
        gc.freeze()  # The collection after each trial need not search the libraries' objects.
        # Ray's handler raises SystemExit, which would pass for the model's own.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        self.place = Place(ray.get_runtime_context().get_node_id(), ",".join(map(str, ray.get_gpu_ids())))
        self.attempt: Attempt | None = None
        self.spent = False
        self.guard = MemoryGuard.of_this_job()
        self._thread = ThreadPoolExecutor(1)
        self._permission = Permission()
        self._ahead: Future[Report] | None = None
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._permission.decide(wanted=False)
        self._abandoned, self._ahead = self._ahead, None
        self.job: Job = new_config["job"]
        self.setting: WorkerSetup = new_config["setting"]
        self.parked = self.place in new_config["barred"] or self.place.node in new_config["excluded"]
        self._is_new_job = True
        return True

    def cleanup(self) -> None:
        self._permission.decide(wanted=False)

    def step(self) -> dict[str, Any]:
        # The driver has had a spent worker's report. Tune would reuse a worker that it had only stopped.
        if self.spent or not self._has_dropped_the_last_job():
            os._exit(0)
        if self.parked:
            time.sleep(PARKED_SECONDS)
            return {"report": ReportHolder(Report(parked=True, place=self.place))}
        coming, self._ahead = self._ahead or self._start_on_a_report(), None
        self._permission.decide(wanted=True)
        report = coming.result()
        self.spent = report.spent
        # The driver must hear of the start before the model runs. If that kills the worker, it then knows who did.
        if not (report.over or report.start):
            self._ahead = self._start_on_a_report()
        return {"report": ReportHolder(replace(report, place=self.place))}

    def _start_on_a_report(self) -> Future[Report]:
        self._permission = Permission()
        is_new_job, self._is_new_job = self._is_new_job, False
        return self._thread.submit(self._report, self.job, self.setting, is_new_job, self._permission)

    def _has_dropped_the_last_job(self) -> bool:
        """Wait for the work that was done ahead to end. Return False if it hangs, or has spoilt this process."""
        abandoned, self._abandoned = self._abandoned, None
        try:
            dropped = abandoned.result(self.setting.stall_timeout) if abandoned else Report()
        except TimeoutError:
            return False
        stopwatch.add(Activity.WAITING, sum(dropped.seconds.values()))
        return not dropped.spent

    def _report(self, job: Job, setting: WorkerSetup, is_new_job: bool, permission: Permission) -> Report:
        if is_new_job:
            try:
                self._take_up(job, setting)
            except Exception as error:
                return Report(over=True, unfit=cause_of(error), spent=spoils_the_process(error))
        assert self.attempt is not None
        self.attempt.before_saving = permission.wait
        if setting.stall_timeout:  # Shows in the log where it hangs, shortly before the driver ends it.
            faulthandler.dump_traceback_later(setting.stall_timeout + setting.report_seconds / 2, file=2)
        try:
            with self.guard.holding(setting.request.cpus / usable_cores()) if self.guard else nullcontext():
                report = self.attempt.advance(permission.check, setting.report_seconds)
        except Abandoned:
            report = Report(over=True, seconds=stopwatch.take())
        faulthandler.cancel_dump_traceback_later()
        pass_output_on(self.attempt, setting, last=report.over)
        return report

    def _take_up(self, job: Job, setting: WorkerSetup) -> None:
        """Whatever goes wrong here is this node's fault, and not the trial's."""
        with stopwatch.timing(Activity.SETTING_UP):
            if self.attempt is not None and self.attempt.device.type == "cuda":
                self.attempt.release()
            self.attempt = None
            storage, request = move_in(job, setting), setting.request
            torch.set_num_threads(request.threads)
            # Ray shows a worker only the GPUs that it was given.
            device = torch.device(
                "cuda" if setting.needs_gpu or (request.gpus and torch.cuda.is_available()) else "cpu"
            )
            if device.type == "cuda" and (fault := kernel_fault(device)):
                raise RuntimeError(f"its GPU is unfit. {fault}")
            hold_to_share(device, setting.gpu_share)
            job = replace(job, prepared=storage.prepared(job.prepared))
            self.attempt = Attempt(job, device, setting.gpu_share, storage, has_prover=True)

"""The Ray Tune trainable: a reused actor that runs one job after another, with its files and its output."""

import faulthandler
import io
import os
import signal
import sys
import time
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ray
import torch
from ray import tune

from ..files import build_once, digest
from ..inputs.cache import Prepared
from ..records.trials import LOG
from ..sweeps.jobs import Attempt, Job, Parcel, Place, Report, Storage, cause_of
from ..training import checkpoints
from ..training.device import keep_freed_memory
from ..training.gpus import hold_to_share, kernel_fault, spoils_the_process
from .memory import MemoryGuard
from .relay import Driver, node_cache
from .resources import Allocation, usable_cores

PARKED_SECONDS = 1


@dataclass(frozen=True)
class WorkerSetup:
    """What is the same for all jobs of a launch."""

    request: Allocation
    gpu_share: float  # Of a card's memory. It is what the user asked for, though Ray may be asked for more.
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
        self.spent = False
        self.guard = MemoryGuard.of_this_job()
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        if self.attempt is not None and self.attempt.device.type == "cuda":
            self.attempt.release()
        self.attempt = None
        self.job: Job = new_config["job"]
        self.setting: WorkerSetup = new_config["setting"]
        self.parked = self.place in new_config["barred"] or self.place.node in new_config["excluded"]
        self.spools = False
        return True

    def step(self) -> dict[str, Any]:
        if self.spent:  # The driver has had its report. Tune would reuse a worker that it had only stopped.
            os._exit(0)
        report = self._report()
        self.spent = report.spent
        return {"report": Parcel(replace(report, place=self.place))}

    def _report(self) -> Report:
        if self.parked:
            time.sleep(PARKED_SECONDS)
            return Report(parked=True)
        if self.attempt is None:
            try:
                self.attempt = self._take_up()
            except Exception as error:
                return Report(over=True, unfit=cause_of(error), spent=spoils_the_process(error))
        setting = self.setting
        if setting.stall_timeout:  # Shows in the log where it hangs, shortly before the driver ends it.
            faulthandler.dump_traceback_later(setting.stall_timeout + setting.report_seconds / 2, file=2)
        with self.guard.holding(setting.request.cpus / usable_cores()) if self.guard else nullcontext():
            report = self.attempt.advance(seconds=setting.report_seconds)
        faulthandler.cancel_dump_traceback_later()
        flush()
        if self.spools and setting.relay:
            send_spool(setting.relay, self.job.attempt / LOG, last=report.over)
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
            log = spool_of(setting.relay, log) if self.spools else log
        print_to(log)
        torch.set_num_threads(request.threads)
        # Ray shows a worker only the GPUs that it was given.
        device = torch.device("cuda" if setting.needs_gpu or (request.gpus and torch.cuda.is_available()) else "cpu")
        if device.type == "cuda" and (fault := kernel_fault(device)):
            raise RuntimeError(f"its GPU is unfit. {fault}")
        hold_to_share(device, setting.gpu_share)
        return Attempt(replace(job, prepared=storage.prepared(job.prepared)), device, setting.gpu_share, storage)


def _sees_results(setting: WorkerSetup, job: Job) -> bool:
    """Where NFS does not show the new attempt's folder yet, the job goes the other way, which is only slower."""
    if not (os.access(job.attempt, os.W_OK) and os.access(setting.record, os.R_OK)):
        return False
    return digest(setting.record.read_bytes()) == setting.record_digest


class ClusterStorage(Storage):
    """What the node cannot see travels through Ray."""

    def __init__(self, driver: Driver, sees_results: bool) -> None:
        self.driver, self.sees_results = driver, sees_results

    def save(self, path: Path, state: dict[str, Any]) -> None:
        if self.sees_results:
            super().save(path, state)
        else:
            self.driver.upload(path, checkpoints.as_file(state))

    def load(self, path: Path) -> dict[str, Any] | None:
        if self.sees_results:
            return super().load(path)
        content = io.BytesIO()
        try:
            self.driver.download(path, content)
        except FileNotFoundError:
            return None
        return checkpoints.load(content)

    def remove(self, path: Path) -> None:
        if self.sees_results:
            super().remove(path)
        else:
            self.driver.call("remove", path)

    def prepared(self, prepared: Prepared) -> Prepared:
        return prepared.moved(self._on_this_node)

    def _on_this_node(self, folder: Path) -> Path:
        """A prepared folder appears only when whole, and its name says what it holds. So any copy will do."""
        if folder.is_dir():
            return folder

        def download(target: Path) -> None:
            for name in self.driver.call("names", folder):
                with (target / name).open("wb") as file:
                    self.driver.download(folder / name, file)

        return build_once(node_cache() / folder.parent.name / folder.name, download)


def print_to(path: Path) -> None:
    """From now on, and straight to the file, so that it has the last words of a process that crashes."""
    flush()
    with path.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    faulthandler.enable(2)


def flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):  # A full disk shows, with a better message, when the next record is written.
            stream.flush()


def spool_of(relay: str, log: Path) -> Path:
    """Where output waits on a node that cannot see the log."""
    folder = node_cache() / "output"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / digest(relay, log)


def send_spool(relay: str, log: Path, last: bool) -> None:
    """Move what waits to the log. The worker does so after every report, and the driver has it done if it dies."""
    spool = spool_of(relay, log)
    with suppress(FileNotFoundError):
        if spool.stat().st_size:
            with spool.open("r+b") as file:
                Driver(relay).append(log, file)
                file.truncate(0)
        if last:
            spool.unlink()

"""The coordinator in Tune's terms: which job a new Tune trial gets, and what its reports and its death mean."""

import math
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ..records.trials import LOG
from . import output
from .coordinator import STALLED, Coordinator
from .jobs import Job, Place, Report
from .preflight import live_nodes
from .trainable import WorkerSetup
from .watchdog import Watchdog

RECOUNT_SECONDS = 2
LAST_WORDS_SECONDS = 20


@dataclass
class _Running:
    job: Job
    place: Place | None = None
    pid: int | None = None
    stalled: bool = False


class Bridge:
    def __init__(self, coordinator: Coordinator, setting: WorkerSetup) -> None:
        self.coordinator, self.setting = coordinator, setting
        self._running: dict[str, _Running] = {}  # By Tune's id.
        self._parked: set[str] = set()  # Idle Tune trials that keep others from a barred place.
        self._watchdog = Watchdog((setting.stall_timeout or math.inf) + setting.report_seconds)
        self._slots, self._counted = 0, -math.inf
        self.room: int | None = None  # How many trials there is memory for, until one ends.

    @property
    def running(self) -> int:
        return len(self._running)

    @property
    def parked(self) -> int:
        return len(self._parked)

    def suggest(self, tune_id: str) -> dict[str, Any] | None:
        """The config of a new Tune trial, if the sweep has a job that can start now."""
        if (job := self.coordinator.next_job()) is None:
            return None
        self._running[tune_id] = _Running(job)
        return {"job": job, "setting": self.setting, "barred": tuple(self.coordinator.places.barred)}

    def slots(self) -> int:
        """How many trials the live nodes can take."""
        self._recount()
        return self._slots

    def forget(self, tune_id: str) -> None:
        self._running.pop(tune_id, None)
        self._parked.discard(tune_id)
        self._watchdog.forget(tune_id)

    def _recount(self) -> None:
        if time.monotonic() - self._counted > RECOUNT_SECONDS:
            request, nodes = self.setting.request, live_nodes()
            self._slots, self._counted = sum(map(request.slots, nodes.values())), time.monotonic()
            self.coordinator.places.recount({name: request.places(node) for name, node in nodes.items()})

    def is_over(self, tune_id: str, report: Report) -> bool:
        if report.parked:
            return self._on_parked(tune_id, report)
        running = self._running[tune_id]
        running.place = report.place
        if report.start:
            running.pid = report.start.pid
        self._watchdog.heard(tune_id)
        over = self.coordinator.on_report(running.job.trial, report)
        if over:
            self.forget(tune_id)
            self.room = None
        return over

    def _on_parked(self, tune_id: str, report: Report) -> bool:
        if running := self._running.pop(tune_id, None):
            self.coordinator.hand_back(running.job.trial)
            self._parked.add(tune_id)
        self._recount()
        if report.place in self.coordinator.places.barred and self.coordinator.has_work():
            return False
        self._parked.discard(tune_id)
        return True

    def stalled(self) -> list[str]:
        """The Tune trials whose workers are to be ended now."""
        silent = self._watchdog.newly_silent()
        for tune_id in silent:
            self._running[tune_id].stalled = True
        return silent

    def lost(self, tune_id: str, error: str) -> None:
        running = self._running.get(tune_id)
        self.forget(tune_id)
        if running is None:
            return
        self._fetch_last_words(running)
        cause, own_fault = short_cause(error), False
        if running.stalled:
            cause = f"{STALLED}: no step for {self.setting.stall_timeout:g} s"
        elif (largest := largest_process(error)) is not None:
            own_fault = largest == running.pid
            cause = f"out of memory: its node ran short, and {'it' if own_fault else 'another process'} used the most"
            if not own_fault:
                self.room = max(1, len(self._running))
        if running.pid is None and not running.stalled:
            self.coordinator.on_false_start(running.job.trial, cause, error)
        else:
            self.coordinator.on_lost(running.job.trial, cause, own_fault, running.place, details=error)

    def _fetch_last_words(self, running: _Running) -> None:
        if self.setting.relay is None or running.place is None or running.place.node not in live_nodes():
            return
        there = NodeAffinitySchedulingStrategy(running.place.node, soft=False)
        send = ray.remote(output.send_spool).options(num_cpus=0, max_retries=0, scheduling_strategy=there)
        with suppress(ray.exceptions.RayError):
            ray.get(send.remote(self.setting.relay, running.job.attempt / LOG, True), timeout=LAST_WORDS_SECONDS)


def short_cause(error: str) -> str:
    """Ray's message names the actor at length before it says what became of it."""
    text = " ".join(error.split())
    found = re.search(r"actor is dead because (.*)", text)
    return (found[1] if found else text)[:500]


def largest_process(error: str) -> int | None:
    """The process that used most memory, if this is the message of Ray's memory monitor."""
    found = re.search(r"memory users:\s+PID\s+MEM\(GB\)\s+COMMAND[\s,]+(\d+)", error)
    return int(found[1]) if found else None

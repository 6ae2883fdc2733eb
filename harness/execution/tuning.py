"""Running a coordinator's jobs as Ray Tune trials.

Every launch is a fresh Tuner that keeps no state of its own: `Tuner.restore` reruns finished trials
after a crash, and cannot extend a sweep.
"""

import io
import logging
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any
from unittest.mock import patch

from ray import tune
from ray.exceptions import OutOfMemoryError
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from .coordinator import Coordinator
from .preflight import live_nodes
from .resources import Request
from .trainable import Worker

TUNE_SWITCHES = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
    "TUNE_MAX_PENDING_TRIALS_PG": "4096",  # The searcher sets the real limit.
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
}


class _Bridge:
    """The coordinator under Tune's trial ids."""

    def __init__(self, coordinator: Coordinator, request: Request, parallel: int | None, may_grow: bool) -> None:
        self.coordinator, self.request, self.parallel, self.may_grow = coordinator, request, parallel, may_grow
        self.error: Exception | None = None
        self._trial_of: dict[str, str] = {}
        self._slots, self._counted = 0, 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        """Tune pickles its searcher, scheduler and callbacks. Their state is the sweep's folder."""
        return object, ()

    @contextmanager
    def _keeping_errors(self) -> Iterator[None]:
        """Tune turns what its parts raise into text."""
        try:
            yield
        except Exception as error:
            self.error = self.error or error
            raise

    def _limit(self) -> int:
        """As many as fit, since a trial that waits was chosen on old news. One more shows an autoscaler demand."""
        if time.monotonic() - self._counted > 2:
            self._slots, self._counted = sum(map(self.request.slots, live_nodes().values())), time.monotonic()
        wanted = self._slots + 1 if self.may_grow else max(self._slots, 1)
        return min(wanted, self.parallel or wanted)

    def suggest(self, tune_id: str) -> Any:
        if len(self.coordinator.active) >= self._limit():
            return None
        if (job := self.coordinator.next_job()) is None:
            return None if self.coordinator.active else Searcher.FINISHED
        self._trial_of[tune_id] = job.trial
        return {"job": job, "request": self.request}

    def is_over(self, tune_id: str, result: dict[str, Any]) -> bool:
        with self._keeping_errors():
            if over := self.coordinator.on_report(self._trial_of[tune_id], result["report"].take()):
                del self._trial_of[tune_id]
            return over

    def lost(self, tune_id: str, error: BaseException | None) -> None:
        if tune_id in self._trial_of:
            with self._keeping_errors():
                cause, out_of_memory = " ".join(str(error).split())[:500], isinstance(error, OutOfMemoryError)
                self.coordinator.on_lost(self._trial_of.pop(tune_id), cause, out_of_memory)


class _Searcher(Searcher):
    def __init__(self, bridge: _Bridge) -> None:
        super().__init__()
        self.bridge = bridge

    def suggest(self, trial_id: str) -> Any:
        return self.bridge.suggest(trial_id)

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """The scheduler or the callback has told the coordinator."""

    def save(self, checkpoint_path: str) -> None:
        """There is no state to save."""


class _Scheduler(FIFOScheduler):
    def __init__(self, bridge: _Bridge) -> None:
        super().__init__()
        self.bridge = bridge

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        return self.STOP if self.bridge.is_over(trial.trial_id, result) else self.CONTINUE


class _Losses(tune.Callback):
    def __init__(self, bridge: _Bridge) -> None:
        self.bridge = bridge

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        self.bridge.lost(trial.trial_id, trial.get_pickled_error() or trial.get_error())


def run_on_ray(coordinator: Coordinator, request: Request, parallel: int | None, may_grow: bool = True) -> None:
    bridge = _Bridge(coordinator, request, parallel, may_grow)
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    with (
        tempfile.TemporaryDirectory(prefix="momentbench-") as storage,
        patch.dict(os.environ, TUNE_SWITCHES),
        redirect_stdout(io.StringIO()),  # Tune prints a banner at any verbosity.
    ):
        tuner = tune.Tuner(
            tune.with_resources(Worker, {"cpu": request.cpus, "gpu": request.gpus}),
            tune_config=tune.TuneConfig(
                search_alg=_Searcher(bridge),
                scheduler=_Scheduler(bridge),
                num_samples=-1,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name="sweep",
                storage_path=storage,
                verbose=0,
                callbacks=[_Losses(bridge)],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        )
        try:
            tuner.fit()
        except tune.TuneError as error:
            raise bridge.error or error from None

"""Running coordinators' jobs as Ray Tune trials.

Every launch is a fresh Tuner that keeps no state of its own: `Tuner.restore` reruns finished trials
after a crash, and cannot extend a sweep.
"""

import io
import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any
from unittest.mock import patch

import ray
from ray import tune
from ray.air.execution._internal.actor_manager import RayActorManager
from ray.exceptions import RayActorError, RayError, RayTaskError
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from .pool import Pool
from .trainable import Worker

TUNE_SWITCHES = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
    "TUNE_MAX_PENDING_TRIALS_PG": "4096",  # The searcher sets the real limit.
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
}


@contextmanager
def _keeping_errors(pool: Pool) -> Iterator[None]:
    """Tune turns what its parts raise into text."""
    try:
        yield
    except Exception as error:
        pool.error = pool.error or error
        raise


class _Searcher(Searcher):
    def __init__(self, pool: Pool) -> None:
        super().__init__()
        self.pool = pool

    def suggest(self, trial_id: str) -> Any:
        with _keeping_errors(self.pool):
            return self.pool.suggest(trial_id)

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """The scheduler or the callback has told the coordinator."""

    def save(self, checkpoint_path: str) -> None:
        """There is no state to save."""


class _Scheduler(FIFOScheduler):
    def __init__(self, pool: Pool) -> None:
        super().__init__()
        self.pool = pool

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        with _keeping_errors(self.pool):
            over = self.pool.is_over(trial.trial_id, result["report"].take())
        return self.STOP if over else self.CONTINUE


class _Losses(tune.Callback):
    def __init__(self, pool: Pool) -> None:
        self.pool = pool

    def on_step_begin(self, iteration: int, trials: list[Any], **info: Any) -> None:
        """A scheduler can stop a trial only on a result, so a silent worker is killed."""
        for tune_id in self.pool.stalled():
            (trial,) = (trial for trial in trials if trial.trial_id == tune_id)
            ray.kill(trial.temporary_state.ray_actor)

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        # `trial.get_error()` reads a copy that only an experiment's checkpoint makes.
        with _keeping_errors(self.pool), open(trial.error_file, errors="replace") as file:
            self.pool.lost(trial.trial_id, file.read())


@contextmanager
def _any_ray_error_loses_one_worker() -> Iterator[None]:
    """Tune handles errors of actors and of tasks, and ends the whole run on any other, as the memory monitor's is."""
    handle = RayActorManager._actor_task_failed

    def handle_any(manager: Any, tracked_actor_task: Any, exception: Exception) -> None:
        if isinstance(exception, RayError) and not isinstance(exception, RayActorError | RayTaskError):
            exception = RayActorError(error_msg=str(exception))
        handle(manager, tracked_actor_task, exception)

    with patch.object(RayActorManager, "_actor_task_failed", handle_any):
        yield


def run_on_ray(pool: Pool) -> None:
    request = pool.request
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    with (
        tempfile.TemporaryDirectory(prefix="momentbench-") as storage,
        patch.dict(os.environ, TUNE_SWITCHES),
        _any_ray_error_loses_one_worker(),
        redirect_stdout(io.StringIO()),  # Tune prints a banner at any verbosity.
    ):
        tuner = tune.Tuner(
            tune.with_resources(Worker, {"cpu": request.cpus, "gpu": request.gpus}),
            tune_config=tune.TuneConfig(
                search_alg=_Searcher(pool),
                scheduler=_Scheduler(pool),
                num_samples=-1,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name="sweep",
                storage_path=storage,
                verbose=0,
                callbacks=[_Losses(pool)],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        )
        try:
            tuner.fit()
        except tune.TuneError as error:
            raise pool.error or error from None

"""A trial of a system that is run and not trained. It runs in the driver's process, and reports as a training does."""

import math
import os
import socket
import time
import traceback
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from ..errors import SweepStopped, UserError, errors_prefixed
from ..inputs.cache import Preparer
from ..records.folder import SweepFolder
from ..records.scores import Scoring, as_lines
from ..records.trials import OBJECTIVE, Epoch, ModelFacts, Outcome, Start, State, Trial, TrialProgress
from ..settings import Settings
from ..specs.spec import run_config
from ..splits import VALIDATION
from ..systems.asking import Asker, Interview, ask, by_video
from ..systems.contract import System
from ..systems.marking import marked
from ..systems.replies import Replies
from ..training.registry import ModelCode
from .jobs import Job, OnStep, Report, Scored, cause_of
from .plans import Plan


def asker_for(
    system: System, code: ModelCode, folder: SweepFolder, params: Settings, seed: int, cache: Path, parallel: int | None
) -> Asker:
    """Two servers may give one name to different weights, so the cache knows replies by their address too.

    It is the address with which the sweep began, since a server may move while the sweep runs.
    """
    began = next(launch for launch in folder.launches() if code.name in launch.code)
    identity = code.name, code.version or code.fingerprint, began.settings_of(params).get("model.url")
    return Asker(
        system, Replies(cache, code.watch) if system.config.most_requests() else None, identity, seed, parallel
    )


class Answering:
    """Each step answers a further share of the validation videos, and gives the score on all those so far."""

    def __init__(self, job: Job, trial: Trial, plan: Plan, preparer: Preparer, on_step: OnStep) -> None:
        self._job, self._trial, self._plan, self._on_step = job, trial, plan, on_step
        with job.code.running() as kind:
            self._config = run_config(kind, job.settings, job.objective)
        self._preparer = preparer.of(self._config.data)
        self._facts = ModelFacts(parameters=0, device="cpu", shape=asdict(job.prepared.shape), in_shares=True)
        self._history = list(trial.history)

    def reports(self) -> Generator[Report, None, None]:
        job, host = self._job, socket.gethostname()
        yield Report(
            start=Start(launch=job.launch, host=host, pid=os.getpid(), time=time.time(), code=job.code.checksum())
        )
        try:
            if job.trains and VALIDATION in job.prepared.roles:
                yield from self._steps()
            scored = [self._scored(scoring) for scoring in job.scorings]
        except (UserError, SweepStopped):
            raise
        except (Exception, SystemExit) as error:
            if not job.trains:
                raise SweepStopped(f"{self._trial.label} could not be scored: {cause_of(error)}") from None
            failure = {"cause": cause_of(error), "traceback": traceback.format_exc(), "own_fault": True}
            yield Report(over=True, outcome=self._outcome(State.FAILED, **failure))
        else:
            outcome = self._outcome(State.COMPLETE) if job.trains else None
            yield Report(over=True, outcome=outcome, scored=scored, reads=dict(job.code.watch.reads))

    def _outcome(self, state: State, **failure: object) -> Outcome:
        ended = {"state": state, "history": self._history, "facts": self._facts, "time": time.time()}
        return Outcome.model_validate(ended | failure)

    @contextmanager
    def _asker(self, decoding: Settings) -> Iterator[Asker]:
        """However the block ends, the trial's record of its requests is brought up to date."""
        job, plan, cache = self._job, self._plan, self._preparer.cache.parent
        with job.code.running() as kind:
            system = run_config(kind, job.settings | decoding, job.objective).build_system(job.prepared.shape)
            parallel = plan.spec.resources.parallel
            asker = asker_for(system, job.code, plan.folder, self._trial.params, job.seed, cache, parallel)
            try:
                yield asker
            finally:
                self._trial.add_requests(dict(asker.used))

    def _steps(self) -> Iterator[Report]:
        """A trial that resumes finds the answers of its earlier steps in the cache."""
        job, steps = self._job, self._config.train.epochs
        videos = by_video(self._preparer.dataset.splits[VALIDATION])
        queries = [query for group in videos for query in group]
        with self._asker({}) as asker, Interview(asker, self._preparer, job.prepared, queries) as interview:
            for step in range(len(self._history) + 1, steps + 1):
                started, count = time.monotonic(), sum(map(len, videos[: math.ceil(step * len(videos) / steps)]))
                answers = interview.answers(count, self._on_step)
                score, _ = marked(job.prepared.scorer, queries[:count], answers, asker.system.config, False)
                figures = {f"{VALIDATION}/{name}": value for name, value in score.metrics.items()}
                figures[OBJECTIVE] = sum(score.metrics.get(name, 0.0) for name in job.objective) / len(job.objective)
                seconds = time.monotonic() - started
                self._history.append(Epoch(epoch=step, seconds=seconds, time=time.time(), figures=figures))
                if step < steps:
                    progress = TrialProgress(history=self._history, facts=self._facts)
                    yield Report(progress=progress, reads=dict(job.code.watch.reads))

    def _scored(self, scoring: Scoring) -> Scored:
        prepared, queries = self._job.prepared, self._preparer.dataset.splits[scoring.split]
        with self._asker(scoring.decoding) as asker:
            answers = ask(asker, self._preparer, prepared, queries, self._on_step)
        # Where the way of reading is still to be chosen, each way is scored on validation as it is.
        must_be_sure = not (self._plan.spec.decode and scoring.split == VALIDATION)
        with errors_prefixed(f"{self._trial.label}, on {scoring.split}"):
            score, lines = marked(prepared.scorer, queries, answers, asker.system.config, must_be_sure)
        return Scored(scoring, score, as_lines(lines))

"""A trial of a system that is run and not trained. It runs in the driver's process, and reports as a training does."""

import os
import socket
import time
import traceback
from collections.abc import Iterator
from dataclasses import asdict

from ..errors import UserError
from ..inputs.cache import Preparer
from ..records.scores import Prediction, Score, as_lines
from ..records.trials import OBJECTIVE, Epoch, ModelFacts, Outcome, Start, State
from ..settings import Settings
from ..specs.spec import run_config
from ..splits import VALIDATION
from ..systems.asking import ask
from ..systems.judging import scored_lines
from .jobs import Job, Report, Scored, cause_of


def answer_job(job: Job, preparer: Preparer) -> Iterator[Report]:
    yield Report(
        start=Start(
            launch=job.launch, host=socket.gethostname(), pid=os.getpid(), time=time.time(), code=job.code.checksum()
        )
    )
    try:
        if job.trains:
            yield Report(over=not job.scorings, outcome=_on_validation(job, preparer))
        scored = [(scoring, *_scored(job, preparer, scoring.split, scoring.decoding)) for scoring in job.scorings]
    except UserError:
        raise
    except Exception as error:
        failure = {"cause": cause_of(error), "traceback": traceback.format_exc()}
        yield Report(over=True, outcome=Outcome(state=State.FAILED, time=time.time(), own_fault=True, **failure))
    else:
        yield Report(over=True, scored=[Scored(scoring, score, as_lines(lines)) for scoring, score, lines in scored])


def _on_validation(job: Job, preparer: Preparer) -> Outcome:
    history, started = [], time.monotonic()
    if VALIDATION in job.prepared.roles:
        metrics = _scored(job, preparer, VALIDATION, {})[0].metrics
        figures = {f"{VALIDATION}/{name}": value for name, value in metrics.items()}
        figures[OBJECTIVE] = sum(metrics[name] for name in job.objective) / len(job.objective)
        history.append(Epoch(epoch=1, seconds=time.monotonic() - started, time=time.time(), figures=figures))
    facts = ModelFacts(parameters=0, device="cpu", shape=asdict(job.prepared.shape))
    return Outcome(state=State.COMPLETE, history=history, facts=facts, time=time.time())


def _scored(job: Job, preparer: Preparer, split: str, decoding: Settings) -> tuple[Score, list[Prediction]]:
    with job.code.running() as kind:
        config = run_config(kind, job.settings | decoding, job.objective)
        reader = preparer.of(config.data)
        queries = reader.dataset.splits[split]
        lines = ask(kind(config.model, job.prepared.shape), reader, job.prepared, queries)
    return scored_lines(job.prepared.scorer, queries, lines)

"""Training one model, an epoch at a time, keeping the best epoch by validation."""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

from ..evaluation.metrics import means
from ..inputs.batches import SplitData
from ..inputs.cache import Prepared
from ..records.times import Activity
from ..records.trials import LOSS_TERM
from ..splits import TRAIN, VALIDATION
from .checkpoints import random_state, reseed, restore_random_state
from .config import RunConfig
from .feeding import feed
from .folds import Weights, weights_with_folds
from .inference import Diverged, evaluate, validation_loss
from .learner import Learner
from .sampling import mixed_batches, split_every
from .starting import load_start
from .stopwatch import stopwatch

GPU_CHECK_STEPS = 50  # Reading the loss makes the host wait for a GPU, so it is read this seldom there.

FlatEpoch = dict[str, Any]  # `epoch`, counted from 1; `train/…` and `val/…` figures; `seconds` and `time`.


class Pause(NamedTuple):
    """Where an unfinished epoch stands."""

    steps: int
    loss: float  # Summed over those steps.
    seconds: float
    random: dict[str, Any]
    terms: dict[str, float] = {}  # The named losses, likewise summed.


class Step(NamedTuple):
    learner: Learner
    data: SplitData
    queries: np.ndarray


class Trainer:
    def __init__(
        self,
        config: RunConfig,
        prepared: Prepared,
        seed: int,
        device: torch.device,
        gpu_share: float = 1.0,
        start: Weights | None = None,
    ) -> None:
        """`start` has the weights of `train.init_from`."""
        self.config, self.seed, self.device = config, seed, device
        self.training = SplitData(prepared, TRAIN, device, gpu_share)
        self.validation = SplitData(prepared, VALIDATION, device, gpu_share)
        self.others = [(SplitData(other, TRAIN, device, gpu_share), weight) for other, weight in prepared.also]
        self.start_note: str | None = None  # What of the start could not be loaded.
        reseed(seed, 0)
        self.learners = []  # The trial's own, and under cross-validation one for each fold.
        for _ in range(1 + (prepared.folds or 0)):
            model = config.build_model(prepared.shape)
            model.warm_start()
            if start is not None:
                self.start_note = load_start(model, start, config.train.init_from or "")
            self.learners.append(Learner(model, config.train, device, gpu_share))
        self.learner = self.learners[0]
        self.history: list[FlatEpoch] = []
        self.best_weights: dict[str, torch.Tensor] = {}
        self.paused: Pause | None = None
        self._is_resuming = False
        self._announced = 0  # The last epoch that the models were told of.

    @property
    def finished(self) -> bool:
        return len(self.history) >= self.config.train.epochs

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.learner.parameters)

    def run_epoch(self, on_step: Callable[[int, int], None] | None = None) -> FlatEpoch:
        self.run_for(math.inf, on_step)
        return self.history[-1]

    def run_for(self, seconds: float, on_step: Callable[[int, int], None] | None = None) -> None:
        """Train to the end of the epoch, or pause after about this long. A pause changes no result."""
        now, epoch = time.perf_counter(), len(self.history) + 1
        started = now - (self.paused.seconds if self.paused else 0.0)
        with stopwatch.timing(Activity.BATCHES):
            batches = self._batches(epoch)
        with stopwatch.timing(Activity.STEPS):
            steps, loss, terms = self._train(batches, epoch, now + seconds, on_step)
        if steps < len(batches):
            self.paused = Pause(steps, loss, time.perf_counter() - started, random_state(self.device), terms)
        else:
            self.paused = None
            losses = {"loss": loss} | {f"{LOSS_TERM}{name}": value for name, value in terms.items()}
            with stopwatch.timing(Activity.METRICS):
                self._end_epoch(epoch, {name: value / steps for name, value in losses.items()}, started)

    def _batches(self, epoch: int) -> list[Step]:
        """The epoch's steps. A fold's learner never sees that fold's videos."""
        steps, rows = [], self.training.video_rows
        by_fold = [np.flatnonzero(self.training.folds != fold) for fold in range(len(self.learners) - 1)]
        for learner, own in zip(self.learners, [np.arange(len(rows)), *by_fold]):
            sources = [self.training, *(data for data, _ in self.others)]
            others = [(data.video_rows, weight) for data, weight in self.others]
            for source, batch in mixed_batches(rows[own], others, self.config.train, self.seed, epoch):
                steps.append(Step(learner, sources[source], batch if source else own[batch]))
        return steps

    def _train(
        self,
        batches: list[Step],
        epoch: int,
        deadline: float,
        on_step: Callable[[int, int], None] | None,
    ) -> tuple[int, float, dict[str, float]]:
        """The steps that the epoch has had when this returns, and the sums of their losses and of each named term."""
        step, total = 0, torch.zeros((), device=self.device)
        terms: dict[str, torch.Tensor] = defaultdict(lambda: torch.zeros((), device=self.device))
        if not self.paused:
            reseed(self.seed, epoch)
        if self._announced != epoch:
            self._announced = epoch
            for learner in self.learners:
                learner.start_epoch(epoch, sum(own.learner is learner for own in batches))
        if self.paused:
            if self._is_resuming:  # Not after every pause: cuDNN would replace buffers that a CUDA graph points to.
                restore_random_state(self.paused.random, self.device)
            step = self.paused.steps
            total += self.paused.loss
            for name, value in self.paused.terms.items():
                terms[name] += value
        self._is_resuming = False
        size, static = self.config.train.batch_size, self.learner.wants_static_shapes
        coming = feed(
            [(data, part) for _, data, queries in batches[step:] for part in split_every(queries, size)], True, static
        )
        while True:
            learner, _, queries = batches[step]
            if len(queries) <= size:
                total += learner.step(next(coming))
            else:
                total += learner.step_in_parts(
                    (next(coming), len(part) / len(queries)) for part in split_every(queries, size)
                )
            for name, term in learner.terms.items():
                terms[name] += term
            step += 1
            stops = step == len(batches) or time.perf_counter() > deadline
            check = stops or self.device.type == "cpu" or step % GPU_CHECK_STEPS == 0
            if check and not math.isfinite(loss := float(total)):
                raise Diverged(f"the loss is {loss} (not finite) at step {step} of epoch {epoch}")
            if on_step:
                on_step(step, len(batches))
            if stops:
                return step, float(total), {name: float(term) for name, term in terms.items()}

    def _end_epoch(self, epoch: int, losses: dict[str, float], started: float) -> None:
        train, rate = self.config.train, self.learner.optimizer.param_groups[0]["lr"]
        record: FlatEpoch = {"epoch": epoch, f"{TRAIN}/lr": rate}
        record |= {f"{TRAIN}/{name}": value for name, value in losses.items()}
        scored, *by_fold = (learner.scored for learner in self.learners)
        metrics = means(evaluate(scored, self.validation, train, by_fold).values)
        if lacking := [name for name in self.config.objective if name not in metrics]:
            is_own = lacking[0] in self.validation.prepared.scorer.functions
            cause = "it counts no validation query" if is_own else "the model's rank() gives no saliency"
            raise ValueError(f"the objective has {lacking[0]}, but {cause}")
        metrics["objective"] = float(np.mean([metrics[name] for name in self.config.objective]))
        if train.schedule == "plateau":
            metrics["loss"] = validation_loss(scored, self.validation, train, by_fold)
            if not math.isfinite(metrics["loss"]):
                raise Diverged(f"the validation loss is {metrics['loss']} (not finite) in epoch {epoch}")
        for learner in self.learners:
            learner.end_epoch(metrics.get("loss"))
        if all(metrics["objective"] > earlier[f"{VALIDATION}/objective"] for earlier in self.history):
            with stopwatch.timing(Activity.SAVING):
                self.best_weights = weights_with_folds(scored, by_fold)
        record |= {f"{VALIDATION}/{name}": value for name, value in metrics.items()}
        self.history.append(record | {"seconds": time.perf_counter() - started, "time": time.time()})

    def state(self) -> dict[str, Any]:
        return {
            "seed": self.seed,
            "history": self.history,
            "best": self.best_weights,
            "learner": self.learner.state(),
            "folds": [learner.state() for learner in self.learners[1:]],
            "paused": self.paused._asdict() if self.paused else None,
        }

    def restore(self, state: dict[str, Any]) -> None:
        for learner, own in zip(self.learners, [state["learner"], *state.get("folds", [])], strict=True):
            learner.restore(own)
        self.seed, self.history, self.best_weights = state["seed"], state["history"], state["best"]
        self.paused = Pause(**state["paused"]) if state.get("paused") else None
        self._is_resuming = True

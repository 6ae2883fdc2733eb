"""Training one model, an epoch at a time, keeping the best epoch by validation."""

import math
import random
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ..data.batches import SplitData
from ..data.prepared import Prepared
from ..evaluation.metrics import means
from ..splits import TRAIN, VALIDATION
from .config import RunConfig
from .evaluate import Diverged, evaluate, validation_loss
from .learner import Learner
from .sampling import training_batches

GPU_CHECK_STEPS = 50  # Reading the loss makes the host wait for a GPU, so it is read this seldom there.

Epoch = dict[str, Any]  # `epoch`, counted from 1; `train/…` and `val/…` figures; `seconds` and `time`.


class Trainer:
    def __init__(
        self, config: RunConfig, prepared: Prepared, seed: int, device: torch.device, gpu_share: float = 1.0
    ) -> None:
        self.config, self.seed, self.device = config, seed, device
        self.training = SplitData(prepared, TRAIN, device, gpu_share)
        self.validation = SplitData(prepared, VALIDATION, device, gpu_share)
        self._reseed(0)
        model = config.build_model(prepared.shape)
        model.warm_start()
        self.learner = Learner(model, config.train, device, gpu_share)
        self.history: list[Epoch] = []
        self.best_weights: dict[str, torch.Tensor] = {}

    def _reseed(self, epoch: int) -> None:
        """An epoch's random state follows from the seed and its number, whatever ran before it.

        So those two are all the random state that a checkpoint needs.
        """
        state = int(np.random.SeedSequence([self.seed, epoch]).generate_state(1)[0])
        random.seed(state)
        np.random.seed(state)
        torch.manual_seed(state)

    @property
    def finished(self) -> bool:
        return len(self.history) >= self.config.train.epochs

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.learner.parameters)

    def run_epoch(self, on_step: Callable[[int, int], None] | None = None) -> Epoch:
        started, epoch, train = time.perf_counter(), len(self.history) + 1, self.config.train
        record: Epoch = {"epoch": epoch, f"{TRAIN}/lr": self.learner.optimizer.param_groups[0]["lr"]}
        record[f"{TRAIN}/loss"] = self._train(epoch, on_step)
        scored = self.learner.scored
        metrics = means(evaluate(scored, self.validation, train).values)
        metrics["objective"] = float(np.mean([metrics[name] for name in self.config.objective]))
        if train.schedule == "plateau":
            metrics["loss"] = validation_loss(scored, self.validation, train)
            if not math.isfinite(metrics["loss"]):
                raise Diverged(f"the validation loss is {metrics['loss']} (not finite) in epoch {epoch}")
        self.learner.end_epoch(metrics.get("loss"))
        if all(metrics["objective"] > earlier[f"{VALIDATION}/objective"] for earlier in self.history):
            self.best_weights = {name: value.to("cpu", copy=True) for name, value in scored.state_dict().items()}
        record |= {f"{VALIDATION}/{name}": value for name, value in metrics.items()}
        self.history.append(record | {"seconds": time.perf_counter() - started, "time": time.time()})
        return self.history[-1]

    def _train(self, epoch: int, on_step: Callable[[int, int], None] | None) -> float:
        self._reseed(epoch)
        train = self.config.train
        batches = training_batches(self.training.video_rows, train, self.seed, epoch)
        total = torch.zeros((), device=self.device)
        for step, queries in enumerate(batches, 1):
            total += self.learner.step(self.training.batch(queries, True, static=self.learner.wants_static_shapes))
            check = self.device.type == "cpu" or step % GPU_CHECK_STEPS == 0 or step == len(batches)
            if check and not math.isfinite(loss := float(total)):
                raise Diverged(f"the loss is {loss} (not finite) at step {step} of epoch {epoch}")
            if on_step:
                on_step(step, len(batches))
        return float(total) / len(batches)

    def state(self) -> dict[str, Any]:
        return {"seed": self.seed, "history": self.history, "best": self.best_weights, "learner": self.learner.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self.learner.restore(state["learner"])
        self.seed, self.history, self.best_weights = state["seed"], state["history"], state["best"]

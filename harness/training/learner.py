"""A model with its optimizer and schedule: the step that sweeps run and `bench` times."""

import contextlib
import copy
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.optim import lr_scheduler

from momentbench.models.base import Batch, Model, Ranking

from ..console import say
from .compiled import CompiledLoss, is_compiler_fault
from .config import TrainConfig
from .precision import autocast, full_float32
from .replay import Replayer, is_replayable


def rank(model: Model, batch: Batch, k: int, precision: str = "float32") -> Ranking:
    """In float32, whatever `precision` the model trains in: in bfloat16, scores tie and times round."""
    with torch.no_grad(), full_float32(batch.video.device):
        return model.eval().rank(batch, k)


class Learner:
    def __init__(self, model: Model, config: TrainConfig, device: torch.device, gpu_share: float = 1.0) -> None:
        # Copied before it moves, since moving is what lays out a recurrent layer's weights for cuDNN.
        self.scored = (copy.deepcopy(model) if config.average else model).to(device)
        self.model, self.config, self.device = model.to(device), config, device
        self.parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        self.steps = 0
        self.loss: Callable[[Batch], Tensor] = CompiledLoss(model) if config.compile else model.loss
        replayed = device.type == "cuda" and config.cuda_graphs and is_replayable(model)
        self.replayer = Replayer(device, gpu_share) if replayed else None
        self._device_rate = torch.zeros((), device=device)
        kind = torch.optim.AdamW if config.optimizer == "adamw" else torch.optim.Adam
        # As a group, the list may be empty: the prior learns by counting.
        self.optimizer = kind([{"params": self.parameters}], config.lr, weight_decay=config.weight_decay, fused=True)
        self.schedule = self._schedule()

    def _schedule(self) -> lr_scheduler.LRScheduler:
        config, optimizer = self.config, self.optimizer
        if config.schedule == "step":
            return lr_scheduler.StepLR(optimizer, config.step_epochs, config.decay)
        if config.schedule == "plateau":
            return lr_scheduler.ReduceLROnPlateau(optimizer, factor=config.decay, patience=config.patience)
        if config.schedule == "cosine":
            return lr_scheduler.CosineAnnealingLR(optimizer, config.epochs)
        return lr_scheduler.ConstantLR(optimizer, factor=1.0)

    @property
    def wants_static_shapes(self) -> bool:
        """Whether each new shape of batch costs a compilation or a recording."""
        return self.config.compile or (self.replayer is not None and self.replayer.enabled)

    def step(self, batch: Batch) -> Tensor:
        """Forward, backward and update. The loss stays on the device, so the host need not wait."""
        if not self.model.training:
            self.model.train()
        if self.replayer is None:
            loss = self._update(batch)
        else:
            with self._recordable_optimizer():
                loss = self.replayer.run(self._update, batch)
        self.steps += 1
        if self.config.average:
            self._average(min(self.config.average, (1 + self.steps) / (10 + self.steps)))
        return loss

    @contextlib.contextmanager
    def _recordable_optimizer(self) -> Iterator[None]:
        """A graph would freeze a number, so for the length of a step the learning rate is a tensor."""
        group = self.optimizer.param_groups[0]
        rate = group["lr"]
        group.update(lr=self._device_rate.fill_(rate), capturable=True)
        try:
            yield
        finally:
            group.update(lr=rate, capturable=False)

    def _update(self, batch: Batch) -> Tensor:
        try:
            loss = self._loss_and_gradients(batch)
            if self.config.clip_norm and loss.requires_grad:
                torch.nn.utils.clip_grad_norm_(self.parameters, self.config.clip_norm, foreach=True)
            self.optimizer.step()
        finally:
            self.optimizer.zero_grad()
        return loss.detach()

    def _loss_and_gradients(self, batch: Batch) -> Tensor:
        try:
            with autocast(self.device, self.config.precision):
                loss = self.loss(batch)
            if loss.requires_grad:
                loss.backward()
            return loss
        except Exception as error:
            if not (isinstance(self.loss, CompiledLoss) and is_compiler_fault(error)):
                raise
            say(f"Warning: training without torch.compile, which failed on this model ({error!r:.200}).")
        self.loss = self.model.loss
        self.optimizer.zero_grad()
        return self._loss_and_gradients(batch)

    @torch.no_grad()
    def _average(self, decay: float) -> None:
        for mean, current in zip(self.scored.parameters(), self.model.parameters()):
            mean.lerp_(current, 1 - decay)
        for kept, buffer in zip(self.scored.buffers(), self.model.buffers()):
            kept.copy_(buffer)

    def end_epoch(self, validation_loss: float | None) -> None:
        if isinstance(self.schedule, lr_scheduler.ReduceLROnPlateau):
            assert validation_loss is not None
            self.schedule.step(validation_loss)
        else:
            self.schedule.step()

    def _parts(self) -> dict[str, Any]:
        return {"model": self.model, "scored": self.scored, "optimizer": self.optimizer, "schedule": self.schedule}

    def state(self) -> dict[str, Any]:
        return {"steps": self.steps} | {name: part.state_dict() for name, part in self._parts().items()}

    def restore(self, state: dict[str, Any]) -> None:
        self.steps = state["steps"]
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        if self.replayer is not None:
            self.replayer.forget()  # The optimizer's state is in new tensors.

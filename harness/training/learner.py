"""A model with its optimizer and schedule: the step that sweeps run and `bench` times."""

import copy
from typing import Any

import torch
from torch.optim import lr_scheduler

from momentbench.models.base import Batch, Model, Ranking

from .config import TrainConfig
from .device import autocast


def rank(model: Model, batch: Batch, k: int, precision: str) -> Ranking:
    with torch.no_grad(), autocast(batch.video.device, precision):
        return model.eval().rank(batch, k)


class Learner:
    def __init__(self, model: Model, config: TrainConfig, device: torch.device) -> None:
        self.model, self.config, self.device = model.to(device), config, device
        self.scored = copy.deepcopy(self.model) if config.average else self.model
        self.parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        self.steps = 0
        self.loss = torch.compile(model.loss, dynamic=False) if config.compile else model.loss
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

    def step(self, batch: Batch) -> torch.Tensor:
        """Forward, backward and update. The loss stays on the device, so the host need not wait."""
        if not self.model.training:
            self.model.train()
        with autocast(self.device, self.config.precision):
            loss = self.loss(batch)
        if loss.requires_grad:
            loss.backward()
            if self.config.clip_norm:
                torch.nn.utils.clip_grad_norm_(self.parameters, self.config.clip_norm, foreach=True)
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.steps += 1
        if self.config.average:
            self._average(min(self.config.average, (1 + self.steps) / (10 + self.steps)))
        return loss.detach()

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

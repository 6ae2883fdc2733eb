"""A model with its optimizer and schedule: the step that sweeps run and `bench` times."""

import contextlib
import copy
import inspect
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim import lr_scheduler, swa_utils

from momentbench.models.base import Batch, Loss, Model, ModelConfig, Ranking

from ..console import say
from .config import TrainConfig
from .cuda_graphs import Replayer, is_replayable
from .device import autocast, full_float32

SHAPE_LIMIT = 64  # Past its limit, which is 8 by default, Dynamo runs a function's new shapes uncompiled.


def rank(model: Model, batch: Batch, k: int, precision: str = "float32") -> Ranking:
    """In float32, whatever `precision` the model trains in: in bfloat16, scores tie and times round."""
    with torch.no_grad(), full_float32(batch.video.device):
        ranking = model.eval().rank(batch, k)
    return ranking if isinstance(ranking, Ranking) else Ranking(*ranking)


def rank_each(model: Model, batch: Batch, k: int, decodings: Sequence[ModelConfig]) -> list[Ranking]:
    """Rank under each of these configs, which `shares_decoding` has allowed, or with none under the model's own."""
    if not decodings:
        return [rank(model, batch, k)]
    with torch.no_grad(), full_float32(batch.video.device):
        rankings = model.eval().rank_each(batch, k, decodings)
    return [ranking if isinstance(ranking, Ranking) else Ranking(*ranking) for ranking in rankings]


def shares_decoding(kind: type[Model], settings: Collection[str]) -> bool:
    """Whether one run of the model can be decoded under several values of these settings.

    A subclass that has its own `rank`, or has added one of the settings, may read them where `rank_each` does not.
    """
    author: Any = next(each for each in kind.__mro__ if "rank_each" in vars(each))
    return kind.rank is Model.rank and set(settings) <= set(getattr(author, "Config", kind.Config).decoding)


class EagerAdam(torch.optim.Adam):
    """PyTorch's Adam, without its wrappers for the compiler and the profiler.

    The first import the compiler, which takes two seconds. The second cost each step as much as building its batch.
    """

    add_param_group = inspect.unwrap(torch.optim.Optimizer.add_param_group)
    state_dict = inspect.unwrap(torch.optim.Optimizer.state_dict)
    step = torch.no_grad()(inspect.unwrap(torch.optim.Adam.step))
    step.hooked = True  # PyTorch adds the profiler's wrapper to any step that lacks this mark.

    def zero_grad(self, set_to_none: bool = True) -> None:
        for group in self.param_groups:
            for parameter in group["params"]:
                parameter.grad = None


class Learner:
    def __init__(self, model: Model, config: TrainConfig, device: torch.device, gpu_share: float = 1.0) -> None:
        # Copied before it moves, since moving is what lays out a recurrent layer's weights for cuDNN.
        self.scored = (copy.deepcopy(model) if config.average else model).to(device)
        self.model, self.config, self.device = model.to(device), config, device
        self.parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        self.steps, self.warmup_steps = 0, config.warmup_steps
        self.loss: Callable[[Batch], Loss] = CompiledLoss(model) if config.compile else model.loss
        self.terms: dict[str, Tensor] = {}  # The last step's named losses.
        self._names: list[str] = []
        own_optimizer = model.build_optimizer(config.lr, config.weight_decay)
        self.optimizer = own_optimizer or self._optimizer()
        self.schedule = self._schedule()
        self._no_graphs = _why_no_graphs(model, config, device, own_optimizer is not None)
        self.replayer = Replayer(device, gpu_share) if config.cuda_graphs and not self._no_graphs else None
        self._device_rates = [torch.zeros((), device=device) for _ in self.optimizer.param_groups]

    def _optimizer(self) -> torch.optim.Optimizer:
        config = self.config
        groups, is_adamw = self.model.parameter_groups(config.lr), config.optimizer == "adamw"
        return EagerAdam(
            groups, config.lr, weight_decay=config.weight_decay, fused=True, decoupled_weight_decay=is_adamw
        )

    def _schedule(self) -> lr_scheduler.LRScheduler:
        config, optimizer = self.config, self.optimizer
        if config.schedule == "step":
            return lr_scheduler.StepLR(optimizer, config.step_epochs, config.decay)
        if config.schedule == "plateau":
            return lr_scheduler.ReduceLROnPlateau(optimizer, factor=config.decay, patience=config.patience)
        if config.schedule == "cosine":
            return lr_scheduler.CosineAnnealingLR(optimizer, config.epochs)
        if config.schedule == "linear":
            return lr_scheduler.LinearLR(optimizer, start_factor=1.0, end_factor=0.0, total_iters=config.epochs)
        return lr_scheduler.ConstantLR(optimizer, factor=1.0)

    @property
    def unused_graphs(self) -> str | None:
        """Why its steps so far were not all replayed, if CUDA graphs were asked for."""
        if self.replayer is None:
            return self._no_graphs if self.config.cuda_graphs else None
        return self.replayer.shortfall

    @property
    def wants_static_shapes(self) -> bool:
        """Whether each new shape of batch costs a compilation or a recording."""
        return self.config.compile or (self.replayer is not None and self.replayer.enabled)

    def start_epoch(self, epoch: int, steps: int = 0) -> None:
        """`steps` is how many an epoch has."""
        self.warmup_steps = self.config.warmup_steps + round(self.config.warmup_epochs * steps)
        self.model.start_epoch(epoch, self.config.epochs)
        if self.scored is not self.model:
            self.scored.start_epoch(epoch, self.config.epochs)
        if self.replayer is not None and type(self.model).start_epoch is not Model.start_epoch:
            self.replayer.forget()  # A graph would keep the last epoch's numbers.

    def step(self, batch: Batch) -> Tensor:
        """Forward, backward and update. The loss stays on the device, so the host need not wait."""
        with self._stepping():
            if self.replayer is None:
                return self._noted(self._update([(batch, 1.0)]))
            with self._recordable_optimizer():
                return self._noted(self.replayer.run(lambda whole: self._update([(whole, 1.0)]), batch))

    def step_in_parts(self, parts: Iterable[tuple[Batch, float]]) -> Tensor:
        """One update from several batches, each with its share of the step's queries."""
        with self._stepping():
            return self._noted(self._update(parts))

    def _noted(self, losses: Tensor) -> Tensor:
        total, *terms = losses.unbind()
        self.terms = dict(zip(self._names, terms))
        return total

    @contextlib.contextmanager
    def _stepping(self) -> Iterator[None]:
        """Warm-up lowers the learning rates for the length of a step only, so that schedules never see it."""
        if not self.model.training:
            self.model.train()
        groups = self.optimizer.param_groups
        rates = [group["lr"] for group in groups]
        if self.steps < self.warmup_steps:
            for group, rate in zip(groups, rates):
                group["lr"] = rate * (self.steps + 1) / self.warmup_steps
        try:
            yield
        finally:
            for group, rate in zip(groups, rates):
                group["lr"] = rate
        self.steps += 1
        if self.config.average:
            self._average(min(self.config.average, (1 + self.steps) / (10 + self.steps)))

    @contextlib.contextmanager
    def _recordable_optimizer(self) -> Iterator[None]:
        """A graph would freeze a number, so for the length of a step the learning rates are tensors."""
        groups = self.optimizer.param_groups
        rates = [group["lr"] for group in groups]
        for group, rate, on_device in zip(groups, rates, self._device_rates):
            group.update(lr=on_device.fill_(rate), capturable=True)
        try:
            yield
        finally:
            for group, rate in zip(groups, rates):
                group.update(lr=rate, capturable=False)

    def _update(self, parts: Iterable[tuple[Batch, float]]) -> Tensor:
        """Return the loss and its named terms as one vector, which is what a CUDA graph can hand back."""
        try:
            losses: dict[str, Tensor] = {}
            for batch, share in parts:
                for name, loss in self._loss_and_gradients(batch, share).items():
                    losses[name] = losses[name] + loss if name in losses else loss
            if self.config.clip_norm and self.parameters:
                torch.nn.utils.clip_grad_norm_(self.parameters, self.config.clip_norm, foreach=True)
            self.optimizer.step()
        finally:
            self.optimizer.zero_grad()
        self._names = list(losses)[1:]
        return torch.stack(list(losses.values()))

    def _loss_and_gradients(self, batch: Batch, share: float) -> dict[str, Tensor]:
        """The batch's share of the whole loss, under "", and of each named term."""
        try:
            with autocast(self.device, self.config.precision):
                total, terms = total_and_terms(self.loss(batch))
            losses = {"": total} | terms
            if share != 1:
                losses = {name: share * loss.float() for name, loss in losses.items()}
            if total.requires_grad:
                losses[""].backward()
            return {name: loss.detach().float() for name, loss in losses.items()}
        except Exception as error:
            if not (isinstance(self.loss, CompiledLoss) and is_compiler_fault(error)):
                raise
            say(f"Warning: training without torch.compile, which failed on this model ({error!r:.200}).")
        self.loss = self.model.loss
        if share == 1.0:  # Else it would drop the gradients of the step's earlier batches.
            self.optimizer.zero_grad()
        return self._loss_and_gradients(batch, share)

    @torch.no_grad()
    def _average(self, decay: float) -> None:
        if means := list(self.scored.parameters()):
            swa_utils.get_ema_multi_avg_fn(decay)(means, list(self.model.parameters()), None)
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


def _why_no_graphs(model: Model, config: TrainConfig, device: torch.device, has_own_optimizer: bool) -> str | None:
    causes = {
        "it trains on a CPU": device.type != "cuda",
        "the model's class is not `replayable`": not is_replayable(model),
        "the model builds its own optimizer": has_own_optimizer,
        "train.accumulate is above 1": config.accumulate > 1,
    }
    return next((cause for cause, applies in causes.items() if applies), None)


def total_and_terms(loss: Loss) -> tuple[Tensor, dict[str, Tensor]]:
    if isinstance(loss, Tensor):
        return loss, {}
    if not isinstance(loss, dict) or not loss:
        raise TypeError(f"loss() must return a scalar tensor or a dictionary of them, not {loss!r:.60}")
    for name, term in loss.items():
        if not (isinstance(name, str) and re.fullmatch(r"[\w.-]{1,60}", name)):
            raise ValueError(f"a loss's name may have only letters, digits, _, - and a dot, unlike {name!r}")
        if not (isinstance(term, Tensor) and term.ndim == 0):
            raise TypeError(f"the loss {name} must be a scalar tensor")
    return torch.stack([term.float() for term in loss.values()]).sum(), loss


class CompiledLoss:
    def __init__(self, model: Model) -> None:
        # Dynamo keeps what it compiled by function, so a reused worker's earlier trials would count towards the limit.
        torch.compiler.reset()
        self.loss = torch.compile(model.loss, dynamic=False)

    def __call__(self, batch: Batch) -> Loss:
        with torch._dynamo.config.patch(cache_size_limit=SHAPE_LIMIT):
            return self.loss(batch)


def is_compiler_fault(error: Exception) -> bool:
    return isinstance(error, torch._dynamo.exc.TorchDynamoException)

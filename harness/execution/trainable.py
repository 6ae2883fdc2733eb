"""The Ray Tune trainable: a reused actor that runs one job after another."""

from typing import Any

import torch
from ray import tune

from ..training.device import keep_freed_memory
from .attempt import Attempt
from .jobs import Parcel


class Worker(tune.Trainable):
    def setup(self, config: dict[str, Any]) -> None:
        keep_freed_memory()
        self.attempt: Attempt | None = None
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        if self.attempt is not None:
            self.attempt.release()
        request = new_config["request"]
        torch.set_num_threads(request.threads)
        # Ray shows a worker only the GPUs that it was given; logical ones have no device behind them.
        device = torch.device("cuda" if request.gpus and torch.cuda.is_available() else "cpu")
        self.attempt = Attempt(new_config["job"], device, request.gpus or 1.0)
        return True

    def step(self) -> dict[str, Any]:
        assert self.attempt is not None
        return {"report": Parcel(self.attempt.advance())}

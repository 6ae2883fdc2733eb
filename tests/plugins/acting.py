"""The toy model, acting out a GPU's faults on a CPU."""

import os
import time
import weakref
from pathlib import Path

import torch
from toy import Toy, ToyConfig

ASSERTED = "CUDA error: device-side assert triggered"
spoilt = []  # As on a GPU, nothing works in this process once it has an entry.
held = []  # Weak references to what a failed step had allocated.


class ActingConfig(ToyConfig):
    act: str = "none"
    ranks_at_most: int = 10**6  # Queries at once.
    meeting: str | None = None  # A folder in which two trials wait for each other, and leave their GPU's number.


class Acting(Toy):
    Config = ActingConfig

    def loss(self, batch):
        if self.config.act == "assert":
            spoilt.append(True)
        if spoilt:
            raise RuntimeError(ASSERTED)
        if self.config.act == "memory":
            activations = torch.ones(1000)
            held.extend([weakref.ref(activations), weakref.ref(self.match[1].weight)])
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
        if self.config.meeting:
            Path(self.config.meeting, f"{os.getpid()}-{os.environ['CUDA_VISIBLE_DEVICES']}").touch()
            while len(os.listdir(self.config.meeting)) < 2:
                time.sleep(0.05)
        return super().loss(batch)

    def rank(self, batch, k):
        if len(batch) > self.config.ranks_at_most:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
        return super().rank(batch, k)

"""A user's model that trains in milliseconds, and misbehaves on request."""

import os
import time

import torch
from torch import nn

from momentbench import Model, ModelConfig, Ranking, VideoInput


class ToyConfig(ModelConfig):
    decoding = ("width",)

    width: float = 0.25
    fault: str = "none"
    pause: float = 0.0  # Seconds for each training step.

    def video_input(self):
        return VideoInput(8)


class Toy(Model):
    Config = ToyConfig
    demo = {"train": {"epochs": 4, "batch_size": 128, "lr": 0.03}}

    def __init__(self, config, shape):
        super().__init__(config, shape)
        self.match = nn.Sequential(nn.Dropout(0.1), nn.Linear(shape.word_size, shape.feature_size))

    def forward(self, batch):
        return (batch.per_query(batch.video) @ self.match(batch.words.sum(1))[..., None])[..., 0]

    def loss(self, batch):
        time.sleep(self.config.pause)
        if self.config.fault == "raise":
            raise RuntimeError("the toy broke")
        if self.config.fault == "memory":
            torch.empty(2**60, dtype=torch.uint8)
        if self.config.fault == "die":
            os._exit(1)
        loss = nn.functional.cross_entropy(self(batch), (batch.moment.mean(1) * 8).long())
        return loss * torch.nan if self.config.fault == "nan" else loss

    def rank(self, batch, k):
        scores, index = self(batch).topk(min(k, 8))
        middle, half = (index + 0.5) / 8, self.config.width / 2
        return Ranking(torch.stack([middle - half, middle + half], -1), scores)

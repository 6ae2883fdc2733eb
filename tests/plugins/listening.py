"""A user's model that reads a side input: a hint at each query's moment."""

import torch
from torch import nn

from momentbench import Model, ModelConfig, Ranking, VideoInput


class ListeningConfig(ModelConfig):
    size: int = 8

    def video_input(self):
        return VideoInput(10)


class Listening(Model):
    Config = ListeningConfig
    demo = {"train": {"epochs": 4, "batch_size": 64, "lr": 0.05}}

    def __init__(self, config, shape):
        super().__init__(config, shape)
        self.match = nn.Linear(shape.word_size, shape.feature_size)
        self.unused = nn.Parameter(torch.zeros(config.size))
        if "hint" in shape.extras:
            self.trust = nn.Parameter(torch.ones(()))

    def forward(self, batch):
        scores = (batch.per_query(batch.video) @ self.match(batch.words.sum(1))[..., None])[..., 0]
        return scores + 10 * self.trust * batch.extras["hint"] if "hint" in self.shape.extras else scores

    def loss(self, batch):
        return nn.functional.cross_entropy(self(batch), (batch.moment.mean(1) * 10).long())

    def rank(self, batch, k):
        scores, index = self(batch).topk(min(k, 10))
        return Ranking(torch.stack([index - 0.75, index + 1.75], -1) / 10, scores)

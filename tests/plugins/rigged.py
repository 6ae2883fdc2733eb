"""A model whose hit rate is planted: it knows each moment, and gives it with a chance that its settings fix."""

import functools
import json
import zlib
from pathlib import Path

import torch
from torch import nn

from momentbench import Model, ModelConfig, Ranking


class RiggedConfig(ModelConfig):
    data: str
    useful: int = 0  # Each step gains 15 points.
    idle: int = 0
    helper: bool = False  # It gains 20 points, but only beside `useful`.
    knob: float = 0.0  # It costs 30 points for each unit that it lies away from `best_knob`.
    best_knob: float = 0.0
    breaks: bool = False

    def video_input(self):
        return None

    def text_input(self):
        return None


@functools.cache
def moments(folder):
    entries = [pair for path in Path(folder).glob("*.json") for pair in json.loads(path.read_text()).items()]
    return {
        (video, sentence): [time / entry["duration"] for time in moment]
        for video, entry in entries
        for sentence, moment in zip(entry["sentences"], entry["timestamps"])
    }


def uniform(*keys):
    return zlib.crc32(zlib.crc32(repr(keys).encode()).to_bytes(4, "big").hex().encode()) / 2**32


class Rigged(Model):
    Config = RiggedConfig
    train_defaults = {"epochs": 1, "batch_size": 256}
    demo = {"train": {"epochs": 1}}

    def __init__(self, config, shape):
        super().__init__(config, shape)
        self.unused = nn.Parameter(torch.zeros(()))
        self.register_buffer("luck", torch.randint(10**6, ()))

    def loss(self, batch):
        assert not (self.config.breaks and self.config.idle), "the rigged model broke"
        return self.unused**2

    def rank(self, batch, k):
        config, known = self.config, moments(self.config.data)
        rate = 0.4 + 0.15 * config.useful + 0.2 * (config.helper and config.useful > 0)
        rate -= 0.3 * abs(config.knob - config.best_knob)
        keys = [(batch.video_ids[video], text) for video, text in zip(batch.video_index.tolist(), batch.texts)]
        hits = [key in known and uniform(key, int(self.luck), config.idle) < rate for key in keys]
        answers = torch.tensor([known[key] if hit else [0.0, 0.0] for key, hit in zip(keys, hits)])
        return Ranking(answers[:, None], torch.ones(len(batch), 1))

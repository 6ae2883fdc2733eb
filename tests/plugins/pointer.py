"""A user's model whose answers a test can work out by hand. Its code and a side file each move them."""

import sys
from pathlib import Path

import torch
from torch import nn

from momentbench import Model, ModelConfig, Ranking

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE / "third_party"))

from pointer_lens import SHIFT, SPARE  # noqa: E402


class PointerConfig(ModelConfig):
    def video_input(self):
        return None

    def text_input(self):
        return None


class Pointer(Model):
    Config = PointerConfig
    demo = {"train": {"epochs": 2, "batch_size": 64, "lr": 0.01}}

    def __init__(self, config, shape):
        super().__init__(config, shape)
        self.middle = nn.Parameter(0.3 + 0.2 * torch.rand(1))
        self.spare = nn.Parameter(torch.zeros(SPARE))
        self.shift = SHIFT + float((HERE / "shift.txt").read_text())

    def loss(self, batch):
        return (self.middle + self.shift - batch.moment.mean(1)).square().mean()

    def rank(self, batch, k):
        moment = self.middle + self.shift + torch.tensor([-0.15, 0.15])
        return Ranking(moment.expand(len(batch), 1, 2), torch.ones(len(batch), 1))

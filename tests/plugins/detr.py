"""An example of most of the contract: named losses, parameter groups, warm-up, the epoch, all windows and saliency.

A few slots each look at the salient frames and propose one moment. In training, each true moment is given to the slot
that suits it best.
"""

import torch
from scipy.optimize import linear_sum_assignment
from torch import nn
from torch.nn import functional as F

from momentbench import Model, ModelConfig, Ranking, VideoInput


class DetrConfig(ModelConfig):
    frames: int = 32
    size: int = 64
    slots: int = 6

    def video_input(self):
        return VideoInput(self.frames, scaling="unit_variance")


class Detr(Model):
    Config = DetrConfig
    train_defaults = {"optimizer": "adamw", "lr": 2e-3, "schedule": "cosine", "warmup_steps": 20, "clip_norm": 1.0}

    def __init__(self, config, shape):
        super().__init__(config, shape)
        size = config.size
        self.video = nn.Linear(shape.feature_size, size)
        self.words = nn.Linear(shape.word_size, size)
        self.register_buffer("times", (torch.arange(config.frames) + 0.5) / config.frames)
        self.position = nn.Linear(6, size)
        self.slots = nn.Parameter(0.1 * torch.randn(config.slots, size))
        self.decoder = nn.TransformerDecoderLayer(size, 4, 2 * size, dropout=0.0, batch_first=True)
        self.out = nn.Linear(size, 3)
        self.anchors = nn.Parameter(torch.linspace(0.1, 0.9, config.slots).logit())
        self.saliency_weight = 1.0

    def parameter_groups(self, lr):
        rest = [parameter for name, parameter in self.named_parameters() if name != "anchors"]
        return [{"params": rest}, {"params": [self.anchors], "lr": lr / 10, "weight_decay": 0.0}]

    def start_epoch(self, epoch, epochs):
        self.saliency_weight = 1 - (epoch - 1) / epochs / 2  # It matters most at first.

    def forward(self, batch):
        sentence = self.words(batch.words.sum(1) / batch.word_counts[:, None])
        saliency = 8 * F.cosine_similarity(batch.per_query(self.video(batch.video)), sentence[:, None], dim=-1)
        waves = torch.cos(torch.pi * self.times[:, None] * torch.arange(1, 7, device=saliency.device))
        memory = self.position(3 * waves).expand(len(batch), -1, -1)
        bias = saliency.repeat_interleave(4, 0)[:, None].expand(-1, self.config.slots, -1)  # For each of 4 heads.
        slots = self.decoder(self.slots.expand(len(batch), -1, -1), memory, memory_mask=bias)
        logits, shift, width = self.out(slots).unbind(-1)
        middle, half = (self.anchors + shift).sigmoid(), (width - 1).sigmoid() / 2
        return torch.stack([middle - half, middle + half], -1), logits, saliency

    def loss(self, batch):
        moments, logits, saliency = self(batch)
        found, errors = torch.zeros_like(logits), []
        for query, count in enumerate(batch.window_counts.tolist()):
            distance = (moments[query, :, None] - batch.windows[query, :count]).abs().sum(-1)  # (slots, windows)
            slots, windows = linear_sum_assignment(distance.detach().float().cpu())
            found[query, slots] = 1
            errors.append(distance[slots, windows])
        wanted = batch.saliency
        if wanted is None:  # The labels have no grades, so the frames within a moment are the salient ones.
            wanted = ((batch.windows[..., :1] < self.times) & (self.times < batch.windows[..., 1:])).any(1).float()
        return {
            "span": 3 * torch.cat(errors).mean(),
            "found": F.binary_cross_entropy_with_logits(logits, found),
            "saliency": self.saliency_weight * F.binary_cross_entropy_with_logits(saliency, wanted),
        }

    def rank(self, batch, k):
        moments, logits, saliency = self(batch)
        scores, best = logits.sigmoid().topk(min(k, self.config.slots))
        return Ranking(moments.take_along_dim(best[..., None], 1), scores, saliency)

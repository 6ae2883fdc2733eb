"""Moment-DETR, top to bottom."""

import torch
from torch import Tensor, nn

from ..base import Batch, DataShape
from ..checkpoints import load_weights
from .authors import our_names
from .config import MomentDETRConfig
from .detector import Detected, Detector
from .inputs import Tokens
from .transformer import DecoderLayer, EncoderLayer, initialise


class MomentDETR(Detector):
    Config = MomentDETRConfig
    replayable = True

    def __init__(self, config: MomentDETRConfig, shape: DataShape) -> None:
        super().__init__(config, shape)
        self.encoder = nn.ModuleList(EncoderLayer(config) for _ in range(config.encoder_layers))
        self.decoder = nn.ModuleList(DecoderLayer(config) for _ in range(config.decoder_layers))
        self.slots = nn.Parameter(torch.randn(config.slots, config.hidden_size))
        self.saliency = nn.Linear(config.hidden_size, 1)
        initialise(self.encoder, self.decoder)

    def forward(self, batch: Batch) -> Detected:
        x, positions, mask = (torch.cat(both, 1) for both in zip(*self.inputs(batch)))
        for layer in self.encoder:
            x = layer(x, positions, mask)
        slots, by_layer = x.new_zeros(len(batch), *self.slots.shape), []
        for layer in self.decoder:
            slots = layer(slots, self.slots, Tokens(x, positions, mask))
            by_layer.append(slots)
        decoded = self.norm(torch.stack(by_layer))
        frame_scores = self.saliency(x[:, : batch.video.shape[1]])[..., 0]
        return Detected(self.classify(decoded), self.locate(decoded).float().sigmoid(), frame_scores)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        return self.losses(self(batch), batch)

    def load_released(self, weights: dict[str, Tensor]) -> None:
        load_weights(self, our_names(weights))

"""QD-DETR, top to bottom."""

from torch import Tensor

from ..base import Batch, DataShape
from ..checkpoints import load_weights
from ..moment_detr.detector import Detected, Detector
from ..moment_detr.inputs import Tokens
from .authors import our_names
from .config import QDDETRConfig
from .decoder import Decoder, logit
from .encoder import Encoder
from .negatives import negative_loss, negative_queries, rank_loss


class QDDETR(Detector):
    Config = QDDETRConfig
    replayable = True
    demo = Detector.demo | {
        "model": Detector.demo["model"] | {"cross_layers": 1, "encoder_layers": 1, "saliency_weight": 1}
    }
    config: QDDETRConfig

    def __init__(self, config: QDDETRConfig, shape: DataShape) -> None:
        super().__init__(config, shape)
        self.encoder, self.decoder = Encoder(config), Decoder(config)

    def forward(self, batch: Batch) -> Detected:
        return self._detect(*self.inputs(batch))

    def _detect(self, frames: Tokens, words: Tokens) -> Detected:
        encoded, frame_scores = self.encoder(frames, words)
        outputs, anchors = self.decoder(encoded)
        decoded = self.norm(outputs)
        return Detected(self.classify(decoded), (self.locate(decoded).float() + logit(anchors)).sigmoid(), frame_scores)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        frames, words = self.inputs(batch)
        found = self._detect(frames, words)
        others, has_other = negative_queries(batch.video_index)
        _, negative_scores = self.encoder(frames, Tokens(*(part[others] for part in words)))
        mask = frames.mask & has_other[:, None]
        weight, temperature = self.config.saliency_weight, self.config.temperature
        return self.losses(found, batch) | {
            "negative": weight * negative_loss(negative_scores, mask),
            "rank": weight * rank_loss(found.frame_scores / temperature, negative_scores / temperature, mask, batch),
        }

    def load_released(self, weights: dict[str, Tensor]) -> None:
        load_weights(self, our_names(weights))

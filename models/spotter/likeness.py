"""Curves of raw cosines, for features that lie in the same space as sentences. No projection is learned."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..base import Batch, DataShape
from ..layers import in_float32, masked_mean, masked_softmax
from .encoders import as_snippets
from .evidence import SentenceEvidence

SHARPNESS = 20.0  # From a cosine to a logit.
NEIGHBOURLINESS = (3.0, 10.0)  # How sharply a snippet picks the snippets like it, to borrow their cosines.


def in_deviations(curves: Tensor) -> Tensor:
    """(…, N) less its mean over time, in units of its deviation."""
    return (curves - curves.mean(-1, keepdim=True)) * (curves.var(-1, correction=0, keepdim=True) + 1e-6).rsqrt()


def shared_part(video: Tensor, shape: DataShape, snippets: int) -> Tensor:
    """(V, N, S): the channels that lie in the sentences' space, at unit length."""
    assert shape.shared_from is not None and shape.sentence_size is not None
    return F.normalize(as_snippets(video.narrow(2, shape.shared_from, shape.sentence_size), snippets), dim=-1)


class Likeness(nn.Module):
    def __init__(self, shape: DataShape, snippets: int) -> None:
        super().__init__()
        self.shape, self.snippets = shape, snippets
        self.reads_words = shape.shared_words and shape.word_size == shape.sentence_size
        self.size = 6 + len(NEIGHBOURLINESS) + (3 if self.reads_words else 0)
        self.weights = nn.Parameter(torch.eye(self.size)[0])

    def forward(self, batch: Batch) -> SentenceEvidence:
        assert batch.sentence is not None
        keys = shared_part(batch.video, self.shape, self.snippets)
        curves = self._curves(keys, batch)
        return SentenceEvidence(curves @ self.weights, curves, SHARPNESS * batch.sentence, keys)

    @in_float32
    def _curves(self, keys: Tensor, batch: Batch) -> Tensor:
        """(B, N, size). Cosines that differ in the third digit matter, so it is all in float32."""
        assert batch.sentence is not None
        own, varying = batch.per_query(keys), F.normalize(keys - keys.mean(1, keepdim=True), dim=-1)
        cosine = (own @ batch.sentence[..., None])[..., 0]
        standard, alike = in_deviations(cosine), batch.per_query(varying @ varying.mT)
        curves = [standard, 5 * (cosine - cosine.mean(1, keepdim=True)), 5 * (cosine - cosine.amax(1, keepdim=True))]
        for sharpness in NEIGHBOURLINESS:
            curves.append(((sharpness * alike).softmax(2) @ standard[..., None])[..., 0])
        for sharpness in (1, 3):  # How like the best snippets each one is.
            curves.append(in_deviations((alike @ (sharpness * standard).softmax(1)[..., None])[..., 0]))
        curves.append(3 * cosine)
        if self.reads_words:
            curves += self._word_curves(own, batch)
        return torch.stack(curves, -1)

    def _word_curves(self, keys: Tensor, batch: Batch) -> list[Tensor]:
        """The best word's cosine, the worst's, and the mean of all, each word first standardised over time."""
        cosines, real = F.normalize(batch.words, dim=-1) @ keys.mT, batch.word_mask[..., None]
        standard = in_deviations(cosines)
        best = (masked_softmax(10 * cosines.mT, real.mT).mT * cosines).sum(1)
        worst = standard.masked_fill(~real, torch.inf).amin(1)
        return [in_deviations(best), worst, masked_mean(standard, batch.word_mask)]

"""The Gaussian alignment module and its losses, as the authors' code computes them."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..layers import in_float32


def glance_frames(glance: Tensor, counts: Tensor) -> Tensor:
    return torch.minimum((glance * counts).round(), counts - 1)


def gaussian(glance_frame: Tensor, mask: Tensor, sigma: float) -> Tensor:
    """(B, L) weights that peak at 1 by the glance, and are zero on padding (equation 6)."""
    length = mask.shape[1]
    centre = 2 * glance_frame[:, None] / length - 1
    deviation = sigma * mask.sum(1, keepdim=True) / length
    exponent = -0.5 * ((torch.linspace(-1, 1, length, device=mask.device) - centre) / deviation) ** 2
    return (exponent - exponent.amax(1, keepdim=True)).exp() * mask


def max_pool_clips(frames: Tensor, mask: Tensor, length: int, stride: int) -> tuple[Tensor, Tensor]:
    """(B, clips, d) maxima over each window's real frames, and which windows start on one."""
    # Frames have length 1, so -2 loses to any real value.
    planes = frames.masked_fill(~mask[..., None], -2.0).transpose(1, 2)[..., None]
    clips = F.max_pool2d(planes, (length, 1), (stride, 1))[..., 0].transpose(1, 2)
    return clips, mask[:, ::stride][:, : clips.shape[1]]


@in_float32
def smoothed_nce(clips: Tensor, real: Tensor, weights: Tensor, sentences: Tensor, temperature: float) -> Tensor:
    """Each clip picks among the batch's sentences: its own with its weight, the others sharing the rest."""
    log_p = (clips @ sentences.T / temperature).log_softmax(-1)  # (B, clips, B)
    own = log_p.diagonal(dim1=0, dim2=2).T
    others = (log_p.sum(-1) - own) / max(len(sentences) - 1, 1)
    return -((weights * own + (1 - weights) * others) * real).sum() / real.sum()


@in_float32
def attention_kl(attention: Tensor, weights: Tensor, mask: Tensor) -> Tensor:
    """QAG-KL. Both curves pass a softmax over all L positions, which flattens them: hence the scale."""
    target = weights.log_softmax(1)
    return 10_000 * (target.exp() * (target - attention.log_softmax(1)) * mask).sum() / mask.sum()

"""Which points answer for a moment, and the two losses. Times are in steps of the pyramid's lowest level."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..moments import iou

CENTRE_RADIUS = 1.5  # In a level's own steps.
SMOOTHING = 0.1


def positives(places: Tensor, steps: Tensor, ranges: Tensor, moment: Tensor) -> Tensor:
    """(B, N): whether each point lies near the centre of the (B, 2) moment, on a level that suits its length."""
    before, after = places - moment[:, :1], moment[:, 1:] - places
    is_central = (before.minimum(after) > 0) & ((before - after).abs() / 2 < CENTRE_RADIUS * steps)
    farther = before.maximum(after)
    return is_central & (ranges[:, 0] <= farther) & (farther < ranges[:, 1])


def focal_loss(logits: Tensor, is_positive: Tensor) -> Tensor:
    target, chance = torch.where(is_positive, 1 - SMOOTHING, SMOOTHING), logits.sigmoid()
    wrongness = chance + target - 2 * chance * target
    return 0.5 * F.binary_cross_entropy_with_logits(logits, target, reduction="none") * wrongness**2


def box_loss(spans: Tensor, moment: Tensor, with_distance: bool) -> Tensor:
    """One less the IoU. DIoU adds the squared distance of the centres, as a share of the length that holds both."""
    loss = 1 - iou(spans, moment)
    if not with_distance:
        return loss
    hull = spans[..., 1].maximum(moment[..., 1]) - spans[..., 0].minimum(moment[..., 0])
    return loss + ((spans - moment).mean(-1) / hull.clamp(min=1e-8)) ** 2

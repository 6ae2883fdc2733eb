"""Giving each true window a slot of its own, and the losses that follow from it."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..layers import in_float32
from .config import MomentDETRConfig
from .draws import drawn

MOST_WINDOWS = 5


def start_and_end(spans: Tensor) -> Tensor:
    """From (…, 2) centres and widths."""
    centre, width = spans.unbind(-1)
    return torch.stack([centre - width / 2, centre + width / 2], -1)


def generalised_iou(a: Tensor, b: Tensor) -> Tensor:
    """In one dimension it is the overlap over the hull, where a gap counts as a negative overlap."""
    overlap = torch.minimum(a[..., 1], b[..., 1]) - torch.maximum(a[..., 0], b[..., 0])
    return overlap / (torch.maximum(a[..., 1], b[..., 1]) - torch.minimum(a[..., 0], b[..., 0])).clamp(min=1e-9)


def some_windows(windows: Tensor, counts: Tensor, slots: int, training: bool) -> tuple[Tensor, Tensor]:
    """Of a query that has too many, some are drawn."""
    most = min(MOST_WINDOWS, slots)
    if windows.shape[1] <= most:
        return windows, counts
    real = torch.arange(windows.shape[1], device=windows.device) < counts[:, None]
    return windows.take_along_dim(drawn(real, most, training)[..., None], 1), counts.clamp(max=most)


@torch.no_grad()
def cheapest_matching(costs: Tensor, counts: Tensor) -> Tensor:
    """(N, slots, M), true where a slot has a window. The first `counts` windows get one each, at the least cost.

    The Hungarian method would make a GPU wait. With five windows at most, all sets of them can be tried: slot by slot,
    `totals` has the least cost at which each set, numbered by its bits, has been given out so far.
    """
    (count, slots, windows), device = costs.shape, costs.device
    sets, bits = torch.arange(2**windows, device=device), F.pad(2 ** torch.arange(windows, device=device), (0, 1))
    before = sets[:, None] ^ bits  # The set before a slot took each window, or as the last choice none.
    options = F.pad(costs, (0, 1))[:, :, None].masked_fill(before > sets[:, None], torch.inf)
    totals, choices = torch.where(sets == 0, 0.0, torch.inf).expand(count, -1), []
    for slot in range(slots):
        totals, choice = (totals[:, before] + options[:, slot]).min(2)
        choices.append(choice)
    left, taken = 2 ** counts[:, None] - 1, []
    for choice in reversed(choices):
        taken.append(choice.gather(1, left))
        left = left ^ bits[taken[-1]]
    return torch.cat(taken[::-1], 1)[..., None] == torch.arange(windows, device=device)


@in_float32
def set_losses(
    logits: Tensor, spans: Tensor, windows: Tensor, counts: Tensor, config: MomentDETRConfig
) -> dict[str, Tensor]:
    """Weighted, and summed over the decoder's layers, which are the first axis of `logits` and `spans`."""
    true_spans = torch.stack([windows.mean(-1), windows[..., 1] - windows[..., 0]], -1)
    l1 = (spans[..., None, :] - true_spans[:, None]).abs().sum(-1)  # (layers, B, slots, M)
    giou = generalised_iou(start_and_end(spans)[..., None, :], windows[:, None])
    foreground, background = logits.log_softmax(-1).unbind(-1)
    costs = config.l1_weight * l1 - config.giou_weight * giou - config.class_weight * foreground.exp()[..., None]
    matched = cheapest_matching(costs.flatten(0, 1), counts.repeat(len(costs))).view_as(costs)
    misclassified = -torch.where(matched.any(-1), foreground, config.background_weight * background)
    return {
        "l1": config.l1_weight * (l1 / 2 * matched).sum() / counts.sum(),
        "giou": config.giou_weight * ((1 - giou) * matched).sum() / counts.sum(),
        "class": config.class_weight * misclassified.mean((1, 2)).sum(),
    }

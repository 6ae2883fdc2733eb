"""Saliency against a sentence that does not describe the video."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base import Batch
from ..layers import in_float32
from ..moment_detr.saliency import frames_inside

GRADES = 12  # The sum of three annotators' best.


def negative_queries(video_index: Tensor) -> tuple[Tensor, Tensor]:
    """For each query, the batch's next one about another video, and whether there is one."""
    places = torch.arange(len(video_index), device=video_index.device)
    ahead = ((places - places[:, None]) % len(places)).masked_fill(video_index == video_index[:, None], len(places))
    steps, others = ahead.min(1)
    return others, steps < len(places)


@in_float32
def negative_loss(scores: Tensor, mask: Tensor) -> Tensor:
    return (F.softplus(scores) * mask).sum(1).mean()


@in_float32
def rank_loss(scores: Tensor, negative_scores: Tensor, negative_mask: Tensor, batch: Batch) -> Tensor:
    """At each grade, the frames that reach it should outscore all the others, and all under the negative sentence."""
    real = batch.per_query(batch.frame_mask)
    grades = frames_inside(batch).float() if batch.saliency is None else (batch.saliency * GRADES).round()
    rivals = torch.cat([scores, negative_scores], 1).masked_fill(~torch.cat([real, negative_mask], 1), -torch.inf)
    surprise = rivals.logsumexp(1, keepdim=True) - scores
    reaches = real & (grades >= torch.arange(1, GRADES, device=scores.device)[:, None, None])
    by_grade = (surprise * reaches).sum(2) / reaches.sum(2).clamp(min=1)
    return by_grade.sum(0).mean() / GRADES

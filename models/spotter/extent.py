"""From a glance to a moment: how far the video goes on as it is at the glance.

Every place before the glance gets a score as the start, and every place after it as the end. The moment runs between
their expected values. The weights were fitted to the validation labels of CaptainCook4D and QVHighlights together.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base import Batch
from ..layers import in_float32
from .encoders import standardised
from .likeness import in_deviations

# A snippet counts for the moment by its likeness to the glance and to the sentence, and against it by its likeness to
# the next glance on its side, and by a constant.
LIKE_GLANCE, LIKE_SENTENCE, LIKE_NEIGHBOUR, CONSTANT = 1.25, 0.3, 0.9, 0.9
AT_CHANGE = (0.8, 0.75, -0.6)  # A boundary gains where the video changes, at each scale of novelty.
PAST_GLANCE = 3.8  # It loses this beyond another query's glance.
SCENE_MARGIN = 0.05  # Not fitted: this far below `same_scene`, two glances are surely in different scenes.
REACH = 0.4  # It gains this for every factor of e in its distance, or the nearest small change would win.


@in_float32
def inferred_moments(snippets: Tensor, batch: Batch, sentence_likeness: Tensor | None, same_scene: float) -> Tensor:
    """(B, 2), from the (V, N, D) features and the (B, N) standardised likeness to the sentence, if that is known."""
    assert batch.glance is not None
    count, glance = snippets.shape[1], batch.glance[:, None]
    x, changes = standardised(snippets)
    unit = F.normalize(x, dim=-1)
    smoothed = F.normalize(F.avg_pool1d(unit.mT, 3, stride=1, padding=1).mT, dim=-1)
    previous, following = _neighbours(batch)
    at = (torch.cat([glance, previous, following], 1) * count).clamp(0, count - 1).long()
    glanced = smoothed[batch.video_index[:, None], at]  # (B, 3, D)
    own, like_previous, like_following = (glanced @ batch.per_query(unit).mT).unbind(1)
    # A neighbour counts in full unless the video looks the same at both glances, which may then share a moment.
    alike = (glanced[:, :1] * glanced[:, 1:]).sum(-1)
    counts = ((same_scene - alike) / SCENE_MARGIN).clamp(0, 1)
    previous_counts, following_counts = counts[:, :1] * (previous >= 0), counts[:, 1:] * (following <= 1)

    place = torch.arange(count + 1, device=x.device)
    is_after = place > at[:, :1]  # Of the places between snippets, and of the snippets that begin there.
    neighbour = torch.where(is_after[:, :-1], like_following * following_counts, like_previous * previous_counts)
    gains = (LIKE_GLANCE * own - LIKE_NEIGHBOUR * neighbour.relu()) / (own.std(1, keepdim=True) + 1e-6) - CONSTANT
    if sentence_likeness is not None:
        gains = gains + LIKE_SENTENCE * sentence_likeness
    gained = F.pad(gains.cumsum(1), (1, 0))

    times = place / count
    change = sum(weight * in_deviations(-changes[..., scale]) for scale, weight in enumerate(AT_CHANGE))
    scores = F.pad(batch.per_query(torch.as_tensor(change)), (0, 1)) + torch.where(is_after, gained, -gained)
    scores = scores + REACH * ((times - glance).abs() + 1 / count).log()
    scores = scores - PAST_GLANCE * ((times < previous) * previous_counts + (times > following) * following_counts)
    start = scores.masked_fill(is_after, -torch.inf).softmax(1) @ times
    end = scores.masked_fill(~is_after, -torch.inf).softmax(1) @ times
    return torch.stack([start, end], 1)


def _neighbours(batch: Batch) -> tuple[Tensor, Tensor]:
    """(B, 1) each: the nearest other glance before and after a query's own. With none, a time outside the video."""
    assert batch.glance is not None
    glance, others, counts = batch.glance[:, None], batch.other_glances, batch.other_glance_counts
    if others is None or counts is None:
        return glance - 2, glance + 2
    real = torch.arange(others.shape[1], device=others.device) < counts[:, None]
    previous = torch.where(real & (others < glance), others, -1.0).amax(1, keepdim=True)
    return previous, torch.where(real & (others > glance), others, 2.0).amin(1, keepdim=True)

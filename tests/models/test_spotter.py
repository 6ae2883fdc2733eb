"""Spotter's own steps, on cases worked out by hand."""

from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from momentbench import DataShape
from momentbench.harness.training.synthetic import random_batch
from momentbench.models.spotter.augment import retime, warped
from momentbench.models.spotter.config import SpotterConfig
from momentbench.models.spotter.encoders import novelty, standardised
from momentbench.models.spotter.head import vote


def test_retime():
    source, target = torch.tensor([[0, 0.2, 1]]), torch.tensor([[0, 0.5, 1]])
    assert_close(retime(torch.tensor([[0, 0.1, 0.6, 1]]), source, target), torch.tensor([[0, 0.25, 0.75, 1]]))


@pytest.mark.parametrize("supervision", ["full", "glance"])
def test_a_warped_label_points_at_the_frame_that_it_did(supervision):
    torch.manual_seed(0)
    batch = random_batch(SpotterConfig(snippets=500), DataShape(1, 2), supervision, [3] * 12, 3)
    batch = replace(batch, video=((torch.arange(1000) + 0.5) / 1000 + torch.arange(3)[:, None])[..., None])
    moved = warped(batch, 0.5)
    before, after = ((b.glance[:, None] if b.moment is None else b.moment) for b in (batch, moved))
    seen = moved.per_query(moved.video)[..., 0].gather(1, (1000 * after).long())
    assert_close(seen, before + batch.video_index[:, None], atol=0.003, rtol=0)
    assert (after - before).abs().max() > 0.05


def test_a_videos_offset_and_scale_do_not_matter():
    x = torch.randn(2, 9, 4, generator=torch.Generator().manual_seed(0))
    assert_close(standardised(3 * x + torch.tensor([5.0, 0, -2, 1])), standardised(x), atol=1e-3, rtol=0)
    assert not standardised(torch.ones(1, 9, 4)).any()


def test_novelty_is_lowest_at_a_cut():
    video = torch.tensor([[1.0, 0]] * 7 + [[-0.2, 1]] * 5)[None]
    assert novelty(video).argmin(1).tolist() == [[7, 7, 7]]


def test_moments_that_agree_outvote_a_likelier_one():
    moments, scores = vote(torch.tensor([[[0.7, 0.9], [0.1, 0.4], [0.1, 0.5]]]), torch.tensor([[0.4, 0.35, 0.25]]))
    assert_close(scores, torch.tensor([[0.4, 0.35 + 0.25 * 0.75, 0.25 + 0.35 * 0.75]]))
    assert_close(moments[0, 1], torch.tensor([0.1, (0.35 * 0.4 + 0.25 * 0.5) / 0.6]))

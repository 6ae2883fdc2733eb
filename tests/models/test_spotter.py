"""Spotter's own steps, on cases worked out by hand."""

from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from momentbench import DataShape, check_model
from momentbench.harness.training.contract import random_batch
from momentbench.models import migrated
from momentbench.models.moments import iou
from momentbench.models.spotter.augment import retime, warped
from momentbench.models.spotter.config import SpotterConfig
from momentbench.models.spotter.encoders import NOVELTY_WIDTHS, standardised
from momentbench.models.spotter.extent import inferred_moments
from momentbench.models.spotter.fast.noise import add_uniform_noise
from momentbench.models.spotter.head import vote
from momentbench.models.spotter.model import Spotter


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
    assert not standardised(torch.ones(1, 9, 4))[0].any()


def test_novelty_is_lowest_at_a_cut():
    video = torch.tensor([[1.0, 0, 0]] * 7 + [[0, 1, 0]] * 5 + [[0, 0.8, 0.5]] * 5)[None]
    assert standardised(video)[1].argmin(1).tolist() == [[7, 7, 7]]


def test_moments_that_agree_outvote_a_likelier_one():
    moments, scores = vote(torch.tensor([[[0.7, 0.9], [0.1, 0.4], [0.1, 0.5]]]), torch.tensor([[0.4, 0.35, 0.25]]))
    assert_close(scores, torch.tensor([[0.4, 0.35 + 0.25 * 0.75, 0.25 + 0.35 * 0.75]]))
    assert_close(moments[0, 1], torch.tensor([0.1, (0.35 * 0.4 + 0.25 * 0.5) / 0.6]))


@pytest.mark.parametrize("count", [2, 8, 21, 32])
def test_novelty_is_the_cosine_of_the_stretches_on_either_side(count):
    x, changes = standardised(torch.randn(3, count, 6, generator=torch.Generator().manual_seed(count)))
    unit = F.normalize(x, dim=-1)
    for scale, width in enumerate(NOVELTY_WIDTHS):
        sides = [(unit[:, max(0, n - width) : n].sum(1), unit[:, n : n + width].sum(1)) for n in range(count)]
        alike = torch.stack([F.cosine_similarity(*pair) for pair in sides], 1)
        if count > 2:  # Two snippets are each other's negative, so their sum has no direction.
            assert_close(changes[..., scale], alike - alike.mean(1, keepdim=True), atol=1e-4, rtol=0)
    assert changes.isfinite().all() and x.square().mean() == pytest.approx(1, abs=1e-3)


def test_uniform_noise_has_the_deviation_asked_for():
    torch.manual_seed(0)
    noise = add_uniform_noise(torch.zeros(3, 333, 101), 0.7)
    assert noise.std() == pytest.approx(0.7, rel=0.01) and abs(noise.mean()) < 0.015


def extents(scenes, glances):
    """In snippets, in a video of these (pattern, length) scenes."""
    random = torch.Generator().manual_seed(0)
    patterns = torch.randn(9, 64, generator=random)
    video = torch.cat([patterns[pattern].expand(length, -1) for pattern, length in scenes])
    video, count = video + 0.25 * torch.randn(video.shape, generator=random), len(glances)
    times = (torch.tensor(glances) + 0.5) / len(video)
    batch = random_batch(SpotterConfig(), DataShape(1, 2), "glance", [3] * count, 1)
    others = times.expand(count, -1)[~torch.eye(count, dtype=torch.bool)].view(count, -1)
    batch = replace(batch, glance=times, other_glances=others, other_glance_counts=torch.full((count,), count - 1))
    return inferred_moments(video[None], batch, None, SpotterConfig().same_scene) * len(video)


def test_extents_follow_the_video_where_moments_leave_gaps_or_overlap():
    scenes = [(0, 10), (1, 4), (2, 15), (3, 20), (4, 6), (5, 9)]
    assert_close(extents(scenes, [11, 31, 50]), torch.tensor([[10.0, 14], [29, 49], [49, 55]]), atol=1, rtol=0)
    assert_close(extents(scenes, [31, 45]), torch.tensor([[29.0, 49], [29, 49]]), atol=2, rtol=0)


@pytest.mark.parametrize(
    "settings", [{}, {"match": "both"}, {"own_rate": True}, {"glance_length": 0.2}, {"nms_sigma": 0.2}]
)
def test_every_kind_of_spotter_keeps_the_contract(settings):
    shapes = DataShape(24, 12), DataShape(24, 12, None, 12, 8), DataShape(24, 10, None, 24, 0)
    assert check_model(Spotter, *shapes, **settings) is None


@pytest.mark.parametrize("own_rate", [False, True])
def test_soft_nms_keeps_the_top_moment_and_lowers_those_that_overlap_it(own_rate):
    torch.manual_seed(0)
    hard = SpotterConfig(**Spotter.demo["model"], own_rate=own_rate, nms=1.0, voting=False)
    model = Spotter(hard, DataShape(8, 8)).eval()
    batch = random_batch(hard, model.shape, "full", [3], 1)
    every, soft = model.rank_each(batch, 32, [hard, hard.model_copy(update={"nms_sigma": 0.2})])
    chances, lowered = (ranking.scores[0].exp() if own_rate else ranking.scores[0] for ranking in (every, soft))
    expected = chances[1:] * (-(iou(every.moments[0, 1:], every.moments[0, :1]) ** 2) / 0.2).exp()
    assert_close(soft.moments[0, 0], every.moments[0, 0])
    assert_close(lowered[:2], torch.stack([chances[0], expected.max()]))
    assert lowered.sum() < chances.sum()


def test_stored_settings_of_version_2_learn_no_projection_in_a_shared_space():
    config = SpotterConfig(**migrated("spotter", 2, {"match": "auto"}))
    sizes = [sum(map(torch.numel, Spotter(config, DataShape(n, n, None, n, 0)).parameters())) for n in (8, 99)]
    assert sizes[0] == sizes[1]


def test_a_video_teaches_either_the_learned_match_or_the_trust_in_it():
    torch.manual_seed(0)
    model, taught = Spotter(SpotterConfig(**Spotter.demo["model"]), DataShape(8, 8, None, 8, 0)), []
    for seed in range(40):
        model.zero_grad()
        model.loss(random_batch(model.config, model.shape, "full", [3], 1, seed)).backward()
        taught.append(bool(model.trust.logit.grad))
        assert taught[-1] != model.rival.video.embed.weight.grad.any() and model.likeness.weights.grad.any()
    assert 2 <= sum(taught) <= 10


@pytest.mark.parametrize("trust", [-9.0, 9.0])
def test_full_trust_in_one_match_gives_its_ranking(trust):
    torch.manual_seed(0)
    config, shape = SpotterConfig(**Spotter.demo["model"]), DataShape(8, 8, None, 8, 0)
    model, raw = Spotter(config, shape).eval(), Spotter(config.model_copy(update={"hedge": False}), shape).eval()
    raw.load_state_dict(model.state_dict(), strict=False)
    torch.nn.init.constant_(model.trust.logit, trust)
    batch = random_batch(config, shape, "full", [3, 5], 2)
    ours, alone = model.rank(batch, 1), (model.rival if trust > 0 else raw).rank(batch, 1)
    assert_close((*ours, ours.saliency), (*alone, alone.saliency))


@pytest.mark.parametrize(("supervision", "expected"), [("full", 19.110189), ("glance", 15.540505)])
def test_stored_settings_of_version_1_give_its_training_loss(supervision, expected):
    """With its noise, its warp and its dropout."""
    stored = {"snippets": 16, "hidden_size": 4, "head_size": 4, "head_layers": 1, "glance_length": 0.06}
    torch.manual_seed(0)
    model = Spotter(SpotterConfig(**migrated("spotter", 1, stored)), DataShape(16, 16))
    torch.nn.init.normal_(model.head.out.weight)
    loss = model.loss(random_batch(model.config, model.shape, supervision, [3] * 8, 3))
    assert loss.item() == pytest.approx(expected, rel=1e-5)

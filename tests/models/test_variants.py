"""Every variant of the papers changes what it should."""

from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from momentbench import DataShape, check_model
from momentbench.harness.training.contract import random_batch
from momentbench.models.moments import all_spans
from momentbench.models.prior import Prior, PriorConfig
from momentbench.models.viga.model import ViGA
from momentbench.models.vlgnet.model import VLGNet
from momentbench.models.vlgnet.plus import VLGNetPlus

SHAPE = DataShape(24, 12)
VLGNET_VARIANTS = [
    *({"context": c} for c in ("none", "global_moments", "local_moments", "global_input", "temporal", "semantic")),
    *({"fusion": f} for f in ("hadamard_moments", "hadamard_snippets", "concat_snippets")),
    *({f"{edge}_edges": False} for edge in ("ordering", "semantic", "matching")),
    *({"pooling": p} for p in ("learnable_self", "cross", "hidden_cross")),
    {"fusion": "concat_snippets", "pooling": "cross"},
    {"true_neighbours": True, "tied_blocks": False, "video_blocks": 2},
]


def make(kind, shape=SHAPE, **settings):
    torch.manual_seed(0)
    config = kind.Config(**kind.demo["model"] | settings)
    return kind(config, shape).eval(), random_batch(config, shape, kind.supervisions[0], [5, 1, 9, 3], 3)


def parts(model):
    return {name for name, _ in model.named_modules()}


def frames_that_reach(settings, span=(14, 18)):
    """The frames on which one candidate's logit depends."""
    model, batch = make(VLGNet, **settings)
    batch.video.requires_grad_()
    model(batch)[0, model.candidates.tolist().index(list(span))].backward()
    return batch.video.grad[0].abs().sum(1).nonzero()[:, 0].tolist()


def depends_on_words(**settings):
    model, batch = make(VLGNet, **settings)
    return not torch.equal(model(batch), model(replace(batch, words=-5 * batch.words)))


@pytest.mark.parametrize("settings", VLGNET_VARIANTS, ids=str)
def test_a_vlgnet_variant_keeps_the_contract(settings):
    assert check_model(VLGNet, **settings) is None


@pytest.mark.parametrize(
    ("context", "first", "last"),
    [
        ("none", 13, 18),
        ("local_moments", 11, 20),
        ("temporal", 11, 20),
        ("global_moments", 0, 31),
        ("global_input", 0, 31),
    ],
)
def test_how_far_each_context_reaches(context, first, last):
    """Frames 14 to 17, one more each side from the input convolution, and then the context's own reach."""
    assert frames_that_reach({"context": context}) == list(range(first, last + 1))


def test_semantic_context_reaches_far_frames_without_ordering_edges():
    reached = frames_that_reach({"context": "semantic", "true_neighbours": True})
    assert set(reached) - set(range(11, 21))
    assert not [name for name in parts(make(VLGNet, context="semantic")[0]) if "ordering" in name]


@pytest.mark.parametrize(
    ("context", "reads"), [("full", True), ("semantic", True), ("temporal", False), ("none", False)]
)
def test_only_syntacgcn_reads_the_parse(context, reads):
    model, batch = make(VLGNet, context=context)
    assert torch.equal(model(batch), model(replace(batch, edges=torch.zeros_like(batch.edges)))) != reads


@pytest.mark.parametrize("edge", ["ordering", "semantic", "matching"])
def test_an_edge_type_off_is_the_full_model_with_that_term_zeroed(edge):
    (full, batch), (without, _) = make(VLGNet), make(VLGNet, **{f"{edge}_edges": False})
    assert not without.load_state_dict(full.state_dict(), strict=False).missing_keys
    assert not torch.allclose(full(batch), without(batch))
    for weights in getattr(full.fusion.video, edge).expand.parameters():
        torch.nn.init.zeros_(weights)
    assert_close(full(batch), without(batch))


@pytest.mark.parametrize(
    ("pooling", "sees"),
    [("learnable_self", False), ("learnable_cross", False), ("cross", True), ("hidden_cross", True)],
)
def test_which_pooling_sees_the_query(pooling, sees):
    assert depends_on_words(pooling=pooling, matching_edges=False) == sees


@pytest.mark.parametrize(
    ("fusion", "on_snippets"), [("hadamard_moments", False), ("hadamard_snippets", True), ("concat_snippets", True)]
)
def test_where_each_fusion_meets_the_query(fusion, on_snippets):
    model, batch = make(VLGNet, fusion=fusion)
    snippets, words = model.video(batch.video), model.query(batch)
    change = model.fusion(snippets, words, batch) - model.fusion(snippets, 2 * words, batch)
    assert bool(change.abs().max() > 0) == on_snippets
    # A concatenation adds the same to every snippet; a product does not.
    assert bool(change.std(1).max() > 1e-5) == (fusion == "hadamard_snippets")
    assert depends_on_words(fusion=fusion)


def test_untied_blocks_have_weights_of_their_own():
    for tied, distinct in ((True, 1), (False, 3)):
        model, _ = make(VLGNet, video_blocks=3, syntax_layers=3, tied_blocks=tied)
        assert len(set(model.video.blocks)) == len(set(model.query.layers)) == distinct


@pytest.mark.parametrize(("prefix", "semantic"), [("module.backbone1.2", "sconvs"), ("module.x_1d_b.2", "fconvs")])
def test_gtad_warm_start(tmp_path, prefix, semantic):
    shapes = {
        "tconvs": {0: (32, 32, 1), 2: (32, 8, 3), 4: (32, 32, 1)},
        semantic: {0: (32, 64, 1, 1), 2: (32, 8, 1, 1), 4: (32, 32, 1, 1)},
    }
    state = {"module.other.weight": torch.zeros(1)}
    for name, layers in shapes.items():
        for layer, shape in layers.items():
            state |= {
                f"{prefix}.{name}.{layer}.weight": torch.randn(shape),
                f"{prefix}.{name}.{layer}.bias": torch.randn(32),
            }
    torch.save({"epoch": 3, "state_dict": state}, path := tmp_path / "gtad_best.pth.tar")
    model, _ = make(VLGNet, gtad_checkpoint=str(path), video_blocks=2, tied_blocks=False)
    model.warm_start()
    for block in model.video.blocks:
        assert block.ordering.grouped.weight.equal(state[f"{prefix}.tconvs.2.weight"])
        assert block.semantic.reduce.weight.equal(state[f"{prefix}.{semantic}.0.weight"][..., 0, 0])
    with pytest.raises(ValueError, match="no GCNeXt block of size 16"):
        make(VLGNet, gtad_checkpoint=str(path), hidden_size=16)[0].warm_start()


def test_under_didemos_official_protocol_the_candidates_are_its_spans():
    model, batch = make(VLGNet, DataShape(24, 12, chunks=6))
    moments = (model.rank(batch, 21).moments[0] * 6).round().long().tolist()
    assert sorted(moments) == sorted(all_spans(6).tolist())


def test_vlgnet_plus_without_its_additions_is_vlgnet():
    plain, batch = make(VLGNet)
    assert_close(make(VLGNetPlus, contrastive_weight=0, feed_similarity=False)[0].loss(batch), plain.loss(batch))
    assert make(VLGNetPlus, feed_similarity=False)[0].loss(batch) > plain.loss(batch)
    assert not torch.allclose(make(VLGNetPlus)[0](batch), plain(batch))


@pytest.mark.parametrize("settings", [{"nce": "video"}, {"nce": "clip"}, {"qag_kl": False}], ids=str)
def test_viga_ablations_drop_qag_kl_and_double_the_rest(settings):
    model, batch = make(ViGA, **settings)
    assert_close(model.loss(batch), 2 * model.losses(batch)[0])
    elsewhere = model.loss(replace(batch, glance=1 - batch.glance))
    assert torch.equal(model.loss(batch), elsewhere) == ("nce" in settings)


def test_video_nce_contrasts_one_vector_per_video():
    model, batch = make(ViGA, nce="video")
    encoded = model(batch)
    expected = torch.nn.functional.cross_entropy(encoded.frames.amax(1) @ encoded.sentences.T / 0.07, torch.arange(4))
    assert_close(model.losses(batch)[0], expected)


def test_clip_nce_is_the_limit_of_a_flat_gaussian():
    (clip, batch), (flat, _) = make(ViGA, nce="clip"), make(ViGA, sigma=1e6)
    assert_close(clip.losses(batch)[0], flat.losses(batch)[0])


def test_only_attention_guided_windows_hold_the_anchor():
    for inference, all_hold in (("attention", True), ("sliding_window", False)):
        model, batch = make(ViGA, inference=inference)
        moments, scores = model.rank(batch, 200)
        start, end = (moments[0][scores[0].isfinite()] * 32).round().unbind(1)
        anchor = model(batch).attention[0].argmax()
        assert bool(((start <= anchor) & (anchor <= end)).all()) == all_hold
    assert (start.min(), end.max()) == (0, 32)


def test_viga_answers_for_a_video_of_one_frame():
    model, batch = make(ViGA)
    batch = replace(batch, frame_counts=torch.tensor([1, 2, 32]))
    assert model.rank(batch, 5).moments[0, 0].tolist() == [0, 1]
    assert model.loss(batch).isfinite()


def test_the_prior_ranks_the_most_frequent_moment_first():
    model, (_, batch) = Prior(PriorConfig(), DataShape(1, 1, chunks=6)), make(VLGNet)
    model.loss(replace(batch, moment=torch.tensor([[0, 1], [2, 4], [2, 4], [5, 6]]) / 6))
    assert (model.rank(batch, 3).moments[0] * 6).round().tolist() == [[2, 4], [0, 1], [5, 6]]

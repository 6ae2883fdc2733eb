"""SnAG against its authors' vectors, and the parts of the contract that it brought."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from parity import DEVICES, assert_gradients, build, under, vector
from support import relative_error

from momentbench import Batch, DataShape, VideoInput, check_model
from momentbench.harness.inputs.frames import crops, resample
from momentbench.harness.specs.loading import load_spec
from momentbench.models.checkpoints import read_weights
from momentbench.models.moments import soft_nms
from momentbench.models.snag.authors import our_names
from momentbench.models.snag.fast.local import attend_nearby
from momentbench.models.snag.model import SnAG

SIZES = {"hidden_size": 24, "text_size": 16, "points": 64, "most_words": 8, "stem_blocks": 1, "levels": 4, "window": 5}
SIZES |= {"text_blocks": 2, "candidates": 40, "shortest": 3, "voting_overlap": 0.8, "dropout": 0, "branch_dropout": 0}


@pytest.fixture
def theirs(shared):
    return vector(shared, "snag")


@pytest.fixture
def model(theirs, tmp_path):
    """It is loaded from a checkpoint whose unaveraged weights are wrong."""
    weights = under("weights/", theirs)
    torch.save({"model": {key: 0 * own for key, own in weights.items()}, "model_ema": weights}, tmp_path / "last.pth")
    model = build("snag_tacos", SIZES | {"first_normaliser": float(theirs["normaliser"])}, DataShape(20, 12))
    model.load_released(read_weights(tmp_path / "last.pth"))
    return model


def assert_matches(model, batch, theirs):
    points = model(batch)
    for level in range(4):
        own = (points.levels == level).nonzero()[:-1, 0]
        mask, offsets = points.mask[:, own], (points.spans - points.places[:, None])[:, own].abs() / 2**level
        assert relative_error((points.logits[:, own] * mask).cpu(), theirs[f"logits/{level}"]) < 2e-4
        assert relative_error((offsets * mask[..., None]).cpu(), theirs[f"offsets/{level}"]) < 2e-4
    moments, scores = model.rank(batch, 5)
    seconds = moments * batch.per_query(batch.durations)[:, None, None]
    assert relative_error(seconds.cpu(), theirs["best_moments"]) < 2e-4
    assert relative_error(scores.cpu(), theirs["best_scores"]) < 2e-4


@pytest.mark.parametrize("device", DEVICES)
def test_outputs_losses_and_gradients(model, theirs, device, full_precision):
    names = "video", "frame_counts", "durations", "video_index", "words", "word_counts", "moment"
    batch = Batch(**{name: theirs[name] for name in names}).to(device)
    assert_matches(model.to(device), batch, theirs)
    terms = model.train().loss(batch)
    for name, term in terms.items():
        assert relative_error(term.cpu(), theirs[f"{name}_loss"]) < 2e-4
    assert float(model.normaliser) == pytest.approx(float(theirs["next_normaliser"]))
    sum(terms.values()).backward()
    assert_gradients(model, our_names(under("grad/", theirs)), 3)


def test_a_long_video_and_a_long_sentence_also_among_padding(model, theirs):
    long, one = under("long/", theirs), torch.ones(1, dtype=torch.long)
    batch = Batch(long["video"], 83 * one, 0 * one, long["words"], 11 * one, durations=long["durations"])
    assert_matches(model, batch, long)
    padded = replace(batch, video=F.pad(batch.video, (0, 0, 0, 50)), words=F.pad(batch.words, (0, 0, 0, 4)))
    torch.testing.assert_close(tuple(model.rank(padded, 5)), tuple(model.rank(batch, 5)))


@pytest.mark.parametrize(
    ("name", "sizes", "parameters"),
    [
        ("snag_tacos", (4096, 300), 11_202_187),
        ("snag_charades", (4096, 300), 10_408_073),
        ("snag_charades_i3d", (2048, 300), 9_883_785),
        ("snag_activitynet", (500, 300), 3_228_042),
        ("snag_ego4d", (2304, 768), 37_546_635),
        ("snag_ego4d_egovlp", (256, 768), 24_404_747),
        ("snag_mad", (512, 512), 42_118_668),
    ],
)
def test_each_recipe_has_its_authors_size(name, sizes, parameters):
    with torch.device("meta"):
        built = load_spec(name).run_config().build_model(DataShape(*sizes))
    assert sum(weights.numel() for weights in built.parameters()) == parameters


def test_the_other_recipes_parts_keep_the_contract():
    assert check_model(SnAG, text="pooled", fusion="adaln", stem_stride=2, own_rate=False, box_loss="iou") is None


@pytest.mark.parametrize("time", [1, 7, 32, 75])
def test_attention_in_blocks_is_attention_within_the_window(time):
    queries, keys, values = torch.randn(3, 2, time, 8)
    mask, places = torch.arange(time) < torch.tensor([[time], [max(1, time - 5)]]), torch.arange(time)
    allowed = ((places[:, None] - places).abs() <= 3) & mask[:, None]
    plain = (queries @ keys.mT / 8**0.5).masked_fill(~allowed, -1e9).softmax(-1) @ values
    torch.testing.assert_close(attend_nearby(queries, keys, values, mask, 1, 3)[mask], plain[mask])


def test_soft_nms_on_paper():
    moments, scores = torch.tensor([[[0.0, 2], [0, 1], [5, 6], [0, 2]]]), torch.tensor([[0.9, 0.8, 0.5, 0.2]])
    kept, kept_scores = soft_nms(moments, scores, 0.25, 4, least=0.01)
    assert kept[0, :3].tolist() == [[0, 2], [5, 6], [0, 1]]
    assert kept_scores[0].tolist() == pytest.approx([0.9, 0.5, 0.8 / np.e, -np.inf])


@pytest.mark.parametrize("rows", [3, 8, 21])
def test_resizing_interpolates_to_a_multiple_and_averages(rows):
    video = torch.randn(rows, 4)
    stretched = F.interpolate(video.T[None], 8 * -(-rows // 8), mode="linear")[0].T
    resized = resample(video.numpy(), VideoInput(8, "resize", "none"))
    np.testing.assert_allclose(resized, stretched.unflatten(0, (8, -1)).mean(1), atol=1e-6)


def test_a_crop_holds_its_moment_and_serves_the_neighbours():
    torch.manual_seed(0)
    moments = np.array([[0.1, 0.12], [0.11, 0.13], [0.9, 0.95], [0.0, 0.5], [0.3, 0.4]])
    frames, seen = np.array([1000, 1000, 1000, 50, 50]), set()
    for _ in range(200):
        starts, counts = crops(moments, frames, np.array([7, 7, 7, 2, 2]), VideoInput(100, "whole", least_crop=0.9))
        assert (starts <= moments[:, 0] * frames).all() and (moments[:, 1] * frames <= starts + counts).all()
        assert (starts + counts <= frames).all() and starts[0] == starts[1] != starts[2] and starts[3] == starts[4]
        seen.add((counts[0], counts[3]))
    assert seen == {(100, count) for count in range(45, 51)}

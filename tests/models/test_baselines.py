"""The field's baselines against what their authors' code computed, and what they do otherwise."""

import argparse
from dataclasses import replace

import numpy as np
import pytest
import torch
from parity import DEVICES, assert_gradients, build, under, vector
from scipy.optimize import linear_sum_assignment
from support import relative_error

from momentbench import Batch, DataShape
from momentbench.harness.inputs.frames import resample
from momentbench.harness.training.contract import random_batch
from momentbench.models.checkpoints import read_weights
from momentbench.models.moment_detr import authors as moment_detr_authors
from momentbench.models.moment_detr import saliency
from momentbench.models.moment_detr.matching import cheapest_matching, some_windows
from momentbench.models.qd_detr import authors as qd_detr_authors
from momentbench.models.qd_detr.negatives import negative_queries
from momentbench.models.tan2d import authors as tan2d_authors
from momentbench.models.vslnet import authors as vslnet_authors

pytestmark = pytest.mark.usefixtures("full_precision")
SHAPE = DataShape(24, 12)
ALPHABET = "abcdefghijklmnopqrstuvwxyz01"


def assert_close(ours, expected, name=""):
    assert relative_error(ours.cpu(), expected) < 2e-4, name


def resampled(arrays, model):
    """Their raw videos through our input, which must give what theirs did."""
    videos = [raw[:count].numpy() for raw, count in zip(arrays["raw_video"], arrays["raw_counts"])]
    ours = [torch.from_numpy(resample(video, model.config.video_input())) for video in videos]
    assert_close(torch.nn.utils.rnn.pad_sequence(ours, batch_first=True), arrays["video"])
    return arrays["video"], torch.tensor([len(video) for video in ours]), torch.arange(len(ours))


def detr(shared, tmp_path, name, **settings):
    """Through a file laid out like a released one, with the script's options in it."""
    arrays, options = vector(shared, name), argparse.Namespace(device=torch.device("cpu"), lr=1e-4)
    torch.save({"model": under("weights/", arrays), "epoch": 7, "opt": options}, tmp_path / "model_best.ckpt")
    model = build(f"{name}_qvhighlights", settings | {"feed_forward_size": 48}, SHAPE)
    model.load_released(read_weights(tmp_path / "model_best.ckpt"))
    fields = "video frame_counts words word_counts durations windows window_counts saliency"
    batch = Batch(video_index=torch.arange(len(arrays["video"])), **{key: arrays[key] for key in fields.split()})
    return arrays, model, batch


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("name", "size", "authors"), [("moment_detr", 32, moment_detr_authors), ("qd_detr", 256, qd_detr_authors)]
)
def test_detr(shared, tmp_path, monkeypatch, name, size, authors, device):
    arrays, model, batch = detr(shared, tmp_path, name, hidden_size=size)
    for ours, theirs in zip(saliency.pairs(batch, True), (arrays["pair_high"], arrays["pair_low"])):
        assert torch.equal(batch.saliency.gather(1, ours[:, :1]), batch.saliency.gather(1, theirs[:, :1]))
        inside = saliency.frames_inside(batch)
        assert torch.equal(inside.gather(1, ours), inside.gather(1, theirs))
    monkeypatch.setattr(saliency, "pairs", lambda *_: (arrays["pair_high"].to(device), arrays["pair_low"].to(device)))
    model, batch = model.to(device), batch.to(device)
    found = model(batch)
    for key, value in found._replace(frame_scores=found.frame_scores * batch.frame_mask)._asdict().items():
        assert_close(value, arrays[key], key)
    terms = model.loss(batch)
    for key, value in terms.items():
        expected = arrays.get(f"{key}_loss", arrays["saliency_loss"]).sum()
        assert_close(value, {"l1": 10, "class": 4}.get(key, 1) * expected, key)
    assert_close(loss := sum(terms.values()), arrays["loss"])
    loss.backward()
    assert_gradients(model, authors.our_names(under("grad/", arrays)), 3)
    moments, scores = model.rank(batch, 10)
    durations = arrays["durations"][:, None, None]
    assert (moments.cpu() * durations).round(decimals=6).tolist() == arrays["moments"].minimum(durations).tolist()
    assert_close(scores, arrays["scores"])


def test_qd_detr_has_no_leak_between_masks(shared, tmp_path):
    arrays, model, batch = detr(shared, tmp_path, "qd_detr")
    batch = replace(batch, word_counts=arrays["leaky/word_counts"])
    logits = model(batch).logits[-1].detach()
    assert relative_error(logits, arrays["leaky/logits"]) > 0.1
    for query, (frames, words) in enumerate(zip(batch.frame_counts, batch.word_counts)):
        own = batch.video[[query], :frames], frames[None], torch.tensor([0]), batch.words[[query], :words], words[None]
        assert_close(model(Batch(*own)).logits[-1, 0], logits[query])


def test_a_negative_sentence_is_the_next_about_another_video():
    others, found = negative_queries(torch.tensor([0, 0, 1, 1, 2, 0]))
    assert others.tolist() == [2, 2, 4, 4, 5, 2] and found.all()
    model = build("qd_detr_custom", {}, SHAPE)
    terms = model.loss(random_batch(model.config, SHAPE, "full", [3, 4], videos=1))
    assert terms["negative"] == 0 < terms["rank"]


@pytest.mark.parametrize(("slots", "windows"), [(10, 5), (5, 5), (3, 1)])
def test_matching_is_the_hungarian_methods(slots, windows):
    generator = torch.Generator().manual_seed(slots)
    costs = torch.randn(50, slots, windows, generator=generator)
    counts = torch.randint(1, windows + 1, (50,), generator=generator)
    for cost, count, matched in zip(costs, counts, cheapest_matching(costs, counts)):
        assert matched.nonzero().tolist() == np.stack(linear_sum_assignment(cost[:, :count]), 1).tolist()


def test_of_many_windows_five_real_ones_are_drawn():
    windows = torch.arange(1.0, 9)[None, :, None].expand(2, 8, 2)
    kept, counts = some_windows(windows, torch.tensor([7, 2]), slots=10, training=True)
    assert counts.tolist() == [5, 2] and set(kept[1, :2, 0].tolist()) == {1, 2}
    assert len(set(kept[0, :, 0].tolist()) - {8}) == 5


def test_joined_streams_each_keep_length_one():
    model = build("moment_detr_custom", {}, replace(SHAPE, streams=2))
    plain = build("moment_detr_custom", {}, SHAPE)
    plain.load_state_dict(model.state_dict())
    batch = random_batch(model.config, SHAPE, "full", [3], 1)
    assert_close(model(batch).spans, plain(replace(batch, video=2**0.5 * batch.video)).spans.detach())


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("name", "spec", "cells"), [("tan2d", "tacos", "pool"), ("tan2d_conv", "activitynet", "conv")])
def test_tan2d(shared, name, spec, cells, device):
    arrays = vector(shared, name)
    model = build(f"tan2d_{spec}", {"hidden_size": 16, "lstm_size": 20, "cells": cells}, SHAPE)
    model.load_released(under("weights/", arrays))
    batch = Batch(*resampled(arrays, model), arrays["words"], arrays["word_counts"], moment=arrays["moment"].float())
    place = {tuple(span): index for index, span in enumerate(model.cells.spans.tolist())}
    order = [place[start, last + 1] for start, last in arrays["candidates"].tolist()]
    assert sorted(order) == list(range(len(place)))
    model, batch = model.to(device), batch.to(device)
    assert_close(model(batch)[:, order], arrays["logits"])
    assert_close(loss := model.loss(batch), arrays["loss"])
    loss.backward()
    assert_gradients(model, tan2d_authors.our_names(under("grad/", arrays)), 3)
    assert (model.rank(batch, 5).moments * model.config.snippets).tolist() == arrays["best_spans"].tolist()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("name", "predictor"), [("vslnet", "rnn"), ("vslnet_transformer", "transformer")])
def test_vslnet_gives_each_query_what_it_gets_alone(shared, name, predictor, device):
    arrays = vector(shared, name)
    weights, alone = under("weights/", arrays), under("alone/", arrays)
    settings = {"hidden_size": 32, "input_length": 48, "letter_size": 10, "predictor": predictor}
    with pytest.raises(ValueError, match=r"model\.alphabet"):
        build("vslnet_charades", settings, SHAPE).load_released(weights)
    model = build("vslnet_charades", settings | {"alphabet": ALPHABET}, SHAPE)
    model.load_released(weights)
    table = torch.cat([torch.zeros(2, 12), weights["embedding_net.word_emb.glove_vec"]])  # Unknown words are zeros.
    letters = ["", "ß", *ALPHABET]
    texts = tuple(" ".join("".join(letters[row] for row in word) for word in own) for own in arrays["char_ids"])
    words = table[arrays["word_ids"]], arrays["word_counts"]
    batch = Batch(*resampled(arrays, model), *words, moment=arrays["moment"].float(), texts=texts).to(device)
    highlight, start, end, mask = model.to(device)(batch)
    for key, value in {"highlight": highlight.sigmoid(), "start_logits": start, "end_logits": end}.items():
        assert_close(value.where(mask, 0), alone[key], key)
    terms = model.loss(batch)
    assert_close(terms["span"], alone["span_loss"])
    assert_close(loss := sum(terms.values()), alone["loss"])
    loss.backward()
    assert_gradients(model, vslnet_authors.our_names(under("grad/", alone)), 3)
    best = model.rank(batch, 5).moments[:, 0].cpu() * arrays["frame_counts"][:, None]
    assert (best.round() - torch.tensor([0, 1])).tolist() == alone["best_span"].tolist()


@pytest.mark.parametrize(
    ("spec", "settings", "shape", "parameters"),
    [
        ("moment_detr_qvhighlights", {}, (2816, 512), 4_823_305 - 8_704),
        ("qd_detr_qvhighlights", {}, (2816, 512), 7_585_573 - 8_704),
        ("tan2d_tacos", {}, (4096, 300), 60_925_953),
        ("tan2d_activitynet", {"cells": "conv"}, (500, 300), 108_644_353),
        ("tan2d_charades", {"cells": "conv"}, (4096, 300), 69_060_609),
        ("vslnet_charades", {"alphabet": "a"}, (1024, 300), 780_971 + 3 * 50),
        ("vslnet_activitynet", {"alphabet": "a", "predictor": "transformer"}, (1024, 300), 685_891 + 3 * 100),
    ],
)
def test_recipes_have_the_authors_sizes(spec, settings, shape, parameters):
    assert sum(weights.numel() for weights in build(spec, settings, DataShape(*shape)).parameters()) == parameters

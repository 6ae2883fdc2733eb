"""Each trick against its plain formula."""

import itertools

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close

from momentbench.models.dropout import dropout, relu_dropout
from momentbench.models.layers import conv3, in_parts, sinusoid
from momentbench.models.moments import coverage, iou, nms
from momentbench.models.viga.alignment import max_pool_clips, smoothed_nce
from momentbench.models.viga.attention import Attention
from momentbench.models.viga.config import ViGAConfig
from momentbench.models.viga.encoders import QueryEncoder
from momentbench.models.viga.fast.attention import FoldedAttention, attend
from momentbench.models.viga.fast.windows import window_scores
from momentbench.models.viga.inference import proposals, window_lengths
from momentbench.models.vlgnet.bottleneck import Bottleneck
from momentbench.models.vlgnet.candidates import sparse_candidates
from momentbench.models.vlgnet.config import VLGNetConfig
from momentbench.models.vlgnet.fast.lstm import layer_by_layer
from momentbench.models.vlgnet.fast.maximum import largest
from momentbench.models.vlgnet.fast.projection import project
from momentbench.models.vlgnet.fast.scorer import BandedScorer, relu_sum
from momentbench.models.vlgnet.fast.syntax import score_pairs
from momentbench.models.vlgnet.matching import Edges
from momentbench.models.vlgnet.neighbours import nearest
from momentbench.models.vlgnet.scorer import Scorer


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def assert_same_function(fast, plain, *inputs):
    inputs = [x.requires_grad_() for x in inputs]
    ours, expected = fast(*inputs), plain(*inputs)
    assert_close(ours, expected, rtol=1e-4, atol=1e-4)
    direction = torch.randn_like(expected)
    assert_close(*(torch.autograd.grad(y, inputs, direction) for y in (ours, expected)), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(("inputs", "time", "dilation"), list(itertools.product([3, 9], [1, 7], [1, 4, 16])))
def test_conv3(inputs, time, dilation):
    assert_same_function(
        lambda x, w, b: conv3(x, w, b, dilation),
        lambda x, w, b: F.conv1d(x.mT, w, b, padding=dilation, dilation=dilation).mT,
        *(torch.randn(2, time, inputs), torch.randn(5, inputs, 3), torch.randn(5)),
    )


@pytest.mark.parametrize("time", [1, 2, 7, 8])
def test_project(time):
    x = torch.randn(2, time, 9)
    assert_same_function(
        lambda w, b: project(x, w, b),
        lambda w, b: F.conv1d(x.mT, w, b, padding=1).mT,
        torch.randn(5, 9, 3),
        torch.randn(5),
    )


def test_relu_sum():
    factors = torch.randn(2, 1, 5)
    assert_same_function(lambda x: relu_sum(x, factors), lambda x: (x.relu() * factors).sum(-1), torch.randn(2, 7, 5))


def test_largest():
    assert_same_function(largest, lambda x: x.amax(0), torch.randn(3, 4, 5).round())


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_dropout_drops_its_rate_and_keeps_the_mean(rate):
    dropped = dropout(torch.ones(1001, 203), rate, True)
    assert float((dropped == 0).float().mean()) == pytest.approx(rate, abs=0.005)
    assert float(dropped.mean()) == pytest.approx(1, abs=0.01)
    assert dropout(torch.ones(3), rate, False).tolist() == [1, 1, 1]


def seeded_alike(function):
    return lambda *inputs: (torch.manual_seed(1), function(*inputs))[1]


def plain_dropout(x):
    return x * dropout(torch.ones(x.shape), 0.3, True)


@pytest.mark.parametrize(("fast", "before"), [(dropout, torch.clone), (relu_dropout, torch.relu)])
def test_dropout_is_a_product_with_its_mask(fast, before):
    assert_same_function(
        seeded_alike(lambda x: fast(x, 0.3, True)), seeded_alike(lambda x: plain_dropout(before(x))), torch.randn(5, 41)
    )


def test_attend():
    bias = torch.tensor([0, 0, 0, 0, -torch.inf])
    assert_same_function(
        seeded_alike(lambda q, k, v: attend(q, k, v, bias, 0.3)),
        seeded_alike(lambda q, k, v: plain_dropout((q @ k.mT + bias).softmax(-1)) @ v),
        *(torch.randn(2, 7, 3), torch.randn(2, 5, 3), torch.randn(2, 5, 4)),
    )


@pytest.mark.parametrize("rows", [1, 8, 100])
def test_in_parts(rows):
    def plain(x, y):
        return x.cumsum(1) * y[:, None]

    assert_same_function(lambda x, y: in_parts(plain, rows, x, y), plain, torch.randn(5, 4), torch.randn(5))


@pytest.mark.parametrize("kernel", [1, 3])
def test_bottleneck_is_a_grouped_convolution(kernel):
    net = Bottleneck(6, 6, groups=3, group_width=4, kernel=kernel)

    def plain(x):
        y = F.conv1d(net.reduce(x).relu().mT, net.grouped.weight, net.grouped.bias, padding=kernel // 2, groups=3)
        return net.expand(y.mT.relu())

    assert_same_function(net, plain, torch.randn(2, 9, 6))


def test_nearest():
    x = torch.randn(2, 20, 8)
    assert nearest(x, 4).equal(torch.cdist(x, x).topk(4, largest=False).indices)


def test_the_query_side_of_matching_ignores_padding():
    edges = Edges(VLGNetConfig(hidden_size=8, matching_groups=2, matching_neighbours=3), scrambled=False)
    words, mask = torch.randn(1, 6, 8), torch.arange(6)[None] < 2
    assert_close(edges.within(words, mask)[:, :2], edges.within(words[:, :2]))


@pytest.mark.parametrize("layers", [1, 2])
def test_the_scorer_equals_pooling_each_candidate(layers):
    config = VLGNetConfig(input_length=64, hidden_size=8, scorer_size=6, scorer_layers=layers)
    spans, table = sparse_candidates(64, (7, 4, 4)), sinusoid(64, 4)
    scorer = Scorer(config, spans).eval()

    def plain(snippets, attention, _):
        pooled = [(attention[:, s:e, None].softmax(1) * snippets[:, s:e]).sum(1) for s, e in spans.tolist()]
        x = torch.stack(pooled, 1) + torch.cat([table[spans[:, 1] - 1], table[spans[:, 0]]], 1)
        for layer in (scorer.first, *scorer.deeper):
            x = layer(x).relu()
        return scorer.out(x)[..., 0]

    inputs = torch.randn(2, 64, 8), 30 * torch.randn(2, 64), scorer.out.weight
    assert_same_function(lambda snippets, attention, _: scorer(snippets, attention), plain, *inputs)


@pytest.mark.parametrize(("layers", "context"), [(1, "full"), (2, "global_moments"), (3, "local_moments")])
def test_the_banded_scorer_is_the_scorer(layers, context):
    config = VLGNetConfig(input_length=64, hidden_size=8, scorer_size=6, scorer_layers=layers, context=context)
    scorer = BandedScorer(config, sparse_candidates(64, (7, 4, 4)))
    assert len(scorer.bands) > 1 and scorer.training
    assert_same_function(
        seeded_alike(lambda snippets, attention, *_: scorer(snippets, attention)),
        seeded_alike(lambda snippets, attention, *_: Scorer.forward(scorer, snippets, attention)),
        *(torch.randn(2, 64, 8), 30 * torch.randn(2, 64), *scorer.parameters()),
    )


def test_scores_of_edges_are_those_of_all_pairs():
    edges = torch.rand(2, 5, 5) < 0.4

    def score(pairs):
        return pairs.relu().sum(-1)

    assert_same_function(
        lambda own, other: score_pairs(score, own, other, edges) * edges,
        lambda own, other: score(own[:, :, None] + other[:, None]) * edges,
        *torch.randn(2, 2, 5, 3),
    )


def test_an_lstm_layer_by_layer(monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)  # Its dropout draws in another order.
    lstm = nn.LSTM(4, 6, 3, batch_first=True, dropout=0.3)
    assert_same_function(
        seeded_alike(lambda x, *_: layer_by_layer(lstm, x)),
        seeded_alike(lambda x, *_: lstm(x)[0]),
        *(torch.randn(2, 7, 4), *lstm.parameters()),
    )


@pytest.mark.parametrize("threshold", [0.0, 0.3, 0.5, 1.0])
def test_nms(threshold):
    spans = sparse_candidates(12, (5, 2))
    scores = torch.randn(4, len(spans))
    ranking = nms(spans[None], scores, threshold, 6)
    for row, moments, kept_scores in zip(scores, *ranking):
        kept = []
        for span in spans[row.argsort(descending=True)]:
            if all(iou(span, other) <= threshold for other in kept):
                kept.append(span)
        assert moments[kept_scores.isfinite()].tolist() == torch.stack(kept[:6]).tolist()


def test_coverage():
    assert_close(coverage(torch.tensor([[0.125, 0.625]]), 4), torch.tensor([[0.25, 0.5, 0.25, 0.0]]))


@pytest.mark.parametrize("kind", [Attention, FoldedAttention])
def test_attention_is_multihead_attention(kind):
    theirs, ours = nn.MultiheadAttention(16, 4, batch_first=True), kind(16, 4, 1e-9)
    for weights in theirs.parameters():
        nn.init.normal_(weights, std=0.3)
    ours.load_state_dict(theirs.state_dict())
    word_mask, frame_mask = torch.arange(5) < torch.tensor([[5], [2]]), torch.arange(9) < torch.tensor([[4], [9]])
    inputs = torch.randn(2, 5, 16), torch.randn(2, 9, 16)
    for part in (0, 1):
        assert_same_function(
            lambda w, f, part=part: ours.words_to_frames(w, f, frame_mask)[part],
            lambda w, f, part=part: theirs(w, f, f, ~frame_mask)[part],
            *inputs,
        )
    assert_same_function(
        lambda w, f: ours.frames_to_words(f, w, word_mask), lambda w, f: theirs(f, w, w, ~word_mask)[0], *inputs
    )
    for training in (True, False):
        ours.train(training)
        assert_same_function(
            lambda f: ours.among_frames(f, frame_mask), lambda f: theirs(f, f, f, ~frame_mask)[0], inputs[1]
        )


def test_the_gru_reads_real_words_only():
    encoder, words = QueryEncoder(ViGAConfig(hidden_size=8), 6).eval(), torch.randn(1, 7, 6)
    assert_close(encoder(words, torch.tensor([3]))[:, :3], encoder(words[:, :3], torch.tensor([3])))


def test_clips_and_their_loss():
    frames, sentences = F.normalize(torch.randn(3, 10, 4), dim=-1), torch.randn(3, 4)
    counts, weights = [10, 5, 1], torch.rand(3, 4)
    clips, real = max_pool_clips(frames, torch.arange(10) < torch.tensor(counts)[:, None], 4, 2)
    losses = []
    for query, count in enumerate(counts):
        for clip, start in enumerate(range(0, min(count, 7), 2)):
            target = torch.full((3,), (1 - weights[query, clip]) / 2)
            target[query] = weights[query, clip]
            pooled = frames[query, start : min(start + 4, count)].amax(0)
            losses.append(F.cross_entropy(sentences @ pooled / 0.07, target))
    assert_close(smoothed_nce(clips, real, weights, sentences, 0.07), torch.stack(losses).mean())


@pytest.mark.parametrize("count", [3, 10, 25, 50, 64])
def test_proposals_and_their_scores(count):
    factors, frames, sentence = [0.05, 0.1, 0.15, 0.3, 0.5, 1.0], torch.randn(1, 64, 4), torch.randn(1, 4)
    lengths = window_lengths(torch.tensor([count]), torch.tensor(factors, dtype=torch.float64))
    scores = window_scores(frames, sentence, lengths, 64)[0]
    for anchor in range(0, count, 3):
        expected = set()
        for length, overlap in itertools.product([round(count * f) for f in factors], range(10)):
            if step := length - round(length * (overlap / 10)):
                starts = range(max(0, anchor - length), anchor + 1, step)
                expected |= {(s, s + length) for s in starts if s + length <= min(count, anchor + length)}
        found = proposals(lengths, torch.tensor([count]), torch.tensor([anchor]), 64)[0].nonzero().tolist()
        spans = [(start, start + int(lengths[0, f])) for f, start in found]
        assert sorted(spans) == sorted(expected)
        plain = torch.stack([frames[0, start:end].amax(0) @ sentence[0] for start, end in spans])
        assert_close(torch.stack([scores[f, start] for f, start in found]), plain)

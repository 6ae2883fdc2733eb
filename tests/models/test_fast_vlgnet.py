"""Each of VLG-Net's tricks against its plain formula."""

import pytest
import torch
import torch.nn.functional as F
from kernel_checks import assert_same_function, seeded_alike
from torch import nn
from torch.testing import assert_close

from momentbench.models.layers import sinusoid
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

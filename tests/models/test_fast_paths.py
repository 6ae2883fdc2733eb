"""Each trick that the models share against its plain formula."""

import itertools

import pytest
import torch
import torch.nn.functional as F
from kernel_checks import assert_same_function, plain_dropout, seeded_alike
from torch.testing import assert_close

from momentbench.models.dropout import dropout, relu_dropout
from momentbench.models.layers import conv3, in_parts
from momentbench.models.moments import coverage, iou, nms
from momentbench.models.vlgnet.candidates import sparse_candidates


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(("inputs", "time", "dilation"), list(itertools.product([3, 9], [1, 7], [1, 4, 16])))
def test_conv3(inputs, time, dilation):
    assert_same_function(
        lambda x, w, b: conv3(x, w, b, dilation),
        lambda x, w, b: F.conv1d(x.mT, w, b, padding=dilation, dilation=dilation).mT,
        *(torch.randn(2, time, inputs), torch.randn(5, inputs, 3), torch.randn(5)),
    )


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_dropout_drops_its_rate_and_keeps_the_mean(rate):
    dropped = dropout(torch.ones(1001, 203), rate, True)
    assert float((dropped == 0).float().mean()) == pytest.approx(rate, abs=0.005)
    assert float(dropped.mean()) == pytest.approx(1, abs=0.01)
    assert dropout(torch.ones(3), rate, False).tolist() == [1, 1, 1]


@pytest.mark.parametrize(("fast", "before"), [(dropout, torch.clone), (relu_dropout, torch.relu)])
def test_dropout_is_a_product_with_its_mask(fast, before):
    assert_same_function(
        seeded_alike(lambda x: fast(x, 0.3, True)), seeded_alike(lambda x: plain_dropout(before(x))), torch.randn(5, 41)
    )


@pytest.mark.parametrize("rows", [1, 8, 100])
def test_in_parts(rows):
    def plain(x, y):
        return x.cumsum(1) * y[:, None]

    assert_same_function(lambda x, y: in_parts(plain, rows, x, y), plain, torch.randn(5, 4), torch.randn(5))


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

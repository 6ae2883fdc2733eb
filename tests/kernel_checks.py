"""Comparing a fast kernel with its plain formula, in value and in gradient."""

import torch
from torch.testing import assert_close

from momentbench.models.dropout import dropout


def assert_same_function(fast, plain, *inputs):
    inputs = [x.requires_grad_() for x in inputs]
    ours, expected = fast(*inputs), plain(*inputs)
    assert_close(ours, expected, rtol=1e-4, atol=1e-4)
    direction = torch.randn_like(expected)
    assert_close(*(torch.autograd.grad(y, inputs, direction) for y in (ours, expected)), rtol=1e-3, atol=1e-3)


def seeded_alike(function):
    return lambda *inputs: (torch.manual_seed(1), function(*inputs))[1]


def plain_dropout(x):
    return x * dropout(torch.ones(x.shape), 0.3, True)

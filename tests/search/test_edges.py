"""When a winner is said to lie on an edge."""

import pytest

from momentbench.harness.specs.loading import load_spec
from momentbench.harness.sweeps.standings import edges

SEARCH = {
    "train.lr": {"low": 1e-4, "high": 0.1, "log": True},
    "train.schedule": ["step", "cosine"],
    "train.step_epochs": {"low": 5, "high": 25, "step": 10, "when": {"train.schedule": "step"}},
    "model.video_dropout": {"low": 0, "high": 0.5},
    "model.video_blocks": {"low": 1, "high": 4},
    "model.lstm_layers": {"low": 1, "high": 5},
    "model.syntax_layers": {"low": 1, "high": 2},
    "model.iou_low": {"low": 0.2, "high": 0.6},
    "model.iou_high": {"above": "model.iou_low", "high": 0.9},
}
INSIDE = {"train.step_epochs": 15, "model.video_blocks": 2, "model.lstm_layers": 3}


@pytest.fixture(scope="module")
def spec():
    return load_spec("vlgnet_tacos", {f"search.{key}": value for key, value in SEARCH.items()})


@pytest.mark.parametrize(
    "params",
    [
        {"train.lr": 1.1e-4},
        {"train.lr": 0.1},
        {"train.step_epochs": 5},
        {"model.video_dropout": 0.5},
        {"model.video_blocks": 1},
        {"model.lstm_layers": 5},
        {"model.iou_high": 0.895},
    ],
)
def test_on_an_edge(spec, params):
    assert edges(spec, INSIDE | params) == list(params)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"train.lr": 1e-6},
        {"model.video_dropout": 0.0},
        {"model.syntax_layers": 1},
        {"model.iou_high": 0.501},
        {"train.schedule": "cosine", "train.step_epochs": 5},
    ],
)
def test_not_inside_far_outside_or_where_no_wider_range_exists(spec, params):
    assert edges(spec, INSIDE | params) == []

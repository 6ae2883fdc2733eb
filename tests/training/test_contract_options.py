"""What a model may do beyond a scalar loss and a ranking."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from plugins.toy import Toy
from support import without_times
from torch.testing import assert_close
from training.runs import demo_config, demo_trainer, history

from momentbench import DataShape, Ranking
from momentbench.harness.inputs.labels import Labels
from momentbench.harness.training.config import TrainConfig
from momentbench.harness.training.contract import random_batch
from momentbench.harness.training.learner import Learner, total_and_terms

SHAPE, CPU = DataShape(24, 12), torch.device("cpu")


def trainer(tmp_path, kind, **train):
    config = demo_config("spotter_custom", {"train.epochs": 2} | {f"train.{k}": v for k, v in train.items()})
    return demo_trainer(tmp_path, replace(config, model_class=kind, model=kind.Config()))


class Named(Toy):
    def start_epoch(self, epoch, epochs):
        self.share = epoch / epochs

    def loss(self, batch):
        return {"main": super().loss(batch), "epoch": torch.tensor(self.share)}


def test_named_losses_are_summed_and_recorded_whatever_the_pauses(tmp_path):
    whole = history(trainer(tmp_path, Named))
    assert [epoch["train/loss_epoch"] for epoch in whole] == [0.5, 1.0]
    assert whole[0]["train/loss"] == pytest.approx(whole[0]["train/loss_main"] + 0.5)
    paused = trainer(tmp_path, Named)
    while not paused.finished:
        paused.run_for(0)
        state, paused = paused.state(), trainer(tmp_path, Named)
        paused.restore(state)
    assert without_times(paused.history) == whole


@pytest.mark.parametrize("loss", [{}, 0.5, {"a b": torch.tensor(1.0)}, {"a": torch.ones(2)}])
def test_a_loss_that_cannot_be_recorded_is_named(loss):
    with pytest.raises((TypeError, ValueError), match="loss"):
        total_and_terms(loss)


class Plain(Toy):
    """One weight, whose gradient is the mean start of the batch's moments."""

    def __init__(self, config, shape):
        super().__init__(config, shape)
        self.weight = torch.nn.Parameter(torch.zeros(()))

    def loss(self, batch):
        return self.weight * batch.moment[:, 0].mean()

    def build_optimizer(self, lr, weight_decay):
        return torch.optim.SGD([self.weight], lr)


def test_accumulated_batches_take_the_steps_of_one_large_batch(tmp_path):
    runs = [trainer(tmp_path, Plain, batch_size=50), trainer(tmp_path, Plain, batch_size=10, accumulate=5)]
    for run in runs:
        run.run_epoch()
    assert runs[0].learner.steps == runs[1].learner.steps == 8
    assert_close(runs[0].learner.model.weight, runs[1].learner.model.weight, rtol=1e-5, atol=0)
    assert runs[0].learner.model.weight < 0


@pytest.mark.parametrize("warmup", [{"warmup_steps": 4}, {"warmup_epochs": 0.5, "warmup_steps": 1}])
def test_warm_up_raises_the_rate_of_a_models_own_optimizer(warmup):
    model = Plain(Toy.Config(), SHAPE)
    batch = replace(random_batch(model.config, SHAPE, "full", [3], 1), moment=torch.ones(1, 2))
    learner, weights = Learner(model, TrainConfig(lr=1.0, **warmup), CPU), []
    learner.start_epoch(1, steps=6)
    for _ in range(6):
        learner.step(batch)
        weights.append(model.weight.item())
    assert np.diff([0, *weights]).tolist() == [-0.25, -0.5, -0.75, -1, -1, -1]


def test_each_parameter_group_follows_the_schedule_from_its_own_rate():
    class Grouped(Toy):
        def parameter_groups(self, lr):
            first, *rest = self.parameters()
            return [{"params": rest}, {"params": [first], "lr": lr / 10}]

    learner = Learner(Grouped(Toy.Config(), SHAPE), TrainConfig(lr=0.1, schedule="step", step_epochs=1), CPU)
    learner.step(random_batch(Toy.Config(), SHAPE, "full", [3, 2], 1))
    learner.end_epoch(None)
    assert [group["lr"] for group in learner.optimizer.param_groups] == pytest.approx([0.01, 0.001])


def test_a_ranking_with_saliency_is_still_a_pair():
    ranking = pickle.loads(pickle.dumps(Ranking(torch.zeros(1, 1, 2), torch.ones(1, 1), saliency=torch.ones(1, 4))))
    moments, scores = ranking
    assert moments is ranking.moments and scores is ranking[1] and ranking.saliency.shape == (1, 4)
    assert Ranking._fields == ("moments", "scores") and Ranking(moments=moments, scores=scores).saliency is None


@pytest.mark.parametrize("supervision", ["full", "glance"])
def test_a_batch_has_sentences_and_durations_and_only_the_labels_allowed(tmp_path, supervision):
    data = demo_trainer(tmp_path, demo_config("spotter_custom", {"data.supervision": supervision})).training
    batch = data.batch(np.arange(6), labelled=True).to(CPU)
    assert batch.durations.tolist() == [30, 30] and list(batch.texts) == data.table["sentence"][:6]
    if supervision == "full":
        assert_close(batch.windows, batch.moment[:, None])
        assert batch.glance is None and batch.other_glances is None
    else:
        assert_close(batch.other_glances[1], batch.glance[[0, 2, 3]])
        assert batch.moment is None and batch.windows is None and batch.saliency is None
    unlabelled = data.batch(np.arange(6), labelled=False).tensors()
    assert unlabelled.keys() == {"video", "frame_counts", "video_index", "words", "word_counts", "durations"}


def test_windows_and_saliency_follow_the_span_that_is_shown():
    windows = [[[0.125, 0.25], [0.5, 0.75]]]
    table = {"video_row": [0], "duration": [16], "label": [windows[0][0]], "label_windows": windows}
    labels = Labels(table | {"label_saliency": [[0, 1, 0, 0, 0.5, 0.25, 0, 0]]})
    whole = labels.fields(np.array([0]), np.array([[0, 1.0]]), np.array([8]), 10)
    assert whole["windows"].tolist() == windows and whole["saliency"].tolist() == [[0, 1, 0, 0, 0.5, 0.25, 0, 0, 0, 0]]
    half = labels.fields(np.array([0]), np.array([[0.5, 1.0]]), np.array([4]), 4)
    assert half["moment"].tolist() == [[0, 0.5]] and half["window_counts"] == 1
    assert half["saliency"].tolist() == [[0.5, 0.25, 0, 0]]

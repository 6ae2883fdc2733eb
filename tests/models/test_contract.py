import pytest
import torch
from plugins.toy import Toy
from support import relative_error

from momentbench import DataShape, Ranking, check_model
from momentbench.harness.training.config import TrainConfig
from momentbench.harness.training.contract import random_batch
from momentbench.harness.training.learner import Learner, rank, rank_each, shares_decoding, total_and_terms
from momentbench.harness.training.registry import model_class
from momentbench.models import BUILT_IN

SHAPE = DataShape(24, 12)
LEARNED = [name for name in BUILT_IN if name != "prior"]


def small(name):
    torch.manual_seed(0)
    kind = model_class(name)
    config = kind.Config(**kind.demo.get("model", {}))
    return kind(config, SHAPE), random_batch(config, SHAPE, kind.supervisions[0], [5, 1, 9, 3], 3)


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_models_keep_the_contract(name):
    assert check_model(model_class(name)) is None


@pytest.mark.parametrize("name", LEARNED)
def test_one_run_decodes_as_models_that_were_built_with_each_setting(name):
    model, batch = small(name)
    values = {
        "nms": 0.1,
        "inference": "sliding_window",
        "length_factors": (0.5,),
        "round_to": 7.0,
        "voting": False,
        "snap": True,
        "candidates": 3,
    }
    configs = [
        model.config,
        *(model.config.model_copy(update={key: values.get(key, 0.2)}) for key in model.config.decoding),
    ]
    assert shares_decoding(type(model), model.config.decoding)
    rankings = rank_each(model, batch, 5, configs)
    for config, ranking in zip(configs, rankings, strict=True):
        (twin := type(model)(config, SHAPE)).load_state_dict(model.state_dict())
        torch.testing.assert_close(tuple(ranking), tuple(rank(twin, batch, 5)), rtol=0, atol=0)
    assert not rankings[0].moments.equal(rankings[1].moments)


class Leaky(Toy):
    def forward(self, batch):
        return super().forward(batch) + batch.words.mean()


class Unsorted(Toy):
    def rank(self, batch, k):
        return Ranking(*(part.flip(1) for part in super().rank(batch, k)))


class InSeconds(Toy):
    def rank(self, batch, k):
        moments, scores = super().rank(batch, k)
        return Ranking(30 * moments, scores)


@pytest.mark.parametrize(
    ("kind", "rule"), [(Leaky, "else is in its batch"), (Unsorted, "best first"), (InSeconds, "fractions")]
)
def test_the_contract_names_a_broken_rule(kind, rule):
    with pytest.raises(AssertionError, match=rule):
        check_model(kind)


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_step_neither_fixes_a_device_nor_waits_for_one(name):
    """Meta tensors have no values, so reading one fails, as does mixing them with the CPU's."""
    model, batch = small(name)
    model, batch = model.to("meta"), batch.to("meta")
    loss, _ = total_and_terms(model.loss(batch))
    if loss.requires_grad:
        loss.backward()
    assert {loss.device.type, *(part.device.type for part in model.eval().rank(batch, 5))} == {"meta"}


def loss_and_gradient(model, batch, loss_of):
    model.zero_grad()
    loss, _ = total_and_terms(loss_of(batch))
    loss.backward()
    return loss.detach(), torch.cat([p.grad.flatten() for p in model.parameters() if p.grad is not None])


@pytest.mark.parametrize("name", LEARNED)
def test_bfloat16_agrees_with_float32(name):
    model, batch = small(name)
    loss, gradient = loss_and_gradient(model.eval(), batch, model.loss)
    half_loss, half_gradient = loss_and_gradient(model, batch, torch.autocast("cpu", torch.bfloat16)(model.loss))
    assert half_loss.dtype == torch.float32
    assert 0 < relative_error(half_loss, loss) < 0.02
    assert torch.cosine_similarity(half_gradient, gradient, dim=0) > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in LEARNED if name != "vlgnet"])  # vlgnet_plus covers it.
@pytest.mark.parametrize("backend", ["aot_eager", pytest.param("inductor", marks=pytest.mark.long)])
def test_compiling_agrees_with_eager(name, backend):
    model, batch = small(name)
    loss, gradient = loss_and_gradient(model.eval(), batch, model.loss)
    learner = Learner(model, TrainConfig(compile=True), torch.device("cpu"))
    with torch.compiler.set_stance(force_backend=backend):
        compiled_loss, compiled_gradient = loss_and_gradient(model, batch, learner.loss)
    assert relative_error(compiled_loss, loss) < 1e-4
    assert relative_error(compiled_gradient, gradient) < 1e-2


def test_a_ranking_with_one_part_replaced_keeps_the_others():
    ranking = Ranking(torch.zeros(1, 1, 2), torch.zeros(1, 1), saliency=torch.ones(1, 3), exists=torch.ones(1))
    changed = ranking._replace(scores=torch.ones(1, 1))
    assert changed.scores == 1 and changed.saliency is ranking.saliency and changed.exists is ranking.exists

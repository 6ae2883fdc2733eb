"""What a training step costs off the CPU, counted on tensors without values, at each model's TACoS size.

The count is in float32 and with attention written out, so it overstates a GPU's memory, most of all ViGA's.
"""

import weakref

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from momentbench import DataShape
from momentbench.harness.specs.loading import load_spec
from momentbench.harness.training.contract import random_batch
from momentbench.harness.training.learner import total_and_terms
from momentbench.models.vlgnet.fast import syntax
from momentbench.models.vlgnet.language import SyntacGCN

TACOS = DataShape(feature_size=4096, word_size=300)
# By model: queries and videos; then the most operations, GB with 32 words, and GB with one sentence of 129.
BUDGETS = {
    "vlgnet": (32, 32, 1100, 0.95, 0.95),
    "vlgnet_plus": (32, 8, 1200, 0.62, 0.62),
    "viga": (128, 64, 830, 16, 22),
    "spotter": (32, 16, 670, 0.3, 0.3),
}


class Counter(TorchDispatchMode):
    """Operations that are not views, and the most bytes that their results hold at once."""

    def __init__(self):
        super().__init__()
        self.operations, self.peak, self.alive = 0, 0, {}

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **options or {})
        if not function.is_view:
            self.operations += 1
            given = {id(each.untyped_storage()) for each in tree_leaves(arguments) if isinstance(each, torch.Tensor)}
            for storage in (each.untyped_storage() for each in tree_leaves(result) if isinstance(each, torch.Tensor)):
                if id(storage) not in given and id(storage) not in self.alive:
                    self.alive[id(storage)] = storage.nbytes()
                    weakref.finalize(storage, self.alive.pop, id(storage))
            self.peak = max(self.peak, sum(self.alive.values()))
        return result


def one_product(layer, sequence, *_):
    """Stands for a recurrent layer, which cuDNN runs as one operation, and which here would be many for each word."""
    size = layer.hidden_size * (1 + layer.bidirectional)
    return sequence @ sequence.new_empty(sequence.shape[-1], size, requires_grad=True), None


def counted_step(name, longest):
    queries, videos = BUDGETS[name][:2]
    config, words = load_spec(f"{name}_tacos").run_config(), [longest] + [12] * (queries - 1)
    model = config.build_model(TACOS).to("meta")
    small = DataShape(feature_size=1, word_size=TACOS.word_size)
    batch = random_batch(config.model, small, config.data.supervision, words, videos).to("meta")
    object.__setattr__(batch, "video", batch.video.new_empty(*batch.video.shape[:2], TACOS.feature_size))
    with Counter() as counter:
        total_and_terms(model.loss(batch))[0].backward()
    return counter.operations, counter.peak / 1e9


@pytest.mark.parametrize("name", BUDGETS)
def test_a_step_keeps_to_its_budget(name, monkeypatch):
    for kind in (torch.nn.LSTM, torch.nn.GRU):
        monkeypatch.setattr(kind, "forward", one_product)
    (operations, usual), (_, long) = counted_step(name, 32), counted_step(name, 129)
    assert all(found <= most for found, most in zip((operations, usual, long), BUDGETS[name][2:])), (
        operations,
        usual,
        long,
    )


@pytest.mark.parametrize("words", [9, 33, 60])
def test_the_pairs_that_a_gpu_scores_give_the_same_layer(words, monkeypatch):
    torch.manual_seed(words)
    layer, h = SyntacGCN(8, 0.0), torch.randn(3, words, 8, requires_grad=True)
    edges = (torch.rand(3, words, words) < 2.5 / words) | torch.eye(words, dtype=torch.bool)
    edges[1] = False

    def outputs():
        result = layer(h, edges)
        return result, *torch.autograd.grad(result.square().sum(), [h, *layer.parameters()])

    expected = outputs()
    monkeypatch.setattr(syntax, "eager_on_cpu", lambda _: False)
    torch.testing.assert_close(outputs(), expected, rtol=1e-4, atol=1e-4)

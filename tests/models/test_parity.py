"""Our models against what the authors' code computed from the same weights and inputs."""

import pytest
import torch
from parity import DEVICES, assert_gradients, build, under, vector
from support import relative_error

from momentbench import Batch, DataShape
from momentbench.models.checkpoints import read_weights
from momentbench.models.viga import authors as viga_authors
from momentbench.models.vlgnet import authors as vlgnet_authors

pytestmark = pytest.mark.usefixtures("full_precision")
SHRUNK = {"hidden_size": 32, "lstm_size": 20, "scorer_size": 28}
SHRUNK |= {f"{part}_{key}": 4 for part in ("video", "matching") for key in ("groups", "group_width")}


def imported_vlgnet(arrays, name, tmp_path, **settings):
    """Through a file laid out like a released one: nested, and with position tables."""
    tables = {"pos2d_encoder.pos2d": torch.zeros(3), "feat_pool.1.pe": torch.zeros(3)}
    torch.save({"model": under("weights/", arrays) | tables, "epoch": 7}, tmp_path / "released.pth")
    model = build(name, SHRUNK | settings, DataShape(24, 12))
    model.load_released(read_weights(tmp_path / "released.pth"))
    counts = torch.full((3,), arrays["video"].shape[1])
    inputs = arrays["words"], arrays["word_counts"], arrays["edges"] > 0, arrays["moment"].float()
    place = {tuple(span): index for index, span in enumerate(model.candidates.tolist())}
    order = [place[start, last + 1] for start, last in arrays["candidates"].tolist()]
    assert sorted(order) == list(range(len(model.candidates)))
    return model, Batch(arrays["video"], counts, torch.arange(3), *inputs), order


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", ["vlgnet_tacos", "vlgnet_activitynet", "vlgnet_didemo"])
def test_vlgnet(shared, tmp_path, name, device):
    arrays = vector(shared, name)
    model, batch, order = imported_vlgnet(arrays, name, tmp_path)
    model, batch = model.to(device), batch.to(device)
    assert relative_error(model(batch)[:, order].cpu(), arrays["logits"]) < 2e-4
    loss = model.loss(batch)
    assert relative_error(loss.cpu(), arrays["loss"]) < 2e-4
    loss.backward()
    assert_gradients(model, vlgnet_authors.our_names(under("grad/", arrays)))


def test_true_neighbours_are_another_function(shared, tmp_path):
    arrays = vector(shared, "vlgnet_tacos")
    model, batch, order = imported_vlgnet(arrays, "vlgnet_tacos", tmp_path, true_neighbours=True)
    assert relative_error(model(batch)[:, order], arrays["logits"]) > 1e-3


@pytest.mark.parametrize("device", DEVICES)
def test_viga(shared, device):
    arrays = vector(shared, "viga_charades")
    weights, counts = under("weights/", arrays), arrays["frame_counts"]
    model = build("viga_charades", {"hidden_size": 32, "input_length": 64}, DataShape(24, 300)).to(device)
    model.load_released(weights)
    words = model.released_word_table(weights)[arrays["word_ids"]]
    glance = arrays["glance_frame"] / counts
    batch = Batch(arrays["video"], counts, torch.arange(4), words, arrays["word_counts"], glance=glance).to(device)
    loss = model.loss(batch)
    ours = (*model(batch)[:3], model.losses(batch)[0], loss)
    for value, key in zip(ours, ("sentence", "frames", "attention", "nce_loss", "loss"), strict=True):
        assert relative_error(value.cpu(), arrays[key]) < 2e-4, key
    loss.backward()
    assert_gradients(model, viga_authors.our_names(under("grad/", arrays)))
    best = model.rank(batch, 5).moments[:, 0].cpu() * counts[:, None]
    assert best.round().long().tolist() == arrays["best_span"].tolist()


@pytest.mark.parametrize(
    ("spec", "feature_size", "parameters", "candidates"),
    [
        ("vlgnet_tacos", 4096, 19_330_563, 3101),
        ("vlgnet_activitynet", 500, 11_741_699, 1104),
        ("vlgnet_didemo", 4096, 6_892_035, 505),
        ("viga_tacos", 4096, 25_424_896, 0),
    ],
)
def test_recipes_have_the_authors_sizes(spec, feature_size, parameters, candidates):
    model = build(spec, {}, DataShape(feature_size, 300))
    assert sum(weights.numel() for weights in model.parameters()) == parameters
    assert len(getattr(model, "candidates", [])) == candidates


def test_a_checkpoint_of_another_recipe_is_refused(shared):
    with pytest.raises(ValueError, match="lacks"):
        build("vlgnet_tacos", SHRUNK, DataShape(24, 12)).load_released(
            under("weights/", vector(shared, "vlgnet_didemo"))
        )

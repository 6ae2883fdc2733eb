import copy
import math

import numpy as np
import pytest
import torch
from support import edit_json, without_times
from training.runs import demo_config, demo_trainer

from momentbench.harness.inputs.cache import Preparer
from momentbench.harness.inputs.demo import generate
from momentbench.harness.options.base import WithData
from momentbench.harness.specs.files import shipped_specs
from momentbench.harness.specs.loading import load_spec
from momentbench.harness.sweeps.order import open_data
from momentbench.harness.training import checkpoints, feeding
from momentbench.harness.training import trainer as trainer_module
from momentbench.harness.training.config import TrainConfig
from momentbench.harness.training.inference import evaluate
from momentbench.harness.training.sampling import evaluation_batches, training_batches
from momentbench.harness.training.trainer import Trainer


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return tmp_path_factory.mktemp("results")


def trainer(results, name, overrides=(), seed=0, data=None, cell=None):
    spec, options = load_spec(name, dict(overrides), demo=True), WithData(results=results, data=data, demo=data is None)
    config = spec.run_config(cell)
    prepared = Preparer(open_data(spec, options), options.cache_folder).prepare(config.model, config.data)
    return Trainer(config, prepared, seed, torch.device("cpu"))


def history(run):
    while not run.finished:
        run.run_epoch()
    return without_times(run.history)


@pytest.mark.parametrize("name", shipped_specs())
@pytest.mark.slow
def test_every_shipped_spec_and_cell_trains_on_demo_data(results, name):
    spec = load_spec(name, demo=True)
    for cell in spec.cells().values():
        (epoch,) = history(trainer(results, name, {"train.epochs": 1, "train.steps_per_epoch": 2}, cell=cell))
        assert 0 <= epoch["val/objective"] <= 100 and np.isfinite(epoch["train/loss"])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["vlgnet_tacos", "viga_tacos", "spotter_custom", "spotter_custom_glance"])
def test_a_model_clearly_beats_itself_fed_zeros(results, name):
    seeing, blind = (
        history(trainer(results, name, {"data.blind": blind, "train.lr": 3e-3})) for blind in (False, True)
    )
    assert seeing[-1]["val/R1_IoU0.3"] > max(epoch["val/R1_IoU0.3"] for epoch in blind) + 30


@pytest.mark.long
@pytest.mark.parametrize("name", ["moment_detr", "qd_detr", "tan2d", "vslnet"])
def test_a_baseline_learns_the_demo(results, name):
    """Guessing gives about 25."""
    assert max(epoch["val/R1_IoU0.5"] for epoch in history(trainer(results, f"{name}_custom"))) > 60


@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("vlgnet_plus_tacos", {"train.step_epochs": 1, "train.average": 0.9, "model.lstm_layers": 2}),
        ("viga_tacos", {"train.patience": 0, "train.queries_per_video": 2}),
    ],
)
def test_a_seed_gives_one_history_resumed_or_not_however_often_evaluated(results, tmp_path, name, overrides):
    overrides = overrides | {"train.epochs": 4, "train.steps_per_epoch": 3}
    expected = history(straight := trainer(results, name, overrides))
    first = trainer(results, name, overrides)
    first.run_epoch()
    evaluate(first.learner.scored, first.validation, first.config.train)
    torch.rand(5)
    first.run_epoch()
    checkpoints.save(tmp_path / "state.pt", first.state())
    resumed = trainer(results, name, overrides)
    resumed.restore(checkpoints.load(tmp_path / "state.pt"))
    assert history(resumed) == expected != history(trainer(results, name, overrides, seed=1))
    torch.testing.assert_close(resumed.best_weights, straight.best_weights, rtol=0, atol=0)


def test_the_weights_kept_are_the_best_epochs(results):
    run = trainer(results, "vlgnet_tacos", {"train.epochs": 5, "train.steps_per_epoch": 4})
    objectives = [epoch["val/objective"] for epoch in history(run)]
    assert objectives[-1] < max(objectives)
    run.learner.model.load_state_dict(run.best_weights)
    values = evaluate(run.learner.model, run.validation, run.config.train).values
    assert np.mean([values[name] for name in run.config.objective]) == pytest.approx(max(objectives))


def test_a_linear_schedule_falls_evenly_to_zero(results):
    run = trainer(results, "vslnet_custom", {"train.epochs": 4, "train.steps_per_epoch": 1, "train.lr": 0.004})
    assert [epoch["train/lr"] for epoch in history(run)] == pytest.approx([0.004, 0.003, 0.002, 0.001])


def test_a_glance_run_never_sees_training_boundaries(results, tmp_path):
    generate("custom", tmp_path, {"train": 16, "val": 4, "test": 2})

    def run_after(change):
        edit_json(tmp_path / "train.json", lambda content: [change(entry) for entry in content.values()])
        return history(trainer(results, "viga_custom", {"train.epochs": 2}, data=tmp_path))

    expected = run_after(lambda entry: None)
    assert run_after(lambda entry: entry.update(timestamps=[[0, 30], [9, 3], [29, 31], [1, 2]])) == expected
    assert run_after(lambda entry: entry.pop("timestamps")) == expected
    assert run_after(lambda entry: entry["glance"].reverse()) != expected


def test_didemos_official_protocol_trains(results):
    epochs = history(trainer(results, "vlgnet_didemo", {"data.protocol": "official", "train.epochs": 1}))
    assert {"val/Rank1", "val/Rank5", "val/mIoU"} <= epochs[0].keys()


@pytest.mark.parametrize("group", [1, 4])
def test_batches_hold_every_query_once(group):
    videos = np.random.default_rng(0).permutation(np.repeat(np.arange(50), 8))
    batches = training_batches(videos, TrainConfig(batch_size=16, queries_per_video=group), seed=0, epoch=1)
    assert sorted(np.concatenate(batches)) == list(range(400))
    assert (max(len(set(videos[batch])) for batch in batches) <= 4) == (group == 4)
    assert sum(len(set(videos[batch])) for batch in evaluation_batches(videos, 20)) == 50


def test_a_damaged_checkpoint_is_noticed(tmp_path):
    checkpoints.save(path := tmp_path / "state.pt", {"weights": torch.zeros(5000)})
    whole = path.read_bytes()
    for damaged in (b"", whole[:9000], whole[:9000] + b"\1" + whole[9001:]):
        path.write_bytes(damaged)
        assert checkpoints.load(path) is None


def test_the_random_state_is_restored_on_a_resume_and_not_after_a_pause(tmp_path, monkeypatch):
    restored, restore = [], trainer_module.restore_random_state
    monkeypatch.setattr(trainer_module, "restore_random_state", lambda *given: restored.append(restore(*given)))
    config = demo_config("spotter_custom", {"train.epochs": 1})
    straight, paused, resumed = (demo_trainer(tmp_path, config) for _ in range(3))
    expected = history(straight)
    for _ in range(3):
        paused.run_for(0)
    state = copy.deepcopy(paused.state())
    assert history(paused) == expected and not restored
    resumed.restore(state)
    resumed.run_for(0)
    assert history(resumed) == expected and len(restored) == 1


@pytest.mark.parametrize("settings", [{"train.accumulate": 2}, {"model.own_rate": True, "model.snippets": 8}])
def test_building_batches_ahead_changes_no_result(tmp_path, monkeypatch, settings):
    def trained(shortest_step):
        monkeypatch.setattr(feeding, "SHORTEST_STEP", shortest_step)
        return history(demo_trainer(tmp_path, demo_config("spotter_tacos", {"train.epochs": 1} | settings)))

    assert trained(0) == trained(math.inf)

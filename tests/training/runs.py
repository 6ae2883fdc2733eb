"""Small training runs on demo data."""

import torch
from support import without_times

from momentbench.harness.inputs.cache import Preparer
from momentbench.harness.inputs.dataset import load_dataset
from momentbench.harness.inputs.demo import demo_folder
from momentbench.harness.specs.loading import load_spec
from momentbench.harness.training.trainer import Trainer


def prepare(results, config, folder=None):
    dataset = load_dataset(config.data, folder or demo_folder(config.data.name, results), results / "cache")
    return Preparer(dataset, results / "cache").prepare(config.model, config.data)


def demo_config(name, overrides=(), cell=None):
    return load_spec(name, dict(overrides), demo=True).run_config(cell)


def demo_trainer(results, config, device="cpu", seed=0, gpu_share=1.0):
    return Trainer(config, prepare(results, config), seed, torch.device(device), gpu_share)


def history(run):
    while not run.finished:
        run.run_epoch()
    return without_times(run.history)

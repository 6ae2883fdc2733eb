"""Trains a spec's recipe and random points of its space to the end, and records their learning curves.

Run again, it adds the trainings that the file lacks.

Usage: python tests/benchmarks/record_curves.py SPEC DATA [--trainings 40] [--output FILE]
"""

import argparse
import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import torch

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT))
from momentbench.harness.inputs.cache import Preparer  # noqa: E402
from momentbench.harness.options.base import WithData  # noqa: E402
from momentbench.harness.search.study import Search  # noqa: E402
from momentbench.harness.specs.loading import load_spec  # noqa: E402
from momentbench.harness.sweeps.order import open_data  # noqa: E402
from momentbench.harness.sweeps.tuning import search_settings  # noqa: E402
from momentbench.harness.training.device import keep_freed_memory  # noqa: E402
from momentbench.harness.training.inference import Diverged  # noqa: E402
from momentbench.harness.training.trainer import Trainer  # noqa: E402

CURVES = Path(__file__).with_name("curves")


def train(spec, params, preparer):
    config = spec.run_config(params)
    trainer = Trainer(config, preparer.prepare(config.model, config.data), spec.seed, torch.device("cpu"))
    try:
        while not trainer.finished:
            trainer.run_epoch()
    except Diverged:
        pass
    return {"complete": trainer.finished, "curve": [round(epoch["val/objective"], 2) for epoch in trainer.history]}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("spec")
    parser.add_argument("data", type=Path)
    parser.add_argument("--trainings", type=int, default=40)
    parser.add_argument("--output", type=Path, help="by default curves/SPEC.jsonl, beside this script")
    options = parser.parse_args()
    output = options.output or CURVES / f"{options.spec}.jsonl"
    output.parent.mkdir(parents=True, exist_ok=True)
    done = len(output.read_text().splitlines()) if output.exists() else 0
    torch.set_num_threads(1)
    keep_freed_memory()
    spec = load_spec(options.spec)
    study = Search(replace(search_settings(spec), sampler="random", pruner="none"))
    with tempfile.TemporaryDirectory() as scratch:
        where = WithData(results=scratch, data=options.data)
        preparer = Preparer(open_data(spec, where), where.cache_folder)
        for number in range(options.trainings):
            params = study.ask(number).params
            if number >= done:
                record = {"number": number, "params": params, **train(spec, params, preparer)}
                with output.open("a") as file:
                    file.write(json.dumps(record) + "\n")


if __name__ == "__main__":
    main()

"""A full-size epoch on TACoS's annotations, with random features in the real layout.

Usage: python tests/benchmarks/epoch.py FOLDER [--device cuda] [--spec NAME] [--trials N] [key=value ...]
FOLDER holds TACoS's train.json, val.json and test.json.

On a GPU it trains whole epochs, as `--trials` processes that share the card. On a CPU an epoch takes an hour, so it
times what VLG-Net's epoch spends outside its steps, and how that grows with the data.
"""

import argparse
import json
import multiprocessing
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from support import command, launch

from momentbench.harness.api.bench import peak_resident_bytes
from momentbench.harness.inputs.batches import SplitData
from momentbench.harness.inputs.cache import Preparer
from momentbench.harness.inputs.dataset import load_dataset
from momentbench.harness.readers.sentences import MATRICES
from momentbench.harness.specs.loading import load_spec, parse_overrides
from momentbench.harness.splits import TRAIN, USUAL_ROLES
from momentbench.harness.training import checkpoints
from momentbench.harness.training.device import choose_device, describe, keep_freed_memory
from momentbench.harness.training.sampling import training_batches
from momentbench.harness.training.trainer import Trainer

CPU = torch.device("cpu")
SPAWN = multiprocessing.get_context("spawn")


def write_data(annotations, folder, copies):
    """TACoS with each training video `copies` times over. HDF5 links keep the copies off the disk."""
    (folder / "features").mkdir(parents=True)
    with h5py.File(folder / "features/tall_c3d_features.hdf5", "w") as file:
        for split in USUAL_ROLES:
            content = json.loads((annotations / f"{split}.json").read_text())
            for video, entry in list(content.items()):
                file[video] = np.random.default_rng(0).random((entry["num_frames"] // 32, 4096), np.float32)
                for copy in range(1, copies if split == TRAIN else 1):
                    content[f"{copy}-{video}"], file[f"{copy}-{video}"] = entry, file[video]
            (folder / f"{split}.json").write_text(json.dumps(content))


def write_text(folder):
    """Random word vectors, and parses that are chains of words and marks, so that spaCy is not needed."""
    parses = {}
    for split in USUAL_ROLES:
        for entry in json.loads((folder / f"{split}.json").read_text()).values():
            for sentence in entry["sentences"]:
                tokens = re.findall(r"\w+|[^\w\s]", sentence.lower())
                place = np.arange(len(tokens))
                parses[sentence] = {"tokens": tokens, MATRICES: (abs(place[:, None] - place) <= 1).astype(int).tolist()}
    (folder / "parses.json").write_text(json.dumps(parses))
    words, random = sorted({token for parse in parses.values() for token in parse["tokens"]}), np.random.default_rng(0)
    lines = (" ".join([word, *(f"{x:.3f}" for x in random.normal(0, 0.4, 300))]) for word in words)
    (folder / "glove.txt").write_text("\n".join(lines))


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def prepared(folder, spec="vlgnet_tacos", overrides=()):
    config, cache = load_spec(spec, dict(overrides)).run_config(), folder / "results/.cache"
    return config, Preparer(load_dataset(config.data, folder, cache), cache).prepare(config.model, config.data)


def loading(config, data):
    """The seconds and peak memory of loading an epoch's training batches."""
    keep_freed_memory()
    split = SplitData(data, TRAIN, CPU)
    batches = training_batches(split.video_rows, config.train, 0, 1)
    taken = seconds(lambda: [len(split.batch(queries, True)) for queries in batches])
    return {"batches": len(batches), "seconds": round(taken, 1), "peak GB": round(peak_resident_bytes() / 1e9, 2)}


def apart(work, *arguments):
    with ProcessPoolExecutor(1, SPAWN) as pool:
        return pool.submit(work, *arguments).result()


def step_and_checkpoint(config, data, folder):
    keep_freed_memory()
    trainer = Trainer(config, data, 0, CPU)
    batch = trainer.training.batch(training_batches(trainer.training.video_rows, config.train, 0, 1)[0], True)
    step = [seconds(lambda: trainer.learner.step(batch)) for _ in range(3)][-1]
    trainer.best_weights = {name: value.clone() for name, value in trainer.learner.model.state_dict().items()}
    return step, seconds(lambda: checkpoints.save(folder / "state.pt", trainer.state()))


def first_steps(folder):
    """`train` on prepared data: when it first reports a step, and its peak memory by its third report."""
    arguments = command("train", "vlgnet_tacos", "--data", folder, "--results", folder / "results")
    started, reports = time.perf_counter(), []
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        while len(reports) < 3:
            if "] step " in (line := next(process.stderr)):
                reports.append(f"{line.partition('] ')[2].strip()} done after {time.perf_counter() - started:.1f} s")
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.terminate()
        process.communicate()
    return reports, f"peak {int(status.partition('VmHWM:')[2].split()[0]) * 1024 / 1e9:.2f} GB"


def outside_the_steps(annotations, scratch):
    for copies in (1, 10):
        write_data(annotations, folder := scratch / str(copies), copies)
        launch("prepare", "vlgnet_tacos", "--data", folder, "--results", folder / "results")
        config, data = apart(prepared, folder)
        print(f"{75 * copies} training videos, loading an epoch:", load := apart(loading, config, data), flush=True)
        if copies == 1:
            print("a second launch:", *first_steps(folder), flush=True)
            step, saving = apart(step_and_checkpoint, config, data, folder)
            outside = load["seconds"] + saving
            print(f"step {step:.2f} s, checkpoint {saving:.2f} s")
            print(f"outside the steps: {outside / (outside + step * load['batches']):.1%} of an epoch", flush=True)


def timed_epoch(trainer):
    """The seconds of training, and of all that follows it: validation, and keeping the best weights."""
    trained = []

    def note_the_last_step(step, steps):
        if step == steps:  # The trainer has just read the loss, so the GPU has caught up.
            trained.append(time.perf_counter())

    started = time.perf_counter()
    trainer.run_epoch(note_the_last_step)
    return trained[0] - started, time.perf_counter() - trained[0]


def trial(config, data, device, together):
    """`together` is a barrier, so that every epoch is timed while all the trials run."""
    torch.set_num_threads(1)
    keep_freed_memory()
    trainer, epochs = Trainer(config, data, 0, device, 1 / together.parties), []
    while not trainer.finished:
        together.wait(timeout=1800)
        epochs.append(timed_epoch(trainer))
    later = np.sum(epochs[1:], axis=1)
    training, validation = np.median(epochs[1:], axis=0)
    return (
        f"{trainer.learner.steps // len(epochs)} steps an epoch. First epoch {sum(epochs[0]):.2f} s; later ones "
        f"{np.median(later):.2f} s ({later.min():.2f} to {later.max():.2f}): training {training:.2f} s, "
        f"validation {validation:.2f} s. Peak {torch.cuda.max_memory_reserved(device) / 1e9:.1f} GB"
    )


def trials_side_by_side(config, data, device, count):
    with SPAWN.Manager() as manager, ProcessPoolExecutor(count, SPAWN) as pool:
        together = manager.Barrier(count)
        running = [pool.submit(trial, config, data, device, together) for _ in range(count)]
        return [future.result() for future in running]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--device", type=choose_device, default="cpu")
    parser.add_argument("--spec", default="vlgnet_tacos")
    parser.add_argument("--trials", type=int, default=1)
    arguments = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.device == CPU:
            return outside_the_steps(arguments.folder, Path(scratch))
        write_data(arguments.folder, folder := Path(scratch), 1)
        write_text(folder)
        overrides = {"data.vectors": "glove.txt", "train.epochs": 6} | parse_overrides(arguments.overrides)
        config, data = prepared(folder, arguments.spec, overrides)
        lines = trials_side_by_side(config, data, arguments.device, arguments.trials)
        print(f"{arguments.spec} on {describe(arguments.device)}", *lines, sep="\n")


if __name__ == "__main__":
    main()

"""Small generated data sets, written in each real data set's layout.

A video is a shuffled run of actions, each with a pattern of features of its own, and a sentence
names one of them. Order and lengths are random, so only matching sentence to video finds a moment.
"""

import json
from pathlib import Path

import h5py
import numpy as np

from ..benchmarks.base import DemoVideo, as_names, demo_parse
from ..benchmarks.catalog import built_in, is_users
from ..errors import UserError
from ..files import build_once
from ..splits import TEST, TRAIN, VALIDATION

VERSION = 2  # Raise it when there are further files, so that they are written.
SEED = 1  # Stored sweeps on demo data resume only while its content stays the same.
VECTORS = "glove.txt"
VIDEOS = {TRAIN: 96, VALIDATION: 24, TEST: 24}
SECONDS, FEATURE_SIZE, WORD_SIZE = 30, 16, 16
ACTIONS = ["cuts onions", "washes plates", "peels carrots", "pours water", "cracks eggs", "stirs soup"]
SUBJECTS = ["she", "he", "someone"]


def demo_folder(name: str, results: Path) -> Path:
    if is_users(name):
        raise UserError(f"--demo cannot generate data for your own benchmark, {name}. Pass --data.")
    if TRAIN not in built_in(name).annotations:
        raise UserError(f"{name} has no training split, so --demo cannot generate it.")
    return build_once(results / ".demo" / f"v{VERSION}" / name, lambda folder: generate(name, folder))


def generate(name: str, folder: Path, videos: dict[str, int] = VIDEOS) -> None:
    random, benchmark = np.random.default_rng(SEED), built_in(name)
    patterns = random.normal(size=(len(ACTIONS), FEATURE_SIZE))
    unit = benchmark.demo_step
    splits = {
        split: [_video(f"{split}{n:03}", patterns, unit, random) for n in range(videos.get(split, videos[TEST]))]
        for split in benchmark.annotations
    }
    home = benchmark.annotation_folder(folder)
    home.mkdir(parents=True, exist_ok=True)
    for split, members in splits.items():
        benchmark.write_demo(home / benchmark.annotations[split][0], members)

    everything = [video for members in splits.values() for video in members]
    for names in benchmark.features.values():
        _write_features(benchmark.feature_folder(folder) / as_names(names)[0], everything, benchmark.feature_member)
    sentences = sorted({sentence for video in everything for sentence in video.sentences})
    if not benchmark.holds_parses:
        (folder / "parses.json").write_text(json.dumps({sentence: demo_parse(sentence) for sentence in sentences}))
    words = sorted({word for sentence in sentences for word in sentence.split()})
    lines = (" ".join([word, *(f"{x:.4f}" for x in random.normal(size=WORD_SIZE))]) for word in words)
    (folder / VECTORS).write_text("\n".join(lines) + "\n")


def _video(name: str, patterns: np.ndarray, unit: int, random: np.random.Generator) -> DemoVideo:
    """Four actions fill the video, each a whole number of `unit` seconds long."""
    least = 2 if unit < 5 else 1
    lengths = unit * (
        least + np.bincount(random.choice(4, SECONDS // unit - 4 * least, p=random.dirichlet([1] * 4)), minlength=4)
    )
    actions = random.permutation(len(ACTIONS))[:4]
    features = np.repeat(patterns[actions], lengths, axis=0) + random.normal(size=(SECONDS, FEATURE_SIZE))
    moments = [[int(end - length), int(end)] for end, length in zip(lengths.cumsum(), lengths)]
    sentences = [f"{random.choice(SUBJECTS)} {ACTIONS[action]}" for action in actions]
    glances = [round(random.uniform(start, end), 2) for start, end in moments]
    return DemoVideo(name, SECONDS, features.astype(np.float32), sentences, moments, glances)


def _write_features(path: Path, videos: list[DemoVideo], member: str | None) -> None:
    (path.parent if path.suffix else path).mkdir(parents=True, exist_ok=True)
    if not path.suffix:
        for video in videos:
            np.save(path / f"{video.name}.npy", video.features)
        return
    with h5py.File(path, "w") as file:
        for video in videos:
            file[f"{video.name}/{member}" if member else video.name] = video.features

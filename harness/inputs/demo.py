"""Small generated data sets, written in each real data set's layout.

A video is a shuffled run of actions, each with a pattern of features of its own, and a sentence
names one of them. Order and lengths are random, so only matching sentence to video finds a moment.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..benchmarks.base import DatasetInfo, Format
from ..benchmarks.catalog import dataset_info
from ..files import build_once
from ..readers.sentences import MATRICES
from ..readers.video_keyed import TACOS_FPS
from ..splits import TEST, TRAIN, VALIDATION

VERSION = 1
VECTORS = "glove.txt"
VIDEOS = {TRAIN: 96, VALIDATION: 24, TEST: 24}
SECONDS, FEATURE_SIZE, WORD_SIZE = 30, 16, 16
ACTIONS = ["cuts onions", "washes plates", "peels carrots", "pours water", "cracks eggs", "stirs soup"]
SUBJECTS = ["she", "he", "someone"]


@dataclass(frozen=True)
class Video:
    name: str
    features: np.ndarray
    sentences: list[str]
    moments: list[list[int]]
    glances: list[float]


def demo_folder(name: str, results: Path) -> Path:
    return build_once(results / ".demo" / f"v{VERSION}" / name, lambda folder: generate(name, folder))


def generate(name: str, folder: Path, videos: dict[str, int] = VIDEOS) -> None:
    random, info = np.random.default_rng(VERSION), dataset_info(name)
    patterns = random.normal(size=(len(ACTIONS), FEATURE_SIZE))
    unit = 5 if info.format is Format.CHUNKS else 2
    splits = {
        split: [_video(f"{split}{n:03}", patterns, unit, random) for n in range(videos.get(split, videos[TEST]))]
        for split in info.annotations
    }
    home = info.annotation_folder(folder)
    home.mkdir(parents=True, exist_ok=True)
    for split, members in splits.items():
        path = home / info.annotations[split][0]
        if info.format is Format.TEXT_LINES:
            _write_charades(path, members)
        elif info.format is Format.CHUNKS:
            _write_didemo(path, members)
        elif info.format is Format.QUERY_LINES:
            _write_query_lines(path, members)
        else:
            _write_video_keyed(path, members, info)

    everything = [video for members in splits.values() for video in members]
    for first, *_ in info.features.values():
        _write_features(info.feature_folder(folder) / first, everything, info.feature_member)
    sentences = sorted({sentence for video in everything for sentence in video.sentences})
    if info.format in (Format.TEXT_LINES, Format.CHUNKS, Format.QUERY_LINES):  # They have no place for a parse.
        (folder / "parses.json").write_text(json.dumps({sentence: _parse(sentence) for sentence in sentences}))
    words = sorted({word for sentence in sentences for word in sentence.split()})
    lines = (" ".join([word, *(f"{x:.4f}" for x in random.normal(size=WORD_SIZE))]) for word in words)
    (folder / VECTORS).write_text("\n".join(lines) + "\n")


def _video(name: str, patterns: np.ndarray, unit: int, random: np.random.Generator) -> Video:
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
    return Video(name, features.astype(np.float32), sentences, moments, glances)


def _parse(sentence: str) -> dict[str, Any]:
    """Subject and object hang on the verb."""
    return {"tokens": sentence.split(), MATRICES: [[1, 1, 0], [1, 1, 1], [0, 1, 1]]}


def _write_video_keyed(path: Path, videos: list[Video], info: DatasetInfo) -> None:
    rate = TACOS_FPS if info.counts_frames else 1
    if info.format is Format.FRAMES:
        length = {"fps": rate, "num_frames": round(SECONDS * rate)}
    else:
        length = {"duration": round(SECONDS * rate)}
    content = {
        video.name: {
            **length,
            "timestamps": [[round(time * rate) for time in moment] for moment in video.moments],
            "glance": [round(glance * rate, 2) for glance in video.glances],
            "sentences": video.sentences,
            "syntactic_dependencies": {key: [_parse(s)[key] for s in video.sentences] for key in ("tokens", MATRICES)},
        }
        for video in videos
    }
    path.write_text(json.dumps(content))


def _write_charades(path: Path, videos: list[Video]) -> None:
    lines = (
        f"{video.name} {start} {end}##{glance}##{sentence}\n"
        for video in videos
        for (start, end), glance, sentence in zip(video.moments, video.glances, video.sentences)
    )
    path.write_text("".join(lines))
    table = path.with_name(path.stem.replace("charades_sta", "Charades_v1") + ".csv")
    table.write_text("id,length\n" + "".join(f"{video.name},{SECONDS}\n" for video in videos))


def _write_didemo(path: Path, videos: list[Video]) -> None:
    entries = [
        {
            "annotation_id": f"{video.name}-{n}",
            "video": video.name,
            "description": sentence,
            "num_segments": SECONDS // 5,
            "times": [[start // 5, end // 5 - 1]] * 4,
        }
        for video in videos
        for n, ((start, end), sentence) in enumerate(zip(video.moments, video.sentences))
    ]
    path.write_text(json.dumps(entries))


def _write_query_lines(path: Path, videos: list[Video]) -> None:
    records = (
        {
            "qid": f"{video.name}-{n}",
            "vid": video.name,
            "query": sentence,
            "duration": SECONDS,
            "relevant_windows": [moment],
        }
        for video in videos
        for n, (moment, sentence) in enumerate(zip(video.moments, video.sentences))
    )
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def _write_features(path: Path, videos: list[Video], member: str | None) -> None:
    (path.parent if path.suffix else path).mkdir(parents=True, exist_ok=True)
    if not path.suffix:
        for video in videos:
            np.save(path / f"{video.name}.npy", video.features)
        return
    with h5py.File(path, "w") as file:
        for video in videos:
            file[f"{video.name}/{member}" if member else video.name] = video.features

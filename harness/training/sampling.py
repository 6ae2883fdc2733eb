"""Which queries make up each batch."""

import numpy as np

from .config import TrainConfig


def training_batches(video_rows: np.ndarray, config: TrainConfig, seed: int, epoch: int) -> list[np.ndarray]:
    """Every query once, shuffled in groups of up to `queries_per_video` that share a video.

    Each is a step's, and so `accumulate` times as large as a batch.
    """
    random = np.random.default_rng([seed, epoch])
    order = random.permutation(len(video_rows))
    if config.queries_per_video > 1:
        videos = [order[places] for places in by_video(video_rows[order])]
        groups = [group for queries in videos for group in split_every(queries, config.queries_per_video)]
        order = np.concatenate([groups[index] for index in random.permutation(len(groups))])
    size = config.batch_size * config.accumulate
    batches = split_every(order, size)
    if config.drop_last and len(batches) > 1 and len(batches[-1]) < size:
        batches.pop()
    return batches[: config.steps_per_epoch]


def mixed_batches(
    video_rows: np.ndarray, others: list[tuple[np.ndarray, float]], config: TrainConfig, seed: int, epoch: int
) -> list[tuple[int, np.ndarray]]:
    """Each with the number of its data set: 0, or from 1 on one of the `others`, which come with their weights.

    A weight of 2.5 shows every query twice, and a random half of them once more.
    """
    if not others:
        return [(0, batch) for batch in training_batches(video_rows, config, seed, epoch)]
    random, whole = np.random.default_rng([seed, epoch, 1]), config.model_copy(update={"steps_per_epoch": None})
    batches = []
    for source, (rows, weight) in enumerate([(video_rows, 1.0), *others]):
        left = max(1, round(weight * len(rows)))
        while left > 0:
            chosen = random.permutation(len(rows))[:left]
            own = training_batches(rows[chosen], whole, int(random.integers(2**31)), epoch)
            batches += [(source, chosen[batch]) for batch in own]
            left -= len(rows)
    return [batches[place] for place in random.permutation(len(batches))][: config.steps_per_epoch]


def evaluation_batches(video_rows: np.ndarray, size: int) -> list[np.ndarray]:
    """Queries by video. Only a video with more queries than a batch holds is encoded more than once."""
    batches: list[np.ndarray] = []
    for queries in by_video(video_rows):
        if batches and len(batches[-1]) + len(queries) <= size:
            batches[-1] = np.concatenate([batches[-1], queries])
        else:
            batches += split_every(queries, size)
    return batches


def by_video(video_rows: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(video_rows, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(video_rows[order])) + 1)


def split_every(items: np.ndarray, size: int) -> list[np.ndarray]:
    return [items[first : first + size] for first in range(0, len(items), size)]

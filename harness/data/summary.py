"""What `check` says of a data set, and the doubts that a launch repeats."""

import tempfile
from pathlib import Path
from typing import Any

from ..errors import UserError, first_few
from ..splits import TRAIN, VALIDATION
from .config import DataConfig
from .dataset import Dataset
from .finding import find_query_features
from .language import NoPipeline
from .leaks import check_report_splits
from .moments import is_empty
from .split_files import Split
from .text import prepare_text, unknown_words_doubts
from .timing import seconds_per_row, timing_doubts
from .token_features import query_feature_files

FINE_SHARE = 0.25  # Of moments that are shorter than half a row, above which the features are too coarse.


def split_counts(split: str, file: Split) -> dict[str, int]:
    """`queries` counts what the file holds, dropped ones included."""
    return {
        "videos": len({query.video for query in file.queries}),
        "queries": len(file.queries),
        "clipped": file.clipped,
        "dropped": sum(map(is_empty, file.queries)) if split == TRAIN else 0,
        "glances": sum(query.glance is not None for query in file.queries),
        "parses": sum(query.parse is not None for query in file.queries),
    }


def feature_doubts(dataset: Dataset) -> list[str]:
    found = []
    for stream, survey in dataset.streams.items():
        if not dataset.info.is_padded(set(survey.frames.values())):
            found += timing_doubts(stream, survey, dataset.durations, dataset.info.steady_rate)
    queries, frames = dataset.splits.get(VALIDATION, []), dataset.features.frames
    longest = [max(end - start for start, end in query.windows) for query in queries]
    fine = sum(0 < length < dataset.durations[q.video] / frames[q.video] / 2 for q, length in zip(queries, longest))
    if fine > FINE_SHARE * len(queries) and set(frames.values()) != {1}:
        found.append(
            f"{fine:,} of {len(queries):,} validation moments are shorter than half the time from one row of features "
            "to the next, so no model can place them. Extract features at a shorter stride."
        )
    return found


def _label_doubts(dataset: Dataset) -> list[str]:
    """What is allowed, but moves the figures."""
    found = []
    for split, file in dataset.files.items():
        empty = [query.qid for query in file.queries if is_empty(query)]
        if empty and split != TRAIN:
            found.append(f"{file.path}: {len(empty)} empty moment(s) stay in and count as misses: {first_few(empty)}.")
        whole = [q.qid for q in file.queries if any(end - start >= q.duration for start, end in q.windows)]
        if whole:
            found.append(f"{file.path}: {len(whole)} moment(s) cover their whole video: {first_few(whole, 3)}.")
    try:
        found += check_report_splits(dataset)
    except UserError as refusal:
        found.append(f"{refusal} Until then it cannot be scored.")
    return found + withheld_notes(dataset)


def withheld_notes(dataset: Dataset) -> list[str]:
    return [
        f"{file.path}: the {split} split has no labels, so it gets predictions and no scores."
        for split, file in dataset.files.items()
        if dataset.is_withheld(split)
    ]


def _word_doubts(dataset: Dataset, config: DataConfig) -> list[str]:
    """An encoder takes long, so it is left to `prepare`."""
    if config.text_encoder:
        return []
    queries = dataset.queries
    if config.query_features:
        query_feature_files(queries, find_query_features(config, dataset.folder))
        return []
    with tempfile.TemporaryDirectory(prefix="momentbench-") as scratch:
        try:
            return unknown_words_doubts(prepare_text(queries, "words", config, dataset.folder, Path(scratch)), config)
        except NoPipeline as error:
            return [f"The words were not checked. {error}"]


def summarise(dataset: Dataset, config: DataConfig) -> dict[str, Any]:
    frames, (stream, survey) = dataset.features.frames.values(), next(iter(dataset.streams.items()))
    return {
        "dataset": dataset.label,
        "protocol": dataset.protocol.name,
        "splits": {split: split_counts(split, file) for split, file in dataset.files.items()},
        "unlabelled": [split for split in dataset.files if dataset.is_withheld(split)],
        "features": {
            "path": " + ".join(map(str, dataset.streams)),
            "size": dataset.features.size,
            "fewest_frames": min(frames),
            "most_frames": max(frames),
            "seconds_per_row": stream.stride or seconds_per_row(survey, dataset.durations),
        },
        "note": dataset.note,
        "warnings": [*_label_doubts(dataset), *feature_doubts(dataset), *_word_doubts(dataset, config)],
    }

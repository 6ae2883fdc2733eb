"""What `check` says of a data set."""

from typing import Any

from ..errors import UserError, some
from ..splits import TRAIN
from .dataset import Dataset, Split
from .leaks import check_report_splits
from .moments import is_empty


def count(split: str, file: Split) -> dict[str, int]:
    """`queries` counts what the file holds, dropped ones included."""
    return {
        "videos": len({query.video for query in file.queries}),
        "queries": len(file.queries),
        "clipped": file.clipped,
        "dropped": sum(map(is_empty, file.queries)) if split == TRAIN else 0,
        "glances": sum(query.glance is not None for query in file.queries),
        "parses": sum(query.parse is not None for query in file.queries),
    }


def warnings(dataset: Dataset) -> list[str]:
    """What is allowed, but moves the figures."""
    found = []
    for split, file in dataset.files.items():
        empty = [query.qid for query in file.queries if is_empty(query)]
        if empty and split != TRAIN:
            found.append(f"{file.path}: {len(empty)} empty moment(s) stay in and count as misses: {some(empty)}.")
        whole = [q.qid for q in file.queries if any(end - start >= q.duration for start, end in q.windows)]
        if whole:
            found.append(f"{file.path}: {len(whole)} moment(s) cover their whole video: {some(whole, 3)}.")
    try:
        found += check_report_splits(dataset)
    except UserError as refusal:
        found.append(f"{refusal} Until then it cannot be scored.")
    return found


def summarise(dataset: Dataset) -> dict[str, Any]:
    frames = dataset.features.frames.values()
    return {
        "dataset": dataset.label,
        "protocol": dataset.protocol.name,
        "splits": {split: count(split, file) for split, file in dataset.files.items()},
        "features": {
            "path": str(dataset.feature_path),
            "size": dataset.features.size,
            "fewest_frames": min(frames),
            "most_frames": max(frames),
        },
        "note": dataset.note,
        "warnings": warnings(dataset),
    }

"""What `check` says of a data set."""

from typing import Any

from ..errors import some
from .dataset import Dataset, Split
from .moments import is_empty


def count(split: str, file: Split) -> dict[str, int]:
    """`queries` counts what the file holds, dropped ones included."""
    return {
        "videos": len({query.video for query in file.queries}),
        "queries": len(file.queries),
        "clipped": file.clipped,
        "dropped": sum(map(is_empty, file.queries)) if split == "train" else 0,
        "glances": sum(query.glance is not None for query in file.queries),
        "parses": sum(query.parse is not None for query in file.queries),
    }


def warnings(dataset: Dataset) -> list[str]:
    """What is allowed, but moves the figures."""
    found = []
    for split, file in dataset.files.items():
        empty = [query.qid for query in file.queries if is_empty(query)]
        if empty and split != "train":
            found.append(f"{file.path}: {len(empty)} empty moment(s) stay in and count as misses: {some(empty)}.")
        whole = [q.qid for q in file.queries if any(end - start >= q.duration for start, end in q.windows)]
        if whole:
            found.append(f"{file.path}: {len(whole)} moment(s) cover their whole video: {some(whole, 3)}.")
    if "val" in dataset.files and dataset.name != "activitynet":
        val, test = dataset.files["val"], dataset.files["test"]
        if shared := sorted(val.videos & test.videos):
            found.append(f"{val.path} and {test.path} share videos, so tuning sees test videos: {some(shared)}.")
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

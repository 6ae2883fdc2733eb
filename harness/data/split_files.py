"""Reading each split's annotations, and checking that they suit its role."""

from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import UserError, first_few
from ..evaluation.protocols import PROTOCOLS, Protocol
from ..splits import TRAIN, VALIDATION, Role, splits_with
from .annotations import read_annotations
from .catalog import dataset_info
from .config import DataConfig
from .dividing import divide_table, split_named
from .finding import Files
from .moments import check_times, clipped, is_empty, overshoots
from .queries import Query, video_key
from .streams import Stream


@dataclass(frozen=True)
class Split:
    path: Path
    queries: list[Query]  # Clipped to their videos. None is dropped yet: that depends on the supervision.
    clipped: int

    @property
    def videos(self) -> set[str]:
        return {video_key(query.video) for query in self.queries}


def protocol_of(config: DataConfig) -> Protocol:
    offered = dataset_info(config.name).protocols
    if config.protocol not in (None, *offered):
        raise UserError(f"data.protocol: {config.name} is scored by {' or '.join(offered)}, not {config.protocol}.")
    return PROTOCOLS[config.protocol or offered[0]]


def checked_split(path: Path, queries: list[Query], protocol: Protocol) -> Split:
    check_times(queries, path)
    if not protocol.clips_labels:
        return Split(path, queries, 0)
    return Split(path, [clipped(query) for query in queries], sum(map(overshoots, queries)))


def read_splits(found: Files, config: DataConfig, stream: Stream) -> dict[str, Split]:
    protocol, in_frames = protocol_of(config), dataset_info(config.name).counts_frames
    with stream.open() as store:

        def length(video: str) -> float | None:
            store.require([video])
            return store.duration(video)

        def read(path: Path) -> list[Query]:
            return read_annotations(path, in_frames, protocol.graded, length)[0]

        if found.table:
            queries = divide_table(read(found.table), found.table, config)
        else:
            queries = {split: _of_one_split(read(path)) for split, path in found.annotations.items()}
    for split in queries.keys() - {TRAIN, VALIDATION}:
        if all(map(is_empty, queries[split])):  # Placeholders, such as [0, 0].
            queries[split] = [replace(query, windows=()) for query in queries[split]]
    return {
        split: checked_split(found.table or found.annotations[split], own, protocol) for split, own in queries.items()
    }


def _of_one_split(queries: list[Query]) -> list[Query]:
    if other := next((query for query in queries if split_named(query) != split_named(queries[0])), None):
        raise UserError(f"{other.where} is of another split than the first row. Name a table of all splits labels.csv.")
    return queries


def check_labelled(splits: dict[str, list[Query]], roles: dict[str, Role], config: DataConfig) -> None:
    need = 'a start and an end ("timestamps" or "relevant_windows", or the columns "start" and "end")'
    if bare := next((query for query in splits[TRAIN] if not query.windows and query.glance is None), None):
        raise UserError(f"{bare.where}: a training query needs {need}, or a glance.")
    if bare := next((query for query in splits[VALIDATION] if not query.windows), None):
        what = "under data.folds, training queries" if config.folds else "validation queries"
        raise UserError(f"{bare.where}: {what} need {need}, even for a glance model.")
    for split in splits_with(Role.REPORT, roles):
        bare = next((query for query in splits[split] if not query.windows), None)
        if bare and any(query.windows or query.glance is not None for query in splits[split]):
            raise UserError(f"{bare.where}: {split} queries need {need}, unless the labels of all are withheld.")


def check_apart(files: dict[str, Split], config: DataConfig) -> None:
    trained = [split for split in files if split == TRAIN or (config.folds and split == VALIDATION)]
    for seen in trained:
        for split, file in files.items():
            if split not in trained and (shared := sorted(files[seen].videos & file.videos)):
                where = (
                    f"{files[seen].path} and {file.path}"
                    if file.path != files[seen].path
                    else f"In {file.path}, {seen} and {split}"
                )
                raise UserError(
                    f"{where} share {len(shared)} video(s): {first_few(shared)}. A video may not be in both training "
                    f"and evaluation{', and data.folds trains on validation too' if seen == VALIDATION else ''}."
                )

"""A data set, read and checked: its splits and its features."""

from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import UserError, some
from ..evaluation.protocols import PROTOCOLS, Protocol
from ..files import digest
from ..records.sweep import CAPTIONS
from ..splits import TRAIN, USUAL_ROLES, VALIDATION, Role, splits_with
from .annotations import read_annotations
from .catalog import dataset_info
from .config import DataConfig
from .dividing import DIVIDED_NOTE, divide_table, pooled, split_named
from .features import FeatureSurvey, StreamSurvey, as_used, survey
from .finding import Files, find_files
from .moments import check_times, clipped, is_empty, overshoots
from .queries import Query, video_key
from .sets.base import DatasetInfo
from .streams import Stream, streams_of


@dataclass(frozen=True)
class Split:
    path: Path
    queries: list[Query]  # Clipped to their videos. None is dropped yet: that depends on the supervision.
    clipped: int

    @property
    def videos(self) -> set[str]:
        return {video_key(query.video) for query in self.queries}


@dataclass(frozen=True)
class Dataset:
    name: str
    label: str  # What results show: for `custom`, the folder's name.
    folder: Path
    protocol: Protocol
    files: dict[str, Split]  # As the files have them.
    splits: dict[str, list[Query]]  # As they are used, with validation held out where there is none.
    roles: dict[str, Role]  # Of `splits`.
    folds: dict[str, int]  # Under cross-validation, that of each training and validation video, by its key.
    note: str  # How validation was made, if the files have none.
    durations: dict[str, float]
    streams: dict[Stream, StreamSurvey]
    feature_kind: str
    features: FeatureSurvey  # Of the streams together.
    # Per video, its duration over the time that its features span. Usually 1.
    stretch: dict[str, float]

    @property
    def info(self) -> DatasetInfo:
        return dataset_info(self.name)

    @property
    def fold_count(self) -> int | None:
        return len(set(self.folds.values())) or None

    @property
    def queries(self) -> list[Query]:
        """Of all splits, each once."""
        return list({id(query): query for split in self.roles for query in self.splits[split]}.values())

    def is_withheld(self, split: str) -> bool:
        """Whether it is a report split that comes without labels."""
        return self.roles.get(split) is Role.REPORT and not self.splits[split][0].windows

    @property
    def benchmark(self) -> str:
        """A fingerprint that two results share if they can be ranked together."""

        def labels(query: Query) -> tuple[object, ...]:
            return (query.duration, query.windows, query.grades) if query.grades else (query.duration, query.windows)

        # Training labels do not count: they differ between supervisions of one benchmark.
        content = {
            split: sorted((video_key(q.video), q.sentence, split != TRAIN and labels(q)) for q in file.queries)
            for split, file in self.files.items()
        }
        return digest(content, self.features.fingerprint, self.protocol.name)


def dataset_label(name: str, folder: Path) -> str:
    return dataset_info(name).label(name, folder)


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


def load_dataset(config: DataConfig, folder: Path, cache: Path | None = None, enough: str | None = None) -> Dataset:
    """With `enough`, a folder that lacks other splits gives a data set of that split alone."""
    info, protocol, found = dataset_info(config.name), protocol_of(config), find_files(config, folder, enough)
    streams = streams_of(found.features, config)
    files = _read_files(found, config, streams[0])
    splits = {split: file.queries for split, file in files.items()}
    folds: dict[str, int] = {}
    note = ""
    if list(files) == [enough]:
        roles = {split: USUAL_ROLES.get(split, Role.REPORT) for split in splits}
    else:
        _check_apart(files, config)
        if config.folds:
            splits, folds = pooled(splits, config.folds)
        else:
            splits = info.divide(splits, {split: file.path for split, file in files.items()})
            if found.table and not splits[TRAIN][0].split:
                note = DIVIDED_NOTE
            elif VALIDATION not in files:
                note = info.note
        roles = {split: USUAL_ROLES.get(split, Role.REPORT) for split in dict.fromkeys([TRAIN, VALIDATION, *splits])}
        _check_labelled(splits, roles, config)
    durations = {query.video: query.duration for split in roles for query in splits[split]}
    surveys = [survey(stream, sorted(durations), cache) for stream in streams]
    features = as_used(streams, surveys, durations)
    kind = CAPTIONS if streams[0].captions and len(streams) == 1 else found.feature_kind
    rows = None if streams[0].stride else set(features.frames.values())
    return Dataset(
        name=config.name,
        label=info.label(config.name, folder) + (f"_{CAPTIONS}" if kind == CAPTIONS else ""),
        folder=folder,
        protocol=protocol,
        files=files,
        splits={split: info.on_timeline(queries, protocol) for split, queries in splits.items()},
        roles=roles,
        folds=folds,
        note=note,
        durations=durations,
        streams=dict(zip(streams, surveys)),
        feature_kind=kind,
        features=features,
        stretch={video: info.stretch(length, rows, protocol) for video, length in durations.items()},
    )


def narrowed(dataset: Dataset, split: str) -> Dataset:
    """Only that split and its videos, to be run and not trained on. It has labels only if every query has them."""
    queries = dataset.splits[split]
    if not all(query.windows for query in queries):
        queries = [replace(query, windows=()) for query in queries]
    videos = sorted({query.video for query in queries})
    features = replace(
        dataset.features,
        frames={video: dataset.features.frames[video] for video in videos},
        fingerprint=digest(dataset.features.fingerprint, videos),
    )
    role = Role.SELECT if split == VALIDATION and dataset.folds else Role.REPORT
    return replace(dataset, splits={split: queries}, roles={split: role}, features=features)


def _read_files(found: Files, config: DataConfig, stream: Stream) -> dict[str, Split]:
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


def _check_labelled(splits: dict[str, list[Query]], roles: dict[str, Role], config: DataConfig) -> None:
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


def _check_apart(files: dict[str, Split], config: DataConfig) -> None:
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
                    f"{where} share {len(shared)} video(s): {some(shared)}. A video may not be in both training and "
                    f"evaluation{', and data.folds trains on validation too' if seen == VALIDATION else ''}."
                )

"""A data set, read and checked: its splits and its features."""

from dataclasses import dataclass, replace
from pathlib import Path

from ..evaluation.protocols import Protocol
from ..files import digest
from ..records.sweep import CAPTIONS
from ..splits import TRAIN, USUAL_ROLES, VALIDATION, Role
from .catalog import dataset_info
from .config import DataConfig
from .dividing import DIVIDED_NOTE, pooled_into_folds
from .features import FeatureSurvey, StreamSurvey, as_used, survey
from .finding import find_files
from .queries import Query, video_key
from .sets.base import DatasetInfo
from .split_files import Split, check_apart, check_labelled, protocol_of, read_splits
from .streams import Stream, streams_of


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
        # False stands in their place, as it does in stored fingerprints.
        content = {
            split: sorted(
                (video_key(q.video), q.sentence, False if split == TRAIN else labels(q)) for q in file.queries
            )
            for split, file in self.files.items()
        }
        return digest(content, self.features.fingerprint, self.protocol.name)


def dataset_label(name: str, folder: Path) -> str:
    return dataset_info(name).label(name, folder)


def load_dataset(config: DataConfig, folder: Path, cache: Path | None = None, enough: str | None = None) -> Dataset:
    """With `enough`, a folder that lacks other splits gives a data set of that split alone."""
    info, protocol, found = dataset_info(config.name), protocol_of(config), find_files(config, folder, enough)
    streams = streams_of(found.features, config)
    files = read_splits(found, config, streams[0])
    splits = {split: file.queries for split, file in files.items()}
    folds: dict[str, int] = {}
    note = ""
    if list(files) == [enough]:
        roles = {split: USUAL_ROLES.get(split, Role.REPORT) for split in splits}
    else:
        check_apart(files, config)
        if config.folds:
            splits, folds = pooled_into_folds(splits, config.folds)
        else:
            splits = info.divide(splits, {split: file.path for split, file in files.items()})
            if found.table and not splits[TRAIN][0].split:
                note = DIVIDED_NOTE
            elif VALIDATION not in files:
                note = info.note
        roles = {split: USUAL_ROLES.get(split, Role.REPORT) for split in dict.fromkeys([TRAIN, VALIDATION, *splits])}
        check_labelled(splits, roles, config)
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

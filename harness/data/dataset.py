"""A data set, read and checked: its splits and its features."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError, some
from ..evaluation.protocols import PROTOCOLS, Protocol
from ..files import digest
from ..splits import TRAIN, USUAL_ROLES, Role
from .annotations import read_annotations
from .catalog import dataset_info, feature_kind, find_files
from .config import DataConfig
from .features import FeatureSurvey, survey
from .moments import check_times, clipped, overshoots
from .queries import Query, video_key
from .sets.base import DatasetInfo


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
    feature_path: Path
    feature_kind: str
    features: FeatureSurvey
    # Per video, its duration over the time that its features span. Usually 1.
    stretch: dict[str, float]

    @property
    def info(self) -> DatasetInfo:
        return dataset_info(self.name)

    @property
    def note(self) -> str:
        return self.info.note

    @property
    def benchmark(self) -> str:
        """A fingerprint that two results share if they can be ranked together."""
        # Training labels do not count: they differ between supervisions of one benchmark.
        content = {
            split: sorted(
                (video_key(q.video), q.sentence, split != TRAIN and (q.duration, q.windows)) for q in file.queries
            )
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


def read_split(path: Path, tacos: bool, protocol: Protocol) -> Split:
    queries, _ = read_annotations(path, tacos)
    check_times(queries, path)
    if protocol.chunks:  # All 21 spans exist, however short the video.
        return Split(path, queries, 0)
    return Split(path, [clipped(query) for query in queries], sum(map(overshoots, queries)))


def load_dataset(config: DataConfig, folder: Path, cache: Path | None = None) -> Dataset:
    info, protocol = dataset_info(config.name), protocol_of(config)
    paths, feature_path = find_files(config, folder)
    files = {split: read_split(path, info.counts_frames, protocol) for split, path in paths.items()}
    _check_apart(files)
    splits = info.divide({split: file.queries for split, file in files.items()}, paths)
    roles = {split: role for split, role in USUAL_ROLES.items() if split in splits}
    _check_labelled(splits, roles)
    durations = {query.video: query.duration for split in roles for query in splits[split]}
    features = survey(feature_path, sorted(durations), cache)
    return Dataset(
        name=config.name,
        label=info.label(config.name, folder),
        folder=folder,
        protocol=protocol,
        files=files,
        splits={split: info.on_timeline(queries, protocol) for split, queries in splits.items()},
        roles=roles,
        feature_path=feature_path,
        feature_kind=feature_kind(config),
        features=features,
        stretch={video: info.stretch(length, features.frames[video], protocol) for video, length in durations.items()},
    )


def _check_labelled(splits: dict[str, list[Query]], roles: dict[str, Role]) -> None:
    for split, role in roles.items():
        unlabelled = next((query for query in splits[split] if not query.windows), None)
        if unlabelled and role is not Role.TRAIN:
            raise UserError(f"{unlabelled.where}: {split} queries need a start and an end, even for a glance model.")


def _check_apart(files: dict[str, Split]) -> None:
    for split, file in files.items():
        if split != TRAIN and (shared := sorted(files[TRAIN].videos & file.videos)):
            raise UserError(
                f"{files['train'].path} and {file.path} share {len(shared)} video(s): {some(shared)}. "
                "A video may not be in both training and evaluation."
            )

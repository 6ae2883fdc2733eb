"""A data set, read and checked: its splits and its features."""

from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import UserError, some
from ..evaluation.protocols import CHUNK_SECONDS, CHUNKS, PROTOCOLS, Protocol
from ..files import digest
from ..splits import TEST, TRAIN, USUAL_ROLES, VALIDATION, Role
from .annotations import read_annotations
from .catalog import dataset_info, feature_kind, find_files
from .config import DataConfig
from .features import FeatureSurvey, survey
from .moments import check_times, clipped, is_empty, overshoots
from .queries import Query, video_key

HELD_OUT = "validation is a fixed tenth of the training videos"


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
    # Per video, its duration over the time that its features span; 1 except on DiDeMo.
    stretch: dict[str, float]

    @property
    def note(self) -> str:
        return "" if VALIDATION in self.files else HELD_OUT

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
    return (folder.resolve().name or name) if name == "custom" else name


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
    files = {split: read_split(path, info.tacos, protocol) for split, path in paths.items()}
    _check_apart(files)
    splits = {split: file.queries for split, file in files.items()}
    if VALIDATION not in splits:
        splits[TRAIN], splits[VALIDATION] = _hold_out(files[TRAIN])
    roles = dict(USUAL_ROLES)
    for split in (VALIDATION, TEST):
        if unlabelled := next((query for query in splits[split] if not query.windows), None):
            raise UserError(f"{unlabelled.where}: {split} queries need a start and an end, even for a glance model.")

    durations = {query.video: query.duration for split in roles for query in splits[split]}
    features = survey(feature_path, sorted(durations), cache)
    stretch = dict.fromkeys(durations, 1.0)
    if config.name == "didemo":
        whole = CHUNKS * CHUNK_SECONDS
        for video, duration in durations.items():
            # Features of one row per chunk are zero-padded to 30 s; others end with the video.
            spanned = whole if features.frames[video] == CHUNKS else duration
            stretch[video] = (whole if protocol.chunks else duration) / spanned
        if protocol.chunks:
            splits = {split: [replace(q, duration=whole) for q in queries] for split, queries in splits.items()}
    label, kind = dataset_label(config.name, folder), feature_kind(config)
    return Dataset(config.name, label, folder, protocol, files, splits, roles, feature_path, kind, features, stretch)


def _check_apart(files: dict[str, Split]) -> None:
    for split, file in files.items():
        if split != TRAIN and (shared := sorted(files[TRAIN].videos & file.videos)):
            raise UserError(
                f"{files['train'].path} and {file.path} share {len(shared)} video(s): {some(shared)}. "
                "A video may not be in both training and evaluation."
            )


def _hold_out(training: Split) -> tuple[list[Query], list[Query]]:
    videos = sorted(training.videos, key=digest)
    if len(videos) < 2:
        raise UserError(f"{training.path} needs at least two videos, so that one can be held out for validation.")
    held = set(videos[: max(1, round(len(videos) / 10))])
    kept = [query for query in training.queries if video_key(query.video) not in held]
    return kept, [query for query in training.queries if video_key(query.video) in held and not is_empty(query)]

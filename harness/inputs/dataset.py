"""A data set, read and checked: its splits and its features."""

import functools
from collections import defaultdict
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..benchmarks.base import Benchmark
from ..benchmarks.catalog import OpenBenchmark, open_benchmark
from ..errors import UserError, first_few
from ..evaluation.protocols import Protocol
from ..files import digest
from ..readers.queries import (
    Query,
    any_spelling,
    check_times,
    clipped,
    in_fixed_order,
    is_empty,
    is_labelled,
    of_split,
    overshoots,
    split_named,
    stray_moments,
    video_key,
    without_placeholders,
)
from ..readers.spreadsheet import TableReading
from ..records.data import CAPTIONS, VIDEOS, label_suffix
from ..records.seen import SeenVideo
from ..splits import TEST, TRAIN, USUAL_ROLES, VALIDATION, Role, is_report_name, splits_with
from .config import DataConfig
from .cuts import Cut
from .features import FeatureSurvey, Stream, StreamSurvey, as_used, streams_of, survey
from .locations import Files, find_files, report_name
from .overlap import DROP, also_among, in_several_folds, seen_videos
from .snapshots import parts_of
from .video_files import VideoFiles, surveyed

HELD_OUT_NOTE = "validation is a fixed tenth of the training videos"
HELD_SHARE = 0.15  # For validation, and as much again for the test.
DIVIDED_NOTE = "its videos are divided by their names, 15% for validation and 15% for the test"


@dataclass(frozen=True)
class Split:
    path: Path
    queries: list[Query]  # Clipped to their videos. None is dropped yet: that depends on the supervision.
    clipped: int
    facts: list[str]

    @property
    def videos(self) -> set[str]:
        return {any_spelling(query.video) for query in self.queries}


def checked_split(path: Path, queries: list[Query], protocol: Protocol) -> Split:
    check_times(queries, path)
    if not protocol.clips_labels:
        return Split(path, queries, 0, stray_moments(queries))
    return Split(path, [clipped(query) for query in queries], sum(map(overshoots, queries)), stray_moments(queries))


def read_splits(
    benchmark: OpenBenchmark, found: Files, config: DataConfig, labels_only: bool, videos: VideoFiles | None = None
) -> tuple[dict[str, Split], list[str]]:
    """Return the splits, and the settings that settled doubts as they were read."""
    with ExitStack() as stack:
        first_store = functools.cache(lambda: stack.enter_context(streams_of(found.features, config)[0].open()))

        def length(video: str) -> float | None:
            if not found.features:
                return videos.length(video) if videos else None
            if first_store().origin:
                first_store().require([video])
            return first_store().duration(video)

        table = TableReading(
            config.columns, config.fps, functools.cache(length), config.lengths, labels_only and not videos
        )
        if found.table:
            queries = divide_table(benchmark.read(found.table, table), found.table, config, benchmark.definition)
        else:
            queries = {
                split: _read_split(benchmark, split, path, table, config) for split, path in found.annotations.items()
            }
            for split, path in found.annotations.items():
                queries[split] = of_split(queries[split], split, path) if found.alone else _of_one_split(queries[split])
    for split in queries.keys() - {TRAIN, VALIDATION}:
        queries[split] = without_placeholders(queries[split])
    splits = {
        split: checked_split(found.table or found.annotations[split], own, benchmark.protocol)
        for split, own in queries.items()
    }
    return splits, sorted(table.settled)


def _read_split(
    benchmark: OpenBenchmark, split: str, path: Path, table: TableReading, config: DataConfig
) -> list[Query]:
    try:
        return benchmark.read(path, table)
    except UserError as error:
        if split in benchmark.definition.annotations or config.tests is not None:
            raise
        raise UserError(f"{error} By its name it is a test split. If it is none, name those in data.tests.") from None


def _of_one_split(queries: list[Query]) -> list[Query]:
    if other := next((query for query in queries if split_named(query) != split_named(queries[0])), None):
        raise UserError(
            f"{other.where} is of another split than the first. Name a file of all splits labels.csv or labels.json."
        )
    return queries


def check_labelled(splits: dict[str, list[Query]], roles: dict[str, Role], config: DataConfig) -> None:
    need = 'a start and an end ("timestamps" or "relevant_windows", or the columns "start" and "end")'
    if bare := next(
        (query for query in splits.get(TRAIN, []) if not is_labelled(query) and query.glance is None), None
    ):
        raise UserError(f"{bare.where}: a training query needs {need}, or a glance.")
    if bare := next((query for query in splits.get(VALIDATION, []) if not is_labelled(query)), None):
        what = "under data.folds, training queries" if config.folds else "validation queries"
        raise UserError(f"{bare.where}: {what} need {need}, even for a glance model.")
    if VALIDATION in splits and not any(query.windows for query in splits[VALIDATION]):
        raise UserError(f"{splits[VALIDATION][0].where}: this and every other validation query has no moment.")
    for split in splits_with(Role.REPORT, roles):
        bare = next((query for query in splits[split] if not is_labelled(query)), None)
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
                    f"and evaluation{', and data.folds trains on validation too' if seen == VALIDATION else ''}. "
                    f"Take them out of one, or set {DROP} to train without them."
                )


def divide_table(queries: list[Query], path: Path, config: DataConfig, benchmark: Benchmark) -> dict[str, list[Query]]:
    """Divide the queries by the table's column of splits, or else by video."""
    splits: dict[str, list[Query]] = defaultdict(list, {TRAIN: [], VALIDATION: []})
    if any(query.split for query in queries):
        for query in queries:
            name = split_named(query) or ""
            name = benchmark.split_names.get(name, name)
            if name not in (TRAIN, VALIDATION) and not is_report_name(name):
                raise UserError(f'{query.where}: the split must be train, val, test or test_NAME, not "{name}".')
            splits[name].append(query)
    else:
        videos = in_fixed_order(queries)
        if len(videos) < 3:
            raise UserError(f"{path} needs three videos or more: one each for training, validation and the test.")
        held = max(1, round(HELD_SHARE * len(videos)))
        names = dict.fromkeys(videos[:held], TEST) | dict.fromkeys(videos[held : 2 * held], VALIDATION)
        for query in queries:
            splits[names.get(video_key(query.video), TRAIN)].append(query)
    tests = sorted(splits.keys() - {TRAIN, VALIDATION}) if config.tests is None else map(report_name, config.tests)
    needs_validation = VALIDATION in benchmark.annotations and not config.folds
    wanted = [TRAIN, *([VALIDATION] if splits[VALIDATION] or needs_validation else []), *tests]
    if config.supervision == "none" and not splits[TRAIN]:
        wanted = [name for name in wanted if splits[name]]
    if empty := [name for name in wanted if not splits[name]]:
        raise UserError(f"{path} has no row whose split is {empty[0]}.")
    return {name: splits[name] for name in wanted}


def with_validation_held_out(splits: dict[str, list[Query]], path: Path) -> dict[str, list[Query]]:
    """A tenth of the training videos, chosen by their ids alone."""
    training = splits[TRAIN]
    videos = in_fixed_order(training)
    if len(videos) < 2:
        raise UserError(f"{path} needs at least two videos, so that one can be held out for validation.")
    held = set(videos[: max(1, round(len(videos) / 10))])
    return splits | {
        TRAIN: [query for query in training if video_key(query.video) not in held],
        VALIDATION: [query for query in training if video_key(query.video) in held and not is_empty(query)],
    }


def pooled_into_folds(splits: dict[str, list[Query]], folds: int) -> tuple[dict[str, list[Query]], dict[str, int]]:
    """For cross-validation: training and validation both become all their queries. And each video's fold."""
    training, validation = splits[TRAIN], splits.get(VALIDATION, [])
    if {query.qid for query in training} & {query.qid for query in validation}:
        validation = [replace(query, qid=f"{VALIDATION}-{query.qid}") for query in validation]
    videos = in_fixed_order(training + validation)
    if len(videos) < folds:
        raise UserError(
            f"data.folds: {folds} folds need as many videos, and training and validation have {len(videos)}."
        )
    judged = [query for query in training if not is_empty(query)] + validation
    tests = {name: queries for name, queries in splits.items() if is_report_name(name)}
    fold_of = {video: place % folds for place, video in enumerate(videos)}
    return {TRAIN: training + validation, VALIDATION: judged, **tests}, fold_of


@dataclass(frozen=True)
class Dataset:
    benchmark: OpenBenchmark
    config: DataConfig
    label: str  # What results show: for `custom`, the folder's name.
    folder: Path
    files: dict[str, Split]  # As the files have them.
    splits: dict[str, list[Query]]  # As they are used, with validation held out where there is none.
    roles: dict[str, Role]  # Of `splits`.
    folds: dict[str, int]  # Under cross-validation, that of each training and validation video, by its key.
    note: str  # How validation was made, if the files have none.
    settled: list[str]  # The settings that settled doubts as its labels were read.
    durations: dict[str, float]
    streams: dict[Stream, StreamSurvey]
    feature_kind: str
    features: FeatureSurvey  # Of the streams together.
    # Per video, its duration over the time that its features span. Usually 1.
    stretch: dict[str, float]
    scored_videos: list[SeenVideo]  # Those of validation and of the report splits, which nothing may learn from.
    overlapping: list[str] = field(default_factory=list)  # Training videos that are among those.
    dropped: list[str] = field(default_factory=list)  # The same, once they have been left out of training.
    video_files: dict[str, Path] = field(default_factory=dict)  # For a system that looks at frames.
    video_lengths: dict[str, float] = field(default_factory=dict)  # As those files state them.
    cuts: dict[str, Cut] = field(default_factory=dict)  # If a probe has perturbed the videos, what each now shows.

    @property
    def name(self) -> str:
        return self.benchmark.name

    @property
    def protocol(self) -> Protocol:
        return self.benchmark.protocol

    @property
    def facts(self) -> list[str]:
        """What is worth knowing of its labels."""
        return [fact for file in self.files.values() for fact in file.facts]

    @property
    def fold_count(self) -> int | None:
        return len(set(self.folds.values())) or None

    @property
    def queries(self) -> list[Query]:
        """The queries of all splits, each once."""
        return list({id(query): query for split in self.roles for query in self.splits[split]}.values())

    def with_moments(self, split: str) -> list[Query]:
        return [query for query in self.splits.get(split, []) if query.windows]

    def is_withheld(self, split: str) -> bool:
        """Whether it is a report split that comes without labels."""
        return self.roles.get(split) is Role.REPORT and not is_labelled(self.splits[split][0])

    @property
    def fingerprint(self) -> str:
        """A hash of all its sentences, its evaluation labels, its features and its protocol."""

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


def load_dataset(
    config: DataConfig,
    folder: Path,
    cache: Path | None = None,
    enough: str | None = None,
    benchmark: OpenBenchmark | None = None,
    labels_only: bool = False,
) -> Dataset:
    """With `enough`, a folder that lacks other splits gives a data set of that split alone.

    `benchmark` is the one that `config` names, as a spec has opened it. With `labels_only` it has no streams.
    """
    benchmark = benchmark or open_benchmark(config.name, config.protocol)
    definition, chunks = benchmark.definition, benchmark.protocol.chunks
    labels_only = labels_only or config.reads != "features"
    found = find_files(definition, config, folder, enough, labels_only)
    videos = VideoFiles(config, folder) if config.reads == "videos" else None
    streams = [] if labels_only else streams_of(found.features, config)
    files, settled = read_splits(benchmark, found, config, labels_only, videos)
    splits = {split: file.queries for split, file in files.items()}
    folds: dict[str, int] = {}
    note = ""
    if list(files) == [enough] or TRAIN not in files:
        roles = {split: USUAL_ROLES.get(split, Role.REPORT) for split in splits}
        if enough is None:
            check_labelled(splits, roles, config)
    else:
        if config.overlap == "refuse":
            check_apart(files, config)
        if config.folds:
            splits, folds = pooled_into_folds(splits, config.folds)
        elif VALIDATION not in files:
            splits, note = with_validation_held_out(splits, files[TRAIN].path), HELD_OUT_NOTE
        elif found.table and not splits[TRAIN][0].split:
            note = DIVIDED_NOTE
        roles = {split: USUAL_ROLES.get(split, Role.REPORT) for split in dict.fromkeys([TRAIN, VALIDATION, *splits])}
        check_labelled(splits, roles, config)
    durations = {query.video: query.duration for split in roles for query in splits[split]}
    surveys = [survey(stream, sorted(durations), cache) for stream in streams]
    features = as_used(streams, surveys, durations)
    kind = _feature_kind(found, streams) if streams else ""
    rows = None if not streams or streams[0].stride else set(features.frames.values())
    scored = [query for split, role in roles.items() if role is not Role.TRAIN for query in splits[split]]
    dataset = Dataset(
        benchmark=benchmark,
        config=config,
        label=definition.label(config.name, folder) + label_suffix(kind),
        folder=folder,
        files=files,
        splits={split: definition.on_timeline(queries, chunks) for split, queries in splits.items()},
        roles=roles,
        folds=folds,
        note=note,
        settled=settled,
        durations=durations,
        streams=dict(zip(streams, surveys)),
        feature_kind=kind,
        features=features,
        stretch={video: definition.stretch(length, rows, chunks) for video, length in durations.items()},
        scored_videos=list(seen_videos(scored, surveys).values()),
    )
    if videos:
        asked = splits.get(enough or "", scored)
        dataset = _with_video_files(dataset, videos.paths(sorted({query.video for query in asked})), cache)
    if TRAIN not in roles:
        return dataset
    overlapping = _overlapping(dataset)
    return (
        without_videos(dataset, overlapping) if config.overlap == "drop" else replace(dataset, overlapping=overlapping)
    )


def _with_video_files(dataset: Dataset, paths: dict[str, Path], cache: Path | None) -> Dataset:
    """The files take the place of features in its fingerprints. Those of training are not needed."""
    found = surveyed(paths, cache)
    contents = {video: found[video][0] if video in found else "" for video in dataset.durations}
    fingerprint = digest(sorted((video_key(video), content) for video, content in contents.items()))
    return replace(
        dataset,
        features=replace(dataset.features, contents=contents, fingerprint=fingerprint),
        feature_kind=VIDEOS,
        video_files=paths,
        video_lengths={video: length for video, (_, length) in found.items()},
    )


def _overlapping(dataset: Dataset) -> list[str]:
    """Under cross-validation every training video is scored too, but by a model that did not learn from its fold."""
    training = seen_videos(dataset.splits[TRAIN], dataset.streams.values())
    if not dataset.folds:
        return also_among(training, dataset.scored_videos, trust_names=True)
    tests = [query for split in splits_with(Role.REPORT, dataset.roles) for query in dataset.splits[split]]
    tested = also_among(training, list(seen_videos(tests, dataset.streams.values()).values()), trust_names=True)
    return list(dict.fromkeys([*tested, *in_several_folds(training, dataset.folds)]))


def without_videos(dataset: Dataset, videos: list[str]) -> Dataset:
    """Leave these out of training. Under cross-validation, they then leave the folds too."""
    gone, trained = set(videos), [TRAIN, VALIDATION] if dataset.folds else [TRAIN]
    kept = {split: [query for query in dataset.splits[split] if query.video not in gone] for split in trained}
    if not all(kept.values()):
        raise UserError(f"{DROP} leaves nothing of {dataset.files[TRAIN].path}, since all its videos are scored too.")
    return replace(dataset, splits=dataset.splits | kept, dropped=dataset.dropped + videos)


def _feature_kind(found: Files, streams: list[Stream]) -> str:
    """What a store says of its own making outranks its name."""
    kinds = []
    for kind, path in zip(found.kinds, found.features):
        own = [stream for stream in streams if stream.path == path]
        if any(stream.captions for stream in own):
            kinds.append(CAPTIONS)
        elif kind == CAPTIONS and any(stream.origin for stream in own):
            kinds.append("extracted")
        else:
            kinds.append(kind)
    return "+".join(kinds)


def with_only(dataset: Dataset, splits: Collection[str]) -> Dataset:
    """Return the data set with only these splits and their videos."""
    if dataset.roles.keys() <= set(splits):
        return dataset
    videos = sorted({query.video for split in splits for query in dataset.splits[split]})
    features = replace(
        dataset.features,
        frames={video: dataset.features.frames[video] for video in videos},
        contents={video: dataset.features.contents[video] for video in videos},
        fingerprint=digest(dataset.features.fingerprint, videos),
    )
    roles = {split: role for split, role in dataset.roles.items() if split in splits}
    return replace(dataset, splits={split: dataset.splits[split] for split in roles}, roles=roles, features=features)


def narrowed(dataset: Dataset, split: str) -> Dataset:
    """Only that split and its videos, to be run and not trained on. It has labels only if every query has them."""
    queries = dataset.splits[split]
    if not all(map(is_labelled, queries)):
        queries = [replace(query, windows=(), absent=False) for query in queries]
    role = Role.SELECT if split == VALIDATION and dataset.folds else Role.REPORT
    return replace(with_only(dataset, [split]), splits={split: queries}, roles={split: role})


def shared_from(dataset: Dataset, config: DataConfig, encoder: str | None, sentence_size: int | None) -> int | None:
    """The first channel of the stream that does, if one does. `encoder` is the text encoder's NAME@REVISION."""
    if config.shared_space is False or encoder is None:
        return None
    name, revision, reading = parts_of(encoder)
    first, same_size = 0, []
    for stream, found in dataset.streams.items():
        if found.size == sentence_size:
            if stream.origin and stream.origin.is_by(name, revision):
                # Every reading gives two towers' pictures alike, but not their sentences.
                if stream.captions and not stream.origin.revision.endswith(reading):
                    raise UserError(
                        f"{stream.path} has other vectors than {name} gives here, since another release made them. "
                        "Extract the captions again into a new file, or set data.shared_space=false."
                    )
                return first
            same_size.append(first)
        first += found.size
    if config.shared_space and len(same_size) != 1:
        sizes = " and ".join(str(found.size) for found in dataset.streams.values())
        raise UserError(
            f"data.shared_space needs one stream of features with the size of {name}'s sentences, {sentence_size}. "
            f"The features have size {sizes}."
        )
    return same_size[0] if config.shared_space else None

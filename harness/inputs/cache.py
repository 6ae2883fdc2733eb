"""The prepared cache: everything a trial reads, built once and keyed by its inputs and settings."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from momentbench.models.base import DataShape, ModelConfig, TextInput, VideoInput

from ..errors import UserError, errors_prefixed
from ..evaluation.scorer import Scorer
from ..files import build_once, digest, read_json, write_json
from ..readers.queries import Query, video_key
from ..splits import TRAIN, Role
from . import fingerprints
from .config import FEATURE_KEYS, AlsoTrain, DataConfig, Extra
from .dataset import Dataset, load_dataset, shared_from, with_only
from .doubts import Findings, examine
from .extras import PreparedExtra, joint_shape, prepare_extra
from .labels import further_labels, labels, share_of, trainable
from .other_data import check_own_inputs, config_of, load_other
from .ragged import Ragged
from .videos import StoredVideos, store_videos
from .words import ENCODER, SENTENCES, SHARES_WORDS, VECTORS, prepare_text, prepare_word_table

EXTRA, ALSO = "extra ", "data.also_train "  # These begin the keys of fingerprints.
LAYOUT = "v2"  # The cache's subfolder. A new layout takes a new name, and old ones can be deleted.


@dataclass(frozen=True)
class Prepared:
    """Where one trial's data lies. A search trial's has no report split."""

    splits: dict[str, Path]
    roles: dict[str, Role]  # Of `splits`.
    videos: StoredVideos | None
    text: Path | None
    parses: bool
    video_input: VideoInput
    shape: DataShape
    scorer: Scorer
    blind: bool
    fingerprints: dict[str, str]  # Of content: "features", "words", and "NAME annotations" for all the data's splits.
    folds: int | None = None
    encoder: str | None = None  # The text encoder's NAME@REVISION.
    dataset: str = ""  # Its label.
    takes_absent: bool = False  # Whether the model learns from queries that have no moment.
    extras: dict[str, dict[str, Path]] = field(default_factory=dict)  # By split and name.
    also: tuple[tuple["Prepared", float], ...] = ()  # The other data sets to train on, each with its weight.

    @property
    def in_pieces(self) -> bool:
        return self.video_input.resampling == "pieces"

    @property
    def is_whole(self) -> bool:
        return self.video_input.resampling == "whole"

    def moved(self, move: Callable[[Path], Path]) -> "Prepared":
        """With each of its folders where `move` puts it."""
        videos = self.videos
        return replace(
            self,
            splits={name: move(folder) for name, folder in self.splits.items()},
            videos=StoredVideos(move(videos.index), tuple(map(move, videos.packs))) if videos else None,
            text=move(self.text) if self.text else None,
            extras={split: {name: move(path) for name, path in own.items()} for split, own in self.extras.items()},
            also=tuple((other.moved(move), weight) for other, weight in self.also),
        )


@dataclass(frozen=True)
class PreparedText:
    folder: Path | None
    word_size: int
    fingerprint: str
    sentence_size: int | None = None
    encoder: str | None = None
    shares_words: bool = True


NO_TEXT = PreparedText(None, 1, "none")


class Preparer:
    """Prepares one data set for any number of models and settings."""

    def __init__(
        self,
        dataset: Dataset,
        cache: Path,
        word_table: np.ndarray | None = None,
        with_videos: bool = True,
        encoders: Mapping[str, str] | None = None,
    ) -> None:
        """`word_table` is a released checkpoint's, to be used in place of any other vectors.

        Leaving the videos out is enough for a launch's checks. `encoders` are those that a sweep has run with.
        """
        self.encoders = encoders or {}
        self.word_table, self.with_videos = word_table, with_videos
        self.dataset, self.cache = dataset, cache.resolve() / LAYOUT
        self.videos = sorted(dataset.features.frames)
        self.queries = dataset.queries
        self._with_features = functools.cache(self._load)
        self._split = functools.cache(self._prepare_split)
        self._videos = functools.cache(lambda: store_videos(dataset, self.videos, self.cache))
        self._text = functools.cache(self._prepare_text)
        self._extra = functools.cache(self._prepare_extra)
        self._other = functools.cache(self._load_other)
        self._check_own_inputs = functools.cache(lambda other, config: check_own_inputs(other.dataset, dataset, config))
        self.fingerprints = functools.cache(self._hash_content)

    @functools.cached_property
    def findings(self) -> Findings:
        return examine(self.dataset)

    def of(self, config: DataConfig) -> "Preparer":
        """For a grid's cell, which may read other features of the same queries."""
        features = {key: getattr(config, key) for key in FEATURE_KEYS}
        wanted = self.dataset.config.model_copy(update=features).reading(config.reads)
        return self if wanted == self.dataset.config else self._with_features(wanted)

    def _load(self, config: DataConfig) -> "Preparer":
        cache = self.cache.parent
        dataset = load_dataset(config, self.dataset.folder, cache, benchmark=self.dataset.benchmark)
        return Preparer(with_only(dataset, self.dataset.roles), cache, self.word_table, self.with_videos, self.encoders)

    def others(self, config: DataConfig) -> list["Preparer"]:
        """One for each of `data.also_train`."""
        config = self._with_its_encoder(config) if config.also_train else config
        return [self._other(each, config_of(each, config, self.dataset.folder)) for each in config.also_train]

    def _with_its_encoder(self, config: DataConfig) -> DataConfig:
        """A sweep goes on with the very version of the text encoder that it began with."""
        used = self.encoders.get(config.text_encoder or "")
        return config.model_copy(update={"text_encoder": used}) if used else config

    def training_queries(self, model: ModelConfig, config: DataConfig) -> int | None:
        """How many it learns from, if that is a share of them or leaves out those that have no moment."""
        whole = self.dataset.splits[TRAIN]
        count = sum(model.takes_absent() or not query.absent for query in share_of(whole, config))
        return count if count < len(whole) else None

    def _load_other(self, other: AlsoTrain, config: DataConfig) -> "Preparer":
        with errors_prefixed("data.also_train"):
            dataset = load_other(other, config, self.dataset, self.cache.parent)
        return Preparer(dataset, self.cache.parent, with_videos=self.with_videos)

    def prepare(self, model: ModelConfig, config: DataConfig, test: bool = False) -> Prepared:
        """With `test`, the report splits too."""
        if (other := self.of(config)) is not self:
            return other.prepare(model, config, test)
        video_input, text_input = model.video_input(), model.text_input()
        roles = {split: role for split, role in self.dataset.roles.items() if test or role is not Role.REPORT}
        absent = model.takes_absent()
        splits = {split: self._split(split, config, absent) for split in roles}
        text = self._text(text_input, config) if text_input else NO_TEXT
        extras = {
            name: self._extra(name, extra, config, absent)
            for name, extra in config.extras.items()
            if Role.TRAIN in roles.values() or not extra.training_only
        }
        prepared = Prepared(
            splits=splits,
            roles=roles,
            videos=self._videos() if video_input and self.with_videos else None,
            text=text.folder,
            parses=text_input == "parses",
            video_input=video_input or VideoInput(1),
            shape=DataShape(
                feature_size=self.dataset.features.size,
                word_size=text.word_size,
                chunks=self.dataset.protocol.chunks,
                sentence_size=text.sentence_size,
                shared_from=shared_from(self.dataset, config, text.encoder, text.sentence_size),
                shared_words=text.shares_words,
                streams=len(self.dataset.streams),
                extras={name: extra.shape for name, extra in extras.items()},
            ),
            scorer=self.dataset.benchmark.scorer,
            blind=config.blind,
            fingerprints=self.fingerprints(config, absent) | {"words": text.fingerprint} | _of_extras(extras),
            folds=self.dataset.fold_count,
            encoder=text.encoder,
            dataset=self.dataset.label,
            takes_absent=absent,
            extras={
                split: {name: extra.folders[split] for name, extra in extras.items() if split in extra.folders}
                for split in roles
            },
        )
        for other, entry in zip(self.others(config), config.also_train):
            with errors_prefixed(f"data.also_train, {other.dataset.label}"):
                self._check_own_inputs(other, config)
                prepared = _with_other(prepared, other.prepare(model, other.dataset.config), entry.weight)
        return prepared

    def _hash_content(self, config: DataConfig, absent: bool = False) -> dict[str, str]:
        hashes = {"features": fingerprints.of_features(self.dataset.features)}
        for split, role in self.dataset.roles.items():
            queries = self._queries_of(split, config, absent)
            if role is Role.TRAIN:
                given = _given_labels(queries, config)
                if further := further_labels(queries, config):
                    given = list(zip(given, *further.values()))
                hashes[f"{split} annotations"] = fingerprints.of_training(queries, given)
            else:
                hashes[f"{split} annotations"] = fingerprints.of_evaluation(queries)
        return hashes

    def _queries_of(self, split: str, config: DataConfig, absent: bool) -> list[Query]:
        queries = self.dataset.splits[split]
        if self.dataset.roles[split] is not Role.TRAIN:
            return queries
        queries, folds = trainable(share_of(queries, config), config, absent), self.dataset.folds
        if folds and len({folds[video_key(query.video)] for query in queries}) < 2:
            raise UserError("data.fraction leaves the videos of one fold alone, so its model has none to learn from.")
        return queries

    def _prepare_extra(self, name: str, extra: Extra, config: DataConfig, absent: bool) -> PreparedExtra:
        roles = self.dataset.roles
        given = [split for split in roles if roles[split] is Role.TRAIN or not extra.training_only]
        splits = {split: self._queries_of(split, config, absent) for split in given}
        if config.fraction < 1 and TRAIN in splits:  # So that a model has one shape for every share.
            splits["all training"] = trainable(self.dataset.splits[TRAIN], config, absent)
        return prepare_extra(name, extra, splits, self.dataset.folder, self.cache)

    def _prepare_text(self, kind: TextInput, config: DataConfig) -> PreparedText:
        if self.word_table is None:
            folder = prepare_text(self.queries, kind, self._with_its_encoder(config), self.dataset.folder, self.cache)
        else:
            folder = prepare_word_table(self.queries, self.dataset.files[TRAIN].queries, self.word_table, self.cache)
        return PreparedText(
            folder,
            word_size=Ragged(folder / VECTORS).width,
            fingerprint=read_json(folder / "fingerprint.json"),
            sentence_size=Ragged(folder / SENTENCES).width if config.text_encoder else None,
            encoder=read_json(folder / ENCODER) if config.text_encoder else None,
            shares_words=read_json(folder / SHARES_WORDS) if config.text_encoder else True,
        )

    def _prepare_split(self, split: str, config: DataConfig, absent: bool) -> Path:
        queries, role = self._queries_of(split, config, absent), self.dataset.roles[split]
        video_row = {video: row for row, video in enumerate(self.videos)}
        query_row = {id(query): row for row, query in enumerate(self.queries)}
        table: dict[str, list] = {
            "video_row": [video_row[query.video] for query in queries],
            "text_row": [query_row[id(query)] for query in queries],
            "qid": [query.qid for query in queries],
            "video": [video_key(query.video) for query in queries],
            "sentence": [query.sentence for query in queries],
            "duration": [query.duration for query in queries],
        }
        if role is not Role.REPORT:
            table["label"] = _given_labels(queries, config)
            table |= further_labels(queries, config)
            if self.dataset.folds:
                table["fold"] = [self.dataset.folds[video_key(query.video)] for query in queries]
        if role is not Role.TRAIN:  # Training boundaries reach a trial only as its labels.
            table["windows"] = [query.windows for query in queries]
            if all(query.grades for query in queries):
                table["grades"] = [query.grades for query in queries]
        return build_once(self.cache / f"split-{digest(table)}", lambda to: write_json(to / "queries.json", table))


def _of_extras(extras: dict[str, PreparedExtra]) -> dict[str, str]:
    return {
        f"{EXTRA}{name} in {split}": value for name, own in extras.items() for split, value in own.fingerprints.items()
    }


def _with_other(main: Prepared, other: Prepared, weight: float) -> Prepared:
    """One model must be able to read both."""
    ours, theirs = main.shape, other.shape
    sizes = {"features": (ours.feature_size, theirs.feature_size), "word vectors": (ours.word_size, theirs.word_size)}
    for what, (own, size) in sizes.items():
        if size != own:
            raise UserError(f"its {what} have size {size}, but those of {main.dataset} have {own}.")
    if ours.chunks != theirs.chunks:
        raise UserError("a protocol of whole chunks, such as DiDeMo's official one, does not mix with another.")
    if ours.shared_from not in (None, theirs.shared_from):
        raise UserError(f"its features do not lie in the text encoder's space as those of {main.dataset} do.")
    extras = {name: joint_shape(name, own, theirs.extras[name]) for name, own in ours.extras.items()}
    shape = replace(ours, extras=extras)
    names = [main.dataset, *(each.dataset for each, _ in main.also)]
    name = f"{other.dataset} ({len(names) + 1})" if other.dataset in names else other.dataset
    return replace(
        main,
        shape=shape,
        also=(*main.also, (replace(other, dataset=name), weight)),
        fingerprints=main.fingerprints | {f"{ALSO}{len(names)}": digest(other.fingerprints, weight)},
    )


def _given_labels(queries: list[Query], config: DataConfig) -> list:
    return np.clip(labels(queries, config), 0, 1).tolist()

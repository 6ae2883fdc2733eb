"""The prepared cache: everything a trial reads, built once and keyed by its inputs and settings."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from momentbench.models.base import DataShape, ModelConfig, TextInput, VideoInput

from ..evaluation.scorer import Scorer
from ..files import build_once, digest, read_json, write_json
from ..readers.queries import Query, video_key
from ..splits import TRAIN, Role
from . import fingerprints
from .config import FEATURE_KEYS, DataConfig
from .dataset import Dataset, load_dataset, shared_from, with_only
from .labels import further_labels, labels, trainable
from .ragged import Ragged
from .videos import StoredVideos, store_videos
from .words import ENCODER, SENTENCES, VECTORS, prepare_text, prepare_word_table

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

    @property
    def in_pieces(self) -> bool:
        return self.video_input.resampling == "pieces"


@dataclass(frozen=True)
class PreparedText:
    folder: Path | None
    word_size: int
    fingerprint: str
    sentence_size: int | None = None
    encoder: str | None = None


NO_TEXT = PreparedText(None, 1, "none")


class Preparer:
    """Prepares one data set for any number of models and settings."""

    def __init__(
        self, dataset: Dataset, cache: Path, word_table: np.ndarray | None = None, with_videos: bool = True
    ) -> None:
        """`word_table` is a released checkpoint's, to be used in place of any other vectors.

        Leaving the videos out is enough for a launch's checks.
        """
        self.word_table, self.with_videos = word_table, with_videos
        self.dataset, self.cache = dataset, cache.resolve() / LAYOUT
        self.videos = sorted(dataset.features.frames)
        self.queries = dataset.queries
        self._with_features = functools.cache(self._load)
        self._split = functools.cache(self._prepare_split)
        self._videos = functools.cache(lambda: store_videos(dataset, self.videos, self.cache))
        self._text = functools.cache(self._prepare_text)
        self.fingerprints = functools.cache(self._hash_content)

    def of(self, config: DataConfig) -> "Preparer":
        """For a grid's cell, which may read other features of the same queries."""
        features = {key: getattr(config, key) for key in FEATURE_KEYS}
        wanted = self.dataset.config.model_copy(update=features)
        return self if wanted == self.dataset.config else self._with_features(wanted)

    def _load(self, config: DataConfig) -> "Preparer":
        cache = self.cache.parent
        dataset = load_dataset(config, self.dataset.folder, cache, benchmark=self.dataset.benchmark)
        return Preparer(with_only(dataset, self.dataset.roles), cache, self.word_table, self.with_videos)

    def prepare(self, model: ModelConfig, config: DataConfig, test: bool = False) -> Prepared:
        """With `test`, the report splits too."""
        if (other := self.of(config)) is not self:
            return other.prepare(model, config, test)
        video_input, text_input = model.video_input(), model.text_input()
        roles = {split: role for split, role in self.dataset.roles.items() if test or role is not Role.REPORT}
        splits = {split: self._split(split, config) for split in roles}
        text = self._text(text_input, config) if text_input else NO_TEXT
        return Prepared(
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
            ),
            scorer=self.dataset.benchmark.scorer,
            blind=config.blind,
            fingerprints=self.fingerprints(config) | {"words": text.fingerprint},
            folds=self.dataset.fold_count,
            encoder=text.encoder,
        )

    def _hash_content(self, config: DataConfig) -> dict[str, str]:
        hashes = {"features": fingerprints.of_features(self.dataset.features)}
        for split, role in self.dataset.roles.items():
            queries = self._queries_of(split, config)
            if role is Role.TRAIN:
                given = _given_labels(queries, config)
                if further := further_labels(queries, config):
                    given = list(zip(given, *further.values()))
                hashes[f"{split} annotations"] = fingerprints.of_training(queries, given)
            else:
                hashes[f"{split} annotations"] = fingerprints.of_evaluation(queries)
        return hashes

    def _queries_of(self, split: str, config: DataConfig) -> list[Query]:
        queries = self.dataset.splits[split]
        return trainable(queries, config) if self.dataset.roles[split] is Role.TRAIN else queries

    def _prepare_text(self, kind: TextInput, config: DataConfig) -> PreparedText:
        if self.word_table is None:
            folder = prepare_text(self.queries, kind, config, self.dataset.folder, self.cache)
        else:
            folder = prepare_word_table(self.queries, self.dataset.files[TRAIN].queries, self.word_table, self.cache)
        return PreparedText(
            folder,
            word_size=Ragged(folder / VECTORS).width,
            fingerprint=read_json(folder / "fingerprint.json"),
            sentence_size=Ragged(folder / SENTENCES).width if config.text_encoder else None,
            encoder=read_json(folder / ENCODER) if config.text_encoder else None,
        )

    def _prepare_split(self, split: str, config: DataConfig) -> Path:
        queries, role = self._queries_of(split, config), self.dataset.roles[split]
        video_row = {video: row for row, video in enumerate(self.videos)}
        query_row = {id(query): row for row, query in enumerate(self.queries)}
        table: dict[str, list] = {
            "video_row": [video_row[query.video] for query in queries],
            "text_row": [query_row[id(query)] for query in queries],
            "sentence": [query.sentence for query in queries],
            "duration": [query.duration for query in queries],
        }
        if role is not Role.REPORT:
            table["label"] = _given_labels(queries, config)
            table |= further_labels(queries, config)
            if self.dataset.folds:
                table["fold"] = [self.dataset.folds[video_key(query.video)] for query in queries]
        if role is not Role.TRAIN:  # Training boundaries reach a trial only as its labels.
            table["qid"] = [query.qid for query in queries]
            table["video"] = [video_key(query.video) for query in queries]
            table["windows"] = [query.windows for query in queries]
            if all(query.grades for query in queries):
                table["grades"] = [query.grades for query in queries]
        return build_once(self.cache / f"split-{digest(table)}", lambda to: write_json(to / "queries.json", table))


def _given_labels(queries: list[Query], config: DataConfig) -> list:
    return np.clip(labels(queries, config), 0, 1).tolist()

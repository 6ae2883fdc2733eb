"""The prepared cache: everything a trial reads, built once and keyed by its inputs and settings."""

import functools
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from momentbench.models.base import DataShape, ModelConfig, TextInput, VideoInput

from ..console import progress
from ..files import build_once, digest, read_json, write_json
from .catalog import SPLITS
from .config import DataConfig
from .dataset import Dataset
from .features import FeatureStore
from .queries import video_key
from .ragged import Ragged, write_ragged
from .resampling import resample
from .supervision import labels, trainable
from .text import prepare_text, prepare_word_table

LAYOUT = "v1"  # The cache's subfolder. A new layout takes a new name, and old ones can be deleted.


@dataclass(frozen=True)
class Prepared:
    """Where one trial's data lies. A search trial's has no test split."""

    splits: dict[str, Path]
    videos: Path | None
    text: Path | None
    parses: bool
    video_length: int
    shape: DataShape
    protocol: str
    blind: bool
    fingerprints: dict[str, str]

    def paths(self) -> list[Path]:
        return [path for path in (*self.splits.values(), self.videos, self.text) if path]


class Preparer:
    """Prepares one data set for any number of models and settings."""

    def __init__(self, dataset: Dataset, cache: Path, word_table: np.ndarray | None = None) -> None:
        """`word_table` is a released checkpoint's, to be used in place of any other vectors."""
        self.word_table = word_table
        self.dataset, self.cache = dataset, cache.resolve() / LAYOUT
        self.videos = sorted(dataset.features.frames)
        self.queries = [query for split in SPLITS for query in dataset.splits[split]]
        self._split = functools.cache(self._prepare_split)
        self._videos = functools.cache(self._prepare_videos)
        self._text = functools.cache(self._prepare_text)

    def prepare(self, model: ModelConfig, config: DataConfig, test: bool = False) -> Prepared:
        video_input, text_input = model.video_input(), model.text_input()
        splits = {split: self._split(split, config) for split in SPLITS if test or split != "test"}
        text, word_size, words = self._text(text_input, config) if text_input else (None, 1, "none")
        return Prepared(
            splits=splits,
            videos=self._videos(video_input) if video_input else None,
            text=text,
            parses=text_input == "parses",
            video_length=video_input.length if video_input else 1,
            shape=DataShape(self.dataset.features.size, word_size, self.dataset.protocol.chunks),
            protocol=self.dataset.protocol.name,
            blind=config.blind,
            fingerprints={
                "features": self.dataset.features.fingerprint,
                **{f"{split} annotations": self._split(split, config).name for split in SPLITS},
                "words": words,
            },
        )

    def _prepare_text(self, kind: TextInput, config: DataConfig) -> tuple[Path, int, str]:
        if self.word_table is None:
            folder = prepare_text(self.queries, kind, config, self.dataset.folder, self.cache)
        else:
            folder = prepare_word_table(self.queries, self.dataset.files["train"].queries, self.word_table, self.cache)
        return folder, Ragged(folder / "vectors.bin").width, read_json(folder / "fingerprint.json")

    def _prepare_videos(self, wanted: VideoInput) -> Path:
        stretch = self.dataset.stretch

        def build(target: Path) -> None:
            with FeatureStore(self.dataset.feature_path) as store:
                videos = progress(self.videos, "Resampling videos")
                write_ragged(target / "frames.bin", (resample(store.read(v), wanted, stretch[v]) for v in videos))

        key = digest(self.dataset.features.fingerprint, asdict(wanted), [stretch[v] for v in self.videos])
        return build_once(self.cache / f"videos-{key}", build)

    def _prepare_split(self, split: str, config: DataConfig) -> Path:
        queries = self.dataset.splits[split]
        queries = trainable(queries, config) if split == "train" else queries
        video_row = {video: row for row, video in enumerate(self.videos)}
        query_row = {id(query): row for row, query in enumerate(self.queries)}
        table: dict[str, list] = {
            "video_row": [video_row[query.video] for query in queries],
            "text_row": [query_row[id(query)] for query in queries],
            "sentence": [query.sentence for query in queries],
        }
        if split != "test":
            table["label"] = np.clip(labels(queries, config), 0, 1).tolist()
        if split != "train":  # Training boundaries reach a trial only as its labels.
            table["qid"] = [query.qid for query in queries]
            table["video"] = [video_key(query.video) for query in queries]
            table["duration"] = [query.duration for query in queries]
            table["windows"] = [query.windows for query in queries]
        return build_once(self.cache / f"split-{digest(table)}", lambda to: write_json(to / "queries.json", table))

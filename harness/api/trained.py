"""A trained model from a sweep's folder, ready for new videos and sentences."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from momentbench.models.base import DataShape

from ..console import say
from ..data.config import DataConfig
from ..data.demo import demo_folder
from ..data.readers.arrays import checked_matrix
from ..data.single_query import check_duration, single_query
from ..data.streams import Stream, joined, streams_of
from ..errors import DamagedRecord, UserError, did_you_mean, some
from ..records.folder import SweepFolder
from ..records.results import read_result
from ..specs.stored import spec_as_trained
from ..training import checkpoints
from ..training.answers import answers_in_pieces, in_seconds
from ..training.folds import unpacked
from ..training.learner import rank

Features = np.ndarray | Path | str


class Moment(NamedTuple):
    start: float
    end: float
    score: float


class TrainedModel:
    """A row's model: of its seeds, the one that did best on validation. `module` is the torch model.

    It runs the code that trained it, of which the sweep keeps a copy, whatever the file holds today.
    """

    def __init__(self, name: str, results: Path, data: Path | None = None) -> None:
        folder = SweepFolder.open(results, name)
        result = read_result(folder)
        rows = {folder.name + row.suffix: row for row in result.rows if row.runs}
        if not rows:
            raise UserError(f"{folder.name} has not finished, so it has no winner yet.")
        if name not in rows:
            raise UserError(f"{folder.name} has no row {name}. {did_you_mean(name, rows)}")
        row, runs = rows[name], result.runs(rows[name])
        if not runs:
            raise UserError(f"The trials of {name} are gone. Run the sweep's command again to train them anew.")
        trial = runs[0]
        if trial.id != row.runs[0]:
            say(f"Warning: {row.runs[0]}, the best seed of {name}, is gone. This is {trial.label}.")
        launch, weights = folder.launch_of(trial), checkpoints.load(trial.weights)
        if launch is None or trial.facts is None or weights is None:
            raise DamagedRecord(trial.weights if weights is None else trial.attempts[-1])

        self.settings = row.settings
        spec = spec_as_trained(folder, launch, row.settings)
        self._code, self._config = spec.code(row.model), spec.run_config()
        if (encoder := self._config.data.text_encoder) in launch.encoders:  # The very revision that it learnt from.
            self._config = spec.run_config({"data.text_encoder": launch.encoders[encoder]})
        dataset = result.manifest.dataset
        usual = demo_folder(dataset.name, results) if dataset.synthetic else Path(folder.last_launch().data_folder)
        self._data, self.extracted = data or usual, dataset.extracted
        with self._code.running():
            self.module = self._config.build_model(DataShape(**trial.facts.shape)).eval()
        try:
            self.module.load_state_dict(unpacked(weights))
        except RuntimeError as error:
            raise UserError(f"{trial.weights} does not fit the model's present source: {str(error)[:300]}") from None

    def predict(
        self,
        features: Features | Sequence[Features],
        duration: float,
        sentence: str,
        top: int = 5,
        *,
        video: str | None = None,
        query_features: Path | str | None = None,
    ) -> list[Moment]:
        """The best moments, in seconds.

        `features` is a (frames, size) array, or a file in which `video` picks one. For a model that learnt from joined
        features, it is a list of those.
        """
        check_duration(duration)
        config, shape = self._config, self.module.shape
        sources = [features] if isinstance(features, np.ndarray | Path | str) else features
        frames = joined([part for source in sources for part in _read(source, video, duration, config.data)])
        query = single_query(frames, duration, sentence, config.model, config.data, shape, self._data, query_features)
        with self._code.running():
            if query.frame_count > query.length:
                found = answers_in_pieces(
                    self.module, query.batch, query.frame_count, query.duration, top, config.train.eval_batch_size
                )
                moments, scores = found.moments, found.scores
            else:
                moments, scores = in_seconds(rank(self.module, query.batch(), top), np.array([query.duration]), top)
        return as_moments(moments[0], scores[0])


def as_moments(moments: np.ndarray, scores: np.ndarray) -> list[Moment]:
    ranked = zip(moments.tolist(), scores.tolist())
    return [Moment(start, end, score) for (start, end), score in ranked if score > -math.inf]


def _read(source: Features, video: str | None, duration: float, config: DataConfig) -> list[np.ndarray]:
    """Each of its streams, lined up with time as in training."""
    if isinstance(source, np.ndarray):
        return [Stream(Path(), stride=config.stride).lined_up(checked_matrix(source, "The array"), duration)]
    if not (path := Path(source)).exists():
        raise UserError(f"There is no file {path}.")
    if path.is_file() and config.streams and path.suffix.lower() == ".npy":  # It is one stream already.
        config = config.model_copy(update={"streams": ()})
    parts = []
    for stream in streams_of([path], config):
        with stream.open() as store:
            if video is None and len(videos := store.videos()) != 1:
                raise UserError(f"{path} holds {len(videos)} videos ({some(videos, 3)}). Pick one with --video.")
            store.require([chosen := video or store.videos()[0]])
            parts.append(stream.lined_up(store.read(chosen), duration))
    return parts

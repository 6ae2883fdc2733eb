"""A trained model from a sweep's folder, ready for new videos and sentences."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..data.config import DataConfig
from ..data.readers.arrays import checked_matrix
from ..data.single_query import check_duration, single_query
from ..data.streams import Stream, joined, streams_of
from ..errors import UserError, first_few
from ..training.answers import answers_in_pieces, in_seconds
from ..training.learner import rank
from .stored_models import open_model

Features = np.ndarray | Path | str


class Moment(NamedTuple):
    start: float
    end: float
    score: float


class TrainedModel:
    """A trained model, as `momentbench.load` gives it. Of a row's seeds, it is the one that did best on validation.

    It runs the code that trained it, whatever the model's file holds today.

    Attributes:
        module: The PyTorch model, on the CPU and ready to rank.
        settings: Where its settings differ from its sweep's recipe, by dotted key.
    """

    def __init__(self, name: str, results: Path, data: Path | None = None, trust_code: bool = False) -> None:
        stored = open_model(name, results, data, trust_code)
        self.module, self.settings, self.extracted = stored.build(), stored.settings, stored.extracted
        self._code, self._config, self._data = stored.code, stored.spec.run_config(), stored.words_folder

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
        """The moments of a video that a sentence describes, best first, in seconds.

        Args:
            features: The video's features, as a (frames, size) array or a file. A model that learnt from joined
                features takes a list of those.
            duration: The video's length in seconds.
            sentence: What to find.
            top: The most moments to return.
            video: The video's id, if the file holds several.
            query_features: The sentence's .npz file, for a model that was trained on such files.

        Example:
            >>> start, end, score = model.predict("monday.npy", 620.0, "Fill the kettle")[0]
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
                raise UserError(f"{path} holds {len(videos)} videos ({first_few(videos, 3)}). Pick one with --video.")
            store.require([chosen := video or store.videos()[0]])
            parts.append(stream.lined_up(store.read(chosen), duration))
    return parts

"""A trained model from a sweep's folder, ready for new videos and sentences."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from momentbench.models.base import Batch, DataShape

from ..data.annotations import checked_sentence
from ..data.config import locate
from ..data.demo import demo_folder
from ..data.features import FeatureStore, checked_matrix, read_array
from ..data.language import chain, word_vectors
from ..data.queries import MAX_WORDS, Query
from ..data.resampling import resample
from ..data.text import tokenise
from ..errors import UserError, did_you_mean, some
from ..evaluation.protocols import CHUNK_SECONDS
from ..sweep.continuity import stored_spec
from ..sweep.folder import SweepFolder
from ..sweep.trials import Trial
from ..training import checkpoints
from ..training.evaluate import in_seconds
from ..training.learner import rank


class Moment(NamedTuple):
    start: float
    end: float
    score: float


class TrainedModel:
    """A row's model: of its seeds, the one that did best on validation. `module` is the torch model."""

    def __init__(self, name: str, results: Path, data: Path | None = None) -> None:
        folder = SweepFolder.open(results, name)
        rows = {row["name"]: row for row in folder.rows() if row["role"] != "prior" and row["seeds"]}
        if not rows:
            raise UserError(f"{folder.name} has not finished, so it has no winner yet.")
        if name not in rows:
            raise UserError(f"{folder.name} has no row {name}. {did_you_mean(name, rows)}")
        dataset, launch, row = folder.manifest["dataset"], folder.last_launch(), rows[name]
        self.settings = row["settings"]
        self._config = stored_spec(folder).run_config(row["settings"])
        self._data = data or (
            demo_folder(dataset["name"], results) if dataset["synthetic"] else Path(launch["data_folder"])
        )
        trial = Trial(folder.path / row["runs"][0])
        if (weights := checkpoints.load(trial.weights)) is None:
            raise UserError(f"{trial.weights} is missing or damaged.")
        self.module = self._config.build_model(DataShape(**trial.progress["shape"])).eval()
        try:
            self.module.load_state_dict(weights)
        except RuntimeError as error:
            raise UserError(f"{trial.weights} does not fit the model's present source: {str(error)[:300]}") from None

    def predict(
        self,
        features: np.ndarray | Path | str,
        duration: float,
        sentence: str,
        top: int = 5,
        *,
        video: str | None = None,
        query_features: Path | str | None = None,
    ) -> list[Moment]:
        """The best moments, in seconds. `features` is a (frames, size) array, or a file in which `video` picks one."""
        if not (math.isfinite(duration) and duration > 0):
            raise UserError(f"The duration must be a positive number of seconds, not {duration}.")
        frames = (
            checked_matrix(features, "The array") if isinstance(features, np.ndarray) else _read(Path(features), video)
        )
        shape, wanted = self.module.shape, self._config.model.video_input()
        if frames.shape[1] != shape.feature_size:
            raise UserError(
                f"These features have size {frames.shape[1]}, but the model was trained on {shape.feature_size}."
            )
        timeline = shape.chunks * CHUNK_SECONDS if shape.chunks else duration
        stretch = timeline / duration if len(frames) != shape.chunks else 1.0
        real = torch.from_numpy(resample(frames, wanted, stretch)) if wanted else torch.zeros(1, 1)
        padded = torch.nn.functional.pad(real, (0, 0, 0, wanted.length - len(real) if wanted else 0))
        words, edges = self._words(checked_sentence(sentence, "The query"), query_features)
        batch = Batch(
            video=padded[None] * (not self._config.data.blind),
            frame_counts=torch.tensor([len(real)]),
            video_index=torch.tensor([0]),
            words=words[None],
            word_counts=torch.tensor([len(words)]),
            edges=edges[None] if self._config.model.text_input() == "parses" else None,
        )
        moments, scores = in_seconds(rank(self.module, batch, top, "float32"), np.array([timeline]), top)
        return [
            Moment(start, end, score)
            for (start, end), score in zip(moments[0].tolist(), scores[0].tolist())
            if score > -math.inf
        ]

    def _words(self, sentence: str, query_features: Path | str | None) -> tuple[torch.Tensor, torch.Tensor]:
        data, kind = self._config.data, self._config.model.text_input()
        if kind is None:
            vectors, pairs = np.zeros((1, 1), np.float32), chain(1)
        elif data.query_features:
            if query_features is None:
                raise UserError("This model was trained on precomputed query features. Pass --query-features FILE.")
            vectors = read_array(Path(query_features), "last_hidden_state", MAX_WORDS)
            pairs = chain(len(vectors))
        else:
            (parse,) = tokenise([Query("", "", sentence, 1.0, (), where="The query")], kind, self._data, None)
            distinct = sorted(set(parse.tokens))
            table = word_vectors(distinct, locate("vectors", data.vectors, self._data) if data.vectors else None)
            vectors, pairs = table[[distinct.index(token) for token in parse.tokens]], parse.edges
        if vectors.shape[1] != self.module.shape.word_size:
            raise UserError(
                f"The query's vectors have size {vectors.shape[1]}, but the model takes {self.module.shape.word_size}."
            )
        edges = torch.zeros(len(vectors), len(vectors), dtype=torch.bool)
        for pair in pairs:
            edges[pair] = True
        return torch.from_numpy(vectors), edges


def _read(path: Path, video: str | None) -> np.ndarray:
    if not path.exists():
        raise UserError(f"There is no file {path}.")
    with FeatureStore(path) as store:
        if video is None and len(store.videos()) != 1:
            raise UserError(
                f"{path} holds {len(store.videos())} videos ({some(store.videos(), 3)}). Pick one with --video."
            )
        store.require([video := video or store.videos()[0]])
        return store.read(video)

"""A trained model from a sweep's folder, ready for new videos and sentences."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from momentbench.models.base import DataShape

from ..console import say
from ..data.demo import demo_folder
from ..data.features import FeatureStore, checked_matrix
from ..data.single_query import single_query_batch
from ..errors import DamagedRecord, UserError, did_you_mean, some
from ..records.folder import SweepFolder
from ..records.results import read_result
from ..specs.stored import spec_as_trained
from ..training import checkpoints
from ..training.evaluate import in_seconds
from ..training.learner import rank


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
        dataset = result.manifest.dataset
        usual = demo_folder(dataset.name, results) if dataset.synthetic else Path(folder.last_launch().data_folder)
        self._data = data or usual
        with self._code.running():
            self.module = self._config.build_model(DataShape(**trial.facts.shape)).eval()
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
        frames = (
            checked_matrix(features, "The array") if isinstance(features, np.ndarray) else _read(Path(features), video)
        )
        config, shape = self._config, self.module.shape
        batch, timeline = single_query_batch(
            frames, duration, sentence, config.model, config.data, shape, self._data, query_features
        )
        with self._code.running():
            moments, scores = in_seconds(rank(self.module, batch, top), np.array([timeline]), top)
        return [
            Moment(start, end, score)
            for (start, end), score in zip(moments[0].tolist(), scores[0].tolist())
            if score > -math.inf
        ]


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

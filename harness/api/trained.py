"""Trained weights with the spec and the code that made them, from a sweep's row or an export, ready to predict."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from momentbench import models
from momentbench.models.base import DataShape, Model

from ..console import say
from ..errors import DamagedRecord, UserError, first_few
from ..inputs.config import DataConfig
from ..inputs.features import Stream, lined_up, streams_of
from ..inputs.single_query import check_duration, single_query
from ..options.base import public
from ..options.trained import LoadOptions
from ..plugins.reads import BESIDE, Reads, differing, path_of
from ..plugins.source import Source
from ..readers.arrays import read_entry
from ..readers.features import checked_matrix
from ..readers.queries import video_key
from ..records import export as exported
from ..records.data import Extraction
from ..records.export import Export
from ..records.folder import python_files
from ..records.trials import Proof
from ..settings import Settings
from ..specs.spec import Spec
from ..specs.stored import exported_spec, spec_as_trained
from ..sweeps.trained_rows import TrainedRow, data_folder_of, is_folder_of_weights, trained_row
from ..systems.contract import System
from ..training import checkpoints
from ..training.folds import Weights, weights_of_fold
from ..training.inference import answers, answers_in_pieces
from ..training.learner import rank
from ..training.proof import holds
from ..training.registry import ModelCode

Features = np.ndarray | Path | str


@dataclass(frozen=True)
class StoredModel:
    spec: Spec  # Its recipe is the model's own settings.
    settings: Settings  # Where those differ from its sweep's recipe.
    shape: DataShape
    weights: Weights
    weights_path: Path
    words_folder: Path  # Where its word vectors, parses or text encoder lie, if they are files.
    extracted: list[Extraction]
    dataset: str  # The label of the data that it learnt from.
    proof: Proof | None
    reads: Reads  # What the model opened when it was trained.

    @property
    def code(self) -> ModelCode:
        return self.spec.code(self.spec.model["name"])

    @property
    def is_trained(self) -> bool:
        return self.spec.is_trained({})

    def system(self, shape: DataShape) -> System:
        """Build a system that is not trained, which may answer on data of any shape that suits it."""
        with self.code.running():
            try:
                return self.spec.run_config().build_system(shape)
            except ValueError as error:
                raise UserError(f"{self.code.name} cannot run on this data: {error}.") from None

    def build(self, fold: int | None = None) -> Model:
        """Under cross-validation, `fold` picks the model that never saw that fold."""
        config = self.spec.run_config()
        with self.code.running():
            model = config.build_model(self.shape).eval()
            try:
                model.load_state_dict(weights_of_fold(self.weights, fold))
            except RuntimeError as error:
                raise UserError(f"{self.weights_path} does not fit the model's source: {str(error)[:300]}") from None
            if fold is None and not holds(self.proof, config, self.shape, self.weights):
                cause = self.changed_files() or "Its code, a file that it reads or a library has changed."
                raise UserError(
                    f"With {self.weights_path}, {self.code.name} no longer gives the outputs that it gave when it was "
                    f"trained. {cause} Undo that, or train it again."
                )
        return model

    def changed_files(self) -> str | None:
        """A sentence on the files that it has opened so far, if they are not those that it was trained with."""
        watch = self.code.watch
        files = [str(path_of(key, watch.folder)) for key in differing(self.reads, watch.reads)]
        return f"It reads {first_few(files)}, whose content has changed since it was trained." if files else None


def from_row(trained: TrainedRow, data: Path | None = None) -> StoredModel:
    """`data` is the folder of the sweep's data, if that has moved."""
    folder, trial, launch = trained.result.folder, trained.trial, trained.launch
    if (weights := {} if trained.row.supervision == "none" else checkpoints.load(trial.weights)) is None:
        raise DamagedRecord(trial.weights)
    if trial.facts is None:
        raise DamagedRecord(trial.attempts[-1])
    spec = spec_as_trained(folder, launch, trained.row.settings)
    if (encoder := spec.data["text_encoder"]) in launch.encoders:  # The very revision that it learnt from.
        spec = spec.with_recipe(spec.recipe() | {"data.text_encoder": launch.encoders[encoder]})
    return StoredModel(
        spec=spec,
        settings=trained.row.settings,
        shape=DataShape.from_record(trial.facts.shape),
        weights=weights,
        weights_path=trial.weights,
        words_folder=data or data_folder_of(folder),
        extracted=trained.data.extracted,
        dataset=trained.data.label,
        proof=trial.proof,
        reads=folder.reads(trained.row.model, launch.code[trained.row.model]),
    )


def from_export(folder: Path, trust_code: bool) -> StoredModel:
    record = Export.read(folder / exported.EXPORT)
    spec = exported_spec(record, _exported_code(folder, record, trust_code))
    if (weights := checkpoints.load(folder / exported.EXPORTED_WEIGHTS)) is None:
        raise UserError(f"{folder / exported.EXPORTED_WEIGHTS} is missing or damaged. Copy or export the model again.")
    extracted = [
        each.model_copy(update={"encoder": str(folder / each.encoder)})
        if each.encoder.startswith(f"{exported.ENCODERS}/")
        else each
        for each in record.dataset.extracted
    ]
    return StoredModel(
        spec=spec,
        settings=record.settings,
        shape=DataShape.from_record(record.shape),
        weights=weights,
        weights_path=folder / exported.EXPORTED_WEIGHTS,
        words_folder=folder,
        extracted=extracted,
        dataset=record.dataset.label,
        proof=record.proof,
        reads=record.reads,
    )


def _exported_code(folder: Path, record: Export, trust_code: bool) -> ModelCode:
    """The name decides whether trust is needed, since all else in the folder may be a stranger's."""
    name, source_folder = str(record.recipe.get("model.name")), folder.resolve() / exported.SOURCE
    if name in models.BUILT_IN or name.startswith(f"{models.__name__}."):
        return ModelCode(name)
    if not trust_code:
        raise UserError(
            f"This model is Python code, which can do anything on this machine. Read {source_folder}, and if you "
            "trust it, pass --trust-code (in Python, trust_code=True)."
        )
    files = {path: text for path, text in python_files(source_folder).items() if BESIDE + path not in record.reads}
    source = Source(files, {path: str(source_folder / path) for path in files}, str(source_folder))
    if source.checksum != record.code.copy_of:
        raise UserError(f"{source_folder} is no longer the code that trained these weights. Copy or export it again.")
    return ModelCode(name, source)


def open_model(name: str, results: Path, data: Path | None, trust_code: bool) -> StoredModel:
    """A sweep's row, or else an export's folder."""
    if is_folder_of_weights(name, results):
        return from_export(Path(name), trust_code)
    (trained := trained_row(name, results)).require_weights()
    return from_row(trained, data)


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
        if changed := stored.changed_files():
            say(f"Note: {name} may not answer as it did. {changed}")
        self._code, self._config, self._data = stored.code, stored.spec.run_config(), stored.words_folder
        self._dataset = stored.dataset

    def predict(
        self,
        features: Features | Sequence[Features],
        duration: float | None = None,
        sentence: str = "",
        top: int = 5,
        *,
        video: str | None = None,
        query_features: Path | str | None = None,
        extras: Mapping[str, Any] | None = None,
        anyway: bool = False,
    ) -> list[Moment]:
        """The moments of a video that a sentence describes, best first, in seconds.

        There are none if the model holds it less likely than not that any fits.

        Args:
            features: The video's features, as a (frames, size) array or a file. A model that learnt from joined
                features takes a list of those.
            duration: The video's length in seconds. It may be None for features from `extract`, which records it.
            sentence: What to find.
            top: The most moments to return.
            video: The video's id, if the file holds several.
            query_features: The sentence's .npz file, for a model that was trained on such files.
            extras: For a model that ranks with side inputs, each one's array or file, by name.
            anyway: Give the best moments even then.

        Example:
            >>> start, end, score = model.predict("monday.npy", 620.0, "Fill the kettle")[0]
        """
        config, shape = self._config, self.module.shape
        sources = [features] if isinstance(features, np.ndarray | Path | str) else features
        streams, parts, recorded = zip(*(each for source in sources for each in _read(source, video, config.data)))
        if (duration := next(filter(None, recorded), None) if duration is None else duration) is None:
            raise UserError("These features do not record their video's length. Give it as --duration SECONDS.")
        check_duration(duration)
        frames = lined_up(streams, parts, duration)
        query = single_query(
            frames,
            duration,
            sentence,
            config.model,
            config.data,
            shape,
            self._data,
            query_features,
            extras={name: read_entry(given, name, video) for name, given in (extras or {}).items()},
            video_id=video_key(video or ("" if isinstance(sources[0], np.ndarray) else Path(sources[0]).stem)),
            dataset=self._dataset,
        )
        with self._code.running():
            wanted = config.model.video_input()
            if wanted and wanted.resampling == "pieces" and query.frame_count > query.length:
                (found,) = answers_in_pieces(
                    self.module, query.batch, query.frame_count, query.duration, top, config.train.eval_batch_size
                )
            else:
                found = answers(
                    rank(self.module, query.batch(), top),
                    np.array([query.duration]),
                    np.array([query.frame_count / query.length]),
                    top,
                )
        if found.exists is not None and found.exists[0] < 0.5 and not anyway:
            return []
        return as_moments(found.moments[0], found.scores[0])


@public("results")
def load(options: LoadOptions) -> TrainedModel:
    """Return a trained model, ready to predict.

    Example:
        >>> momentbench.load("viga_kitchen").predict("monday.npy", 620.0, "Fill the kettle")
    """
    return TrainedModel(options.name, options.results, options.data, options.trust_code)


def as_moments(moments: np.ndarray, scores: np.ndarray) -> list[Moment]:
    ranked = zip(moments.tolist(), scores.tolist())
    return [Moment(start, end, score) for (start, end), score in ranked if score > -math.inf]


def _read(source: Features, video: str | None, config: DataConfig) -> list[tuple[Stream, np.ndarray, float | None]]:
    """Return each of its streams, with the rows and the length that it has stored of the video."""
    if isinstance(source, np.ndarray):
        return [
            (
                Stream(Path(), stride=config.stride, pads=config.pad),
                checked_matrix(source, "The array")[:: config.thin],
                None,
            )
        ]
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
            parts.append((stream, store.read(chosen), store.duration(chosen)))
    return parts

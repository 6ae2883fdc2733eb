"""Running a row's system again, on any split of any data set, with all the checks that this needs."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from momentbench.models.base import DataShape

from ..benchmarks.catalog import as_metrics, default_folder
from ..console import say
from ..errors import UserError, did_you_mean
from ..inputs import fingerprints
from ..inputs.batches import SplitData
from ..inputs.cache import EXTRA, Prepared, Preparer
from ..inputs.config import DataConfig, locate
from ..inputs.dataset import Dataset, load_dataset, narrowed
from ..inputs.demo import demo_folder
from ..inputs.doubts import examine
from ..inputs.extras import check_fits
from ..inputs.other_data import input_files
from ..inputs.snapshots import find_encoder
from ..inputs.words import check_known_words
from ..options.base import WithData
from ..options.trained import RerunOptions
from ..records.folder import changed_code
from ..records.scores import Prediction, Score
from ..records.sweep import Code
from ..settings import Settings, with_value
from ..specs.resolve import FILE_SETTINGS
from ..specs.stored import stored_benchmark
from ..splits import TRAIN, VALIDATION, split_as_typed
from ..sweeps.answering import asker_for
from ..sweeps.scoring_checks import ScoredWeights, check_and_count
from ..sweeps.trained_rows import TrainedRow, data_folder_of, seen_by
from ..systems.asking import Asker, ask
from ..systems.marking import marked
from ..training import inference
from ..training.device import choose_device
from ..training.scoring import score_and_predictions
from ..validation import validated
from .trained import StoredModel, from_row

CHANGEABLE = (*FILE_SETTINGS, "data.query_features", "data.extras", "data.vectors", "data.lengths", "data.unseen")


class Rerun:
    """One seed of a row, and the split that it is to answer. Call `check_and_count` before `scored`."""

    def __init__(self, trained: TrainedRow, options: RerunOptions, purpose: Settings | None = None) -> None:
        """With a `purpose`, a use of the test split counts apart from the row's own."""
        self._trained, self._options, self._purpose = trained, options, purpose or {}
        self._device, self._stored = choose_device(options.device), from_row(trained)
        self.split, overrides = split_as_typed(options.split), options.overrides
        self._stored, overrides = with_free_settings(self._stored, trained, overrides)
        self._config = _data_config(self._stored, overrides)
        self.dataset = self._load()
        self._facts = [] if self.is_own else _check_other_data(trained, self.dataset, overrides)
        if "data.vectors" not in overrides:
            self._config = _with_its_own_words(self._config, self._stored, self.is_own)
        self.preparer = Preparer(narrowed(self.dataset, self.split), options.cache_folder)
        prepared = self._prepared(self.preparer)
        if prepared.text:
            self._facts += check_known_words(prepared.text, self._config)
        if self.is_own and not any(key.startswith("data.extras") for key in overrides):
            _check_extras(trained, prepared)
        self._model, *self._fold_models = self._built(prepared)

    def _load(self) -> Dataset:
        trained, options, split = self._trained, self._options, self.split
        benchmark = stored_benchmark(trained.result.folder, self._config, as_metrics(options.metrics))
        folder = _data_folder(trained, self._config, options)
        dataset = load_dataset(self._config, folder, options.cache_folder, split, benchmark)
        self.is_own = dataset.fingerprint == trained.data.benchmark
        if dataset.folds and not self.is_own and split in (TRAIN, VALIDATION):  # Only its own videos have folds.
            self._config = self._config.model_copy(update={"folds": None})
            dataset = load_dataset(self._config, folder, options.cache_folder, split, benchmark)
        if split not in dataset.roles:
            raise UserError(f"{dataset.label} has no split {split}. {did_you_mean(split, dataset.roles)} Pass --split.")
        return dataset

    def _prepared(self, preparer: Preparer) -> Prepared:
        prepared = preparer.prepare(self._stored.spec.run_config().model, self._config, test=True)
        if not self._stored.is_trained:
            return prepared
        _check_shape(prepared.shape, self._stored.shape, self.dataset)
        return replace(prepared, shape=self._stored.shape)

    def _built(self, prepared: Prepared) -> list[Any]:
        """Return the system, and under cross-validation also the model of each fold."""
        name, stored = self._trained.name, self._stored
        if not stored.is_trained:
            return [asker_of_row(self._trained, stored, prepared.shape, self._options.cache_folder)]
        folds = self._trained.data.folds if self.is_own and self.split == VALIDATION else None
        if folds and prepared.folds != folds:
            raise UserError(
                f"{name} has learnt from the validation videos, so it is scored there with its own data.folds."
            )
        built = [stored.build(fold).to(self._device) for fold in (None, *range(folds or 0))]
        if changed := stored.changed_files():
            if self.is_own:
                raise UserError(
                    f"{name} is no longer the model that was trained. {changed} Undo that, or train it again."
                )
            self._facts.append(f"{name} may not answer as it did. {changed}")
        return built

    def check_and_count(self) -> list[str]:
        """Refuse a split that the row has seen, count the use of a test, and return facts for the user."""
        trained, overrides = self._trained, self._options.overrides
        inputs = {key: value for key, value in overrides.items() if key.startswith(("data.extras", "data.vectors"))}
        settings, code = trained.row.settings | inputs | self._purpose, trained.launch.code[trained.row.model]
        weights = scored_weights(trained, settings, code, self._options)
        return [*check_and_count(weights, self.dataset, self.split), *self._facts]

    def scored(self, preparer: Preparer | None = None) -> tuple[Score, list[Prediction]]:
        """Answer the split and score the answers. Another `preparer` may hold a perturbed copy of the split."""
        preparer = preparer or self.preparer
        prepared, queries = self._prepared(preparer), preparer.dataset.splits[self.split]
        with self._stored.code.running():
            if not self._stored.is_trained:
                answers, config = ask(self._model, preparer, prepared, queries), self._model.system.config
                return marked(prepared.scorer, queries, answers, config, must_be_sure=preparer is self.preparer)
            data, config = SplitData(prepared, self.split, self._device), self._stored.spec.run_config().train
            return score_and_predictions(inference.evaluate(self._model, data, config, self._fold_models), data)


def asker_of_row(trained: TrainedRow, stored: StoredModel, shape: DataShape, cache: Path) -> Asker:
    """Say where the row's system sends frames, and return it ready to be asked."""
    system, folder, trial = stored.system(shape), trained.result.folder, trained.trial
    if url := system.config.destination():
        say(f"Frames of the videos go to {url}.")
    parallel = trained.launch.spec["resources"]["parallel"]
    return asker_for(system, stored.code, folder, trial.params, trial.seed, cache, parallel)


def with_free_settings(stored: StoredModel, trained: TrainedRow, overrides: Settings) -> tuple[StoredModel, Settings]:
    """A system's server may have moved since it answered. Return the overrides that are left."""
    free = [] if stored.is_trained else [f"model.{key}" for key in stored.spec.run_config().system_config.free]
    latest = trained.result.launch.settings_of(trained.row.settings) | overrides
    spec = stored.spec.with_recipe(stored.spec.recipe() | {key: latest[key] for key in free if key in latest})
    return replace(stored, spec=spec), {key: value for key, value in overrides.items() if key not in free}


def _check_other_data(trained: TrainedRow, dataset: Dataset, overrides: Mapping[str, Any]) -> list[str]:
    """Stop if the model might be given what is not meant for these queries, and return facts."""
    (found := examine(dataset)).stop_on_doubts()
    if other_kind := fingerprints.data_record(dataset, False).other_features(trained.data):
        if "data.features" not in overrides:
            raise UserError(
                f"In {dataset.label}, {other_kind} If that is meant, name them as data.features=KIND or FILE."
            )
        found.facts.append(other_kind)
    home = data_folder_of(trained.result.folder)
    if dataset.folder.resolve() != home.resolve():
        learnt_from = input_files(dataset.config, replace(dataset, folder=home))
        for setting, path in input_files(dataset.config, dataset).items():
            is_named = any(setting.startswith(key) for key in overrides)
            is_for_training = (
                setting.startswith("data.extras") and dataset.config.extras[setting.split(".")[2]].training_only
            )
            if learnt_from.get(setting) == path and not is_named and not is_for_training:
                raise UserError(
                    f"{path} has the entries of {trained.data.label}, whose ids may mean something else in "
                    f"{dataset.label}. Name the file that has this data's own: {setting}=FILE."
                )
    return found.facts


def _data_config(stored: StoredModel, overrides: Mapping[str, Any]) -> DataConfig:
    for key in overrides:
        if ".".join(key.split(".")[:2]) not in CHANGEABLE:
            raise UserError(f"A trained model is run as it is, so {key} cannot change. {did_you_mean(key, CHANGEABLE)}")
    own: dict[str, Any] = stored.spec.data | {"also_train": [], "unseen": False}
    if overrides.get("data.name", own["name"]) != own["name"]:  # What was said of one data set is not true of another.
        own = {key: value for key, value in own.items() if f"data.{key}" not in FILE_SETTINGS}
    for key, value in overrides.items():
        own = with_value(own, key.removeprefix("data."), value)
    return validated(DataConfig, own, "data").reading(stored.spec.run_config().data.reads)


def _data_folder(trained: TrainedRow, config: DataConfig, options: WithData) -> Path:
    own = trained.data
    if options.data:
        return options.data
    if options.demo or own.synthetic:
        return demo_folder(config.name, options.results)
    return data_folder_of(trained.result.folder) if config.name == own.name else default_folder(config.name)


def scored_weights(trained: TrainedRow, settings: Settings, code: Code, options: WithData) -> ScoredWeights:
    folder, row = trained.result.folder, trained.row
    seen = seen_by(trained, options.cache_folder)
    changed = changed_code(folder, row.model, code)
    return ScoredWeights(folder, row.suffix, settings, changed, trained.data, data_folder_of(folder), seen)


def _with_its_own_words(config: DataConfig, stored: StoredModel, is_own: bool) -> DataConfig:
    """Another folder may hold other word vectors under the same name. An encoder is known by its revision."""
    if config.text_encoder:
        with suppress(UserError):  # It may have moved with the data.
            address = find_encoder(config.text_encoder, stored.words_folder).address
            return config.model_copy(update={"text_encoder": address})
    elif config.vectors and not config.query_features:
        try:
            path = locate("vectors", config.vectors, stored.words_folder).resolve()
            return config.model_copy(update={"vectors": str(path)})
        except UserError:
            if not is_own:
                raise UserError(
                    f"The model's word vectors, {config.vectors}, are gone, and this data set's may be others. "
                    "Name the same ones as data.vectors=FILE."
                ) from None
    return config


def _check_shape(found: DataShape, trained: DataShape, dataset: Dataset) -> None:
    sizes = {
        "features": (found.feature_size, trained.feature_size),
        "word vectors": (found.word_size, trained.word_size),
    }
    for what, (size, wanted) in sizes.items():
        if size != wanted:
            raise UserError(f"The {what} of {dataset.label} have size {size}, but the model was trained on {wanted}.")
    for name, extra in trained.extras.items():
        if extra.training_only:
            continue
        if name not in found.extras or found.extras[name].by != extra.by:
            raise UserError(f"The model ranks with data.extras.{name}, by {extra.by}. Only its path may change.")
        check_fits(name, found.extras[name], extra)
    if found.extras.keys() - {name for name, extra in trained.extras.items() if not extra.training_only}:
        raise UserError("data.extras has one that the model does not rank with. Only their paths may change.")
    if found.chunks != trained.chunks:
        raise UserError(
            "A protocol of whole chunks, such as DiDeMo's official one, goes only with a model trained under it."
        )


def _check_extras(trained: TrainedRow, prepared: Prepared) -> None:
    for key in trained.launch.unknown_parts(prepared.fingerprints):
        if key.startswith(EXTRA) and not key.endswith(f" in {TRAIN}"):
            raise UserError(
                f"The values of the {key} are not those that {trained.name} ran with. Put them back, or train it "
                "again. To score it with these, name their file as data.extras.NAME.path."
            )

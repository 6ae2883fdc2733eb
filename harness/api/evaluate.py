"""`evaluate`: a row's model on any split of any data set, or a checkpoint that a model's authors released."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from momentbench.models.base import DataShape
from momentbench.models.checkpoints import read_weights

from ..benchmarks.catalog import as_metrics, default_folder
from ..console import say
from ..errors import UserError, did_you_mean
from ..files import digest, write_text
from ..inputs import fingerprints
from ..inputs.batches import SplitData
from ..inputs.cache import EXTRA, Prepared, Preparer
from ..inputs.config import DataConfig, locate
from ..inputs.dataset import Dataset, load_dataset, narrowed
from ..inputs.demo import demo_folder
from ..inputs.doubts import examine
from ..inputs.extras import check_fits
from ..inputs.leaks import check_report_splits
from ..inputs.other_data import input_files
from ..inputs.snapshots import find_encoder
from ..inputs.words import check_known_words
from ..options.base import WithData, public
from ..options.trained import EvaluateOptions
from ..records.folder import changed_code
from ..records.scores import Prediction, Score, as_submission
from ..records.sweep import Code
from ..settings import Settings, with_value
from ..specs.loading import load_spec
from ..specs.resolve import FILE_SETTINGS
from ..specs.spec import Spec
from ..specs.stored import is_same_code, stored_benchmark
from ..splits import TRAIN, VALIDATION, Role, is_report_name, split_as_typed
from ..sweeps.changes import code_record
from ..sweeps.order import open_data
from ..sweeps.scoring_checks import ScoredWeights, check_and_count
from ..sweeps.trained_rows import TrainedRow, data_folder_of, owner_of, seen_by, trained_row
from ..training import inference
from ..training.device import choose_device
from ..training.folds import Weights
from ..training.proof import holds, weights_checksum
from ..training.scoring import score_and_predictions
from ..validation import validated
from .trained import StoredModel, from_row

CHANGEABLE = (*FILE_SETTINGS, "data.query_features", "data.extras", "data.vectors", "data.lengths", "data.unseen")


@public()
def evaluate(options: EvaluateOptions) -> dict[str, float]:
    """Run a row's model on a split, write its predictions, and return its metrics. Scoring a test split is counted.

    With a `checkpoint`, it scores weights that a model's own authors released, to confirm their paper's figures.

    Example:
        >>> momentbench.evaluate("viga_kitchen", data="garage", output="garage.jsonl")["mIoU"]
    """
    return _score_checkpoint(options.checkpoint, options) if options.checkpoint else _score_row(options)


def _score_row(options: EvaluateOptions) -> dict[str, float]:
    name, overrides, output, device = options.name, options.overrides, options.output, choose_device(options.device)
    trained = trained_row(name, options.results, options.seed)
    stored, split = from_row(trained), split_as_typed(options.split)
    config = _data_config(stored, overrides)
    benchmark = stored_benchmark(trained.result.folder, config, as_metrics(options.metrics))
    dataset = load_dataset(config, _data_folder(trained, config, options), options.cache_folder, split, benchmark)
    is_own = dataset.fingerprint == trained.data.benchmark
    if dataset.folds and not is_own and split in (TRAIN, VALIDATION):  # Only its own videos were dealt into folds.
        config = config.model_copy(update={"folds": None})
        dataset = load_dataset(config, dataset.folder, options.cache_folder, split, benchmark)
    if split not in dataset.roles:
        raise UserError(f"{dataset.label} has no split {split}. {did_you_mean(split, dataset.roles)} Pass --split.")
    facts = [] if is_own else _check_other_data(trained, dataset, overrides)
    config = config if "data.vectors" in overrides else _with_its_own_words(config, stored, is_own)
    preparer = Preparer(narrowed(dataset, split), options.cache_folder)
    prepared = preparer.prepare(stored.spec.run_config().model, config, test=True)
    _check_shape(prepared.shape, stored.shape, dataset)
    prepared = replace(prepared, shape=stored.shape)
    if prepared.text:
        facts += check_known_words(prepared.text, config)

    if is_own and not any(key.startswith("data.extras") for key in overrides):
        _check_extras(trained, prepared)
    cross_validates = is_own and split == VALIDATION and trained.data.folds
    if cross_validates and prepared.folds != trained.data.folds:
        raise UserError(f"{name} has learnt from the validation videos, so it is scored there with its own data.folds.")
    model = stored.build().to(device)
    fold_models = [stored.build(fold).to(device) for fold in range(prepared.folds or 0)] if cross_validates else []
    if changed := stored.changed_files():
        if is_own:
            raise UserError(f"{name} is no longer the model that was trained. {changed} Undo that, or train it again.")
        facts.append(f"{name} may not answer as it did. {changed}")
    if output and output.is_dir():
        raise UserError(f"--output {output} is a folder. Name a file, such as {output / 'predictions.jsonl'}.")
    code = trained.launch.code[trained.row.model]
    settings = trained.row.settings | {
        key: value for key, value in overrides.items() if key.startswith(("data.extras", "data.vectors"))
    }
    for fact in (*check_and_count(_scored_weights(trained, settings, code, options), dataset, split), *facts):
        say(f"Note: {fact}")
    data = SplitData(prepared, split, device)
    with stored.code.running():
        score, lines = score_and_predictions(
            inference.evaluate(model, data, stored.spec.run_config().train, fold_models), data
        )
    output = output or _default_output(trained, dataset, split, is_own)
    write_text(output, as_submission(lines))
    say(f"{name}, seed {trained.trial.seed}, on the {split} split of {dataset.label}. Predictions: {output}")
    return {"queries": len(data), **score.metrics}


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
    return validated(DataConfig, own, "data")


def _data_folder(trained: TrainedRow, config: DataConfig, options: WithData) -> Path:
    own = trained.data
    if options.data:
        return options.data
    if options.demo or own.synthetic:
        return demo_folder(config.name, options.results)
    return data_folder_of(trained.result.folder) if config.name == own.name else default_folder(config.name)


def _scored_weights(trained: TrainedRow, settings: Settings, code: Code, options: WithData) -> ScoredWeights:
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


def _default_output(trained: TrainedRow, dataset: Dataset, split: str, is_own: bool) -> Path:
    """Named after the row, the data and the split. Where other predictions have that name, it gets a hash."""
    folder, identity = trained.result.folder.path / "predictions", digest(trained.row.suffix, dataset.fingerprint)
    name = re.sub(r"[^\w.=+-]+", "_", f"{trained.row.cell or trained.row.role.value}-{dataset.label}-{split}")[:200]
    if trained.trial.id != trained.row.runs[0]:
        name += f"-seed{trained.trial.seed}"
    plain, owner = folder / f"{name}.jsonl", folder / f".{name}.owner"
    if plain.exists() and not (owner.read_text() == identity if owner.exists() else is_own):
        return folder / f"{name}-{identity[:8]}.jsonl"
    write_text(owner, identity)
    return plain


def _score_checkpoint(checkpoint: Path, options: EvaluateOptions) -> dict[str, float]:
    if options.seed is not None:
        raise UserError("--seed chooses among a row's seeds, so it does not go with a checkpoint.")
    if options.split != VALIDATION and not is_report_name(options.split):
        raise UserError(f"--split must be val or a test split, not {options.split}.")
    metrics = {"metrics": options.metrics} if options.metrics else {}
    spec = load_spec(options.name, options.overrides | metrics, options.demo)
    with spec.code(spec.model["name"]).running():
        score, lines = _score(spec, checkpoint, options, options.split, choose_device(options.device))
    if options.output:
        write_text(options.output, as_submission(lines))
    return {"queries": len(lines), **score.metrics}


def _score(
    spec: Spec, checkpoint: Path, options: WithData, split: str, device: torch.device
) -> tuple[Score, list[Prediction]]:
    config = spec.run_config()
    try:
        weights = read_weights(checkpoint)
        table = config.model_class.released_word_table(weights)
        dataset = open_data(spec, options)
        if split not in dataset.roles or dataset.is_withheld(split):
            raise UserError(f"{dataset.label} has no split {split} with labels.")
        test, trained = dataset.roles[split] is Role.REPORT, owner_of(checkpoint, weights, options.results)
        (found := examine(dataset)).stop_on_doubts()
        facts = found.facts + (check_report_splits(dataset) if test and not trained else [])
        preparer = Preparer(dataset, options.cache_folder, None if table is None else table.numpy())
        has_words = table is not None or config.data.vectors or config.data.query_features or config.data.text_encoder
        if not has_words and not trained:
            raise UserError(
                "The authors trained on GloVe or CLIP, so with spaCy's vectors their figures would not come out. "
                "Name theirs as data.vectors=FILE or data.query_features=FOLDER."
            )
        prepared = preparer.prepare(config.model, config.data, test)
        model = config.build_model(prepared.shape)
        model.load_released(weights)
    except ValueError as error:
        raise UserError(f"{checkpoint} cannot be scored under this spec: {error}.") from None
    if trained:
        facts += _check_own_checkpoint(trained, spec, weights, dataset, split, options)
    for fact in facts:
        say(f"Note: {fact}")
    data = SplitData(prepared, split, device)
    return score_and_predictions(inference.evaluate(model.to(device), data, config.train), data)


def _check_own_checkpoint(
    trained: TrainedRow, spec: Spec, weights: Weights, dataset: Dataset, split: str, options: WithData
) -> list[str]:
    """Under other settings or other code than its own, it is another configuration."""
    folder, trial, row = trained.result.folder, trained.trial, trained.row
    own = trained.launch.settings_of(trial.params)
    today, code = spec.code(spec.model["name"]), trained.launch.code[row.model]
    other = {key: value for key, value in spec.recipe().items() if key.startswith("model.") and own.get(key) != value}
    if not code.built_in and not is_same_code(folder, today, code):
        code = code_record(today, today.fingerprint)
    if split == VALIDATION and trained.data.folds:
        raise UserError(f"These weights have learnt from the validation videos. Run `evaluate {trained.name}`.")
    is_proven = trial.proof is not None and trial.proof.weights == weights_checksum(weights)
    if (
        is_proven
        and trial.facts
        and not holds(trial.proof, spec.run_config(), DataShape.from_record(trial.facts.shape), weights)
    ):
        raise UserError(
            f"These are the weights of {trial.label} in {folder.name}, and under this spec they do not give the "
            f"outputs that they gave when they were trained. `evaluate {trained.name}` uses their own settings."
        )
    facts = check_and_count(_scored_weights(trained, trial.params | other, code, options), dataset, split)
    say(f"These are the weights of {trial.label} in {folder.name}, where any test of them is counted.")
    return facts

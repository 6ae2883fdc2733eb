"""`evaluate`: a row's model on any split of any data set, or a checkpoint that a model's authors released."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from momentbench.models.base import DataShape
from momentbench.models.checkpoints import read_weights

from ..benchmarks.catalog import as_metrics, default_folder
from ..console import say
from ..errors import UserError, did_you_mean
from ..files import write_text
from ..inputs import fingerprints
from ..inputs.batches import SplitData
from ..inputs.cache import Preparer
from ..inputs.config import DataConfig, locate
from ..inputs.dataset import Dataset, load_dataset, narrowed
from ..inputs.demo import demo_folder
from ..inputs.doubts import feature_doubts
from ..inputs.encoders import find_encoder
from ..inputs.leaks import check_against_training, check_report_splits
from ..inputs.words import unknown_words_doubts
from ..records.folder import changed_code, note_test
from ..records.scores import Prediction, Score
from ..specs.resolve import FILE_SETTINGS
from ..specs.spec import Spec
from ..specs.stored import stored_benchmark
from ..specs.validation import validated
from ..splits import TRAIN, VALIDATION, Role, split_as_typed
from ..sweeps.order import Options, open_data
from ..training.inference import evaluate
from ..training.scoring import score_and_predictions
from .trained import StoredModel, TrainedRow, data_folder_of, from_row, trained_row

CHANGEABLE = (*FILE_SETTINGS, "data.query_features")


@dataclass(frozen=True)
class Evaluated:
    metrics: dict[str, float]  # With "queries". A split without labels has only that.
    output: Path


def evaluate_row(
    name: str,
    split: str,
    overrides: Mapping[str, Any],
    options: Options,
    device: torch.device,
    output: Path | None,
    metrics: Sequence[str] = (),
) -> Evaluated:
    trained = trained_row(name, options.results)
    stored, split = from_row(trained), split_as_typed(split)
    config = _data_config(stored, overrides)
    benchmark = stored_benchmark(trained.result.folder, config, as_metrics(metrics))
    dataset = load_dataset(config, _data_folder(trained, config, options), options.cache_folder, split, benchmark)
    is_own = dataset.fingerprint == trained.data.benchmark
    if dataset.folds and not is_own and split in (TRAIN, VALIDATION):  # Only its own videos were dealt into folds.
        config = config.model_copy(update={"folds": None})
        dataset = load_dataset(config, dataset.folder, options.cache_folder, split, benchmark)
    if split not in dataset.roles:
        raise UserError(f"{dataset.label} has no split {split}. {did_you_mean(split, dataset.roles)} Pass --split.")
    is_test = dataset.roles[split] is Role.REPORT
    doubts = _leaks(trained, stored, dataset, split, is_own, options) if is_test else []
    if not is_own:
        doubts += [*_other_features(trained, dataset), *feature_doubts(dataset)]

    config = _with_its_own_words(config, stored, is_own)
    preparer = Preparer(narrowed(dataset, split), options.cache_folder)
    prepared = preparer.prepare(stored.spec.run_config().model, config, test=True)
    _check_shape(prepared.shape, stored.shape, dataset)
    if prepared.text:
        doubts += unknown_words_doubts(prepared.text, config)
    for doubt in doubts:
        say(f"Warning: {doubt}")

    cross_validates = is_own and split == VALIDATION and trained.data.folds
    if cross_validates and prepared.folds != trained.data.folds:
        raise UserError(f"{name} has learnt from the validation videos, so it is scored there with its own data.folds.")
    model = stored.build().to(device)
    fold_models = [stored.build(fold).to(device) for fold in range(prepared.folds or 0)] if cross_validates else []
    output = output or _default_output(trained, dataset, split)
    if output.is_dir():
        raise UserError(f"--output {output} is a folder. Name a file, such as {output / 'predictions.jsonl'}.")
    if is_test:
        _count_test(trained, dataset, split, is_own)
    data = SplitData(prepared, split, device)
    with stored.code.running():
        score, lines = score_and_predictions(evaluate(model, data, stored.spec.run_config().train, fold_models), data)
    write_text(output, as_submission(lines))
    say(f"{name}, seed {trained.trial.seed}, on the {split} split of {dataset.label}. Predictions: {output}")
    return Evaluated({"queries": len(data), **score.metrics}, output)


def as_submission(lines: list[Prediction]) -> str:
    """Moment-DETR's format, without labels. Its server matches ids by value, so whole numbers stay numbers.

    Times are in whole milliseconds, since on a server the noise of float32 would turn an exact tie into a miss.
    """
    numbered = all(re.fullmatch(r"0|[1-9][0-9]{0,14}", line.qid) for line in lines)
    records = []
    for line in lines:
        windows = [[round(start, 3), round(end, 3), score] for start, end, score in line.pred_relevant_windows]
        record = line.model_dump(include={"vid", "query", "pred_saliency_scores"})
        records.append({"qid": int(line.qid) if numbered else line.qid, **record, "pred_relevant_windows": windows})
    return "".join(f"{json.dumps(record)}\n" for record in records)


def _data_config(stored: StoredModel, overrides: Mapping[str, Any]) -> DataConfig:
    for key in overrides:
        if key not in CHANGEABLE:
            raise UserError(f"A trained model is run as it is, so {key} cannot change. {did_you_mean(key, CHANGEABLE)}")
    own = dict(stored.spec.data)
    if overrides.get("data.name", own["name"]) != own["name"]:  # What was said of one data set is not true of another.
        own = {key: value for key, value in own.items() if f"data.{key}" not in FILE_SETTINGS}
    return validated(DataConfig, own | {key.removeprefix("data."): value for key, value in overrides.items()}, "data")


def _data_folder(trained: TrainedRow, config: DataConfig, options: Options) -> Path:
    own = trained.data
    if options.data:
        return options.data
    if options.demo or own.synthetic:
        return demo_folder(config.name, options.results)
    return data_folder_of(trained.result.folder) if config.name == own.name else default_folder(config.name)


def _leaks(
    trained: TrainedRow, stored: StoredModel, dataset: Dataset, split: str, is_own: bool, options: Options
) -> list[str]:
    if is_own:
        return check_report_splits(dataset)
    folder = data_folder_of(trained.result.folder)
    try:
        config = stored.spec.run_config().data
        benchmark = stored_benchmark(trained.result.folder, config)
        trained_on = load_dataset(config, folder, options.cache_folder, benchmark=benchmark)
    except UserError:
        return [f"the model's own data is no longer in {folder}, so nothing shows that these queries are new to it."]
    return check_against_training(dataset, split, trained_on)


def _other_features(trained: TrainedRow, dataset: Dataset) -> list[str]:
    """Features of another kind may have the same size, and then only their name tells."""
    own, made = trained.data, fingerprints.extractions(dataset)
    if own.extracted and made:
        kinds = ["+".join(each.encoder for each in streams) for streams in (own.extracted, made)]
    elif "custom" in (own.name, dataset.name):
        return []
    else:
        kinds = [own.features, dataset.feature_kind]
    return [] if kinds[0] == kinds[1] else [f"the model learnt from {kinds[0]} features, and these are {kinds[1]}."]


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
                say(f"Warning: the model's {config.vectors} is gone, so this data set's is taken for the same.")
    return config


def _check_shape(found: DataShape, trained: DataShape, dataset: Dataset) -> None:
    sizes = {
        "features": (found.feature_size, trained.feature_size),
        "word vectors": (found.word_size, trained.word_size),
    }
    for what, (size, wanted) in sizes.items():
        if size != wanted:
            raise UserError(f"The {what} of {dataset.label} have size {size}, but the model was trained on {wanted}.")
    if found.chunks != trained.chunks:
        raise UserError(
            "A protocol of whole chunks, such as DiDeMo's official one, goes only with a model trained under it."
        )


def _count_test(trained: TrainedRow, dataset: Dataset, split: str, is_own: bool) -> None:
    """The sweep's own test queries count as its own, whatever folder they are in."""
    folder, row = trained.result.folder, trained.row
    queries = fingerprints.of_evaluation(dataset.splits[split])
    same_queries = any(own.fingerprint == queries for own in trained.data.splits.values())
    code = changed_code(folder, row.model, trained.launch.code[row.model])
    note_test(folder.path, row.suffix, row.settings, code, None if is_own or same_queries else queries)


def _default_output(trained: TrainedRow, dataset: Dataset, split: str) -> Path:
    name = "-".join([trained.row.cell or trained.row.role.value, dataset.label, split])
    return trained.result.folder.path / "predictions" / (re.sub(r"[^\w.=+-]+", "_", name)[:200] + ".jsonl")


def score_released(
    spec: Spec, checkpoint: Path, options: Options, split: str, device: torch.device, output: Path | None = None
) -> dict[str, float]:
    with spec.code(spec.model["name"]).running():
        score, lines = _score(spec, checkpoint, options, split, device)
    if output:
        write_text(output, as_submission(lines))
    return {"queries": len(lines), **score.metrics}


def _score(
    spec: Spec, checkpoint: Path, options: Options, split: str, device: torch.device
) -> tuple[Score, list[Prediction]]:
    config = spec.run_config()
    try:
        weights = read_weights(checkpoint)
        table = config.model_class.released_word_table(weights)
        dataset = open_data(spec, options)
        if split not in dataset.roles or dataset.is_withheld(split):
            raise UserError(f"{dataset.label} has no split {split} with labels.")
        if test := dataset.roles[split] is Role.REPORT:
            for warning in check_report_splits(dataset):
                say(f"Warning: {warning}")
        preparer = Preparer(dataset, options.cache_folder, None if table is None else table.numpy())
        if table is None and not config.data.vectors:
            say("Warning: the authors trained on GloVe. Without data.vectors=glove.6B.300d.txt figures will be off.")
        prepared = preparer.prepare(config.model, config.data, test)
        model = config.build_model(prepared.shape)
        model.load_released(weights)
    except ValueError as error:
        raise UserError(f"{checkpoint} cannot be scored under this spec: {error}.") from None
    data = SplitData(prepared, split, device)
    return score_and_predictions(evaluate(model.to(device), data, config.train), data)

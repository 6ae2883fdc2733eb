"""`evaluate`: a row's model on any split of any data set, or a checkpoint that a model's authors released."""

import re
from pathlib import Path

import torch

from momentbench.models.base import DataShape
from momentbench.models.checkpoints import read_weights

from ..console import say
from ..errors import UserError
from ..files import digest, write_text
from ..inputs.batches import SplitData
from ..inputs.cache import Preparer
from ..inputs.dataset import Dataset
from ..inputs.doubts import examine
from ..inputs.leaks import check_report_splits
from ..options.base import WithData, public
from ..options.trained import EvaluateOptions
from ..records.scores import Prediction, Score, as_submission
from ..specs.spec import Spec
from ..specs.stored import is_same_code
from ..splits import VALIDATION, Role, is_report_name
from ..sweeps.changes import code_record
from ..sweeps.order import load_for_data, open_data
from ..sweeps.scoring_checks import check_and_count
from ..sweeps.trained_rows import TrainedRow, owner_of, trained_row
from ..training import inference
from ..training.device import choose_device
from ..training.folds import Weights
from ..training.proof import holds, weights_checksum
from ..training.scoring import score_and_predictions
from .rerun import Rerun, scored_weights


@public()
def evaluate(options: EvaluateOptions) -> dict[str, float]:
    """Run a row's model on a split, write its predictions, and return its metrics. Scoring a test split is counted.

    With a `checkpoint`, it scores weights that a model's own authors released, to confirm their paper's figures.

    Example:
        >>> momentbench.evaluate("viga_kitchen", data="garage", output="garage.jsonl")["mIoU"]
    """
    return _score_checkpoint(options.checkpoint, options) if options.checkpoint else _score_row(options)


def _score_row(options: EvaluateOptions) -> dict[str, float]:
    output, trained = options.output, trained_row(options.name, options.results, options.seed)
    if output and output.is_dir():
        raise UserError(f"--output {output} is a folder. Name a file, such as {output / 'predictions.jsonl'}.")
    rerun = Rerun(trained, options)
    for fact in rerun.check_and_count():
        say(f"Note: {fact}")
    score, lines = rerun.scored()
    dataset, split = rerun.dataset, rerun.split
    is_handed_in = dataset.is_withheld(split) and not (output and output.suffix.lower() == ".jsonl")
    own_format = dataset.benchmark.definition.submission(dataset.splits[split], lines) if is_handed_in else None
    output = output or _default_output(trained, dataset, split, rerun.is_own, ".json" if own_format else ".jsonl")
    write_text(output, own_format or as_submission(lines))
    say(f"{options.name}, seed {trained.trial.seed}, on the {split} split of {dataset.label}. Predictions: {output}")
    return {"queries": len(lines), **score.metrics}


def _default_output(trained: TrainedRow, dataset: Dataset, split: str, is_own: bool, suffix: str) -> Path:
    """Named after the row, the data and the split. Where other predictions have that name, it gets a hash."""
    folder, identity = trained.result.folder.path / "predictions", digest(trained.row.suffix, dataset.fingerprint)
    name = re.sub(r"[^\w.=+-]+", "_", f"{trained.row.cell or trained.row.role.value}-{dataset.label}-{split}")[:200]
    if trained.trial.id != trained.row.runs[0]:
        name += f"-seed{trained.trial.seed}"
    plain, owner = folder / f"{name}{suffix}", folder / f".{name}.owner"
    if plain.exists() and not (owner.read_text() == identity if owner.exists() else is_own):
        return folder / f"{name}-{identity[:8]}{suffix}"
    write_text(owner, identity)
    return plain


def _score_checkpoint(checkpoint: Path, options: EvaluateOptions) -> dict[str, float]:
    if options.seed is not None:
        raise UserError("--seed chooses among a row's seeds, so it does not go with a checkpoint.")
    if options.split != VALIDATION and not is_report_name(options.split):
        raise UserError(f"--split must be val or a test split, not {options.split}.")
    metrics = {"metrics": options.metrics} if options.metrics else {}
    spec, _ = load_for_data(options.name, options.overrides | metrics, options)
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
    facts = check_and_count(scored_weights(trained, trial.params | other, code, options), dataset, split)
    say(f"These are the weights of {trial.label} in {folder.name}, where any test of them is counted.")
    return facts

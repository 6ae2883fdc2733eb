"""Scoring the checkpoints that VLG-Net's and ViGA's authors released."""

from pathlib import Path

import torch

from momentbench.models.checkpoints import read_weights

from ..console import say
from ..data.batches import SplitData
from ..data.leaks import check_report_splits
from ..data.prepared import Preparer
from ..errors import UserError
from ..execution.launch import Options, open_data
from ..files import write_text
from ..records.scores import Prediction, Score
from ..specs.spec import Spec
from ..splits import Role
from ..training.evaluate import evaluate
from ..training.scoring import score_and_predictions
from .evaluating import as_submission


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

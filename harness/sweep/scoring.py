"""Scoring a trained model on a split, and keeping all that tables and reports need of it."""

import json
from pathlib import Path

import numpy as np
import torch

from momentbench.models.base import Model

from ..data.batches import SplitData
from ..evaluation.metrics import means
from ..files import write_json, write_text
from ..training.config import TrainConfig
from ..training.evaluate import Evaluation, evaluate
from .trials import Record

SAMPLES = 3  # Of the best queries and of the worst, for the report's timelines.


def score_record(evaluation: Evaluation, data: SplitData) -> Record:
    """Each metric's mean, and its sum per video, from which intervals are computed."""
    _, video = np.unique(data.video_rows, return_inverse=True)
    return {
        "metrics": means(evaluation.values),
        "queries": np.bincount(video).tolist(),
        "sums": {name: np.bincount(video, values).tolist() for name, values in evaluation.values.items()},
    }


def write_score(path: Path, model: Model, data: SplitData, config: TrainConfig) -> None:
    evaluation = evaluate(model, data, config)
    lines = [prediction(evaluation, data, query) for query in range(len(data))]
    write_text(path.with_suffix(".jsonl"), "".join(json.dumps(line) + "\n" for line in lines))
    order = np.argsort(-evaluation.values["mIoU"], kind="stable").tolist()
    chosen = _varied(order, data) + _varied(order[::-1], data)
    samples = [lines[query] | {"explanation": _explanation(model, data, query)} for query in dict.fromkeys(chosen)]
    write_json(path, score_record(evaluation, data) | {"samples": samples})


def prediction(evaluation: Evaluation, data: SplitData, query: int) -> Record:
    """A line that `score` reads both as a prediction and as the truth."""
    ranked = zip(evaluation.moments[query].tolist(), evaluation.scores[query].tolist())
    return {
        "qid": data.table["qid"][query],
        "vid": data.table["video"][query],
        "query": data.table["sentence"][query],
        "duration": data.table["duration"][query],
        "relevant_windows": data.table["windows"][query],
        "pred_relevant_windows": [[*moment, score] for moment, score in ranked if score != -np.inf],
        "iou": float(evaluation.values["mIoU"][query] / 100),
    }


def _varied(order: list[int], data: SplitData) -> list[int]:
    """The first few queries with different sentences."""
    first: dict[str, int] = {}
    for query in order:
        first.setdefault(data.table["sentence"][query], query)
    return list(first.values())[:SAMPLES]


def _explanation(model: Model, data: SplitData, query: int) -> Record | None:
    batch = data.batch(np.array([query]), labelled=False)
    with torch.no_grad():
        values = model.eval().explain(batch)
    if values is None:
        return None
    real = round(values.shape[1] * int(batch.frame_counts[0]) / batch.video.shape[1])
    rounded = values[0, :real].double().nan_to_num().round(decimals=5)
    return {"values": rounded.tolist(), "words": data.tokens(query)}

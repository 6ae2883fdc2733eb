"""The best score that a model's candidates allow, since moments finer than its grid cannot be found."""

import numpy as np

from momentbench.models.base import Model

from ..errors import UserError
from ..evaluation.average_precision import HIGHLIGHT_METRICS
from ..evaluation.existence import EXISTS
from ..evaluation.metrics import TIE, Recall, iou, means, pad_spans
from ..inputs.dataset import Dataset
from ..inputs.frames import resampled_count, stretched
from ..splits import VALIDATION

LOW_CEILING = 80.0


def ceiling_facts(model: Model, dataset: Dataset, objective: list[str]) -> list[str]:
    queries, scorer = dataset.with_moments(VALIDATION), dataset.benchmark.scorer
    # What a user's function makes of a perfect answer is not known.
    objective = [name for name in objective if name not in scorer.functions]
    if len(queries) < len(dataset.splits[VALIDATION]):
        objective = [name for name in objective if name != EXISTS]
    protocol = scorer.protocol
    truth = pad_spans([query.windows for query in queries])
    perfect = means(protocol.score(truth, truth, objective))
    if all(query.grades for query in queries):
        objective = [name for name in objective if name not in HIGHLIGHT_METRICS]
    if uncovered := [name for name in objective if name not in perfect]:
        raise UserError(f"objective: no validation query counts for {uncovered[0]}. Choose another metric.")
    if protocol.chunks or not objective:
        return []
    if (best := _best_candidates(model, dataset, truth)) is None:
        return _length_facts(model, dataset)
    reached = means(protocol.score(best, truth, objective))
    ceiling = float(np.mean([reached[name] for name in objective]))
    if ceiling >= LOW_CEILING / 100 * np.mean([perfect[name] for name in objective]):
        return []
    threshold = min((wanted.threshold for name in objective if (wanted := Recall.named(name))), default=0.5)
    missed = int((iou(best[:, :1], truth).max(1) < threshold - TIE).sum())
    return [
        f"{missed:,} of {len(queries):,} validation moments are too short or too long for any of the recipe's "
        f"candidates to reach IoU {threshold}, and the objective cannot exceed {ceiling:.2f}. "
        "Give the model a longer input or other candidates."
    ]


def _length_facts(model: Model, dataset: Dataset) -> list[str]:
    """A model with no fixed candidates still misses what is shorter than one of its frames, or longer than a piece."""
    if (wanted := model.config.video_input()) is None or wanted.resampling == "whole":
        return []
    queries = dataset.with_moments(VALIDATION)
    shares = np.array([(query.windows[0][1] - query.windows[0][0]) / query.duration for query in queries])
    frames = np.array([dataset.features.frames[query.video] for query in queries])
    if wanted.resampling == "pieces":
        lost, cause = shares * frames > wanted.length, "longer than a piece. Give the model a longer input"
    elif wanted.resampling == "cut":
        ends = np.array([query.windows[0][1] / query.duration for query in queries])
        lost, cause = ends * frames > wanted.length + 1, f"cut off after {wanted.length} frames. Give a longer input"
    else:
        lost = (shares * wanted.length < 1) & (frames > wanted.length)
        cause = f"shorter than one of the model's {wanted.length} frames. Give it a longer input, or videos in pieces"
        cause += " (for Spotter, model.own_rate=true)"
    if 100 * (1 - lost.mean()) >= LOW_CEILING:
        return []
    return [f"{lost.sum():,} of {len(queries):,} validation moments are {cause}."]


def _best_candidates(model: Model, dataset: Dataset, truth: np.ndarray) -> np.ndarray | None:
    """(Q, windows, 2): the candidate nearest to each window, the nearest first. None for a model that has none."""
    wanted, by_frames = model.config.video_input(), {}
    if wanted and wanted.resampling in ("pieces", "cut"):
        return None
    best = np.full_like(truth, np.nan)
    for row, query in enumerate(dataset.with_moments(VALIDATION)):
        rows = stretched(dataset.features.frames[query.video], dataset.stretch[query.video])
        frames = resampled_count(rows, wanted) if wanted else 1
        if frames not in by_frames:
            if (candidates := model.candidate_moments(frames)) is None:
                return None
            by_frames[frames] = candidates.double().numpy()
        moments, windows = by_frames[frames] * query.duration, np.array(query.windows)
        overlap = iou(windows[:, None], moments)
        best[row, : len(windows)] = moments[overlap.argmax(1)][np.argsort(-overlap.max(1))]
    return best

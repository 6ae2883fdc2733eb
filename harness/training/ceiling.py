"""The best score that a model's candidates allow, since moments finer than its grid cannot be found."""

import numpy as np

from momentbench.models.base import Model

from ..data.dataset import Dataset
from ..errors import UserError
from ..evaluation.metrics import THRESHOLDS, TIE, iou, means, pad_spans
from ..splits import VALIDATION

LOW_CEILING = 80.0


def ceiling_doubts(model: Model, dataset: Dataset, objective: list[str]) -> list[str]:
    queries, protocol = dataset.splits[VALIDATION], dataset.protocol
    truth = pad_spans([query.windows for query in queries])
    perfect = means(protocol.score(truth, truth, TIE))
    if uncovered := [name for name in objective if name not in perfect]:
        raise UserError(f"objective: no validation query counts for {uncovered[0]}. Choose another metric.")
    if protocol.chunks or (best := _best_candidates(model, dataset, truth)) is None:
        return []
    reached = means(protocol.score(best, truth, TIE))
    ceiling = float(np.mean([reached[name] for name in objective]))
    if ceiling >= LOW_CEILING / 100 * np.mean([perfect[name] for name in objective]):
        return []
    threshold = min((t for t in THRESHOLDS if any(name.endswith(f"IoU{t}") for name in objective)), default=0.5)
    missed = int((iou(best[:, :1], truth).max(1) < threshold - TIE).sum())
    return [
        f"{missed:,} of {len(queries):,} validation moments are too short or too long for any of the recipe's "
        f"candidates to reach IoU {threshold}, and the objective cannot exceed {ceiling:.2f}. "
        "Give the model a longer input or other candidates."
    ]


def _best_candidates(model: Model, dataset: Dataset, truth: np.ndarray) -> np.ndarray | None:
    """(Q, windows, 2): the candidate nearest to each window, the nearest first. None for a model that has none."""
    wanted, by_frames = model.config.video_input(), {}
    best = np.full_like(truth, np.nan)
    for row, query in enumerate(dataset.splits[VALIDATION]):
        frames = wanted.length if wanted else 1
        if wanted and wanted.resampling == "subsample":
            frames = min(frames, max(1, round(dataset.features.frames[query.video] * dataset.stretch[query.video])))
        if frames not in by_frames:
            if (candidates := model.candidate_moments(frames)) is None:
                return None
            by_frames[frames] = candidates.double().numpy()
        moments, windows = by_frames[frames] * query.duration, np.array(query.windows)
        overlap = iou(windows[:, None], moments)
        best[row, : len(windows)] = moments[overlap.argmax(1)][np.argsort(-overlap.max(1))]
    return best

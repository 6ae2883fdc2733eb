"""From stored scores to a row's figures: means over seeds, with their intervals."""

from typing import Any

import numpy as np

from ..evaluation.statistics import Interval, difference_interval, row_interval
from .rows import Figure, Figures
from .scores import Score, Scoring
from .trials import Trial


def figures(scores: list[Score], baseline: list[Score] | None = None) -> Figures:
    """Over one score for each seed; with a baseline's for the same seeds, of the paired difference."""
    result = {}
    for metric in scores[0].sums:
        counts = np.array(scores[0].counts(metric))
        if not counts.any() or (baseline and metric not in baseline[0].sums):  # Not every model gives saliency.
            continue
        sums = np.array([score.sums[metric] for score in scores])
        if baseline is None:
            found = row_interval(sums, counts)
        elif scores == baseline:  # The very same predictions, as when the winner is the recipe.
            found = Interval(0.0, 0.0, 0.0)
        else:
            found = difference_interval(sums - np.array([score.sums[metric] for score in baseline]), counts)
        result[metric] = Figure(**found._asdict())
    return result


def scores_by_seed(runs: list[Trial], scoring: Scoring) -> dict[int, Score]:
    """Empty unless every run has been scored so."""
    if not all(trial.has_score(scoring) for trial in runs):
        return {}
    return {trial.seed: trial.score(scoring) for trial in runs}


def row_figures(ours: dict[str, dict[int, Score]], baseline: dict[str, dict[int, Score]]) -> dict[str, Any]:
    """A row's `figures`, `difference` and `paired_seeds`, from its scores and its baseline's, by split and seed."""
    own, difference, paired_seeds = {}, {}, None
    for split, scores in ours.items():
        if scores:
            own[split] = figures(list(scores.values()))
        theirs = baseline.get(split, {})
        if shared := sorted(scores.keys() & theirs.keys()):
            difference[split] = figures([scores[seed] for seed in shared], [theirs[seed] for seed in shared])
            paired_seeds = len(shared)
    return {"figures": own, "difference": difference, "paired_seeds": paired_seeds}

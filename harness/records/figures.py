"""From stored scores to a row's figures: means over seeds, with their intervals."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..evaluation.intervals import Interval, difference_interval, plain_interval, row_interval
from ..evaluation.metrics import PerQuery, means, sums_by_video
from ..evaluation.scorer import Scorer
from .rows import Figure, Figures
from .scores import Prediction, Score, ScoreFolder, Scoring, as_lines
from .trials import Trial


def score_of(values: PerQuery, videos: Sequence[Any] | np.ndarray, scorer: Scorer | None = None) -> Score:
    """From each query's values and video. The sums are in the videos' sorted order."""
    _, video = np.unique(videos, return_inverse=True)
    queries = np.bincount(video).tolist()
    by_metric = {name: sums_by_video(per_query, video) for name, per_query in values.items()}
    return Score(
        metrics=means(values),
        queries=queries,
        further=scorer.definitions if scorer else {},
        unbounded=scorer.unbounded if scorer else [],
        sums={name: sums.tolist() for name, (sums, _) in by_metric.items()},
        subsets={name: counts.tolist() for name, (_, counts) in by_metric.items() if counts.tolist() != queries},
    )


def figures(scores: list[Score], baseline: list[Score] | None = None, same_seeds: bool = True) -> Figures:
    """From one score for each seed. With a baseline's, the difference from it, paired by video and perhaps by seed."""
    result = {}
    for metric in scores[0].sums:
        everyone = [*scores, *(baseline or [])]
        # Not every model gives saliency, and a user's metric may count none of a seed's queries.
        if not all(metric in score.sums and any(score.counts(metric)) for score in everyone):
            continue
        counts, all_sums = on_common_counts(everyone, metric)
        sums, theirs = all_sums[: len(scores)], all_sums[len(scores) :]
        is_unbounded = metric in scores[0].unbounded
        if baseline is None:
            found = plain_interval(sums, counts) if is_unbounded else row_interval(sums, counts)
        elif scores == baseline:  # The very same predictions, as when the winner is the recipe.
            found = Interval(0.0, 0.0, 0.0)
        else:
            interval = plain_interval if is_unbounded else difference_interval
            found = interval(sums - theirs, counts) if same_seeds else interval(sums, counts, theirs)
        result[metric] = Figure(**found._asdict(), unbounded=is_unbounded)
    return result


def on_common_counts(scores: list[Score], metric: str) -> tuple[np.ndarray, np.ndarray]:
    """Return one count for each video, and (scores, videos) sums over those counts.

    A user's metric may count other queries for each seed. Then each seed's sums are made to give its own mean over the
    common counts, with each video's own influence on that mean.
    """
    sums, counts = (
        np.array([score.sums[metric] for score in scores]),
        np.array([score.counts(metric) for score in scores]),
    )
    if (counts == counts[0]).all():
        return counts[0], sums
    common, totals = counts.mean(0), counts.sum(1, keepdims=True)
    means = sums.sum(1, keepdims=True) / totals
    return common, means * common + (sums - means * counts) * common.sum() / totals


def scores_by_seed(runs: list[Trial], scoring: Scoring) -> dict[int, Score]:
    """Empty unless every run has been scored so."""
    if not all(trial.has_score(scoring) for trial in runs):
        return {}
    return {trial.seed: trial.score(scoring) for trial in runs}


def row_figures(ours: dict[str, dict[int, Score]], baseline: dict[str, dict[int, Score]]) -> dict[str, Any]:
    """A row's `figures`, `difference` and `paired_seeds`, from its scores and its baseline's, by split and seed.

    The difference is always that of the two rows' means. It is paired by seed only if both have the same seeds.
    """
    own, difference, paired_seeds = {}, {}, None
    for split, scores in ours.items():
        if scores:
            own[split] = figures(list(scores.values()))
        theirs = baseline.get(split, {})
        if scores and theirs:
            first, second = ([side[seed] for seed in sorted(side)] for side in (scores, theirs))
            difference[split] = figures(first, second, same_seeds=scores.keys() == theirs.keys())
            paired_seeds = min(len(scores), len(theirs))
    return {"figures": own, "difference": difference, "paired_seeds": paired_seeds}


ScoredSplits = dict[str, tuple[Score, list[Prediction]]]


def store_runs(sweep: Path, runs: dict[str, ScoredSplits]) -> dict[str, Any]:
    """Store runs that are no trials, each in the subfolder that its key names. Return their row's fields."""
    for name, scored in runs.items():
        for split, (score, lines) in scored.items():
            ScoreFolder(sweep / name).write_score(Scoring(split, {}), score, as_lines(lines))
    splits = next(iter(runs.values()))
    by_split = {split: figures([scored[split][0] for scored in runs.values()]) for split in splits}
    return {"figures": by_split, "score_folders": list(runs), "seeds": len(runs)}

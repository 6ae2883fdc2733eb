"""What a candidate promises, learnt from every curve so far: its score, its chance of running, and its cost."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import log_ndtr

from .encoding import Columns, Encoding
from .gaussian_process import GaussianProcess
from .observed import EPOCHS, FIXED_MEASURES, Limits, Observed, SearchSettings, typical_jitter
from .pruner import rungs, without_hasty_verdicts

MOST_TRIALS = 200  # The model's cost grows with the cube of this.
SHARE_SCALE = 0.25  # Makes a training cut to a fiftieth as far from a whole one as a range's ends are apart.

COST_WEIGHT = 0.5  # Gain is divided by cost to this power. At 1, a search dwells on what is cheap and poor.


def informative(trials: Sequence[Observed], settings: SearchSettings) -> list[Observed]:
    """The trials with a score to learn from. Before the first rung a curve says too little."""
    first_rung = settings.first_rung
    scored = [trial for trial in trials if math.isfinite(trial.value)]
    return [trial for trial in scored if trial.state == "complete" or len(trial.curve) >= first_rung]


def most_telling(trials: Sequence[Observed], most: int = MOST_TRIALS) -> list[Observed]:
    """Up to `most` trials, taken in turn from the best and from an even spread over the whole search."""
    best = sorted(range(len(trials)), key=lambda index: -trials[index].value)
    golden_ratio = (math.sqrt(5) - 1) / 2
    spread = sorted(range(len(trials)), key=lambda index: index * golden_ratio % 1)
    order = dict.fromkeys(index for pair in zip(best, spread) for index in pair)
    return [trials[index] for index in list(order)[:most]]


class ObjectiveModel:
    """A Gaussian process over the settings and the share of the training done.

    It works on warped scores. Those above the median keep their spacing, and those below it are drawn
    together, since how badly a bad trial did says little about where the best one lies.
    """

    def __init__(self, settings: SearchSettings, encoding: Encoding, known: Sequence[Observed]) -> None:
        own, earlier = [trial for trial in known if not trial.earlier], [trial for trial in known if trial.earlier]
        own = most_telling(without_hasty_verdicts(informative(own, settings), settings))
        earlier = most_telling(informative(earlier, settings), max(MOST_TRIALS - len(own), MOST_TRIALS // 4))
        trials = [*own, *earlier]
        jitter = typical_jitter(trials)
        values = [trial.value for trial in trials]
        self.median = float(np.median(values))
        self.unit = max((max(values) - self.median) / 1.5, 2 * jitter)
        if self.unit == 0:  # The better half are all equal.
            self.unit = self.median - min(values) if min(values) < self.median else 1.0

        owners, shares, scores = [], [], []
        for index, trial in enumerate(trials):
            for share, score in _checkpoints(trial, settings):
                owners.append(index)
                shares.append(share)
                scores.append(score)
        # Another sweep may have had other data or another recipe, so the model learns how far the two agree.
        elsewhere = np.array(owners) >= len(own)
        progress = 1 + SHARE_SCALE * np.log(shares)
        inputs = np.column_stack([encoding.inputs_of(trials)[owners], progress, 0.5 * elsewhere])
        noise = max(jitter / self.unit, 0.05)
        self.process = GaussianProcess(inputs, self.warp(np.array(scores)), noise, np.array(owners))

    def warp(self, scores: np.ndarray) -> np.ndarray:
        above = (scores - self.median) / self.unit
        return np.where(above > 0, above, -np.log1p(np.abs(above)))

    def unwarp(self, warped: np.ndarray) -> np.ndarray:
        return self.median + self.unit * np.where(warped > 0, warped, -np.expm1(np.abs(warped)))

    def predict(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the deviation of a full training's warped score, free of noise."""
        return self.process.predict(_at_full_length(inputs))

    def lead(self, pair: np.ndarray) -> float:
        """How far the first of two inputs is expected to score above the second, in deviations of that difference."""
        (first, second), covariance = self.predict(pair)[0], self.process.covariance(_at_full_length(pair))
        variance = covariance[0, 0] + covariance[1, 1] - 2 * covariance[0, 1]
        return float((first - second) / math.sqrt(max(variance, 1e-12)))

    def expect(self, inputs: np.ndarray) -> None:
        self.process.expect(_at_full_length(inputs))


def _at_full_length(inputs: np.ndarray) -> np.ndarray:
    return np.column_stack([inputs, np.ones(len(inputs)), np.zeros(len(inputs))])


def _checkpoints(trial: Observed, settings: SearchSettings) -> list[tuple[float, float]]:
    """The share of its training done, and its best score by then: at its last epoch, and at a rung well before."""
    done = len(trial.curve)
    full = done if trial.state == "complete" else max(done, settings.epochs(trial.params))
    before = [rung for rung in rungs(settings) if 1.5 * rung <= done]
    epochs = [*before[-1:], done]
    scores = [(epoch / full, trial.best_so_far[epoch - 1]) for epoch in epochs]
    return [(share, score) for share, score in scores if math.isfinite(score)]


class MeasureModel:
    """A figure of a trial as a function of its settings, on a log scale if it is always positive."""

    def __init__(self, inputs: np.ndarray, values: Sequence[float]) -> None:
        self.log = min(values) > 0
        scaled = np.log(values) if self.log else np.array(values)
        self.centre, self.unit = scaled.mean(), scaled.std() or 1.0
        self.process = GaussianProcess(inputs, (scaled - self.centre) / self.unit, noise=0.1)

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        scaled = self.centre + self.unit * self.process.predict(inputs)[0]
        return np.exp(scaled) if self.log else scaled

    def log_chance_within(self, inputs: np.ndarray, bounds: Limits) -> np.ndarray:
        mean, deviation = self.process.predict(inputs)
        total = np.zeros(len(inputs))
        for bound, side in zip(bounds, (1, -1)):
            if bound is not None and (bound > 0 or not self.log):
                limit = ((math.log(bound) if self.log else bound) - self.centre) / self.unit
                total += log_ndtr(side * (mean - limit) / deviation)
        return total


class Prospects:
    """Predicts whether a candidate will run, whether it will keep to the limits, and what it will cost."""

    def __init__(
        self, settings: SearchSettings, encoding: Encoding, trials: Sequence[Observed], limits: Mapping[str, Limits]
    ) -> None:
        self._bounded: list[tuple[MeasureModel, Limits]] = []
        for name, bounds in limits.items():
            if known := most_telling(measured(trials, name)):
                model = MeasureModel(encoding.inputs_of(known), [trial.measures[name] for trial in known])
                self._bounded.append((model, bounds))

        if any(trial.state == "failed" for trial in trials):
            ended = most_telling([trial for trial in trials if trial.state != "open"])
            failures = [float(trial.state == "failed") for trial in ended]
            self._bounded.append((MeasureModel(encoding.inputs_of(ended), failures), (None, 0.4)))

        self._pace = None
        timed = most_telling([trial for trial in trials if trial.curve and trial.seconds > 0])
        if settings.budget_unit == "seconds" and timed:
            self._pace = MeasureModel(encoding.inputs_of(timed), [trial.seconds / len(trial.curve) for trial in timed])

    def log_chance(self, inputs: np.ndarray) -> np.ndarray:
        """Return the log of the chance that each candidate neither fails nor breaks a limit."""
        return sum((model.log_chance_within(inputs, bounds) for model, bounds in self._bounded), np.zeros(len(inputs)))

    def log_cost(self, columns: Columns, inputs: np.ndarray) -> np.ndarray:
        """Return the weighted log of a full training's cost: in seconds if the budget is, and otherwise in epochs."""
        cost = np.array(columns[EPOCHS], dtype=float)
        if self._pace:
            cost *= self._pace.predict(inputs)
        return COST_WEIGHT * np.log(cost)


def measured(trials: Sequence[Observed], name: str) -> list[Observed]:
    """The trials whose measure is known for good."""
    known = [trial for trial in trials if math.isfinite(trial.measures.get(name, math.nan))]
    return [trial for trial in known if name in FIXED_MEASURES or trial.state == "complete"]

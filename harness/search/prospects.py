"""What else matters in a candidate: its chance of running and of keeping to the constraints, and its cost."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import log_ndtr

from .constraints import FIXED_MEASURES
from .encoding import Columns, Encoding
from .gaussian_process import GaussianProcess
from .objective_model import most_telling
from .observed import EPOCHS, Bounds, Observed, SearchSettings

COST_WEIGHT = 0.5  # Gain is divided by cost to this power. At 1, a search dwells on what is cheap and poor.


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

    def log_chance_within(self, inputs: np.ndarray, bounds: Bounds) -> np.ndarray:
        mean, deviation = self.process.predict(inputs)
        total = np.zeros(len(inputs))
        for bound, side in zip(bounds, (1, -1)):
            if bound is not None and (bound > 0 or not self.log):
                limit = ((math.log(bound) if self.log else bound) - self.centre) / self.unit
                total += log_ndtr(side * (mean - limit) / deviation)
        return total


class Prospects:
    """Models of those, fitted only where the trials and the settings call for one."""

    def __init__(
        self, settings: SearchSettings, encoding: Encoding, trials: Sequence[Observed], limits: Mapping[str, Bounds]
    ) -> None:
        self._bounded: list[tuple[MeasureModel, Bounds]] = []
        for name, bounds in limits.items():
            if known := most_telling(measured(trials, name)):
                model = MeasureModel(encoding.inputs_of(known), [trial.measures[name] for trial in known])
                self._bounded.append((model, bounds))

        if any(trial.state == "failed" for trial in trials):
            ended = most_telling([trial for trial in trials if trial.state != "open"])
            failures = [float(trial.state == "failed") for trial in ended]
            self._bounded.append((MeasureModel(encoding.inputs_of(ended), failures), (None, 0.4)))

        self._pace = None
        if settings.timed and (timed := most_telling([trial for trial in trials if trial.curve and trial.seconds > 0])):
            self._pace = MeasureModel(encoding.inputs_of(timed), [trial.seconds / len(trial.curve) for trial in timed])

    def log_chance(self, inputs: np.ndarray) -> np.ndarray:
        """That a candidate neither fails nor breaks a limit."""
        return sum((model.log_chance_within(inputs, bounds) for model, bounds in self._bounded), np.zeros(len(inputs)))

    def log_cost(self, columns: Columns, inputs: np.ndarray) -> np.ndarray:
        """Of a full training, weighted: in seconds if the budget is, and otherwise in epochs."""
        cost = np.array(columns[EPOCHS], dtype=float)
        if self._pace:
            cost *= self._pace.predict(inputs)
        return COST_WEIGHT * np.log(cost)


def measured(trials: Sequence[Observed], name: str) -> list[Observed]:
    """The trials whose measure is known for good."""
    known = [trial for trial in trials if math.isfinite(trial.measures.get(name, math.nan))]
    return [trial for trial in known if name in FIXED_MEASURES or trial.state == "complete"]

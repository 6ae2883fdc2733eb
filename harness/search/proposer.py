"""Choosing the next trial: the candidate that is expected to improve most on the best so far."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import erfcx, ndtr
from scipy.stats import qmc

from ..settings import Settings
from .encoding import Columns, Encoding
from .observed import Limits, Observed, SearchSettings, is_feasible, is_ruled_out, trial_seed
from .ranking import contenders
from .surrogates import ObjectiveModel, Prospects, informative, measured, most_telling

OPENING = 5  # Trials that must have reached the first rung before the model is trusted.
NEAR_RECIPE_EVERY = 3  # Until then, one trial in this many lies near the recipe.
NEAR = 0.2  # Its typical move in each key, as a share of the range.
OPENING_REACH = 0.9  # The others spread over this share of each range, around its middle.
CANDIDATES = 150  # Drawn over the whole space, and then as many again at each of the spreads.
SPREADS = (0.3, 0.15, 0.07)
CURIOSITY = 1.5  # Widens the model's deviations, which a fit to few trials understates.
CENTRE_PULL, RECIPE_PULL = 12.0, 4.0  # See _log_plausibility.
LEAST_CHANCE = 0.5  # Of running and of keeping to the constraints, below which a candidate hardly counts.


class Proposer:
    """Chooses one trial. It keeps nothing for the next, so a resumed search chooses as an undisturbed one does."""

    def __init__(self, settings: SearchSettings, known: Sequence[Observed], number: int) -> None:
        self.settings, self.known, self.number = settings, known, number
        self.trials = [trial for trial in known if not trial.earlier]
        self.informative = informative(self.known, settings)
        self.random = np.random.default_rng(trial_seed(settings.seed, number))
        self.encoding = Encoding(settings, self.known)
        self.tried = self.encoding.inputs_of(self.trials)
        self.limits = self._limits()
        self.prospects = Prospects(settings, self.encoding, self.known, self.limits)

    def propose(self) -> Settings:
        """Return new settings or, if the space has none left, those of a trial that is worth another seed."""
        if len(self.informative) < OPENING:
            return self._opening()
        model = ObjectiveModel(self.settings, self.encoding, self.known)
        leader, target = self._leader(model), self._score_to_beat(model)
        # A trial under way will soon show what its place is worth, and one that failed never will.
        if unanswered := [trial for trial in self.trials if trial.state in ("open", "failed")]:
            model.expect(self.encoding.inputs_of(most_telling(unanswered)))

        def merit(points: np.ndarray) -> np.ndarray:
            columns = self.encoding.draw(points)
            inputs = self.encoding.inputs(columns)
            mean, deviation = model.predict(inputs)
            merits = log_expected_improvement(mean - target, CURIOSITY * deviation)
            merits += self._log_plausibility(points)
            chance = self.prospects.log_chance(inputs)
            # Where nothing has run, the gain that the model imagines would outweigh any small chance.
            merits += np.where(chance > math.log(LEAST_CHANCE), chance, 100 * chance)
            if self.settings.budget_unit != "trials":  # Where trials are counted, a cheap one costs as much as any.
                merits -= self.prospects.log_cost(columns, inputs)
            return np.where(self._gaps(inputs) > 0, merits, -np.inf)

        points, centre = self._uniform(), leader.params
        merits = merit(points)
        for spread in SPREADS:
            nearby = self.encoding.mutate(centre, CANDIDATES, spread, self.random)
            points, merits = np.vstack([points, nearby]), np.concatenate([merits, merit(nearby)])
            centre = self._at(points[merits.argmax()])
        if merits.max() == -np.inf and (repeat := self._repeat(model)):
            return repeat
        return self._at(points[merits.argmax()])

    def _opening(self) -> Settings:
        """Before there is a model, take the first of some candidates that is new, and about as likely to run as any."""
        if self.number % NEAR_RECIPE_EVERY == 0:
            preferred = self.encoding.mutate({}, CANDIDATES, NEAR, self.random)
        else:
            preferred = self._evenly_spread(self.number - self.number // NEAR_RECIPE_EVERY - 1)
        points = np.vstack([preferred, self._uniform()])
        inputs = self.encoding.inputs(self.encoding.draw(points))
        new = np.flatnonzero(self._gaps(inputs) > 0)
        if not len(new):
            return self._repeat(None) or self._at(points[-1])
        chance = self.prospects.log_chance(inputs[new])
        likely = new[chance >= chance.max() - math.log(2)]
        return self._at(points[likely[0]])

    def _evenly_spread(self, index: int) -> np.ndarray:
        """One point of the sweep's Sobol sequence, as (1, keys)."""
        sequence = qmc.Sobol(len(self.settings.space), seed=np.random.default_rng(self.settings.seed))
        point = sequence.random_base2(index.bit_length())[index]
        return np.where(self.encoding.ordered, 0.5 + OPENING_REACH * (point - 0.5), point)[None]

    def _log_plausibility(self, points: np.ndarray) -> np.ndarray:
        """People put a range around what they expect, and a recipe is seldom wrong in every key.

        Without that, a model of few trials goes from corner to corner, where it knows least.
        The belief fades as trials come in, as in πBO (Hvarfner et al., 2022).
        """
        is_range = np.array([not dimension.choices for dimension in self.settings.space.values()])
        off_centre = ((points[:, is_range] - 0.5) ** 2).sum(1)
        moves = np.nan_to_num(np.abs(points - self.encoding.point({})))
        half_a_choice = np.array([0.5 / len(d.choices or [None]) for d in self.settings.space.values()])
        other_choice = np.where(moves > half_a_choice, 0.25, 0.0)  # Counts as a move over half of a range.
        off_recipe = np.where(self.encoding.ordered, moves**2, other_choice).sum(1)
        return -(CENTRE_PULL * off_centre + RECIPE_PULL * off_recipe) / len(self.informative)

    def _leader(self, model: ObjectiveModel) -> Observed:
        """The trial whose settings promise most, even if it was pruned or belongs to another sweep."""
        within = [trial for trial in self.informative if not is_ruled_out(trial, self.limits)] or self.informative
        return within[model.predict(self.encoding.inputs_of(within))[0].argmax()]

    def _score_to_beat(self, model: ObjectiveModel) -> float:
        """The best estimate of a trial that may yet win, or the worst of any while there is none."""
        alive = [trial for trial in self.trials if trial.state in ("open", "complete")]
        if within := [trial for trial in alive if not is_ruled_out(trial, self.limits)]:
            return model.predict(self.encoding.inputs_of(within))[0].max()
        return model.predict(self.encoding.inputs_of(self.informative))[0].min()

    def _repeat(self, model: ObjectiveModel | None) -> Settings | None:
        """Return the settings of the contender that may be best, or None if there is no contender."""
        entered = contenders(self.trials, self.settings)
        if not entered:
            return None
        if model:
            mean, deviation = model.predict(self.encoding.inputs_of(entered))
            chosen = entered[(mean + 2 * deviation).argmax()]
        else:
            repeated = [trial.repeats for trial in self.trials]
            chosen = min(entered, key=lambda trial: (repeated.count(trial.number), -trial.value))
        return chosen.params

    def _limits(self) -> dict[str, Limits]:
        """The constraints. With a second objective, two trials in three also get a random limit on that."""
        limits = dict(self.settings.constraints)
        if self.settings.second_objective and self.number % 3:
            name, direction = self.settings.second_objective
            values = [trial.measures[name] for trial in measured(self.known, name) if is_feasible(trial, limits)]
            if values:
                limit = float(np.quantile(np.unique(values), self.random.random()))
                low, high = limits.get(name, (None, None))
                limits[name] = (low, limit) if direction == "min" else (limit, high)
        return limits

    def _uniform(self) -> np.ndarray:
        return self.random.random((CANDIDATES, len(self.settings.space)))

    def _gaps(self, inputs: np.ndarray) -> np.ndarray:
        """The distance to the nearest trial. At 0 a candidate would only replay that trial, seed and all."""
        return cdist(inputs, self.tried).min(1, initial=np.inf).round(9)

    def _at(self, point: np.ndarray) -> Settings:
        columns: Columns = self.encoding.draw(point[None])
        return self.settings.searched({key: columns[key][0] for key in self.settings.space})


def log_expected_improvement(lead: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """log E[max(0, X)] for a normal X with mean `lead`, which stays finite far below 0."""
    z = np.maximum(lead / deviation, -1e4)
    above, below = np.maximum(z, 0), np.minimum(z, 0)
    ahead = np.log(above * ndtr(above) + np.exp(-(above**2) / 2) / math.sqrt(2 * math.pi))
    # The same, with Φ(z) = exp(-z²/2) erfcx(-z/√2) / 2 and the exponential taken out.
    behind = np.log(1 / math.sqrt(2 * math.pi) + below * erfcx(-below / math.sqrt(2)) / 2) - below**2 / 2
    return np.log(deviation) + np.where(z > 0, ahead, behind)

"""Made-up tuning tasks: curves whose first epochs mislead, and wide spaces with choices and conditions."""

import math

import numpy as np

from momentbench.harness.specs.space import Dimension

EPOCHS = "train.epochs"
UNIT = Dimension(low=0.0, high=1.0)


def rise(epoch, pace):
    return 1 - np.exp(-epoch / pace)


def level(x, y):
    return 30 + 30 * x - 20 * (y - 0.6) ** 2


# Each gives the scores, free of noise, at these epochs.
FAMILIES = {
    "slow": lambda epoch, x, y: level(x, y) * rise(epoch, 1 + 9 * x),
    "late": lambda epoch, x, y: level(x, y) * rise(np.maximum(0, epoch - 12 * x) + 0.2, 2),
    "annealed": lambda epoch, x, y: (25 + 8 * math.log(epoch[-1]) - 20 * (y - 0.6) ** 2) * (1 + epoch / epoch[-1]) / 2,
    # Less regularisation is quicker, and then overfits.
    "regularised": lambda epoch, x, y: level(x, y) * rise(epoch, 1.5 + 5 * x) - 0.4 * (1 - x) * epoch,
    # The best rate lies within its range, and takes off only after a while.
    "sudden": lambda epoch, x, y: (
        (55 - 70 * (x - 0.7) ** 2 - 20 * (y - 0.6) ** 2) / (1 + np.exp((2 + 14 * x - epoch) / 2))
    ),
}


class Misleading:
    """Two keys. In `annealed` the epochs are searched in place of x."""

    def __init__(self, family):
        self.score, self.recipe = FAMILIES[family], {"x": 0.2, "y": 0.3, EPOCHS: 30}
        self.space = {EPOCHS: Dimension(low=5, high=60)} if family == "annealed" else {"x": UNIT}
        self.space["y"] = UNIT

    def curve(self, params):
        values = self.recipe | params
        return self.score(np.arange(1, values[EPOCHS] + 1), values["x"], values["y"])


class Wide:
    """Fourteen keys, of which four apply only under a choice.

    By the seed, a few keys matter most or all nearly alike; the best values lie anywhere or at the ends; and the recipe
    is the best of five draws or a single one.
    """

    def __init__(self, seed):
        random = np.random.default_rng([seed, 14])
        self.space = {f"range{n}": UNIT for n in range(4)} | {"depth": Dimension(low=1, high=6)}
        self.space |= {f"choice{n}": Dimension(choices=list("abcd"[: 2 + n % 3])) for n in range(4)}
        self.space["width"] = Dimension(choices=[32, 64, 128, 256])
        for n in range(4):
            when = {f"choice{n}": "ab"[n % 2]}
            self.space[f"inner{n}"] = (
                Dimension(choices=list("abc"), when=when) if n > 1 else UNIT.model_copy(update={"when": when})
            )
        weights = (0.72, 0.93)[seed % 2] ** np.arange(14)
        self.weights = dict(zip(self.space, random.permutation(40 * weights / weights.sum())))
        self.best = {key: random.integers(2) if seed & 2 else random.uniform(0.05, 0.95) for key in self.space}
        self.costs = {
            key: random.permutation(np.linspace(0, 1, len(each.choices or [0]))) for key, each in self.space.items()
        }
        self.pairs = [random.choice(list(self.space), 2, replace=False) for _ in range(4)]
        drawn = [{key: self._drawn(each, random) for key, each in self.space.items()} for _ in range(2000)]
        self.recipe = max(drawn[: 1 if seed & 4 else 5], key=self.worth) | {EPOCHS: 30}
        self.median, self.top = np.median(worths := list(map(self.worth, drawn))), max(worths)

    @staticmethod
    def _drawn(dimension, random):
        if dimension.choices:
            return dimension.choices[random.integers(len(dimension.choices))]
        is_whole = isinstance(dimension.low, int)
        return int(random.integers(dimension.low, dimension.high + 1)) if is_whole else random.random()

    def _shortfall(self, key, values):
        dimension, value = self.space[key], values[key]
        if not dimension.applies(values):
            return 0.4
        if dimension.choices and isinstance(value, str):
            return self.costs[key][dimension.choices.index(value)]
        place = (
            dimension.choices.index(value) / 3
            if dimension.choices
            else (value - dimension.low) / (dimension.high - dimension.low)
        )
        return min(1, 3 * (place - self.best[key]) ** 2)

    def worth(self, values):
        short = {key: self._shortfall(key, values) for key in self.space}
        together = sum(3 * short[one] * short[other] for one, other in self.pairs)
        return 60 - sum(self.weights[key] * short[key] for key in short) - together

    def curve(self, params):
        values = self.recipe | params
        return self.worth(values) * rise(np.arange(1, 31), 2 + values["depth"] / 4 + values["range0"])

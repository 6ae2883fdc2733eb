"""All that a row is scored by: its protocol's metrics, further recalls, and the user's own functions."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real

import numpy as np

from ..errors import UserError
from ..files import digest
from ..plugins.plugin import Plugin, Plugins
from .existence import EXISTS
from .metrics import PerQuery, Recall, has_moment, spread
from .protocols import Protocol

FUNCTION_DEPTH = 10  # The moments that a function sees. It is fixed, so that other metrics do not change its value.
PROBES = 2000
# Records, tables and searches use these beside the metrics' names.
RESERVED = (
    *("objective", "loss", "queries", "epoch", "epochs", "seconds", "time", "parameters", "latency", "name", "model"),
    *("dataset", "protocol", "features", "benchmark", "supervision", "blind", "published", "source", "split", "seed"),
    *("seeds", "trial", "trials", "state", "failed", "code", "words", "imported", "lineage"),
)

AskedMetrics = Mapping[str, str | None]  # By name: a module:function, or None for one of ours.


@dataclass(frozen=True)
class Scorer:
    protocol: Protocol
    further: dict[str, Plugin | None] = field(default_factory=dict)  # A function, or None for a recall.

    @classmethod
    def of(cls, protocol: Protocol, asked: AskedMetrics, plugins: Plugins) -> "Scorer":
        further: dict[str, Plugin | None] = {}
        own = {name.lower() for name in (*protocol.metrics, EXISTS)}
        for name, function in asked.items():
            wanted = Recall.named(name)
            if function is not None:
                _check_name(name, taken=bool(wanted) or name.lower() in {*own, *RESERVED, *map(str.lower, further)})
                further[name] = plugins.find(function, f"metrics.{name}", "function")
            elif wanted is None and name.lower() not in own:
                raise UserError(
                    f"{name} is not a metric here. Name a recall, such as R10_IoU0.75, or give a function of your "
                    "own as module:function."
                )
            elif wanted and wanted.name not in protocol.metrics:
                further[wanted.name] = None
        return cls(protocol, further)

    @property
    def names(self) -> list[str]:
        return [*self.protocol.metrics, *self.further, EXISTS]

    @property
    def functions(self) -> dict[str, Plugin]:
        return {name: function for name, function in self.further.items() if function}

    @property
    def depth(self) -> int:
        """How many ranked moments it reads."""
        ranks = [wanted.rank for name in self.further if (wanted := Recall.named(name))]
        return max([self.protocol.depth, *ranks, FUNCTION_DEPTH if self.functions else 0])

    def score(self, predicted: np.ndarray, truth: np.ndarray) -> PerQuery:
        """Score (Q, K, 2) ranked moments against (Q, windows, 2), both in seconds and padded with NaN."""
        values = self.protocol.score(predicted, truth, list(self.further))
        exists = has_moment(truth)
        own = {name: _values(function, predicted[exists], truth[exists]) for name, function in self.functions.items()}
        return values | spread(own, exists)

    @cached_property
    def _probed(self) -> PerQuery:
        return {name: _values(function, *_probes()) for name, function in self.functions.items()}

    @cached_property
    def definitions(self) -> dict[str, str | None]:
        """A function is known by its answers to made-up queries, so that moving or tidying it changes nothing."""
        answers = {name: [f"{value:.6g}" for value in values + 0.0] for name, values in self._probed.items()}
        return {name: digest(answers[name]) if name in answers else None for name in self.further}

    @property
    def unbounded(self) -> list[str]:
        """The functions that give other values than hits and misses, and so need not be percentages."""
        return [name for name, values in self._probed.items() if not np.isin(values[~np.isnan(values)], (0, 100)).all()]


def _check_name(name: str, taken: bool) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_.]{0,59}", name):
        raise UserError(f"{name!r} cannot name a metric. Use up to 60 letters, digits, _ and ., with a letter first.")
    if taken or name.endswith(("_low", "_high", "_diff")):
        raise UserError(f"The name {name} is taken. Give your metric another.")


def _values(function: Plugin, predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
    with function.loaded() as call, function.blamed():
        answers = [call(_real(moments[:FUNCTION_DEPTH]), _real(windows)) for moments, windows in zip(predicted, truth)]
    return np.array([_as_value(answer, function) for answer in answers])


def _real(spans: np.ndarray) -> np.ndarray:
    return spans[~np.isnan(spans[:, 0])]


def _as_value(answer: object, function: Plugin) -> float:
    if answer is None:
        return math.nan
    if isinstance(answer, bool | np.bool_):
        return 100.0 * bool(answer)
    if isinstance(answer, Real) and math.isfinite(answer):
        return float(answer)
    raise UserError(
        f"{function.setting}: {function.name} gave {answer!r:.60}. It must give one finite number, True or False, "
        "or None for a query that does not count."
    )


def _probes() -> tuple[np.ndarray, np.ndarray]:
    """Predictions that miss their windows by all amounts, in videos of seconds to hours."""
    random = np.random.RandomState(0)  # Its stream is the same in every version of NumPy.
    lengths = np.exp(random.uniform(np.log(0.5), np.log(600), (PROBES, 3)))
    starts = np.exp(random.uniform(np.log(0.1), np.log(7200), (PROBES, 3)))
    truth = np.stack([starts, starts + lengths], -1).round(2)
    misses = lengths[:, :1, None] * np.exp(random.uniform(np.log(0.01), np.log(10), (PROBES, FUNCTION_DEPTH, 1)))
    predicted = np.sort(np.abs(truth[:, :1] + misses * random.normal(size=(PROBES, FUNCTION_DEPTH, 2))), -1).round(2)
    predicted[..., 1] += 0.01
    truth[: PROBES * 3 // 4, 1:] = np.nan  # Most queries have one window.
    return predicted, truth

"""The keys of a spec that shape a search: its ranges, pruner, budget, constraints and second objective."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from ..errors import UserError
from ..validation import validated

LEAST_ROOM = 0.02  # The smallest share of the room above another key that is sampled.

MEASURES = ("parameters", "latency")  # Of a trial, beside its metrics. For both, less is better.


class Dimension(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    choices: list[Any] | None = Field(None, min_length=1)
    low: int | float | None = None
    high: int | float | None = None
    log: bool = False
    step: PositiveFloat | None = None
    # In place of `low`: the value lies between this key's and `high`, so that no sample is rejected.
    above: str | None = None
    # Searched only while each of these keys has the value given, or one of the values listed.
    when: dict[str, Any] = {}

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        ranged = (self.low, self.high, self.step, self.above) != (None,) * 4 or self.log
        if self.choices is not None:
            if ranged:
                raise ValueError("give either choices or a range, not both")
        elif self.high is None or (self.low is None) == (self.above is None):
            raise ValueError("a range needs `high`, and either `low` or `above`")
        elif self.low is None:
            if self.log or self.step:
                raise ValueError("`above` goes with neither `log` nor `step`")
        elif self.low >= self.high:
            raise ValueError(f"low ({self.low}) must be below high ({self.high})")
        elif self.log and (self.low <= 0 or self.step):
            raise ValueError("a log range needs low above 0, and no step")
        return self

    def depends_on(self) -> list[str]:
        return [*self.when, *filter(None, [self.above])]

    def applies(self, values: dict[str, Any]) -> bool:
        return all(
            values[key] == wanted or (isinstance(wanted, list) and values[key] in wanted)
            for key, wanted in self.when.items()
        )

    def extremes(self) -> list[Any]:
        return self.choices or [end for end in (self.low, self.high) if end is not None]


@dataclass(frozen=True)
class Budget:
    """The epochs of so many full trainings of the recipe, or so many hours or requests summed over the trials."""

    amount: float
    unit: str  # It is "trainings", "hours" or "requests".

    @classmethod
    def parse(cls, text: object) -> Self:
        match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *([x×hr]|requests?)", str(text).strip().lower())
        if match is None or float(match[1]) == 0:
            raise UserError(
                "budget: write 20x for 20 full trainings, 8h for 8 device-hours, or 5000r for 5,000 requests, "
                f"not {text!r:.60}."
            )
        return cls(float(match[1]), {"h": "hours", "r": "requests"}.get(match[2][0], "trainings"))

    def __str__(self) -> str:
        if self.unit == "trainings":
            return f"the epochs of {self.amount:g} full trainings"
        return f"{self.amount:g} device-hours" if self.unit == "hours" else f"{self.amount:,.0f} requests"


class Bounds(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    low: float | None = None
    high: float | None = None

    @model_validator(mode="after")
    def _leave_room(self) -> Self:
        if self.low is None and self.high is None:
            raise ValueError("give `low`, `high` or both")
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError(f"low ({self.low:g}) must not be above high ({self.high:g})")
        return self

    def __str__(self) -> str:
        ends = {"at least": self.low, "at most": self.high}
        return " and ".join(f"{words} {end:,.12g}" for words, end in ends.items() if end is not None)


class SecondObjective(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    measure: str
    direction: Literal["min", "max"] | None = None  # Unset, it is the way in which the measure gets better.

    def named(self, measure: str) -> "SecondObjective":
        """With the measure's own spelling, and a direction."""
        return SecondObjective(measure=measure, direction=self.direction or ("min" if measure in MEASURES else "max"))


def read_steering(raw: dict[str, Any]) -> dict[str, Any]:
    """Return a spec's constraints and second objective, checked for their form."""
    if raw.get("budget") is not None:
        Budget.parse(raw["budget"])
    constraints = raw.get("constraints", {})
    second = raw.get("second_objective")
    second = {"measure": second} if isinstance(second, str) else second
    return {
        "constraints": {name: validated(Bounds, constraints[name], f"constraints.{name}") for name in constraints},
        "second_objective": None if second is None else validated(SecondObjective, second, "second_objective"),
    }


SAMPLERS = ("curves", "tpe", "random", "qmc")
PRUNERS = ("learning", "halving", "hyperband", "none")


class Searcher(BaseModel):
    """A sampler or a pruner. Only one that is named as module:Class takes further keys, as its arguments."""

    model_config = ConfigDict(extra="allow", frozen=True)

    known: ClassVar[tuple[str, ...]]
    name: str

    @classmethod
    def read(cls, raw: dict[str, Any], setting: str) -> Self:
        arguments = {
            key: value for key, value in raw.items() if key not in cls.model_fields and ":" in str(raw.get("name"))
        }
        own = validated(cls, {key: value for key, value in raw.items() if key not in arguments}, setting)
        return own.model_copy(update=arguments)

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    @model_validator(mode="after")
    def _is_known(self) -> Self:
        if ":" not in self.name and self.name not in self.known:
            raise ValueError(f"its name must be one of {', '.join(self.known)}, or module:Class, not {self.name}")
        return self


class Sampler(Searcher):
    known = SAMPLERS
    name: str = SAMPLERS[0]


class Pruner(Searcher):
    known = PRUNERS
    name: str = PRUNERS[0]
    min_epochs: PositiveInt | None = None  # The first rung; a tenth of the epochs when unset.
    reduction: int = Field(3, ge=2)

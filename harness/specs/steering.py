"""The keys of a spec that steer a search: its budget, constraints and second objective."""

import re
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from ..errors import UserError
from .validation import validated

MEASURES = ("parameters", "latency")  # Of a trial, beside its metrics. For both, less is better.


@dataclass(frozen=True)
class Budget:
    """Either the epochs of so many full trainings of the recipe, or so many hours summed over the trials."""

    amount: float
    in_hours: bool

    @classmethod
    def parse(cls, text: object) -> Self:
        match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *([x×h])", str(text).strip().lower())
        if match is None or float(match[1]) == 0:
            raise UserError(f"budget: write 20x for 20 full trainings, or 8h for 8 device-hours, not {text!r:.60}.")
        return cls(float(match[1]), in_hours=match[2] == "h")

    def __str__(self) -> str:
        return f"{self.amount:g} device-hours" if self.in_hours else f"the epochs of {self.amount:g} full trainings"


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
    """Those keys, checked for their form."""
    if raw.get("budget") is not None:
        Budget.parse(raw["budget"])
    constraints = raw.get("constraints", {})
    second = raw.get("second_objective")
    second = {"measure": second} if isinstance(second, str) else second
    return {
        "constraints": {name: validated(Bounds, constraints[name], f"constraints.{name}") for name in constraints},
        "second_objective": None if second is None else validated(SecondObjective, second, "second_objective"),
    }

"""One searched key: a range or a list of choices, perhaps conditional on other keys."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, model_validator

LEAST_ROOM = 0.02  # The smallest share of the room above another key that is sampled.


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

"""A spec's smaller sections: its resources, its pruner and its variables."""

from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
)


def _variable_name(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise ValueError("list the names of variables alone, such as [HF_TOKEN], and set their values in your shell")
    return name


VariableName = Annotated[str, AfterValidator(_variable_name)]


class Resources(BaseModel):
    """What each trial asks of Ray. Unset, it is a GPU where there are any, and a fair share of cores."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    cpus: PositiveFloat | None = None
    gpus: NonNegativeFloat | None = Field(None, le=1)
    parallel: PositiveInt | None = None  # The most trials at once.


class Pruner(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Literal["rungs", "halving", "hyperband", "none"] = "rungs"
    min_epochs: PositiveInt | None = None  # The first rung; a tenth of the epochs when unset.
    reduction: int = Field(3, ge=2)

"""A search's own copy of the trials that it starts from, so that it needs the other sweep no longer."""

from ..settings import Settings
from .base import Part, Record
from .cost import Ancestor
from .training import State


class EarlierTrial(Part):
    number: int
    seed: int
    params: Settings  # Every setting in which it may differ from our recipe.
    curve: list[float]
    state: State
    seconds: float
    repeats: int | None
    measures: dict[str, float]


class Earlier(Record):
    lineage: list[Ancestor]  # The other sweep comes last.
    best: list[Settings]  # Its best points, which are trained again here.
    trials: list[EarlierTrial]  # Empty if their scores say nothing about ours.

"""What a result cost, in its own sweep and in those that came before it."""

from collections.abc import Iterable

from .base import Part


class Cost(Part):
    trials: int = 0
    epochs: int = 0  # Those that were lost and trained again count twice.
    device_seconds: float = 0.0
    failed: int = 0
    tests: int = 0  # Configurations scored on a report split.

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(**{key: getattr(self, key) + getattr(other, key) for key in Cost.model_fields})


class Ancestor(Part):
    """A sweep that informed another, with what it had cost by then."""

    id: str
    sweep: str  # Its name at the time.
    cost: Cost


def distinct_ancestors(ancestors: Iterable[Ancestor]) -> list[Ancestor]:
    """Each sweep once, at the most that it is known to have cost."""
    found: dict[str, Ancestor] = {}
    for ancestor in ancestors:
        known = found.get(ancestor.id)
        if known is None or (ancestor.cost.epochs, ancestor.cost.tests) > (known.cost.epochs, known.cost.tests):
            found[ancestor.id] = ancestor
    return list(found.values())
